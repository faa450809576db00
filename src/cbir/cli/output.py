"""Presenting results."""

import dataclasses
import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

import cbir
from cbir.phrases import name_of

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def printable(text: str, stream: TextIO | None = None) -> str:
    """The text as it is for a pipe; for a terminal, with the characters that it would obey spelled out."""
    if not (stream or sys.stdout).isatty():
        return text
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def print_json(value: object) -> None:
    def plain(item: Any) -> object:
        return os.fspath(item) if isinstance(item, os.PathLike) else dataclasses.asdict(item)

    print(json.dumps(value, default=plain, indent=2 if sys.stdout.isatty() else None))


def print_paths(entries: Iterable[cbir.Entry], ending: str) -> None:
    for entry in entries:
        print(printable(name_of(entry)), end=ending)


def note(message: object) -> None:
    print(printable(str(message), sys.stderr), file=sys.stderr)
