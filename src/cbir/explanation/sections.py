"""Findings as captioned drawings and sentences, ready for an image or a web page to lay out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PIL import Image

from cbir.explanation import drawings
from cbir.explanation.drawings import MATCH_INK, QUERY_INK
from cbir.explanation.findings import Findings, Points
from cbir.methods.segmentation import Segmentation
from cbir.phrases import changes, counted

_SIDES, _INKS = ("Query", "Match"), (QUERY_INK, MATCH_INK)


class Panel(NamedTuple):
    caption: str
    image: Image.Image


class Bar(NamedTuple):
    """Something's `share`, from 0 to 1, with small drawings of it."""

    label: str
    detail: str
    share: float
    images: Sequence[Image.Image] = ()


class Section(NamedTuple):
    title: str
    note: str
    panels: Sequence[Panel] = ()
    bars: Sequence[Bar] = ()


def summary(found: Findings) -> str:
    if found.method == "regions":
        return (
            "Each colour region was matched to the most alike in the other picture. The score is their weighted mean."
        )
    if found.method == "shape":
        return "The shapes of the two largest objects decided, whatever their colour, size, place or angle."
    if found.method == "copy" and found.placement:
        how = " and ".join(changes(found.placement))
        return f"The query is a copy of the part picked out in the match{how and ', ' + how}."
    if found.method == "copy":
        return "No part of one picture could be verified in the other, so they are not copies."
    if found.cues:
        leading = max(found.cues, key=lambda name: found.cues[name].weight)
        return f"Other cues than the matched regions decided the rank, and {leading} had the most say."
    return f"Other cues than the matched regions decided the rank: those of the {found.method} method."


def sections(found: Findings) -> Iterator[Section]:
    if found.cues:
        yield _cues(found)
    if found.contours:
        yield _contours(found, found.contours)
    if found.segmentations:
        yield _regions(found, found.segmentations)
    if found.method == "copy":
        yield _overlap(found)


def _cues(found: Findings) -> Section:
    bars = [
        Bar(f"{name.capitalize()}: {cue.weight:.0%} of the say", f"Similarity {cue.similarity:.2f} alone", cue.weight)
        for name, cue in sorted(found.cues.items(), key=lambda item: -item[1].weight)
        if cue.weight >= 0.005
    ]
    return Section("Cues", "Each cue's say depends on what the two pictures show.", bars=bars)


def _contours(found: Findings, contours: tuple[Points, Points]) -> Section:
    panels = list(map(Panel, _SIDES, map(drawings.contour, found.pictures, found.sizes, contours, _INKS)))
    panels.append(Panel("Both, aligned", drawings.contours_together(*contours)))
    return Section("Contours", "Traced round the largest object in each picture.", panels)


def _regions(found: Findings, segmentations: tuple[Segmentation, Segmentation]) -> Section:
    first, second = segmentations
    panels = []
    for picture, segmentation in zip(_plain(found), segmentations, strict=True):
        panels += [
            picture,
            Panel(f"Its {counted(len(segmentation.regions), 'region')}", drawings.region_map(segmentation)),
        ]
    decided = found.method == "regions"
    whole = "the score" if decided else "the regions' score"
    bars = [
        Bar(
            f"{pair.share:.0%} of {whole}",
            f"Similarity {pair.similarity:.3f}",
            pair.share,
            (drawings.region(first, pair.a, QUERY_INK), drawings.region(second, pair.b, MATCH_INK)),
        )
        for pair in found.pairs
    ]
    note = "Each pair is a region of the query and one of the match, with their radar polygons."
    if not decided:
        score = sum(pair.weight * pair.similarity for pair in found.pairs)
        note = f"For illustration: by its regions alone, the match would score {score:.3f}. {note}"
    return Section("Regions and matched pairs", note, panels, bars)


def _overlap(found: Findings) -> Section:
    if not found.placement:
        return Section("Overlap", "None was found.", _plain(found))
    images = drawings.overlap(found.pictures, found.sizes, found.placement.corners)
    left, top, right, bottom = found.placement.box
    part = (right - left) * (bottom - top) / (found.sizes[1][0] * found.sizes[1][1])
    note = f"From ({left}, {top}) to ({right}, {bottom}) in the match: {part:.0%} of it."
    return Section("Overlap", note, list(map(Panel, (*_SIDES, "The query laid over the match"), images)))


def _plain(found: Findings) -> list[Panel]:
    return list(map(Panel, _SIDES, map(drawings.picture, found.pictures, found.sizes)))
