"""Joining indexes that were built apart. Signatures and previews are copied as they are, so nothing is decoded."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from cbir.encoders import EncoderError
from cbir.encoders.encoding import check_same
from cbir.errors import Error
from cbir.indexing.attachment import check_complete, remember, remembered
from cbir.records import Fingerprint, Progress, Report, Slots
from cbir.store import Addition, Description, Snapshot, Store, Writer, encode_metadata

_RUN = 1024
_CLASHES_SHOWN = 3


def merge(target: Store, sources: Sequence[Store], progress: Progress | None) -> Report:
    """One transaction does it all: a merge that stopped half-way would clash with itself when it was run again."""
    report, total = Report(), sum(map(_size, sources))
    with target.writer() as writer:
        for source in sources:
            with source.snapshot() as snapshot:
                _join_encoders(writer, snapshot, source.name)
                _check_ids(writer, snapshot, source.name)
                for folder in snapshot.folders.synced:
                    writer.adopt_folder(folder)
                for slots in _runs(snapshot):
                    for addition, named in _additions(snapshot, slots, writer):
                        if not named and writer.ids_at(str(addition.path), generated_only=True):
                            raise _clash(source.name, f"another version of {addition.path} is there already")
                        writer.put(addition, named)
                    report.added += len(slots)
                    if progress:
                        progress(report.added, total)
    return report


def _size(store: Store) -> int:
    with store.snapshot() as snapshot:
        return snapshot.size


def _runs(snapshot: Snapshot) -> Iterator[Slots]:
    return (np.arange(start, min(start + _RUN, snapshot.size)) for start in range(0, snapshot.size, _RUN))


def _join_encoders(writer: Writer, source: Snapshot, name: str) -> None:
    """An index that is still empty takes on the source's encoder."""
    ours, theirs = remembered(writer), remembered(source)
    if ours and theirs:
        check_same(ours, theirs.name, theirs.revision, theirs.dimensions)
    elif theirs and not writer.size:
        remember(writer, theirs)
    elif (ours or theirs) and source.size:
        raise EncoderError(
            f"{name} cannot be merged: {'it lacks' if ours else 'only it has'} the encoder {ours or theirs}. "
            "Give every index the same one first, with encoder= or `cbir index --encoder`"
        )
    if theirs:
        check_complete(source, theirs, name)


def _check_ids(writer: Writer, source: Snapshot, name: str) -> None:
    ids = chain.from_iterable(map(source.ids, _runs(source)))
    if clashes := [id for id in ids if writer.find(id) is not None]:
        shown = ", ".join(map(repr, clashes[:_CLASHES_SHOWN]))
        more = f" and {len(clashes) - _CLASHES_SHOWN:,} more" if len(clashes) > _CLASHES_SHOWN else ""
        raise _clash(name, f"its ids clash with ones that are there already: {shown}{more}")


def _clash(name: str, cause: str) -> Error:
    return Error(f"{name} cannot be merged: {cause}. Nothing was changed")


def _additions(source: Snapshot, slots: Slots, writer: Writer) -> Iterator[tuple[Addition, bool]]:
    """Each entry as it was added, and whether it may share its file with an entry whose id was generated."""
    columns = {(column.name, column.version): source.take(column, slots) for column in writer.columns.values()}
    entries = source.entries(slots)
    files = source.files([slot for slot, entry in zip(slots.tolist(), entries, strict=True) if entry.path])
    fingerprints = {file.id: file.fingerprint for file in files}
    rows = zip(entries, source.previews(slots), source.digests(slots), strict=True)
    for row, (entry, preview, digest) in enumerate(rows):
        path = None if entry.path is None else str(entry.path)
        fingerprint = fingerprints.get(entry.id, Fingerprint(entry.file_size or 0, 0, digest) if digest else None)
        records = {key: records[row].tobytes() for key, records in columns.items()}
        description = Description((entry.width, entry.height), preview, records, fingerprint)
        named = path is None or entry.id not in source.ids_at(path, generated_only=True)
        yield Addition(description, entry.id, path, encode_metadata(entry.metadata) if entry.metadata else None), named
