"""The owner, whom a worker may have to interrupt."""

from __future__ import annotations

import time


class Person:
    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.asked_by: list[str] = []

    def interrupt(self, job: str) -> None:
        """Returns once the person has come to look."""
        self.asked_by.append(job)
        time.sleep(self.delay)
