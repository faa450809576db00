"""Spreading work over threads. Pools last for one operation, so none is alive to be lost in a fork."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None = None) -> int:
    """The number asked for, or else one for each core that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return threads


def for_ranges(work: Callable[[slice], Result], count: int, threads: int, grain: int) -> list[Result]:
    """Cut `count` items into at most `threads` ranges of at least `grain`, and give their results in order."""
    parts = max(1, min(threads, count // grain))
    first, *rest = (slice(count * i // parts, count * (i + 1) // parts) for i in range(parts))
    if not rest:
        return [work(first)]
    with ThreadPoolExecutor(len(rest)) as pool:
        others = pool.map(work, rest)
        return [work(first), *others]


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map`, on several threads and reading only a little ahead."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from map_on(pool, work, items, ahead=3 * threads)


def map_on(executor: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Like `Executor.map`, but with at most `ahead` items in flight."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(work, item))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
