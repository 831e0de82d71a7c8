"""The examples, run for real: from the source, and from the wheel in a fresh environment."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, clean_environment

EXAMPLES = ROOT / "examples/frameworks"
TOOLS = Path(sys.executable).parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_scenes(output):
    scenes = {
        title: (said, int(count))
        for title, said, count in re.findall(
            r"^(\S[^\n]*):\n(.*?)  orders placed: (\d+)$", output, re.M | re.S
        )
    }
    expected = {
        "Two buyers": "over-budget",
        "Killed before the checkpoint and resumed": "ana: ordered for-ana for 800",
        "Killed inside the tool and resumed": "accede effect resolve",
    }
    for title, words in expected.items():
        assert scenes[f"{title}, without accede"][1] == 2, output
        said, count = scenes[f"{title}, with accede"]
        assert count == 1, output
        assert words in said, output


@pytest.mark.parametrize("framework", ["langgraph", "adk", "openai_agents"])
def test_a_race_or_a_kill_places_one_order(framework, tmp_path):
    environment = clean_environment(tmp_path) | {"PYTHONPATH": str(ROOT / "python")}
    check_scenes(run(sys.executable, EXAMPLES / f"{framework}_orders.py", cwd=tmp_path, env=environment))


def test_the_wheel_runs_an_example_outside_the_checkout(tmp_path):
    run(
        TOOLS / "maturin",
        "build",
        "--profile",
        "dev",
        "--compression-level",
        "1",
        "--out",
        tmp_path,
        cwd=ROOT,
    )
    [wheel] = tmp_path.glob("accede-*.whl")
    peers = re.findall(r"^langgraph.*", (ROOT / ".ci/requirements.txt").read_text(), re.M)
    python = tmp_path / "venv/bin/python"
    run(TOOLS / "uv", "venv", "--python", sys.executable, tmp_path / "venv", cwd=tmp_path)
    run(TOOLS / "uv", "pip", "install", "--python", python, wheel, *peers, cwd=tmp_path)
    shutil.copytree(EXAMPLES, tmp_path / "examples")

    bare = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    check_scenes(run(python, "examples/langgraph_orders.py", cwd=tmp_path, env=bare))
    assert run(tmp_path / "venv/bin/accede", "--version", env=bare).startswith("accede ")
    assert list(tmp_path.glob("venv/lib/*/site-packages/accede/py.typed"))
