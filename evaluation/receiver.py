"""The outside world: a server on loopback that records what it was made to do."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    effect: str
    to: str
    text: str
    amount: int


class Receiver(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, idempotent: Collection[str], latency: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.idempotent = idempotent
        self.latency = latency
        self.received: list[Request] = []
        self.keys: set[tuple[str, str]] = set()
        self.lock = threading.Lock()
        # Each strikes the first request to its recipient. The function runs before the answer leaves.
        self.loses_reply: set[str] = set()
        self.busy: dict[str, Callable[[], None]] = {}

    def take(self, request: Request, key: str) -> HTTPStatus | None:
        """Acts on a request, and returns the answer unless that is lost."""
        time.sleep(self.latency)
        if meanwhile := self.busy.pop(request.to, None):
            meanwhile()
            return HTTPStatus.TOO_MANY_REQUESTS
        with self.lock:
            if request.effect not in self.idempotent or (request.effect, key) not in self.keys:
                self.keys.add((request.effect, key))
                self.received.append(request)
            if request.to in self.loses_reply:
                self.loses_reply.remove(request.to)
                return None
        return HTTPStatus.OK


class Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path.lstrip("/"), body["to"], body["text"], body["amount"])
        if status := self.server.take(request, self.headers.get("Idempotency-Key", "")):
            self.send_response_only(status)
            self.send_header("Content-Length", "0")
            self.send_header("Connection", "close")
            self.end_headers()


@contextmanager
def receiving(idempotent: Collection[str], latency: float) -> Iterator[Receiver]:
    with Receiver(idempotent, latency) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,)).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
