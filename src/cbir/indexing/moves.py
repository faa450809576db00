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


def is_gone(path: str) -> bool:
    """Whether nothing is there for certain: a folder that cannot be read proves nothing."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def recognise(survey: Survey, gone: list[StoredFile], threads: int) -> Iterator[Recognised]:
    """Pending files that were only touched, respelled or moved. Only those with a known size are hashed."""
    stored = {file.path: file.fingerprint for file in survey.unseen}
    gone_paths = {file.path for file in gone}
    gone_sizes = {file.fingerprint.size for file in gone}
    # A change of case, or a new link on the way, leaves the old path working.
    aliases = {_identity(path): path for path in stored.keys() - gone_paths}
    alias_sizes = {stored[path].size for path in aliases.values()}

    def examine(path: str) -> tuple[str, Fingerprint | None]:
        try:
            return path, fingerprint(path)
        except ImageError:
            return path, None  # decoding will report it

    def old_spelling(path: str, size: int) -> str | None:
        if path in stored:
            return path if stored[path].size == size else None
        return aliases.get(_identity(path)) if size in alias_sizes else None

    suspects = (path for path, size, _ in survey.pending() if size in gone_sizes or old_spelling(path, size))
    arrivals: dict[bytes, dict[str, Fingerprint]] = defaultdict(dict)
    for path, found in map_in_order(examine, suspects, threads):
        if found is None:
            continue
        old_path = old_spelling(path, found.size)
        if old_path and stored[old_path].digest == found.digest and (old_path == path or _same_name(old_path, path)):
            yield Recognised(old_path, path, found)
        else:
            arrivals[found.digest][path] = found

    departures: dict[bytes, set[str]] = defaultdict(set)
    for file in gone:
        departures[file.fingerprint.digest].add(file.path)
    for digest, files in arrivals.items():
        for old_path, path in _pair(departures.get(digest, ()), files):
            yield Recognised(old_path, path, files[path])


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
