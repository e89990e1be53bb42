"""How an export tells its progress, and learns that it should stop."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from orbital_desktop.errors import Cancelled

Progress = Callable[[int, int], None]
"""Hears how many steps are done, and how many there are."""

_Item = TypeVar("_Item")
_UPDATES = 200


@dataclass(frozen=True)
class Task:
    progress: Progress | None = None
    stop: threading.Event | None = None

    def check(self) -> None:
        if self.stop is not None and self.stop.is_set():
            raise Cancelled

    def tell(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(done, total)
        # Hands the interpreter to a window's thread, if one is waiting for it.
        time.sleep(0)
        self.check()

    def each(self, items: Sequence[_Item]) -> Iterator[_Item]:
        """The items, as the steps of the work."""
        every = max(len(items) // _UPDATES, 1)
        for done, item in enumerate(items):
            if done % every == 0:
                self.tell(done, len(items))
            self.check()
            yield item
        self.tell(len(items) or 1, len(items) or 1)

    @property
    def quiet(self) -> "Task":
        """For a part of the work that can be stopped, but has no bar of its own."""
        return Task(stop=self.stop)
