"""Asking a method what it saw in a pair."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from PIL import Image

from cbir.explanation.findings import Findings, Points, RegionPair
from cbir.images import Picture
from cbir.methods import METHODS
from cbir.methods.auto import Auto
from cbir.methods.contract import Method, PictureSubject, Subject
from cbir.methods.copy import Copy
from cbir.methods.regions import Regions, stored_colours
from cbir.methods.segmentation import BLOCK, Clusters, Segmentation, cluster_blocks, outline_clusters
from cbir.methods.shape import Shape
from cbir.methods.silhouette import silhouette
from cbir.methods.sketch import Sketch
from cbir.methods.sketch.strokes import drawn_shape

# With less say than this, the outline is not worth a drawing.
_TELLING_OUTLINE = 0.2


def gather(query: Subject, stored: Subject, method: Method) -> Findings:
    """A method with nothing of its own to show gets the regions, as an illustration."""
    name = next((name for name, kind in METHODS.items() if isinstance(method, kind)), type(method).__name__.lower())
    found = Findings(name, method.compare(query, stored), (query.size, stored.size), (query.pixels, stored.pixels))
    match method:
        case Copy():
            return replace(found, placement=method.locate(query, stored))
        case Shape():
            return replace(found, contours=(_contour(query), _contour(stored)))
        case Sketch() if shape := drawn_shape(query.pixels):
            # The shape has a margin of one pixel round the drawing.
            drawn = (silhouette(shape).contour - 1) * _enlargement(query)
            return replace(found, contours=(drawn, _contour(stored)))
        case Sketch():
            return replace(_with_regions(found, query, stored, Regions()), pairs=())
        case Auto():
            found = replace(found, cues=method.cues(query, stored))
            if found.cues["outline"].weight >= _TELLING_OUTLINE:
                found = replace(found, contours=(_contour(query), _contour(stored)))
    return _with_regions(found, query, stored, method if isinstance(method, Regions) else Regions())


def _picture(subject: Subject) -> Picture:
    return subject.picture if isinstance(subject, PictureSubject) else Picture(subject.pixels, subject.size)


def _enlargement(subject: Subject) -> Points:
    """From the small picture's pixels to the original's."""
    return np.asarray(np.divide(subject.size, subject.pixels.shape[1::-1]))


def _contour(subject: Subject) -> Points:
    return _picture(subject).analysed(silhouette).contour * _enlargement(subject)


def _with_regions(found: Findings, query: Subject, stored: Subject, method: Regions) -> Findings:
    forward, backward = method.match(query, stored)
    matches = [((a, match.partner), match) for a, match in enumerate(forward)]
    matches += [((match.partner, b), match) for b, match in enumerate(backward)]
    similarities = {pair: match.similarity for pair, match in matches}
    weights: dict[tuple[int, int], float] = defaultdict(float)
    for pair, match in matches:
        weights[pair] += match.weight
    score = sum(weights[pair] * similarities[pair] for pair in weights) or 1
    pairs = [RegionPair(*pair, similarities[pair], w, w * similarities[pair] / score) for pair, w in weights.items()]
    return replace(
        found,
        segmentations=(_segmentation(query, len(forward)), _segmentation(stored, len(backward))),
        pairs=tuple(sorted(pairs, key=lambda pair: -pair.share)),
    )


def _segmentation(subject: Subject, n_regions: int) -> Segmentation:
    picture = _picture(subject)
    if isinstance(subject, PictureSubject):
        return outline_clusters(picture, picture.analysed(cluster_blocks))
    # Clustering a lossy preview afresh could find other regions than those that were stored and scored.
    colours = stored_colours(subject)[:n_regions]
    blocks = np.asarray(Image.fromarray(picture.pixels).reduce(BLOCK)) / 255
    distances = np.linalg.norm(blocks.reshape(-1, 1, 3) - colours, axis=2)
    labels = distances.argmin(axis=1).astype(np.uint8)
    for region in range(n_regions):  # none may be left empty
        nearest = distances[:, region].argmin()
        labels[nearest], distances[nearest] = region, np.inf
    return outline_clusters(picture, Clusters(labels.reshape(blocks.shape[:2]), colours))
