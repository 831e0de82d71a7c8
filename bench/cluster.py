"""Parts of a team on one machine: a PostgreSQL server, and a relay whose connections can be cut."""

from __future__ import annotations

import os
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

NOBODY = 65534


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Postgres:
    """A server with PostgreSQL's default settings, so every commit is synced."""

    def __init__(self, folder: Path) -> None:
        debian = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
        initdb = shutil.which("initdb", path=f"{debian}:{os.environ['PATH']}")
        assert initdb, "PostgreSQL is not installed: .ci/install"
        self.programs, self.folder, self.port = Path(initdb).resolve().parent, folder, free_port()
        # PostgreSQL refuses to run as root.
        self.user = NOBODY if os.geteuid() == 0 else None
        if self.user:
            os.chown(folder, NOBODY, NOBODY)
        self.run(
            "initdb", "-D", "data", "-U", "accede", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )

    def run(self, program: str, *words: str) -> None:
        command = [self.programs / program, *words]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-p {self.port} -h 127.0.0.1 -k ''", "start")

    def crash(self) -> None:
        """Stops it with no checkpoint, so that the next start must recover."""
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def database(self, name: str) -> str:
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "accede", name)
        return f"postgres://accede@127.0.0.1:{self.port}/{name}"


@contextmanager
def postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="accede-postgres-", dir="/tmp") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()


class Relay:
    """Passes connections on to a port on loopback."""

    def __init__(self, target: int) -> None:
        self.listener, self.target = socket.create_server(("127.0.0.1", 0)), target
        self.port = self.listener.getsockname()[1]
        self.open: set[socket.socket] = set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            near, _ = self.listener.accept()
            try:
                far = socket.create_connection(("127.0.0.1", self.target))
            except OSError:
                near.close()
                continue
            for source, sink in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.open.add(source)
                threading.Thread(target=self.pump, args=(source, sink), daemon=True).start()

    def pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        self.open.discard(source)

    def cut(self) -> None:
        """Ends every connection, and loses whatever was on its way."""
        for end in list(self.open):
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RDWR)
