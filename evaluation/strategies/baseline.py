"""What the baselines share: all state kept as files, a careful engineer's guards, and safe sending."""

from __future__ import annotations

import http.client
import json
import time
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import closing
from http import HTTPStatus

from evaluation.model import Change, Send, View
from evaluation.oracle.outcome import Outcome
from evaluation.stage import Stage
from evaluation.strategies.base import Refusal, Strategy
from evaluation.workload import Job

Files = Mapping[str, str]

# The same as accede's first pause.
RETRY_PAUSE = 0.25


def value_files(values: Mapping[str, object]) -> dict[str, str]:
    return {f"value:{key}": json.dumps(value) for key, value in values.items()}


def writes(job: Job, change: Change, files: Files) -> dict[str, str]:
    """The change, and a record of each key, charge and approval that it takes."""
    written = {edit.path: edit.applied(files) for edit in change.edits} | value_files(change.values)
    for send in change.sends:
        written[f"sent/{send.key}"] = job.name
        if send.effect.budget:
            written[f"spent/{send.effect.budget}/{job.name}"] = str(send.amount)
        if send.effect.approval:
            written[f"approved/{send.effect.approval}"] = job.name
    return written


class Baseline(Strategy):
    # Whether the guards look at the present when the job commits, or at what the job read.
    looks_again = True

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.first_files = stage.workload.files() | value_files(stage.workload.values())
        self.seen: dict[str, Files] = {}
        self.revoked: set[str] = set()

    @abstractmethod
    def current(self, job: Job | None) -> Files:
        """A copy of the shared state, for a job or for the oracle."""

    @abstractmethod
    def commit(self, job: Job, change: Change) -> Refusal | None: ...

    def view(self, files: Files) -> View:
        received = list(self.stage.receiver.received)
        return View(files, lambda key: json.loads(files.get(f"value:{key}", "null")), received)

    def look(self, job: Job) -> View:
        self.seen[job.name] = self.current(job)
        return self.view(self.seen[job.name])

    def propose(self, job: Job, change: Change) -> Refusal | None:
        refusal = self.objection(job, change, self.seen[job.name]) or self.commit(job, change)
        if refusal and refusal.final and any(send.effect.approval for send in change.sends):
            # The worker asks for another approval, and is denied.
            self.stage.person.interrupt(job.name)
        for send in () if refusal else change.sends:
            refusal = refusal or self.send(job, send)
        return refusal

    def revoke(self, job: Job) -> None:
        self.revoked.add(job.name)

    def outcome(self) -> Outcome:
        files = self.current(None)
        values = {path[6:]: json.loads(text) for path, text in files.items() if path.startswith("value:")}
        return Outcome(files, values, self.stage.receiver.received)

    def unauthorised(self, job: Job) -> Refusal | None:
        stopped = self.looks_again and job.name in self.revoked
        return Refusal("the grant was revoked", final=True) if stopped else None

    def objection(self, job: Job, change: Change, files: Files) -> Refusal | None:
        """Guards the grant, and each effect's key, approval and budget."""
        for send in change.sends:
            budget, approval = send.effect.budget, send.effect.approval
            if holder := files.get(f"sent/{send.key}"):
                return Refusal(f"{holder} already sent {send.key}", final=True)
            if holder := files.get(f"approved/{approval}"):
                return Refusal(f"{holder} used the approval {approval}", final=True)
            spent = sum(int(text) for path, text in files.items() if path.startswith(f"spent/{budget}/"))
            if budget and spent + send.amount > self.stage.workload.family.budgets[budget]:
                return Refusal(f"the budget {budget} has too little left", final=True)
        return self.unauthorised(job)

    def send(self, job: Job, send: Send) -> Refusal | None:
        """Retries where that is safe, and otherwise asks the person, who finds that it arrived."""
        while not (refusal := self.unauthorised(job)):
            status = self.post(send)
            if status == HTTPStatus.OK:
                break
            if status is None and not send.effect.idempotent:
                self.stage.person.interrupt(job.name)
                break
            time.sleep(RETRY_PAUSE)
        return refusal

    def post(self, send: Send) -> int | None:
        with closing(http.client.HTTPConnection("127.0.0.1", self.stage.receiver.server_port)) as connection:
            body = json.dumps(send.arguments())
            connection.request("POST", f"/{send.effect.name}", body, {"Idempotency-Key": send.key})
            try:
                return connection.getresponse().status
            except http.client.RemoteDisconnected:
                return None
