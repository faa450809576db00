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
        return f"The parts picked out were verified as copies of each other{how and ', with the query ' + how}."
    if found.method == "copy":
        return "No part of one picture could be verified in the other, so they are not copies."
    if found.method == "sketch" and found.contours:
        return "The drawing was read as an outline. With its gaps closed, its shape decided."
    if found.method == "sketch":
        return "The drawing was read as blobs of colour. Their colours and places decided."
    if found.cues:
        leading = max(found.cues, key=lambda name: found.cues[name].weight)
        return f"Other cues than the matched regions decided the rank, and the {leading} cue had the most say."
    return f"Other cues than the matched regions decided the rank: those of the {found.method} method."


def sections(found: Findings) -> Iterator[Section]:
    if found.cues:
        yield _cues(found)
    if found.contours:
        yield _contours(found, found.contours)
    if found.segmentations:
        yield (_regions if found.pairs else _paint)(found, found.segmentations)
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
    query, match = _plain(found)
    panels = [query, _region_map(first), match, _region_map(second)]
    decided = found.method == "regions"
    whole = "the score" if decided else "the regions' score"
    bars = [
        Bar(
            f"{pair.share:.0%} of {whole}",
            f"Similarity {pair.similarity:.5f}",
            pair.share,
            (drawings.region(first, pair.a, QUERY_INK), drawings.region(second, pair.b, MATCH_INK)),
        )
        for pair in found.pairs
    ]
    note = "Each pair is a region of the query and one of the match, with their radar polygons."
    if not decided:
        score = sum(pair.weight * pair.similarity for pair in found.pairs)
        note = f"For illustration: by its regions alone, the match would score {score:.5f}. {note}"
    return Section("Regions and matched pairs", note, panels, bars)


def _paint(found: Findings, segmentations: tuple[Segmentation, Segmentation]) -> Section:
    note = "Each blob is compared with the colours of the match's regions, and with where they lie."
    return Section("Colours", note, [*_plain(found), _region_map(segmentations[1])])


def _region_map(segmentation: Segmentation) -> Panel:
    return Panel(f"Its {counted(len(segmentation.regions), 'region')}", drawings.region_map(segmentation))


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
