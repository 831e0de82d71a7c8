"""Files in a git worktree."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path


def read_tree(top: Path) -> dict[str, str]:
    files = {}
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in names if name != ".git"):
            files[str(path.relative_to(top))] = path.read_text()
    return files


def write_tree(top: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
