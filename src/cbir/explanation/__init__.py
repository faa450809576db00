"""Why two pictures match: what a method found in them, in numbers, words and drawings."""

import io
from dataclasses import replace

from PIL import Image

from cbir.explanation import sections
from cbir.explanation.drawings import PANEL
from cbir.explanation.findings import Findings, RegionPair
from cbir.explanation.gather import gather
from cbir.explanation.poster import poster
from cbir.explanation.sections import Section
from cbir.images import Source, load_image, read_picture, rereadable
from cbir.methods import resolve
from cbir.methods.contract import Method, PictureSubject, Subject

__all__ = ["PICTURE_SIDE", "Explanation", "RegionPair", "explain", "explain_subjects"]

# The longest side of a picture that the drawings can make use of.
PICTURE_SIDE = max(PANEL)


class Explanation(Findings):
    """Why a query matches a picture. Whatever has two parts gives the query's first.

    - `method` is the method's name, and `similarity` what `compare` gives.
    - `cues`, under "auto": each cue's `weight`, and its `similarity` alone.
    - `segmentations` and `pairs`: the regions with their radar polygons, and their matches, the largest share first.
    - `contours`, where shape has a say: the (x, y) of points round each object.
    - `placement`, under "copy": where the query lies in the other picture, or None if it is no copy.
    - `pictures` are the pixels to draw on. Coordinates are in the upright originals, which have `sizes`.
    """

    @property
    def summary(self) -> str:
        """One sentence on what decided."""
        return sections.summary(self)

    def sections(self) -> list[Section]:
        """The captioned drawings that `image` lays out, for a layout of your own."""
        return list(sections.sections(self))

    def image(self) -> Image.Image:
        """The whole explanation as one Pillow image."""
        return poster(f"Similarity {self.similarity:.3f} by {self.method}", self.summary, self.sections())

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.image().save(buffer, "PNG")
        return buffer.getvalue()


def explain(a: Source, b: Source, method: str | Method = "auto") -> Explanation:
    """Why a query with `a` would find `b`. It needs no index; `.image()` draws the answer."""
    method = resolve(method)
    a, b = rereadable(a), rereadable(b)
    explanation = explain_subjects(PictureSubject(read_picture(a)), PictureSubject(read_picture(b)), method)
    return replace(explanation, pictures=(load_image(a, PICTURE_SIDE), load_image(b, PICTURE_SIDE)))


def explain_subjects(query: Subject, stored: Subject, method: Method) -> Explanation:
    return Explanation(**vars(gather(query, stored, method)))
