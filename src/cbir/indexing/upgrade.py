"""Working out the signatures that an index lacks, or holds in an older version."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import NamedTuple

import numpy as np

from cbir.errors import ImageError, IndexFileError
from cbir.images import Picture, decode_preview
from cbir.indexing.commits import commit_in_batches
from cbir.indexing.describe import Describer
from cbir.indexing.reading import Decoded, Job
from cbir.methods.contract import Column
from cbir.records import Bytes, Progress
from cbir.store import Description, Store, Writer

_RUN = 256


class _Source(NamedTuple):
    id: str
    digest: bytes | None
    preview: bytes


def outdated(store: Store, columns: Sequence[Column]) -> list[Column]:
    """The columns that are not ready to be searched. Raises if any comes from a later release."""
    with store.snapshot() as snapshot:
        pairs = [(column, snapshot.columns.get(column.name)) for column in columns]
    for column, stored in pairs:
        if stored and stored.version > column.version:
            raise IndexFileError(f"{store.name} has {column.name!r} signatures from a newer release; upgrade cbir")
        if stored and stored.version == column.version and not stored.matches(column):
            raise IndexFileError(f"{store.name} is damaged: its {column.name!r} signatures have the wrong size")
    return [column for column, stored in pairs if not stored or not stored.matches(column) or stored.last_gap]


def upgrade(
    store: Store, describer: Describer, threads: int, progress: Progress | None, executor: Executor | None
) -> None:
    """Fill every blank record of the describer's columns. An upgrade that is interrupted resumes where it stopped."""
    if not (columns := outdated(store, describer.columns)):
        return
    with store.writer() as writer:
        writer.declare(columns)
    with store.snapshot() as snapshot:
        stored = [snapshot.columns[column.name] for column in columns]
        ids = snapshot.ids(np.unique(np.concatenate([snapshot.blank_slots(column) for column in stored])))
    describer = describer.only([column.name for column in columns])
    unread: list[str] = []
    done, total = 0, len(ids)

    def described(ids: list[str], use_originals: bool) -> Generator[tuple[_Source, Description], None, None]:
        nonlocal done
        for source, outcome in describer.describe_all(_sources(store, ids, use_originals), threads, executor):
            if isinstance(outcome, ImageError) or (outcome.fingerprint and outcome.fingerprint.digest != source.digest):
                unread.append(source.id)
                continue
            yield source, outcome
            done += 1
            if progress:
                progress(done, total)

    for use_originals in (True, False):
        with closing(described(ids, use_originals)) as stream:
            commit_in_batches(store, stream, _fill)
        ids, unread = unread, []
    with store.writer() as writer:
        for column in stored:
            writer.mark_filled(column.key, column.last_gap)


def _sources(store: Store, ids: list[str], use_originals: bool) -> Iterator[tuple[_Source, Job]]:
    for start in range(0, len(ids), _RUN):
        with store.snapshot() as snapshot:
            slots = [slot for id in ids[start : start + _RUN] if (slot := snapshot.find(id)) is not None]
            rows = zip(snapshot.entries(slots), snapshot.digests(slots), snapshot.previews(slots), strict=True)
        for entry, digest, preview in rows:
            source = _Source(entry.id, digest, preview)
            if use_originals and entry.path:
                yield source, entry.path
            else:
                yield source, Decoded(Picture(_salvaged(preview), (entry.width, entry.height)), None)


def _salvaged(preview: bytes) -> Bytes:
    """A damaged preview counts as plain grey: its id and metadata survive, and the rest of the index is not held up."""
    try:
        return decode_preview(preview)
    except IndexFileError:
        return np.full((1, 1, 3), 128, np.uint8)


def _fill(writer: Writer, change: tuple[_Source, Description]) -> None:
    source, description = change
    slot = writer.find(source.id)
    if slot is not None and writer.previews([slot]) == [source.preview]:  # else it was removed or replaced meanwhile
        writer.fill(slot, description.records)
