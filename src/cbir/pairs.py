"""Judging two pictures without an index."""

from cbir.images import Source, read_picture
from cbir.methods import resolve
from cbir.methods.contract import Method, PictureSubject


def compare(a: Source, b: Source, method: str | Method = "auto") -> float:
    """The similarity of two pictures, from 0 to 1: what a query with `a` reports for an entry of `b`."""
    return resolve(method).compare(PictureSubject(read_picture(a)), PictureSubject(read_picture(b)))
