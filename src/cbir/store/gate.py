"""A readers-writer lock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Gate:
    """Lets in many threads together or one alone. A thread that is inside never waits for itself."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._inside: list[int] = []
        self._closed_by: int | None = None

    @contextmanager
    def shared(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self._closed_by in (None, me) or me in self._inside)
            self._inside.append(me)
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(me)
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        try:
            self.close()
            yield
        finally:
            self.reopen()

    def close(self) -> None:
        """Keep other threads out, and wait for those inside to leave."""
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self._closed_by in (None, me))
            self._closed_by = me
            self._changed.wait_for(lambda: all(thread == me for thread in self._inside))

    def reopen(self, after_fork: bool = False) -> None:
        if after_fork:  # a thread that was not copied may have held the condition's lock
            self._changed = threading.Condition()
        with self._changed:
            if self._closed_by == threading.get_ident():
                self._closed_by = None
                self._changed.notify_all()
