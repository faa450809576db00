"""The search for duplicates, which is long: requests share one, and its groups serve until the index changes."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import cbir
from cbir.web.schemas import Progress

_IDLE = Progress(done=0, total=None)


class DuplicateFinder:
    def __init__(self, index: cbir.Index, edits: bool) -> None:
        self._index = index
        self._edits = edits
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "cbir-duplicates")
        self._revision = -1
        self._groups: list[cbir.Hits] = []
        self.progress = _IDLE

    async def groups(self, revision: int) -> list[cbir.Hits]:
        """As of `revision`, or later."""
        async with self._turn:
            if self._revision < revision:
                self._revision, self._groups = await self._search()
            return self._groups

    async def _search(self) -> tuple[int, list[cbir.Hits]]:
        unwanted = threading.Event()

        def report(done: int, total: int | None) -> None:
            if unwanted.is_set():  # The server is stopping, and must not wait for the end.
                raise InterruptedError
            self.progress = Progress(done=done, total=total)

        def search() -> tuple[int, list[cbir.Hits]]:
            return self._index.info().revision, self._index.duplicates(edits=self._edits, progress=report)

        try:
            return await asyncio.wrap_future(self._thread.submit(search))
        finally:
            unwanted.set()
            self.progress = _IDLE
