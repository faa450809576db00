"""Recognising, without decoding, the files that a sync has met before under another name or time."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cbir.errors import ImageError
from cbir.images import fingerprint
from cbir.indexing.survey import Survey
from cbir.parallel import map_in_order
from cbir.records import Fingerprint
from cbir.store import StoredFile


class Recognised(NamedTuple):
    """The file at `path` is the one that some entries know at `old_path`, which may be the same."""

    old_path: str
    path: str
    fingerprint: Fingerprint
    is_edited: bool = False


def is_gone(path: str) -> bool:
    """Whether nothing is there for certain: a folder that cannot be read proves nothing."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def recognise(survey: Survey, gone: list[StoredFile], threads: int) -> Iterator[Recognised]:
    """Pending files that were only touched, respelled or moved. Only those with a known size are hashed."""
    stored = {file.path: file.fingerprint for file in (*survey.elsewhere, *survey.unseen)}
    sizes = {found.size for found in stored.values()}
    gone_paths = {file.path for file in gone}
    # A change of case, or a new link on the way, leaves the old path working.
    aliases = {_identity(path): path for path in stored.keys() - gone_paths}
    # What each stored path holds now, if that has changed: its digest, or None if no entry can have had it.
    replaced: dict[str, bytes | None] = {path: None for path, _, _ in survey.pending() if path in stored}

    # Entries beneath the roots whose path still works, but that the walk did not come upon.
    passed_over = {file.path for file in survey.unseen} - gone_paths - replaced.keys()

    def old_spelling(path: str) -> str | None:
        if path in stored:
            return path
        alias = aliases.get(_identity(path)) if aliases else None
        return alias if alias and _same_name(alias, path) else None

    suspects = (path for path, size, _ in survey.pending() if size in sizes or (passed_over and old_spelling(path)))
    arrivals: dict[bytes, dict[str, Fingerprint]] = defaultdict(dict)
    for path, found in map_in_order(_examine, suspects, threads):
        if found is None:
            continue
        old_path = old_spelling(path)
        if old_path and old_path != path and stored[old_path].digest != found.digest:
            yield Recognised(old_path, path, stored[old_path], is_edited=True)
        elif old_path and stored[old_path].digest == found.digest:
            replaced.pop(path, None)
            yield Recognised(old_path, path, found)
        else:
            arrivals[found.digest][path] = found
            if path in replaced:
                replaced[path] = found.digest

    departures: dict[bytes, set[str]] = defaultdict(set)
    for path in gone_paths | _shuffled(replaced, stored, gone_paths):
        departures[stored[path].digest].add(path)
    for digest, files in arrivals.items():
        for old_path, path in _pair(departures.get(digest, ()), files):
            yield Recognised(old_path, path, files[path])


def _examine(path: str) -> tuple[str, Fingerprint | None]:
    try:
        return path, fingerprint(path)
    except ImageError:
        return path, None  # decoding will report it


def _shuffled(replaced: dict[str, bytes | None], stored: dict[str, Fingerprint], gone: set[str]) -> set[str]:
    """The paths whose files took or gave up each other's names, as in a swap or a renumbering.

    That leaves out a file that was edited in place while a copy of it was kept under a new name.
    """
    displaced, settled = {stored[path].digest for path in (*gone, *replaced)}, set(replaced.values())
    return {path for path, digest in replaced.items() if digest in displaced or stored[path].digest in settled}


def _identity(path: str) -> str:
    return os.path.realpath(path).casefold()


def _same_name(old_path: str, path: str) -> bool:
    try:
        return os.path.samefile(old_path, path)
    except OSError:
        return False


def _pair(old_paths: Iterable[str], new_paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Match the places of identical files, preferring paths that end alike, so that each keeps its own id."""
    old, new = sorted(old_paths, reverse=True), sorted(new_paths)
    depth = max((path.count(os.sep) for path in old), default=0)
    while old and new:
        by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in old:
            by_ending[_ending(path, depth)].append(path)
        unmatched = []
        for path in new:
            if alike := by_ending.get(_ending(path, depth)):
                yield alike.pop(), path
            else:
                unmatched.append(path)
        old, new = sorted((path for paths in by_ending.values() for path in paths), reverse=True), unmatched
        depth -= 1


def _ending(path: str, depth: int) -> tuple[str, ...]:
    return tuple(path.split(os.sep)[-depth:]) if depth > 0 else ()
