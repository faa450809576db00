"""An encoder together with what an index remembers of it."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from PIL import Image

from cbir.encoders.contract import DEFAULT_SIDE, Encoder, EncoderError, EncoderUnavailableError
from cbir.encoders.pretrained import Pretrained
from cbir.images.files import lock_of
from cbir.records import EncoderInfo, Scores

EncoderChoice = str | os.PathLike[str] | Encoder

MAX_DIMENSIONS = 16_384
MAX_SIDE = 4096


@dataclass(frozen=True)
class Encoding:
    """Makes the vectors that `info` describes. `encoder` is None for an object of the user's that was not passed."""

    info: EncoderInfo
    encoder: Encoder | None

    @classmethod
    def chosen(
        cls, choice: EncoderChoice, device: str | None, remembered: EncoderInfo | None = None, on_workers: bool = False
    ) -> Self:
        """The encoder that the user names, which may be downloaded. It must be the `remembered` one, if any."""
        encoder: Encoder
        trial: Encoder
        if is_pretrained := isinstance(choice, str | os.PathLike):
            encoder = model = Pretrained.named(os.fsdecode(choice), device, remembered)
            trial = replace(model, device=None) if on_workers else model  # this machine may lack their device
        else:
            encoder = trial = _checked_object(choice, device)
        name, revision = encoder.name, str(getattr(encoder, "revision", None) or "")
        if remembered is not None:
            check_same(remembered, name, revision, remembered.dimensions)

        side = getattr(trial, "side", DEFAULT_SIDE)
        if not (isinstance(side, int) and 0 < side <= MAX_SIDE):
            raise ValueError(f"an encoder's side is a whole number from 1 to {MAX_SIDE}, not {side!r}")
        if remembered is not None:
            return cls(replace(remembered, name=name), encoder)
        sample = Image.linear_gradient("L").resize((side, side)).convert("RGB")
        dimensions = _vectors(trial, [_prepared(trial, sample)]).shape[1]
        return cls(EncoderInfo(name, revision, dimensions, side, is_pretrained), encoder)

    @classmethod
    def recalled(cls, info: EncoderInfo, device: str | None) -> Self:
        """The encoder that an index names. Nothing is loaded until it is needed, and nothing is ever downloaded."""
        return cls(info, Pretrained(info.name, info.revision, device, may_download=False) if info.pretrained else None)

    def load(self) -> None:
        """Raise now whatever would stop the encoder from running."""
        if isinstance(encoder := self._at_hand(), Pretrained):
            encoder.load()

    def prepare(self, picture: Image.Image) -> object:
        return _prepared(self._at_hand(), picture)

    def encode(self, prepared: list[Any]) -> Scores:
        vectors = _vectors(self._at_hand(), prepared)
        check_same(self.info, self.info.name, self.info.revision, vectors.shape[1])
        return vectors

    def _at_hand(self) -> Encoder:
        if self.encoder is None:
            raise EncoderUnavailableError(
                f"this needs the index's encoder, {self.info}, which is a Python object: pass it as encoder="
            )
        return self.encoder


def check_same(held: EncoderInfo, name: str, revision: str, dimensions: int) -> None:
    # A folder's revision is a hash of its files, so it may move.
    is_same_name = name == held.name or (held.pretrained and os.path.isabs(held.name) and os.path.isabs(name))
    if not is_same_name or revision != held.revision:
        other = f"those of {replace(held, name=name, revision=revision)}"
    elif dimensions != held.dimensions:
        other = f"ones of {dimensions} numbers, as they have {held.dimensions}"
    else:
        return
    raise EncoderError(f"the index was built with the encoder {held}, and cannot mix its vectors with {other}")


def _checked_object(encoder: Any, device: str | None) -> Encoder:
    name = getattr(encoder, "name", None)
    if not (callable(encoder) and isinstance(name, str) and name):
        raise TypeError(
            "an encoder is a model's name or folder, or an object that has a name and can be called with a list of "
            f"pictures, not {type(encoder).__name__}"
        )
    if device is not None:
        raise ValueError("device= is for a model's name or folder; an encoder object chooses its own device")
    checked: Encoder = encoder
    return checked


def _prepared(encoder: Encoder, picture: Image.Image) -> object:
    return encoder.prepare(picture) if hasattr(encoder, "prepare") else picture


def _vectors(encoder: Encoder, prepared: list[Any]) -> Scores:
    with lock_of(encoder):
        output = encoder(prepared)
        try:
            vectors = np.asarray(output).astype(np.float64)  # a copy, as an encoder may use its buffer again
        except (TypeError, ValueError, RuntimeError) as error:
            raise EncoderError(f"the encoder {encoder.name!r} gave no array of numbers: {error}") from error
    if vectors.ndim != 2 or len(vectors) != len(prepared) or not 0 < vectors.shape[1] <= MAX_DIMENSIONS:
        raise EncoderError(
            f"the encoder {encoder.name!r} gave the shape {vectors.shape} for a batch of {len(prepared)}; "
            f"it must give one row for each picture, of 1 to {MAX_DIMENSIONS:,} numbers"
        )
    if not np.isfinite(vectors).all():
        raise EncoderError(f"the encoder {encoder.name!r} gave NaN or infinite values")
    return vectors
