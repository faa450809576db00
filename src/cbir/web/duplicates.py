"""The search for duplicates, which is long: one runs at a time, and its groups serve until the index changes."""

import threading

import anyio

import cbir
from cbir.web.schemas import Progress

_IDLE = Progress(done=0, total=None)


class DuplicateFinder:
    def __init__(self, index: cbir.Index) -> None:
        self._index = index
        self._turn = anyio.Lock()
        self._found: dict[bool, tuple[int, list[cbir.Hits]]] = {}
        self.progress = _IDLE

    async def groups(self, edits: bool) -> list[cbir.Hits]:
        revision = (await anyio.to_thread.run_sync(self._index.info)).revision
        if not self._has(edits, revision):
            async with self._turn:
                if not self._has(edits, revision):
                    self._found[edits] = await self._search(edits)
        return self._found[edits][1]

    def _has(self, edits: bool, revision: int) -> bool:
        return edits in self._found and self._found[edits][0] >= revision

    async def _search(self, edits: bool) -> tuple[int, list[cbir.Hits]]:
        unwanted = threading.Event()

        def report(done: int, total: int | None) -> None:
            if unwanted.is_set():  # The server is stopping, and must not wait for the end.
                raise InterruptedError
            self.progress = Progress(done=done, total=total)

        def search() -> tuple[int, list[cbir.Hits]]:
            return self._index.info().revision, self._index.duplicates(edits=edits, progress=report)

        try:
            return await anyio.to_thread.run_sync(search, abandon_on_cancel=True)
        finally:
            unwanted.set()
            self.progress = _IDLE
