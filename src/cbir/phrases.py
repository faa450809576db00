"""How entries, amounts and placements are put into words, wherever they are shown."""

import re

from cbir.records import Entry, Placement

_SURROGATE = re.compile("[\ud800-\udfff]")


def name_of(entry: Entry) -> str:
    return entry.id if entry.path is None else str(entry.path)


def short_name(entry: Entry) -> str:
    return entry.id if entry.path is None else entry.path.name


def encodable(text: str) -> str:
    """The text with a replacement mark for each lone surrogate, which is how a file name holds a stray byte."""
    return _SURROGATE.sub("\ufffd", text)


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def file_size(size: float | None) -> str:
    if size is None:
        return "-"
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def changes(placement: Placement | None) -> list[str]:
    """How a copy is mirrored or turned."""
    if placement is None:
        return []
    turn = round(placement.rotation) % 360
    return ["mirrored"] * placement.mirrored + [f"turned {turn}°"] * (1 < turn < 359)
