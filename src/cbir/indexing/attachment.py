"""Which encoder an index has: remembering it, recalling it, and refusing any other."""

from contextlib import suppress
from dataclasses import asdict

from cbir.encoders import EncoderError, EncoderUnavailableError, Encoding
from cbir.encoders.encoding import MAX_DIMENSIONS, MAX_SIDE, check_same
from cbir.errors import IndexFileError
from cbir.indexing.reading import Reader
from cbir.methods import resolve, uses_encoder
from cbir.methods.contract import Method
from cbir.methods.semantic import encoder_columns
from cbir.records import EncoderInfo
from cbir.store import Snapshot, Store, Writer

_SETTING = "encoder"


def remembered(snapshot: Snapshot) -> EncoderInfo | None:
    match snapshot.settings.get(_SETTING):
        case None:
            return None
        case {
            "name": str(name),
            "revision": str(revision),
            "dimensions": int(dimensions),
            "side": int(side),
            "pretrained": bool(pretrained),
        } if 0 < dimensions <= MAX_DIMENSIONS and 0 < side <= MAX_SIDE:
            return EncoderInfo(name, revision, dimensions, side, pretrained)
    raise IndexFileError("the index is damaged: what it remembers of its encoder is unreadable")


def remember(writer: Writer, info: EncoderInfo) -> None:
    """Give an index an encoder, with blank columns for it, or note that the one it has is now in another folder."""
    if held := remembered(writer):
        check_same(held, info.name, info.revision, info.dimensions)
    else:
        writer.declare(encoder_columns(info.dimensions))
    writer.set_setting(_SETTING, asdict(info))


def check_complete(snapshot: Snapshot, info: EncoderInfo, index_name: str) -> None:
    for column in encoder_columns(info.dimensions):
        stored = snapshot.columns.get(column.name)
        if stored is None or not stored.matches(column) or stored.last_gap:
            raise EncoderUnavailableError(
                f"{index_name} does not have the vectors of its encoder, {info}, for every entry yet. To finish them, "
                "run `cbir upgrade`, or open it for writing with that encoder"
            )


class Attachment:
    """An open index's encoder. Another process may give the file one at any time, so each use asks the file."""

    def __init__(self, store: Store, device: str | None) -> None:
        self._store = store
        self._device = device
        self._encoding: Encoding | None = None

    def info(self) -> EncoderInfo | None:
        with self._store.snapshot() as snapshot:
            return remembered(snapshot)

    def attach(self, encoding: Encoding) -> None:
        if not self._store.readonly and encoding.info != self.info():
            with self._store.writer() as writer:
                remember(writer, encoding.info)
        if self.info() is None:
            raise EncoderError(f"{self._store.name} has no encoder, and cannot be given one while it is read-only")
        self._encoding = encoding

    def detach_if_unused(self) -> None:
        """An encoder that was given just now, and failed before its first vector, must not hold the index for good."""
        if self._encoding is None or self._store.readonly:
            return
        names = [column.name for column in encoder_columns(self._encoding.info.dimensions)]

        def is_unused(snapshot: Snapshot) -> bool:
            stored = snapshot.columns.get(names[0])
            return stored is not None and 0 < len(snapshot.blank_slots(stored)) == snapshot.size

        with suppress(IndexFileError):
            with self._store.snapshot() as snapshot:
                if not is_unused(snapshot):
                    return
            with self._store.writer() as writer:
                if is_unused(writer):
                    for name in names:
                        writer.drop(name)
                    writer.set_setting(_SETTING, None)

    def encoding(self) -> Encoding | None:
        if self._encoding is None and (info := self.info()):
            self._encoding = Encoding.recalled(info, self._device)
        return self._encoding

    def check(self, load: bool = True) -> None:
        """Raise unless the encoder's vectors can be searched: with `load`, for a new picture too."""
        if encoding := self.encoding():
            with self._store.snapshot() as snapshot:
                check_complete(snapshot, encoding.info, self._store.name)
            if load:
                encoding.load()

    def for_search(self, method: str | Method, reads_pictures: bool) -> tuple[Method, Reader]:
        """What a method's name means in this index, and how to read pictures for it."""
        if uses_encoder(method) and (encoding := self.encoding()):
            try:
                self.check(load=reads_pictures)
                return resolve(method, encoding.info.dimensions), Reader(encoding)
            except EncoderUnavailableError:
                if method != "auto":
                    raise
        return resolve(method), Reader()
