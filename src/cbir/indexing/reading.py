"""From image sources to pictures, which carry an encoder's vector where an index has an encoder."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from PIL import Image

from cbir.encoders import Encoding
from cbir.errors import ImageError
from cbir.images import (
    Picture,
    Source,
    load_image,
    read_fingerprinted,
    read_picture,
    rereadable,
    source_name,
    whole_box,
)
from cbir.methods.semantic import EncodedPicture
from cbir.records import Box, Fingerprint

ENCODER_BATCH = 16

# Preprocessing scales a picture by its shorter side, which would make a long, thin one enormous.
_MAX_ASPECT = 16


class Decoded(NamedTuple):
    """`view` is the larger picture that an encoder is yet to see."""

    picture: Picture
    fingerprint: Fingerprint | None
    view: Image.Image | None = None


# A source that has been tried already stands as its picture, or as the reason that it has none.
Job = Source | Decoded | ImageError


@dataclass(frozen=True)
class Reader:
    """Only what is to be stored needs `fingerprints`."""

    encoding: Encoding | None = None
    fingerprints: bool = False

    def read(self, source: Source, region: Box | None = None) -> Decoded:
        """One source, from start to end. Raises if it cannot be read."""
        decoded = self._decode(source, region)
        if self.encoding is None:
            return decoded
        return _with_vector(decoded, self.encoding.encode([self.encoding.prepare(_view_of(decoded))])[0])

    def decode(self, job: Job) -> Decoded | ImageError:
        """All but the encoder's part."""
        if isinstance(job, Decoded | ImageError):
            return job
        try:
            return self._decode(job)
        except ImageError as error:
            return ImageError(error.source, error.cause)  # without the traceback, whose frames hold pixels
        except (ValueError, TypeError) as error:
            return ImageError(source_name(job), str(error))

    def encoded(
        self, jobs: Iterable[Job], threads: int, analyse: Callable[[Picture], object] | None = None
    ) -> Iterator[Job]:
        """The jobs, in order, with the encoder's part done.

        The encoder runs on this thread, while others decode the next batch and `analyse` its pictures.
        """
        if (encoding := self.encoding) is None:
            yield from jobs
            return

        def prepare(job: Job) -> tuple[Decoded | ImageError, object]:
            decoded = self.decode(job)
            if isinstance(decoded, ImageError):
                return decoded, None
            if analyse:
                analyse(decoded.picture)
            return decoded._replace(view=None), encoding.prepare(_view_of(decoded))

        jobs = iter(jobs)
        with ThreadPoolExecutor(threads) as pool:
            started = iter(lambda: [pool.submit(prepare, job) for job in islice(jobs, ENCODER_BATCH)], [])
            for futures, _ in pairwise(chain(started, [[]])):
                batch = [future.result() for future in futures]
                inputs = [prepared for one, prepared in batch if isinstance(one, Decoded)]
                vectors = iter(encoding.encode(inputs) if inputs else ())
                yield from (_with_vector(one, next(vectors)) if isinstance(one, Decoded) else one for one, _ in batch)

    def _decode(self, source: Source, region: Box | None = None) -> Decoded:
        # The view is decoded apart, so that an encoder makes no difference to the built-in signatures.
        source = source if self.encoding is None else rereadable(source)
        picture, fingerprint = read_fingerprinted(source) if self.fingerprints else (read_picture(source, region), None)
        if self.encoding is None:
            return Decoded(picture, fingerprint)
        if region is not None:
            left, top, right, bottom = whole_box(region)
            source = load_image(source)[top:bottom, left:right]
        max_side = math.ceil(self.encoding.info.side * max(picture.size) / min(picture.size))
        return Decoded(picture, fingerprint, Image.fromarray(load_image(source, max_side)))


def _view_of(decoded: Decoded) -> Image.Image:
    view = Image.fromarray(decoded.picture.pixels) if decoded.view is None else decoded.view
    width, height = (min(side, _MAX_ASPECT * min(view.size)) for side in view.size)
    left, top = (view.width - width) // 2, (view.height - height) // 2
    return view.crop((left, top, left + width, top + height))


def _with_vector(decoded: Decoded, vector: Any) -> Decoded:
    return Decoded(EncodedPicture(decoded.picture, vector), decoded.fingerprint)
