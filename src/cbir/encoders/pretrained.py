"""Hugging Face models: finding one's files, on the Hub or in a folder, and naming their revision."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike
from PIL import Image

from cbir.encoders.contract import EncoderError, EncoderUnavailableError
from cbir.images.failures import detail_of
from cbir.records import EncoderInfo

if TYPE_CHECKING:
    from cbir.encoders.network import Network

# Data alone: no code, and no pickled weights, which can hold code.
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_SHARD_LIST = "model.safetensors.index.json"
_FILES = ("config.json", *_PROCESSORS, "model.safetensors", _SHARD_LIST, "model-*-of-*.safetensors")


@dataclass(frozen=True)
class Pretrained:
    """An encoder that loads on first use, and travels to workers by name.

    `name` is a Hub name, whose revision is a commit, or an absolute folder, whose revision is a hash of its files.
    """

    name: str
    revision: str
    device: str | None
    may_download: bool

    @classmethod
    def named(cls, name: str, device: str | None, remembered: EncoderInfo | None) -> Self:
        """A folder, or NAME[@REVISION]. An index keeps to the revision that it remembers, whatever the Hub has now."""
        if os.path.isdir(name):
            name = os.path.realpath(name)
        if os.path.isabs(name) or name.startswith((".", "~")):
            return cls(name, _folder_revision(Path(name)), device, may_download=True)
        name, _, revision = name.partition("@")
        if remembered is None or (revision and name == remembered.name):
            revision = _snapshot(name, revision or None, may_download=True).name
        elif name == remembered.name:
            revision = remembered.revision
        return cls(name, revision, device, may_download=True)

    @property
    def side(self) -> int:
        return self.load().side

    def prepare(self, picture: Image.Image) -> object:
        return self.load().prepare(picture)

    def __call__(self, prepared: list[Any], /) -> ArrayLike:
        return self.load()(prepared)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), astuple(self)

    def load(self) -> "Network":
        return self._network

    @cached_property
    def _network(self) -> "Network":
        if os.path.isabs(self.name):
            folder = Path(self.name)
            if _folder_revision(folder) != self.revision:
                raise EncoderError(
                    f"the model in {folder} is no longer the revision that the index was built with; "
                    "restore it, or name a copy of that revision as the encoder"
                )
        else:
            folder = _snapshot(self.name, self.revision, self.may_download)
        with _needing_extra(self.name):
            from cbir.encoders.network import load
        return load(folder, self.revision, self.device)


@contextmanager
def _needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise EncoderUnavailableError(
            f"the encoder {name} needs the neural extra: pip install 'cbir[neural]' ({detail_of(error)})"
        ) from error


def _snapshot(name: str, revision: str | None, may_download: bool) -> Path:
    """The model's folder in the Hugging Face cache, which is named after its commit."""
    with _needing_extra(name):
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    def fetch(offline: bool) -> Path:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(_FILES), local_files_only=offline))

    with suppress(OSError, ValueError):
        if not _lack(folder := fetch(offline=True)):
            return folder
    if not may_download:
        raise EncoderUnavailableError(
            f"the index's encoder, {name}, is not downloaded; if you trust that name, pass it as encoder= "
            "(cbir index --encoder) to download it"
        )
    try:
        with disable_progress_bars():
            folder = fetch(offline=False)
    except Exception as error:  # The Hub's client raises its HTTP library's errors as well as its own.
        raise EncoderError(
            f"the encoder {name!r} is no folder, and cannot be downloaded: {detail_of(error)}"
        ) from error
    if lack := _lack(folder):
        raise EncoderError(f"{name} cannot be an encoder: it has no {lack}")
    return folder


def _lack(folder: Path) -> str | None:
    """The first thing that a folder lacks of an image model."""
    if not (folder / "config.json").is_file():
        return "config.json"
    if not any((folder / name).is_file() for name in _PROCESSORS):
        return f"image preprocessing ({_PROCESSORS[0]})"
    weights = ["model.safetensors"]
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        weights = sorted(map(str, json.loads((folder / _SHARD_LIST).read_bytes())["weight_map"].values()))
    return next((f"weights in {name}" for name in weights if not (folder / name).is_file()), None)


def _folder_revision(folder: Path) -> str:
    try:
        if lack := _lack(folder):
            cause = f"it has no {lack}" if folder.is_dir() else "there is no such folder"
            raise EncoderUnavailableError(f"the encoder {folder} cannot be loaded: {cause}")
        paths = sorted(path for pattern in _FILES for path in folder.glob(pattern) if path.is_file())
        return _digest(tuple((path, path.stat().st_size, path.stat().st_ctime_ns) for path in paths))
    except OSError as error:
        raise EncoderUnavailableError(f"the encoder {folder} cannot be read: {error.strerror}") from error


@lru_cache(4)
def _digest(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    """Cached while the files keep their sizes and times, since a worker asks again for each batch."""
    import hashlib  # It loads OpenSSL, which a query does without.

    digest = hashlib.sha256()
    for path, *_ in stamps:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
