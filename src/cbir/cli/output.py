"""Presenting results."""

import dataclasses
import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

import cbir

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def printable(text: str, stream: TextIO | None = None) -> str:
    """The text as it is for a pipe; for a terminal, with the characters that it would obey spelled out."""
    if not (stream or sys.stdout).isatty():
        return text
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def name_of(entry: cbir.Entry) -> str:
    return entry.id if entry.path is None else str(entry.path)


def print_json(value: object) -> None:
    def plain(item: Any) -> object:
        return os.fspath(item) if isinstance(item, os.PathLike) else dataclasses.asdict(item)

    print(json.dumps(value, default=plain, indent=2 if sys.stdout.isatty() else None))


def print_paths(entries: Iterable[cbir.Entry], ending: str) -> None:
    for entry in entries:
        print(printable(name_of(entry)), end=ending)


def note(message: object) -> None:
    print(printable(str(message), sys.stderr), file=sys.stderr)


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


def changes(placement: cbir.Placement | None) -> list[str]:
    """How a copy is mirrored or turned."""
    if placement is None:
        return []
    turn = round(placement.rotation) % 360
    return ["mirrored"] * placement.mirrored + [f"turned {turn}°"] * (1 < turn < 359)
