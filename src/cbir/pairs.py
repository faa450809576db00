"""Judging two pictures without an index."""

from cbir.encoders import EncoderChoice, Encoding
from cbir.images import Source
from cbir.indexing.reading import Reader
from cbir.methods import resolve, uses_encoder
from cbir.methods.contract import Method, PictureSubject


def compare(
    a: Source,
    b: Source,
    method: str | Method = "auto",
    *,
    encoder: EncoderChoice | None = None,
    device: str | None = None,
) -> float:
    """The similarity of two pictures, from 0 to 1: what a query with `a` reports for an entry of `b`.

    `encoder` and `device` are as for `Index`, and give the similarity that an index with that encoder reports.
    """
    encoding = Encoding.chosen(encoder, device) if encoder is not None and uses_encoder(method) else None
    method, reader = resolve(method, encoding.info.dimensions if encoding else None), Reader(encoding)
    return method.compare(PictureSubject(reader.read(a).picture), PictureSubject(reader.read(b).picture))
