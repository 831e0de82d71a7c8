#!/usr/bin/env python3
"""Refuses a dependency that cannot be had under a permissive licence. With --notices, prints the licences."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Zlib",
}


def is_allowed(expression: str) -> bool:
    """Reads an SPDX expression. Older crates write `/` for OR."""
    while inner := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "refused")
    choices = re.split(" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in choice.split(" AND ")) for choice in choices)


def notice(package: dict[str, Any]) -> str:
    files = sorted(Path(package["manifest_path"]).parent.iterdir())
    files = [
        file for file in files if re.match("licen[sc]e|copying|notice", file.name, re.I) and file.is_file()
    ]
    heading = f"==== {package['name']} {package['version']}: {package['license']}"
    return "\n\n".join(
        [heading, *package["authors"], *(file.read_text("utf-8", "replace") for file in files)]
    )


def main() -> None:
    metadata = subprocess.check_output(["cargo", "metadata", "--locked", "--format-version", "1"])
    packages = json.loads(metadata)["packages"]
    refused = [package for package in packages if not is_allowed(package["license"] or "")]
    for package in refused:
        print(
            f"{package['name']} {package['version']}: {package['license'] or 'no licence'}", file=sys.stderr
        )
    if refused:
        sys.exit("No licence of these is allowed. `cargo tree --invert NAME` shows what brings one in.")
    if "--notices" in sys.argv:
        print("\n\n".join(notice(package) for package in packages if package["source"]))


if __name__ == "__main__":
    main()
