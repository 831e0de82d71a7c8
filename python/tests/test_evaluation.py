"""A tiny evaluation: the oracle must see what goes wrong, and the page must take what is measured."""

import ast
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BINARY, ROOT

from bench import harness
from evaluation import measures, oracle, page, schedule
from evaluation.families import FAMILIES
from evaluation.model import Category, Lengths
from evaluation.oracle.outcome import Outcome, Wrong
from evaluation.plots import PLOTS
from evaluation.strategies import ACCEDE, NONE, SERIAL
from evaluation.tables import TABLES
from evaluation.workload import Load, deal

BRIEF = Lengths(think=0.01, tests=0.001, person=0.001, receiver=0.001)
CONFLICTS = {kind.name for family in FAMILIES.values() for kind in family.conflicts}


@pytest.fixture(autouse=True)
def binary(monkeypatch):
    monkeypatch.setattr(harness, "ACCEDE", Path(BINARY))


def results(strategy, families=FAMILIES, loads=schedule.LOADS):
    trials = schedule.trials(families, [strategy], loads, [1], BRIEF)
    return schedule.run_all(strategy, trials, 4)


def test_the_oracle_catches_what_goes_wrong_with_no_coordination():
    found = results(NONE)
    # An edit that no longer applies is repaired, and a lost reply is handled with care.
    survived = {"two releases", "lost reply, push", "lost reply, mail"}
    assert measures.wrong_kinds(found) == CONFLICTS - survived
    assert measures.count(found, Wrong.STALE_AUTHORITY) == 3


def test_every_case_can_end_right():
    found = results(SERIAL)
    assert {case.kind for case in measures.cases(found)} == set(oracle.JUDGES)
    assert measures.wrong_kinds(found) == set()


def test_the_oracle_does_not_reward_doing_nothing():
    for family in FAMILIES.values():
        for load in schedule.LOADS:
            workload = deal(family, load, 1, BRIEF)
            untouched = Outcome(workload.files(), workload.values(), [])
            for case in workload.cases:
                right = not oracle.judge(case.kind.name, case.part, untouched)
                assert right == case.kind.name.startswith("revoked"), case.kind.name


def test_the_oracle_imports_no_workload_or_strategy():
    for file in (ROOT / "evaluation/oracle").glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("evaluation", "accede")):
                assert node.module.startswith(("evaluation.oracle", "evaluation.receiver"))


def test_accede_loses_only_the_hidden_conflict_and_an_ablation_loses_more():
    whole = results(ACCEDE, ["data"], schedule.CONFLICTING)
    assert measures.wrong_kinds(whole) == {"unwritten rule"}
    assert measures.aborts(whole, Category.HARMLESS) == 0
    assert measures.explanations(whole) == (measures.Share(5, 5), measures.Share(5, 5))
    ablated = results("without shared constraints", ["data"], [Load(1)])
    assert measures.wrong_kinds(ablated) == {"one budget"}


@pytest.mark.parametrize("strategy", ["merge and tests", ACCEDE])
def test_code_that_fails_together_is_repaired(strategy):
    found = results(strategy, ["coding"], [Load(2)])
    assert "new unit, tested" in {case.kind for case in measures.cases(found)}
    assert measures.wrong_kinds(found) == set()
    assert measures.repairs(found) == 2


def test_the_page_gets_every_table_and_plot(tmp_path):
    settings = schedule.Settings(1, 1, BRIEF, 1)
    measured = {(result.trial.family, result.trial.load): result for result in results(NONE)}
    parts = (
        [replace(measured[trial.family, trial.load], trial=trial) for trial in part(settings)]
        for part in (schedule.grid, schedule.ablated, schedule.speed, schedule.sweep)
    )
    evaluation = schedule.Evaluation(settings, 1, 0, *parts)
    page.write(evaluation, tmp_path)
    text = (tmp_path / "evaluation.md").read_text()
    for table in TABLES.values():
        assert table(evaluation) in text
    assert "| **missed** in coding, data, deployment, messages |" in text
    for name in PLOTS:
        assert f"]({name})" in text
        assert ElementTree.parse(tmp_path / name).find("{*}rect") is not None
