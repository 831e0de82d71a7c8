"""Writes accede's policy and manifests. An ablation is a part left out of these."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from enum import Enum

from evaluation.model import Change
from evaluation.stage import Stage
from evaluation.workload import Job


class Part(Enum):
    READS = "read validation"
    CONSTRAINTS = "shared constraints"
    AUTHORITY = "authority"
    ACCEPTANCE = "global acceptance"


def policy(stage: Stage, without: Part | None) -> str:
    # No baseline has review.
    lines = ["[review]", "required = 0"]
    if without is Part.AUTHORITY:
        lines += ["[agents]", 'may = ["modify:**", "set:**", "effect:*"]']
    if without is not Part.ACCEPTANCE:
        lines += ["[checks.tests]", f"run = {json.dumps(shlex.join(stage.test_command()))}"]
    for effect in stage.workload.family.effects:
        url = f"{stage.receiver.url}/{effect.name}"
        lines += [
            f"[effects.{effect.name}]",
            f'http = {{ url = "{url}", idempotent = {json.dumps(effect.idempotent)} }}',
            f"approval = {json.dumps(bool(effect.approval) and without is not Part.AUTHORITY)}",
            'lane = "args.to"',
        ]
        if without is not Part.CONSTRAINTS:
            lines.append('key = "args.key"')
            if effect.budget:
                lines.append(f'spends = {{ budget = "{effect.budget}", amount = "args.amount" }}')
    if without is not Part.CONSTRAINTS:
        for case in stage.workload.cases:
            for name, body in case.script.invariants.items():
                lines += [f"[invariants.{name}]", body]
    return "\n".join(lines) + "\n"


def manifest(
    job: Job, change: Change, versions: Mapping[str, int], without: Part | None
) -> dict[str, object]:
    """`versions` has those of the values that the job read. A file's is the commit that it builds on."""
    reads = [
        {"resource": resource} | ({"version": versions[resource]} if resource in versions else {})
        for resource in (() if without is Part.READS else change.reads)
    ]
    effects: list[object] = [{"set": key, "to": value} for key, value in change.values.items()]
    for send in change.sends:
        # With no key from the policy, equal arguments would still be one identity.
        own_key = {"key": f"{job.name}/{send.key}"} if without is Part.CONSTRAINTS else {}
        effects.append({"effect": send.effect.name, "args": send.arguments()} | own_key)
    return {"work_unit": job.name, "reads": reads, "proposed_effects": effects}
