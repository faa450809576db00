"""`Index`: the public verbs."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from cbir.collection import StoredSubject
from cbir.encoders import EncoderChoice, EncoderUnavailableError, Encoding
from cbir.errors import Error, ImageError
from cbir.hits import Hits
from cbir.images import Source, fingerprint
from cbir.indexing import add, upgrade
from cbir.indexing.attachment import Attachment, remembered
from cbir.indexing.describe import Describer
from cbir.indexing.reading import Decoded, Job, Reader
from cbir.methods.contract import Method, PictureSubject, Subject
from cbir.parallel import map_in_order, thread_count
from cbir.records import Box, EncoderInfo, Entry, Info, Progress, Report
from cbir.search import Search
from cbir.store import FORMAT_VERSION, Metadata, Snapshot, Store, Where, encode_metadata, parse_where

if TYPE_CHECKING:
    from cbir.explanation import Explanation

PathLike = str | os.PathLike[str]


class Index:
    """A searchable collection of pictures, in one file or, with no `path`, in memory.

    The file is created if it is missing, unless `readonly`. An index may be shared between threads, and its file
    between processes; every change is in the file by the time that its call returns.

    `encoder` adds a learned model's evidence: a Hugging Face name such as "facebook/dinov2-small", a folder, or an
    `Encoder`. The index remembers it, so a name or folder need not be given again. `device`, such as "cuda", is where
    such a model runs.

    Signatures that the entries lack, being a new encoder's or a later release's, are worked out on opening. `threads`,
    `progress` and `executor` apply to that work, as in `add_many`.

    Like a dict, it has a length, iterates over its ids, and gives an `Entry` for `index[id]`.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        readonly: bool = False,
        encoder: EncoderChoice | None = None,
        device: str | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> None:
        if path is None and readonly:
            raise ValueError("a read-only index needs a path")
        self.path = None if path is None else Path(os.path.realpath(path))
        threads = thread_count(threads)

        def choose(held: EncoderInfo | None) -> Encoding | None:
            return None if encoder is None else Encoding.chosen(encoder, device, held, on_workers=executor is not None)

        # An encoder that cannot be loaded must not leave a new file behind.
        encoding = None if readonly or (self.path and self.path.exists()) else choose(None)
        self._store = Store(self.path, readonly)
        self._encoder = Attachment(self._store, device)
        self.readonly = self._store.readonly
        try:
            if encoding := encoding or choose(self._encoder.info()):
                self._encoder.attach(encoding)
            self._catch_up(threads, progress, executor, must_encode=encoder is not None)
        except BaseException:
            with closing(self):
                self._encoder.detach_if_unused()
            raise

    def _catch_up(self, threads: int, progress: Progress | None, executor: Executor | None, must_encode: bool) -> None:
        if self.readonly:
            upgrade.outdated(self._store, self._describer.columns)
            return
        try:
            upgrade.upgrade(self._store, self._describer, threads, progress, executor)
        except EncoderUnavailableError:
            if must_encode:
                raise
            upgrade.upgrade(self._store, Describer.of(None), threads, progress, executor)

    @property
    def _describer(self) -> Describer:
        return Describer.of(self._encoder.encoding())

    def check_encoder(self) -> None:
        """Load the index's encoder now, if it has one. Raises `EncoderError` if "auto" would have to do without it."""
        self._encoder.check()

    def close(self) -> None:
        """Wait for calls in other threads to finish, and release the file."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"cbir.Index({'' if self.path is None else repr(str(self.path))})"

    # Changing

    def add(self, image: Source, id: str | None = None, metadata: Metadata | None = None) -> str:
        """Add a picture (a path, bytes, a binary file, a Pillow image or an array) and return its id.

        Adding an id again replaces its picture, and keeps its metadata unless new metadata is given. Without an id,
        a file that is in the index keeps its own, and anything else gets a new one. Metadata is any JSON object.
        """
        return add.add_one(self._store, self._describer, image, id, metadata)

    def add_many(
        self,
        images: Iterable[Source],
        ids: Iterable[str | None] | None = None,
        metadata: Iterable[Metadata | None] | None = None,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Report:
        """Add pictures as `add` does, on every core or on `executor`, reading `images` only a little ahead.

        One that cannot be read goes in `report.failed`, and the rest go in the index. `progress(done, total)` is
        called after each.
        """
        return add.add_many(
            self._store, self._describer, images, ids, metadata, thread_count(threads), progress, executor
        )

    def sync(
        self,
        *folders: PathLike | Iterable[PathLike],
        exclude: str | Iterable[str] = (),
        hidden: bool = False,
        dry_run: bool = False,
        confirm_removal: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Report:
        """Bring the index up to date with folders and all that is beneath them.

        New files are added, changed ones updated, moved ones followed and deleted ones removed. Where a folder looks
        like an unplugged disk its entries stay, and `report.failed` says so, unless `confirm_removal`. `exclude` takes
        shell patterns for names or paths; `hidden` includes hidden files; `dry_run` only counts.
        """
        from cbir.indexing.sync import Sync, real_roots
        from cbir.indexing.walk import Walk

        roots = real_roots(one for some in folders for one in ([some] if isinstance(some, str | os.PathLike) else some))
        if not roots:
            raise ValueError("sync needs at least one folder")
        walk = Walk(roots, [exclude] if isinstance(exclude, str) else list(exclude), hidden)
        threads = thread_count(threads)
        return Sync(self._store, self._describer, walk, dry_run, confirm_removal, threads, progress, executor).run()

    def merge(self, *others: "PathLike | Index", progress: Progress | None = None) -> Report:
        """Copy in every entry and synced folder of other indexes, without decoding a picture.

        If an id is in two of the indexes, or their encoders differ, it raises `Error` and changes nothing.
        """
        from cbir.indexing.merge import merge

        with ExitStack() as stack:
            indexes = [
                other if isinstance(other, Index) else stack.enter_context(Index(other, readonly=True))
                for other in others
            ]
            if any(index is self or (index.path and index.path == self.path) for index in indexes):
                raise ValueError("an index cannot be merged into itself")
            return merge(self._store, [index._store for index in indexes], progress)

    def update(self, id: str, metadata: Metadata, *, replace: bool = False) -> None:
        """Set some keys of an entry's metadata and keep the others, or with `replace` drop them."""
        encode_metadata(metadata)
        with self._store.writer() as writer:
            slot = writer.slot_of(add.check_id(id))
            kept = {} if replace else writer.entries([slot])[0].metadata
            writer.set_metadata(slot, encode_metadata({**kept, **metadata}))

    def remove(self, *ids: str) -> None:
        """Remove entries, leaving no trace of them in the file. If any id is unknown, none is removed."""
        with self._store.writer() as writer:
            # From the last slot down, since each removal moves the last entry.
            for slot in sorted({writer.slot_of(add.check_id(id)) for id in ids}, reverse=True):
                writer.remove(slot)

    # Searching

    def query(
        self,
        image: Source | None = None,
        k: int = 10,
        *,
        id: str | None = None,
        method: str | Method = "auto",
        region: Box | None = None,
        where: Where | None = None,
        min_similarity: float | None = None,
        like: Iterable[str] | None = None,
        unlike: Iterable[str] | None = None,
        exact: bool = False,
    ) -> Hits:
        """The `k` entries most like a picture, or like the entry `id` (which is left out), best first.

        - `method`: "auto", "regions", "shape", "copy", "sketch", "semantic", or settings such as `Regions(alpha=1)`.
        - `region`: (left, top, right, bottom), in pixels of the upright original, to query with that part alone.
        - `where`: rank only the entries whose metadata matches, as in `{"shop": "eu", "size": ["S", "M"],
          "price": {">=": 10, "<": 50}, "@folder": "Pictures/2024"}`.
        - `min_similarity`: leave out hits that are less similar.
        - `like`, `unlike`: ids of entries that the ranking should lean towards, and away from.
        - `exact`: compare with every entry even in a large index, where "auto" otherwise uses short codes.
        """
        method, reader = self._encoder.for_search(method, reads_pictures=id is None or region is not None)
        search = Search(k, method, where, min_similarity, like, unlike, exact)
        fresh = self._fresh_subject(reader, image, id, region)
        with self._store.snapshot() as snapshot:
            slot = None if id is None else snapshot.slot_of(add.check_id(id))
            subject = fresh or _stored_subject(snapshot, id)
            return Hits(search.run(snapshot, subject, thread_count(), leave_out=slot), self.preview)

    def query_many(
        self,
        images: Iterable[Source],
        k: int = 10,
        *,
        method: str | Method = "auto",
        where: Where | None = None,
        min_similarity: float | None = None,
        like: Iterable[str] | None = None,
        unlike: Iterable[str] | None = None,
        exact: bool = False,
        threads: int | None = None,
    ) -> list[Hits]:
        """The hits that `query` gives for each picture, worked out on every core."""
        add.check_many(images)
        method, reader = self._encoder.for_search(method, reads_pictures=True)
        search = Search(k, method, where, min_similarity, like, unlike, exact)

        def run(job: Job) -> Hits:
            if isinstance(job, ImageError):
                raise job
            subject = PictureSubject((job if isinstance(job, Decoded) else reader.read(job)).picture)
            with self._store.snapshot() as snapshot:
                return Hits(search.run(snapshot, subject, threads=1), self.preview)

        jobs = images if isinstance(images, list | tuple) else (add.detached(image, reader) for image in images)
        threads = thread_count(threads)
        return list(map_in_order(run, reader.encoded(jobs, threads), threads))

    def duplicates(
        self,
        *,
        edits: bool = False,
        where: Where | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> list[Hits]:
        """Groups of copies of one picture: resized, recompressed, converted, mirrored or turned.

        The copy to keep (the most pixels, then the larger file) comes first, and every other is verified against it.
        With `edits`, cropped and edited copies count too. Files that have changed or gone since they were indexed are
        left out, unless all of a group are gone. Nothing is deleted.
        """
        from cbir.groups import duplicate_groups

        with self._store.snapshot() as snapshot:
            groups = duplicate_groups(snapshot, edits, where, thread_count(threads), progress)
        return [Hits(group, self.preview) for group in groups]

    def explain(
        self,
        hit: str,
        image: Source | None = None,
        *,
        id: str | None = None,
        method: str | Method = "auto",
        region: Box | None = None,
    ) -> "Explanation":
        """Why the entry `hit` matches a query, which is given as to `query`. It needs no original of the entry."""
        from cbir.explanation import explain_subjects

        method, reader = self._encoder.for_search(method, reads_pictures=id is None or region is not None)
        fresh = self._fresh_subject(reader, image, id, region)
        with self._store.snapshot() as snapshot:
            return explain_subjects(fresh or _stored_subject(snapshot, id), _stored_subject(snapshot, hit), method)

    def _fresh_subject(
        self, reader: Reader, image: Source | None, id: str | None, region: Box | None
    ) -> Subject | None:
        """The query, unless the index holds its signatures. No snapshot is open while an encoder runs."""
        if (image is None) == (id is None):
            raise TypeError("give either an image or an id= to query with")
        if image is None and region is not None:
            with self._store.snapshot() as snapshot:
                image = _original(snapshot, id)
        return None if image is None else PictureSubject(reader.read(image, region).picture)

    # Looking up

    def __len__(self) -> int:
        with self._store.snapshot() as snapshot:
            return snapshot.size

    def __contains__(self, id: object) -> bool:
        with self._store.snapshot() as snapshot:
            return isinstance(id, str) and snapshot.find(id) is not None

    def __iter__(self) -> Iterator[str]:
        with self._store.snapshot() as snapshot:
            return iter(snapshot.ids(np.arange(snapshot.size)))

    def __getitem__(self, id: str) -> Entry:
        with self._store.snapshot() as snapshot:
            return snapshot.entries([snapshot.slot_of(add.check_id(id))])[0]

    def entries(self, start: int = 0, stop: int | None = None, *, where: Where | None = None) -> list[Entry]:
        """A slice of the entries, or of those that match `where`, roughly in the order that they were added."""
        with self._store.snapshot() as snapshot:
            slots = range(snapshot.size) if where is None else snapshot.matching(parse_where(where))
            return snapshot.entries(slots[start:stop])

    def ids_of(self, path: PathLike) -> list[str]:
        """The ids of the entries that came from a file: usually one, or none if it is not indexed."""
        with self._store.snapshot() as snapshot:
            return snapshot.ids_at(add.Spelling().of(os.fsdecode(path), snapshot))

    def preview(self, id: str) -> bytes:
        """An entry's stored thumbnail, as a JPEG."""
        with self._store.snapshot() as snapshot:
            return snapshot.previews([snapshot.slot_of(add.check_id(id))])[0]

    def info(self) -> Info:
        """The index's size, synced folders, versions and encoder."""
        with self._store.snapshot() as snapshot:
            return Info(
                self.path,
                snapshot.size,
                None if self.path is None else snapshot.n_bytes,
                snapshot.folders.synced,
                snapshot.revision,
                FORMAT_VERSION,
                {name: column.version for name, column in snapshot.columns.items()},
                remembered(snapshot),
            )


def _stored_subject(snapshot: Snapshot, id: str | None) -> StoredSubject:
    return StoredSubject(snapshot, snapshot.slot_of(add.check_id(id)))


def _original(snapshot: Snapshot, id: str | None) -> Path:
    """The file of an entry, for a region of it."""
    slots = [snapshot.slot_of(add.check_id(id))]
    [entry], [digest] = snapshot.entries(slots), snapshot.digests(slots)
    problem = f"a region of the entry {id!r} needs its original"
    if entry.path is None:
        raise Error(f"{problem}, but it was not added from a path; query with the image itself")
    try:
        if fingerprint(entry.path).digest != digest:
            raise ImageError(str(entry.path), "the file has changed since it was indexed")
    except ImageError as error:
        raise ImageError(error.source, f"{error.cause}, and {problem}") from error
    return entry.path
