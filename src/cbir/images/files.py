"""The bytes of an encoded image, from a path, from memory or from a caller's file."""

import io
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, Self

from cbir.images.failures import Unreadable
from cbir.records import TIME_MODULUS, Fingerprint

FilePath = str | os.PathLike[str]

WHOLE_FILE_LIMIT = 16 << 20  # A file up to this size is read in one call, and then hashed and decoded from memory.
DIGEST_SIZE = 16

# Without O_NONBLOCK, opening a FIFO waits for a writer. Only Unix has that flag, and only Windows O_BINARY.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Encoded:
    """A seekable `stream` of our own over an image file. `suffix` is in lower case, and empty if there is no name."""

    def __init__(self, stream: io.BytesIO | io.BufferedReader, size: int, name: object = "", mtime_ns: int = 0) -> None:
        self.stream = stream
        self.size = size
        self._name = name
        self._mtime_ns = mtime_ns % TIME_MODULUS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stream.close()

    @property
    def suffix(self) -> str:
        return os.path.splitext(self._name)[1].lower() if isinstance(self._name, str) else ""

    def fingerprint(self) -> Fingerprint:
        import hashlib  # It loads OpenSSL, which a query does without.

        if isinstance(self.stream, io.BytesIO):
            digest = hashlib.sha256(self.stream.getvalue()).digest()
        else:
            self.stream.seek(0)
            digest = hashlib.file_digest(self.stream, "sha256").digest()
        return Fingerprint(self.size, self._mtime_ns, digest[:DIGEST_SIZE])


def from_bytes(content: bytes, name: object = "") -> Encoded:
    return Encoded(io.BytesIO(content), len(content), name)


def from_path(path: FilePath) -> Encoded:
    """The file's size and time are taken before its content, so a write in between shows as a change next time."""
    name = os.fsdecode(path)
    if "\0" in name:
        raise Unreadable("no such file: the name holds a null character")
    descriptor = os.open(name, _OPEN_FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(
                "a folder (directory), not a file" if stat.S_ISDIR(status.st_mode) else "not a regular file"
            )
        if status.st_size > WHOLE_FILE_LIMIT:
            return Encoded(open(os.dup(descriptor), "rb"), status.st_size, name, status.st_mtime_ns)
        content = b""
        while len(content) < status.st_size and (part := os.read(descriptor, status.st_size - len(content))):
            content += part
        return Encoded(io.BytesIO(content), status.st_size, name, status.st_mtime_ns)
    finally:
        os.close(descriptor)


def from_file(file: IO[bytes]) -> Encoded:
    """All of a seekable file, as Pillow reads it, leaving its position alone; or else the rest of a stream."""
    name = getattr(file, "name", "")
    if getattr(file, "closed", False):
        raise Unreadable("the file is closed")
    if not (hasattr(file, "seekable") and file.seekable()):
        return from_bytes(file.read(), name)
    view = _View(file)
    if view.size > WHOLE_FILE_LIMIT:
        return Encoded(io.BufferedReader(view), view.size, name)
    return from_bytes(view.readall(), name)


class _View(io.RawIOBase):
    """A caller's file, read from a position of our own, and never closed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0
        with self._borrowed():
            file.seek(0, os.SEEK_END)
            self.size = file.tell()

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        with lock_of(self._file):
            position = self._file.tell()
            try:
                yield
            finally:
                self._file.seek(position)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        with self._borrowed():
            self._file.seek(self._position)
            part = self._file.read(size)
        self._position += len(part)
        return part

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        part = self.read(len(buffer))
        buffer[: len(part)] = part
        return len(part)


def lock_of(shared: object) -> AbstractContextManager[object]:
    """What makes threads take turns with a caller's file or Pillow image. Unrelated objects seldom share one."""
    return _locks.setdefault(id(shared) % 251, threading.RLock())


_locks: dict[int, AbstractContextManager[object]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)
