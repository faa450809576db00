"""How large a picture may be, and how much memory all threads' decoders may hold between them."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import takewhile

from cbir.images.failures import Unreadable

MAX_PIXELS = 500_000_000
MAX_SIDE = 1_000_000  # Pillow spends memory on each row, however short.
MAX_MEMORY = 4 << 30  # For one file. Some decoders hold over 20 bytes a pixel.
MEMORY_BUDGET = 768 << 20
UNCOUNTED_MEMORY = 4 << 20  # Small pictures need not queue behind a huge one.
_TRIMMED_MEMORY = 64 << 20


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise Unreadable(
            f"too large: {width} x {height} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels"
            f" or {MAX_SIDE:,} a side"
        )


def check_memory(memory: int, width: int, height: int) -> None:
    if memory > MAX_MEMORY:
        raise Unreadable(
            f"too large: {width} x {height} pixels in this format take {memory / 2**30:.1f} GiB to decode,"
            f" and the limit is {MAX_MEMORY >> 30} GiB"
        )


class Budget:
    """Bytes that threads borrow, first come first served. A loan of more than there is waits to be the only one."""

    def __init__(self, total: int) -> None:
        self._total = total
        self.reset()

    def reset(self) -> None:
        self._loans: dict[object, int] = {}  # Granted or waiting, in order of arrival.
        self._repaid = threading.Condition()

    @contextmanager
    def lend(self, amount: int) -> Iterator[None]:
        loans, repaid, ticket = self._loans, self._repaid, object()

        def is_due() -> bool:
            ahead = sum(loans[other] for other in takewhile(lambda other: other is not ticket, loans))
            return ahead == 0 or ahead + amount <= self._total

        try:
            with repaid:
                loans[ticket] = amount
                repaid.wait_for(is_due)
            yield
        finally:
            if amount > _TRIMMED_MEMORY:
                _trim_heap()
            with repaid:
                loans.pop(ticket, None)
                repaid.notify_all()


def _trim_heap() -> None:
    """glibc keeps Pillow's freed blocks for the thread that used them, so each of many would hold a large picture."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


_budget = Budget(MEMORY_BUDGET)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_budget.reset)  # The threads that held loans do not exist in the child.


def reserved(memory: int) -> AbstractContextManager[None]:
    """Wait until `memory` bytes fit in the process's budget, and hold them. Reservations must not nest."""
    return _budget.lend(memory) if memory > UNCOUNTED_MEMORY else nullcontext()
