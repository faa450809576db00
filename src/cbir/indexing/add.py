"""Adding the pictures that a caller hands over."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import Executor
from contextlib import closing
from functools import lru_cache

import numpy as np
from PIL import Image

from cbir.errors import ImageError
from cbir.images import Source
from cbir.indexing.commits import MisalignedError, commit_in_batches
from cbir.indexing.describe import Describer
from cbir.indexing.reading import Job, Reader
from cbir.records import Failure, Progress, Report
from cbir.store import Addition, Metadata, Snapshot, Store, Writer, encode_metadata

MAX_ID_LENGTH = 4096


def check_id(id: object) -> str:
    if not isinstance(id, str):
        raise TypeError(f"an id is a string, not {type(id).__name__}")
    return id


def add_one(store: Store, describer: Describer, image: Source, id: str | None, metadata: Metadata | None) -> str:
    id, encoded = _new_id(id), None if metadata is None else encode_metadata(metadata)
    store.check_writable()
    description = describer.describe(describer.reader.read(image))
    with store.writer() as writer:
        path = Spelling().of(os.fsdecode(image), writer) if isinstance(image, str | os.PathLike) else None
        return writer.put(Addition(description, id, path, encoded))


def add_many(
    store: Store,
    describer: Describer,
    images: Iterable[Source],
    ids: Iterable[str | None] | None,
    metadata: Iterable[Metadata | None] | None,
    threads: int,
    progress: Progress | None,
    executor: Executor | None,
) -> Report:
    check_many(images)
    if isinstance(ids, str | bytes) or isinstance(metadata, Mapping | str):
        raise TypeError("ids and metadata each need a list, with one item for each image")
    id_list = None if ids is None else [_new_id(id) for id in ids]
    encoded = None if metadata is None else [None if row is None else encode_metadata(row) for row in metadata]
    lengths = {
        name: len(items)
        for name, items in (("images", images), ("ids", id_list), ("metadata", encoded))
        if isinstance(items, Sized)
    }
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the lengths differ: {', '.join(f'{n} {name}' for name, n in lengths.items())}")
    total = next(iter(lengths.values()), None)
    store.check_writable()
    report, spelling = Report(), Spelling()

    def jobs() -> Iterator[tuple[str | None, Job]]:
        position = 0
        for position, image in enumerate(images, 1):
            if total is not None and position > total:
                raise MisalignedError(f"the lengths differ: there are more images than the {total} ids or metadata")
            if isinstance(image, str | os.PathLike):
                path = _absolute(os.fsdecode(image))
                yield path, image if executor is None else path
            else:
                is_lasting = isinstance(images, Sequence) and executor is None
                yield None, image if is_lasting else detached(image, describer.reader)
        if total is not None and position < total:
            raise MisalignedError(f"the lengths differ: {position} images, but {total} ids or metadata")

    def additions() -> Generator[Addition, None, None]:
        for position, (path, outcome) in enumerate(describer.describe_all(jobs(), threads, executor)):
            id = id_list[position] if id_list else None
            if isinstance(outcome, ImageError):
                report.failed.append(Failure(outcome.source, outcome.cause, position, id))
            else:
                yield Addition(outcome, id, path, encoded[position] if encoded else None)
            if progress:
                progress(position + 1, total)

    def put(writer: Writer, addition: Addition) -> None:
        size = writer.size
        report.ids.append(writer.put(addition._replace(path=addition.path and spelling.of(addition.path, writer))))
        report.added += writer.size - size

    with closing(additions()) as stream:
        commit_in_batches(store, stream, put)
    report.updated = len(report.ids) - report.added
    return report


def check_many(images: object) -> None:
    one_array = (
        isinstance(images, np.ndarray)
        and images.dtype.kind in "biuf"
        and (images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4))
    )
    if one_array or isinstance(images, str | bytes | os.PathLike | Image.Image) or hasattr(images, "read"):
        raise TypeError(f"expected many images, such as a list, but got one {type(images).__name__}")


def detached(image: Source, reader: Reader) -> Job:
    """An image that outlives the iterator's step: generators reuse their buffers and close their files."""
    if isinstance(image, bytes | str | os.PathLike):
        return image
    return image.copy() if isinstance(image, np.ndarray) else reader.decode(image)


def _new_id(id: str | None) -> str | None:
    if id is not None and not 0 < len(check_id(id)) <= MAX_ID_LENGTH:
        raise ValueError(f"an id has from 1 to {MAX_ID_LENGTH} characters, not {len(id)}")
    return id


def _absolute(path: str) -> str:
    """Unlike `os.path.abspath`, this keeps "..", which may follow a link."""
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


class Spelling:
    """Gives a file the one absolute path that the index knows it by."""

    def __init__(self) -> None:
        self._real_folder = lru_cache(1024)(os.path.realpath)

    def of(self, path: str, snapshot: Snapshot) -> str:
        folder, name = os.path.split(_absolute(path))
        real = os.path.join(self._real_folder(folder), name)
        # A sync keeps the links that it follows within a synced folder, so try the path as it was written too.
        written = os.path.normpath(os.path.join(folder, name))
        if written != real and os.path.realpath(written) == os.path.realpath(real) and snapshot.ids_at(written):
            return written
        if os.path.islink(real) and not snapshot.ids_at(real):
            return os.path.realpath(real)
        return real
