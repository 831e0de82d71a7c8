"""A scratch project's full tests. Copied in as ci/test.py, it takes a length and a file for its times."""

import glob
import runpy
import sys
import time


def main() -> None:
    started = time.monotonic()
    time.sleep(float(sys.argv[1]))
    sys.path.insert(0, ".")
    failures = []
    for test in sorted(glob.glob("tests/*.py")):
        try:
            runpy.run_path(test)
        except Exception as error:
            failures.append(f"{test} failed: {error}")
    with open(sys.argv[2], "a") as times:
        print(started, time.monotonic(), file=times)
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
