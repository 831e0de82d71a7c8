"""Runs the evaluation, and writes its tables and plots. It builds accede, unless ACCEDE_BINARY is set."""

from __future__ import annotations

import argparse
import os
import subprocess
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from bench.harness import ROOT
from evaluation import page, tables
from evaluation.model import Lengths
from evaluation.schedule import Settings, evaluate


def positive(kind: type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not above zero")
        return kind(text)

    return number


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m evaluation", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first round's seed")
    parser.add_argument(
        "--rounds", type=positive(int), default=2, help="each plants every kind of conflict once"
    )
    parser.add_argument(
        "--together",
        type=positive(int),
        default=4,
        help="how many trials of accede and the merges run at once",
    )
    for length in fields(Lengths):
        parser.add_argument(
            f"--{length.name}", type=positive(float), default=length.default, metavar="SECONDS"
        )
    parser.add_argument("--output", type=Path, default=page.PAGE.parent, help="the folder to write to")
    options = parser.parse_args()
    if "ACCEDE_BINARY" not in os.environ:
        build = ["cargo", "build", "--release", "--locked", "--bin", "accede", "--target-dir", "target"]
        subprocess.run(build, cwd=ROOT, check=True)
    lengths = Lengths(*(getattr(options, length.name) for length in fields(Lengths)))
    evaluation = evaluate(Settings(options.seed, options.rounds, lengths, options.together))
    page.write(evaluation, options.output)
    print(f"\n{tables.outcomes(evaluation)}\n\n{tables.aims(evaluation)}\n")
    print(f"wrote {options.output / page.PAGE.name} after {evaluation.seconds:.0f} s")


if __name__ == "__main__":
    main()
