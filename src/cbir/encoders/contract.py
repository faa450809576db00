"""What an encoder is, and how one fails."""

from typing import Any, Protocol

from numpy.typing import ArrayLike

from cbir.errors import Error

DEFAULT_SIDE = 512


class Encoder(Protocol):
    """Any object with a name that maps a batch of pictures to vectors, which are then compared by cosine.

    Three more members are optional:

    - `revision`: a string that changes whenever the vectors do.
    - `side`: pictures are shrunk until their shorter side is at most this. The default is 512.
    - `prepare(picture)`: preprocessing, which then runs on the decoding threads. The batch holds what it returns.
    """

    @property
    def name(self) -> str:
        """What an index knows this encoder by."""

    def __call__(self, pictures: list[Any], /) -> ArrayLike:
        """One row of numbers for each picture, which is an upright sRGB Pillow image. Calls never overlap."""


class EncoderError(Error):
    """An encoder cannot be loaded, gives unusable vectors, or is not the one that an index was built with."""


class EncoderUnavailableError(EncoderError):
    """The encoder is not at hand: its extra is not installed, its files are elsewhere, or it was not passed."""
