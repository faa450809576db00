"""What the API answers with. These types are also its OpenAPI schemas."""

import json
from typing import Any

from starlette.responses import JSONResponse
from typing_extensions import TypedDict  # Before Python 3.12, pydantic reads no other.

import cbir
from cbir.explanation import Explanation as Explained
from cbir.phrases import changes, short_name
from cbir.sheet import data_url, jpeg


class Json(JSONResponse):
    """Escapes all that is not ASCII, since UTF-8 cannot hold the lone surrogates that an id or a path may."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


class Problem(TypedDict):
    """What went wrong, in one sentence."""

    detail: str


class Info(TypedDict):
    """The index and the server's limits. `revision` rises with every change; `max_upload` is in bytes."""

    name: str | None
    entries: int
    revision: int
    methods: list[str]
    max_k: int
    max_upload: int
    version: str


class Entry(TypedDict):
    """A picture in the index. `name` is its file's, or else its id; `width` and `height` are the upright original's."""

    id: str
    name: str
    path: str | None
    metadata: dict[str, Any]
    width: int
    height: int
    file_size: int | None


class Entries(TypedDict):
    """A slice of the `total`."""

    total: int
    entries: list[Entry]


class Placement(TypedDict):
    """Where the query lies in a copy: the shared `box`, the query's `corners`, and the `changes` in words."""

    box: tuple[int, int, int, int]
    corners: list[tuple[float, float]]
    mirrored: bool
    rotation: float
    changes: list[str]


class Hit(Entry):
    """`similarity` belongs to the pair and `score` orders the hits. `identical` marks a duplicate with equal bytes."""

    score: float
    similarity: float
    placement: Placement | None
    identical: bool


class Hits(TypedDict):
    """Best first."""

    hits: list[Hit]


class Duplicates(TypedDict):
    """A slice of the `total` groups, each led by the copy to keep. The spare copies are counted over all groups."""

    total: int
    spare_copies: int
    spare_bytes: int
    groups: list[list[Hit]]


class Progress(TypedDict):
    """How far the search for duplicates has come. `total` is null if it is unknown or none is running."""

    done: int
    total: int | None


class Panel(TypedDict):
    """A drawing, as a data URL."""

    caption: str
    image: str


class Bar(TypedDict):
    """The `share`, from 0 to 1, of a cue or of a pair of regions, with drawings as data URLs."""

    label: str
    detail: str
    share: float
    images: list[str]


class Section(TypedDict):
    """One kind of evidence: cues, contours, regions or overlap."""

    title: str
    note: str
    panels: list[Panel]
    bars: list[Bar]


class Explanation(TypedDict):
    """Why a hit matches. `summary` says what decided."""

    method: str
    similarity: float
    summary: str
    sections: list[Section]


def entry(found: cbir.Entry) -> Entry:
    return Entry(
        id=found.id,
        name=short_name(found),
        path=None if found.path is None else str(found.path),
        metadata=found.metadata,
        width=found.width,
        height=found.height,
        file_size=found.file_size,
    )


def hit(found: cbir.Hit) -> Hit:
    return {
        **entry(found),
        "score": found.score,
        "similarity": found.similarity,
        "placement": _placement(found.placement) if found.placement else None,
        "identical": found.identical,
    }


def _placement(found: cbir.Placement) -> Placement:
    return Placement(
        box=found.box,
        corners=list(found.corners),
        mirrored=found.mirrored,
        rotation=found.rotation,
        changes=changes(found),
    )


def explanation(found: Explained) -> Explanation:
    sections = [
        Section(
            title=title,
            note=note,
            panels=[Panel(caption=caption, image=data_url(jpeg(image))) for caption, image in panels],
            bars=[
                Bar(label=label, detail=detail, share=share, images=[data_url(jpeg(image)) for image in images])
                for label, detail, share, images in bars
            ],
        )
        for title, note, panels, bars in found.sections()
    ]
    return Explanation(method=found.method, similarity=found.similarity, summary=found.summary, sections=sections)
