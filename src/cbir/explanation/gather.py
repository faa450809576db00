"""Asking a method what it saw in a pair."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir.explanation.findings import Points, RegionPair
from cbir.images import Picture
from cbir.methods import METHODS
from cbir.methods.auto import Auto
from cbir.methods.contract import Method, PictureSubject, Subject
from cbir.methods.copy import Copy
from cbir.methods.regions import REGIONS, Regions
from cbir.methods.segmentation import BLOCK, Clusters, Segmentation, cluster_blocks, outline_clusters
from cbir.methods.shape import Shape
from cbir.methods.silhouette import silhouette
from cbir_core import regions

# With less say than this, the outline is not worth a drawing.
_TELLING_OUTLINE = 0.2


def gather(query: Subject, stored: Subject, method: Method) -> dict[str, Any]:
    """The fields of `Findings`. A method with nothing of its own to show gets the regions, as an illustration."""
    found: dict[str, Any] = {
        "method": next((name for name, kind in METHODS.items() if isinstance(method, kind)), None)
        or type(method).__name__.lower(),
        "similarity": method.compare(query, stored),
        "sizes": (query.size, stored.size),
        "pictures": (query.pixels, stored.pixels),
    }
    if isinstance(method, Copy):
        return found | {"placement": method.locate(query, stored)}
    if isinstance(method, Shape):
        return found | _contours(query, stored)
    if isinstance(method, Auto):
        found["cues"] = method.cues(query, stored)
        if found["cues"]["outline"].weight >= _TELLING_OUTLINE:
            found |= _contours(query, stored)
    return found | _regions(query, stored, method if isinstance(method, Regions) else Regions())


def _picture(subject: Subject) -> Picture:
    return subject.picture if isinstance(subject, PictureSubject) else Picture(subject.pixels, subject.size)


def _contours(*subjects: Subject) -> dict[str, Any]:
    def trace(picture: Picture) -> Points:
        scale = np.divide(picture.size, picture.pixels.shape[1::-1])
        return np.asarray(picture.analysed(silhouette).contour * scale, float)

    return {"contours": tuple(trace(_picture(subject)) for subject in subjects)}


def _regions(query: Subject, stored: Subject, method: Regions) -> dict[str, Any]:
    forward, backward = method.match(query, stored)
    matches = [((a, match.partner), match) for a, match in enumerate(forward)]
    matches += [((match.partner, b), match) for b, match in enumerate(backward)]
    similarities = {pair: match.similarity for pair, match in matches}
    weights: dict[tuple[int, int], float] = defaultdict(float)
    for pair, match in matches:
        weights[pair] += match.weight
    score = sum(weights[pair] * similarities[pair] for pair in weights) or 1
    pairs = [RegionPair(*pair, similarities[pair], w, w * similarities[pair] / score) for pair, w in weights.items()]
    return {
        "segmentations": (_segmentation(query, len(forward)), _segmentation(stored, len(backward))),
        "pairs": tuple(sorted(pairs, key=lambda pair: -pair.share)),
    }


def _segmentation(subject: Subject, n_regions: int) -> Segmentation:
    picture = _picture(subject)
    if isinstance(subject, PictureSubject):
        return outline_clusters(picture, picture.analysed(cluster_blocks))
    # Clustering a lossy preview afresh could find other regions than those that were stored and scored.
    colours = _stored_colours(subject)[:n_regions]
    blocks = np.asarray(Image.fromarray(picture.pixels).reduce(BLOCK)) / 255
    distances = np.linalg.norm(blocks.reshape(-1, 1, 3) - colours, axis=2)
    labels = distances.argmin(axis=1).astype(np.uint8)
    for region in range(n_regions):  # none may be left empty
        nearest = distances[:, region].argmin()
        labels[nearest], distances[nearest] = region, np.inf
    return outline_clusters(picture, Clusters(labels.reshape(blocks.shape[:2]), colours))


def _stored_colours(subject: Subject) -> NDArray[np.float32]:
    """Each region's mean RGB in [0, 1]. A record keeps its features in pairs: see region_record.pxi."""
    red_green, blue_compactness = subject.record(REGIONS)[: 4 * regions.MAX_REGIONS].reshape(2, regions.MAX_REGIONS, 2)
    return (np.column_stack([red_green, blue_compactness[:, 0]]) / 255).astype(np.float32)
