"""Writes the docs page with fresh tables, and its plots."""

from __future__ import annotations

import re
from pathlib import Path

from bench.harness import ROOT
from evaluation.plots import PLOTS
from evaluation.schedule import Evaluation
from evaluation.tables import TABLES

PAGE = ROOT / "docs/evaluation.md"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write(evaluation: Evaluation, folder: Path) -> None:
    text = GENERATED.sub(
        lambda found: f"{found[1]}\n{TABLES[found[2]](evaluation)}\n\n{found[3]}", PAGE.read_text()
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PAGE.name).write_text(text)
    for name, plot in PLOTS.items():
        (folder / name).write_text(plot(evaluation))
