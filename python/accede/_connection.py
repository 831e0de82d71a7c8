"""The one `accede rpc` process that serves all threads and event loops of this process."""

import atexit
import contextlib
import importlib.metadata
import io
import itertools
import json
import os
import subprocess
import threading
from concurrent.futures import Future, wait
from typing import IO, Any, cast

from ._errors import Error
from ._json import dumps

Answer = dict[str, Any]

PATIENCE_AT_EXIT = 5


def program() -> str:
    """`ACCEDE_BINARY`, or else the wheel's own program, or else the one on the PATH."""
    if chosen := os.environ.get("ACCEDE_BINARY"):
        return chosen
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("accede") or ():
            if file.name == "accede":
                return str(file.locate())
    return "accede"


class Connection:
    def __init__(self) -> None:
        try:
            # In a session of its own it outlives a Ctrl-C, and so can still record the interruption.
            self.process = subprocess.Popen(
                [program(), "rpc"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as cause:
            raise Error(f"could not start {program()}: {cause}", "no-program") from cause
        self.input = cast("IO[bytes]", self.process.stdin)
        self.waiting: dict[int, Future[Answer]] = {}
        threading.Thread(target=self._read, name="accede", daemon=True).start()

    def write(self, line: bytes) -> None:
        try:
            rest = memoryview(line)
            while rest:
                rest = rest[self.input.write(rest) :]
        except BrokenPipeError:
            # The reader fails this call with the others.
            self.input.close()
        except BaseException:
            # Half a line would spoil the next call. The process still answers the earlier ones.
            self.input.close()
            raise

    def _read(self) -> None:
        with io.BufferedReader(cast("io.RawIOBase", self.process.stdout)) as output:
            for line in output:
                if line.endswith(b"\n"):
                    answer = json.loads(line)
                    if future := self.waiting.pop(answer["id"], None):
                        future.set_result(answer)
        with _lock:
            self.input.close()
        message = f"accede ended with status {self.process.wait()} before it answered; repeat the call"
        while self.waiting:
            self.waiting.popitem()[1].set_result({"exit": 3, "error": {"code": "ended", "message": message}})


_lock = threading.RLock()
_current: Connection | None = None
_ids = itertools.count()


def send(call: dict[str, Any], answer: Future[Answer]) -> None:
    """Starts a call, which completes `answer`. A call that has left cannot be cancelled."""
    global _current
    number = next(_ids)
    line = dumps({"id": number, **call}).encode() + b"\n"
    answer.set_running_or_notify_cancel()
    with _lock:
        if _current is None or _current.input.closed:
            _current = Connection()
        _current.waiting[number] = answer
        _current.write(line)


@atexit.register
def close() -> None:
    """Ends the background process. The next call starts another, with the environment as it is then."""
    if (connection := _current) is not None:
        wait(list(connection.waiting.values()), PATIENCE_AT_EXIT)
        with _lock:
            connection.input.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            connection.process.wait(PATIENCE_AT_EXIT)


def _leave_to_parent() -> None:
    """After a fork: the answers belong to the parent, and a copy of the pipe would keep its process alive."""
    global _current, _lock
    if _current is not None:
        _current.input.close()
    _current, _lock = None, threading.RLock()


os.register_at_fork(after_in_child=_leave_to_parent)
