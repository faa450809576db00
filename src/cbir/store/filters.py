"""Metadata: checking it, indexing its values, and turning `where` into lookups.

Every top-level value, and every element of a top-level list, is a row of the `attributes` table. Keys and values only
ever reach SQLite as bound parameters.
"""

import json
import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from cbir.store.schema import pack_text

Metadata = Mapping[str, Any]
Where = Mapping[str, Any]
Value = int | float | bytes

FOLDER_KEY = "@folder"
COMPARISONS = (">=", "<=", ">", "<")
MAX_METADATA_BYTES = 1 << 20


class Span(NamedTuple):
    """The values from `low` to `high`, both included, except `without`."""

    low: Value
    high: Value
    without: tuple[Value, ...] = ()


class Filter(NamedTuple):
    """An entry passes if each key has a value in one of its spans, and it lies in one of the folders (if any)."""

    spans: tuple[tuple[bytes, tuple[Span, ...]], ...]
    folders: tuple[str, ...] | None


def encode_metadata(metadata: Metadata) -> str:
    """The JSON to store. Refuses whatever would not come back as it was given."""
    if not isinstance(metadata, Mapping):
        raise TypeError(f"metadata must be a dict, not {type(metadata).__name__}")
    try:
        text = json.dumps(dict(metadata), allow_nan=False, separators=(",", ":"))
        _check_keys(metadata)
    except TypeError as error:
        raise TypeError(f"metadata must be JSON: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"metadata must be JSON: {error}") from None
    if len(text) > MAX_METADATA_BYTES:
        raise ValueError(f"metadata takes {len(text):,} bytes as JSON; the limit is {MAX_METADATA_BYTES:,}")
    return text


def _check_keys(value: object) -> None:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if not isinstance(key, str):
                raise TypeError(f"the key {key!r} is not a string")
            _check_keys(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            _check_keys(inner)


def attributes(metadata: Metadata) -> set[tuple[bytes, Value]]:
    return {
        (pack_text(key), _sortable(element))
        for key, value in metadata.items()
        for element in (value if isinstance(value, list) else [value])
        if not isinstance(element, list | dict)
    }


def parse_where(where: Where) -> Filter:
    if not isinstance(where, Mapping):
        raise TypeError(f"where must be a dict such as {{'shop': 'eu'}}, not {type(where).__name__}")
    spans: list[tuple[bytes, tuple[Span, ...]]] = []
    folders = None
    for key, wanted in where.items():
        if not isinstance(key, str):
            raise TypeError(f"the keys of where are strings, and {key!r} is not")
        choices = wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
        if key == FOLDER_KEY:
            if isinstance(wanted, Mapping):
                raise ValueError(f"{FOLDER_KEY} takes a folder or a list of them, not a range")
            # A sync keeps the links that it follows within a folder, so either spelling may be the stored one.
            folders = tuple(full(os.fsdecode(one)) for one in choices for full in (os.path.realpath, os.path.abspath))
        elif isinstance(wanted, Mapping):
            spans.append((pack_text(key), (_range(key, wanted),)))
        else:
            spans.append((pack_text(key), tuple(Span(value, value) for value in map(_sortable, choices))))
    return Filter(tuple(spans), folders)


def _range(key: str, bounds: Mapping[str, Any]) -> Span:
    if not bounds or not set(bounds) <= set(COMPARISONS):
        raise ValueError(f"the range for {key!r} takes the keys {', '.join(COMPARISONS)}; it has {list(bounds)}")
    ends: tuple[Any, Any]
    if all(isinstance(bound, str) for bound in bounds.values()):
        ends = b"s", b"t"
    elif all(_is_number(bound) for bound in bounds.values()):
        ends = -math.inf, math.inf
    else:
        raise TypeError(f"the bounds for {key!r} must be all numbers or all strings")
    values = {comparison: _sortable(bound) for comparison, bound in bounds.items()}
    return Span(
        max([ends[0], *(value for comparison, value in values.items() if ">" in comparison)]),
        min([ends[1], *(value for comparison, value in values.items() if "<" in comparison)]),
        tuple(value for comparison, value in values.items() if "=" not in comparison),
    )


def _is_number(value: object) -> bool:
    """Whether SQLite can hold it as a number, exactly."""
    if isinstance(value, float):
        return not math.isnan(value)
    return isinstance(value, int) and not isinstance(value, bool) and -(2**63) <= value < 2**63


def _sortable(value: Any) -> Value:
    """A JSON scalar in a form that keeps its kind: 1, "1" and true all differ, while 1 equals 1.0."""
    if isinstance(value, str):
        return b"s" + pack_text(value)
    if _is_number(value):
        number: float = value
        return number
    if value is None or isinstance(value, int):
        return b"j" + json.dumps(value).encode()
    raise TypeError(f"where compares strings, numbers, booleans and None, not {value!r}")
