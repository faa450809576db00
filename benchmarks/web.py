"""Requests to `cbir serve` on loopback, each beside the Python call that it makes."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cbir
from benchmarks.corpus import index_of, sources
from benchmarks.timing import Comparison, race

ENTRIES = 100_000
REQUESTS = 40


def run(data: Path) -> Iterator[Comparison]:
    path = index_of(data, ENTRIES)
    command = [sys.executable, "-m", "cbir", "serve", "--db", str(path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline().strip()).netloc
            with cbir.Index(path, readonly=True) as index, closing(HTTPConnection(address)) as connection:
                yield from _compare(index, connection, [photo.read_bytes() for photo in sources(data)[1][:REQUESTS]])
        finally:
            server.terminate()


def _compare(index: cbir.Index, connection: HTTPConnection, photos: list[bytes]) -> Iterator[Comparison]:
    def ask(route: str, body: bytes | None = None) -> None:
        connection.request("POST" if body else "GET", f"/api/{route}", body)
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer

    places = range(0, ENTRIES, ENTRIES // REQUESTS)
    for work, call, items, over_http, in_python in [
        ("48 hits for an upload", "query", photos, lambda p: ask("query?k=48", p), lambda p: index.query(p, 48)),
        (
            "48 hits for an id",
            "query",
            places,
            lambda n: ask(f"query?k=48&id={n}"),
            lambda n: index.query(k=48, id=str(n)),
        ),
        ("A preview", "preview", places, lambda n: ask(f"preview?id={n}"), lambda n: index.preview(str(n))),
        (
            "A page of 180 entries",
            "entries",
            places,
            lambda n: ask(f"entries?start={n}&limit=180"),
            lambda n: index.entries(n, n + 180),
        ),
    ]:
        ours, theirs = race(_each(over_http, items), _each(in_python, items), per=REQUESTS)
        yield Comparison(f"{work} over HTTP, among {ENTRIES:,}", f"`Index.{call}`", ours, theirs)


def _each(work: Callable[[Any], object], items: Iterable[Any]) -> Callable[[], object]:
    return lambda: [work(item) for item in items]
