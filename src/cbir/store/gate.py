"""A readers-writer lock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Gate:
    """Lets in many threads together or one alone. A thread that is inside never waits for itself."""

    def __init__(self) -> None:
        self._inside: dict[object, int] = {}
        self._closed_by: int | None = None
        self._make_lock()

    def _make_lock(self) -> None:
        # Blocks take the lock itself: Ctrl-C can strike within a condition's `__enter__`, and leave it held.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)

    @contextmanager
    def shared(self) -> Iterator[None]:
        me, ticket = threading.get_ident(), object()
        try:
            with self._lock:
                self._changed.wait_for(lambda: self._closed_by in (None, me) or me in self._inside.values())
                self._inside[ticket] = me
            yield
        finally:
            with self._lock:
                self._inside.pop(ticket, None)
                if self._closed_by is not None:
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
        with self._lock:
            self._changed.wait_for(lambda: self._closed_by in (None, me))
            self._closed_by = me
            self._changed.wait_for(lambda: all(thread == me for thread in self._inside.values()))

    def reopen(self, after_fork: bool = False) -> None:
        if after_fork:  # a thread that was not copied may have held the lock
            self._make_lock()
        with self._lock:
            if self._closed_by == threading.get_ident():
                self._closed_by = None
                self._changed.notify_all()
