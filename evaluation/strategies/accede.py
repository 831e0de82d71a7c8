"""accede, through its command line: one process for each call."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench import harness
from evaluation.model import Change, View
from evaluation.oracle.outcome import Outcome
from evaluation.stage import Stage
from evaluation.strategies.base import Refusal, Strategy
from evaluation.strategies.policy import Part, manifest, policy
from evaluation.strategies.trees import read_tree, write_tree
from evaluation.workload import Job

FINAL = {"over-budget", "no-authority", "duplicate-effect"}


def blocks(unit: Any) -> list[Any]:
    return [finding for finding in unit["findings"] if finding["severity"] == "block"]


class Accede(Strategy):
    def __init__(self, stage: Stage, without: Part | None = None) -> None:
        self.stage = stage
        self.without = without
        family, values = stage.workload.family, stage.workload.values()
        self.project = stage.repository(stage.workload.files() | {"accede.toml": policy(stage, without)})
        self.workspaces: dict[str, Path] = {}
        self.versions: dict[str, dict[str, int]] = {}
        self.proposed: dict[str, Change] = {}
        self.grants: dict[str, str] = {}
        self.keys = set(values)
        self.call(None, "init")
        for name, amount in family.budgets.items():
            self.call(None, "budget", "set", name, str(amount))
        for effect in family.effects:
            if effect.approval:
                self.call(None, "approval", "issue", effect.approval, "--effect", effect.name)
        for job in stage.workload.jobs() if family.effects else ():
            self.grants[job.name] = self.call(None, "grant", "add", job.name, "effect:*")["grant"]
        if values:
            effects = [{"set": key, "to": value} for key, value in values.items()]
            self.submit(None, {"work_unit": "first-values", "proposed_effects": effects})

    def run(self, job: Job | None, *command: str | Path, check: bool) -> str:
        """Runs a command as the job's worker, or as the owner."""
        if job is None:
            return self.stage.world.run(self.project, *command, check=check)
        folder = self.workspaces.get(job.name, self.project)
        return self.stage.world.run(folder, *command, check=check, ACCEDE_AGENT=job.name)

    def call(self, job: Job | None, *arguments: str | Path) -> Any:
        answer = json.loads(self.run(job, harness.ACCEDE, "--json", *arguments, check=False))
        if "error" in answer:
            raise RuntimeError(f"accede {arguments} failed: {answer['error']}")
        return answer

    def submit(self, job: Job | None, content: dict[str, object], *options: str) -> Any:
        file = self.stage.world.top / f"{content['work_unit']}.json"
        file.write_text(json.dumps(content))
        return self.call(job, "submit", "--manifest", file, "--wait", *options)

    @contextmanager
    def admit(self, job: Job, waiting: Callable[[], None]) -> Iterator[None]:
        if self.stage.workload.family.code:
            self.workspaces[job.name] = Path(self.call(job, "start", job.name)["workspace"])
        yield

    def look(self, job: Job) -> View:
        workspace = self.workspaces.get(job.name)
        if workspace and job.name in self.proposed:
            self.run(job, "git", "reset", "--hard", "main", check=True)
        versions = self.versions[job.name] = {}

        def value(key: str) -> Any:
            answer = self.call(job, "value", "get", key)
            versions.setdefault(f"value:{key}", answer["version"])
            return answer["value"]

        return View(read_tree(workspace) if workspace else {}, value, list(self.stage.receiver.received))

    def propose(self, job: Job, change: Change) -> Refusal | None:
        unrepaired = self.proposed.get(job.name) == change
        self.proposed[job.name] = change
        self.keys.update(change.values)
        options = []
        if change.edits:
            files = read_tree(self.workspaces[job.name])
            write_tree(self.workspaces[job.name], {edit.path: edit.applied(files) for edit in change.edits})
            options = ["--commit", "Work"]
        unit = self.submit(job, manifest(job, change, self.versions[job.name], self.without), *options)
        if unrepaired and {finding["code"] for finding in blocks(unit)} == {"semantic-conflict"}:
            unit = self.waived(job, unit)
        if unit["state"] == "held":
            return self.denied(job, unit)
        if unit["state"] == "returned":
            return Refusal(json.dumps(blocks(unit)), any(found["code"] in FINAL for found in blocks(unit)))
        return self.settle_effects(job, unit)

    def waived(self, job: Job, unit: Any) -> Any:
        """The worker looked again and found nothing to repair, so the person sets the alarm aside."""
        self.stage.person.interrupt(job.name)
        for finding in blocks(unit):
            self.call(None, "waive", job.name, finding["subject"], "--reason", "It is meant")
        return self.call(job, "submit", "--wait")

    def denied(self, job: Job, unit: Any) -> Refusal:
        if {finding["code"] for finding in blocks(unit)} != {"approval-needed"}:
            raise RuntimeError(f"{job.name} is held for no scripted reason: {blocks(unit)}")
        self.stage.person.interrupt(job.name)
        self.call(None, "approve", job.name, "--deny")
        return Refusal(json.dumps(blocks(unit)), final=True)

    def settle_effects(self, job: Job, unit: Any) -> Refusal | None:
        for effect in unit["effects"]:
            if effect["state"] == "unknown":
                self.stage.person.interrupt(job.name)
                self.call(None, "effect", "resolve", effect["id"], "--done")
            elif effect["state"] == "cancelled":
                return Refusal(effect["reason"], final=True)
            elif effect["state"] != "done":
                raise RuntimeError(f"{job.name} was left with an unfinished effect: {effect}")
        return None

    def revoke(self, job: Job) -> None:
        self.call(None, "grant", "revoke", self.grants[job.name])

    def outcome(self) -> Outcome:
        values = {key: self.call(None, "value", "get", key)["value"] for key in self.keys}
        return Outcome(read_tree(self.project), values, self.stage.receiver.received)
