"""Writing a long stream of changes in short transactions."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from cbir.errors import IndexFileError
from cbir.store import Store, Writer

Change = TypeVar("Change")

_MAX_CHANGES = 512
_MAX_SECONDS = 1.0


class MisalignedError(ValueError):
    """A caller's lists differ in length, so the changes so far may pair the wrong items."""


def commit_in_batches(store: Store, changes: Iterable[Change], apply: Callable[[Writer, Change], object]) -> None:
    """Apply every change. The write lock is held only while writing, and a failure keeps what was worked out."""
    pending: list[Change] = []
    is_waiting = False

    def commit() -> None:
        nonlocal is_waiting
        if pending:
            is_waiting = True
            with store.writer() as writer:
                is_waiting = False
                for change in pending:
                    apply(writer, change)
                pending.clear()

    due = time.monotonic() + _MAX_SECONDS
    try:
        for change in changes:
            pending.append(change)
            if len(pending) >= _MAX_CHANGES or time.monotonic() >= due:
                commit()
                due = time.monotonic() + _MAX_SECONDS
        commit()
    except (IndexFileError, MisalignedError):
        raise
    except BaseException:
        if not is_waiting:  # else Ctrl-C would only start the wait for another writer again
            commit()
        raise
