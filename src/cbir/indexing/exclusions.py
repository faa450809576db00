"""The shell patterns that keep files out of a sync."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence


class Exclusions:
    """A pattern may match a name or a path within the synced folder, or be a path as a shell would complete it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        # A name such as "Trip [2019]" is also taken as it is written.
        self._inner = _any_of([*patterns, *map(glob.escape, patterns)])
        # What lies above the synced folder must not set off a pattern such as *tmp*.
        paths = [pattern for pattern in patterns if not glob.has_magic(_parts(pattern)[0]) or os.path.exists(pattern)]
        self._whole = _any_of(spelling for path in paths for spelling in _in_full(path))

    def cover(self, root: str, path: str) -> bool:
        whole = path.replace(os.sep, "/")
        inner = whole[len(os.path.join(root, "")) :]
        spellings = os.path.basename(path), inner, f"/{inner}"
        return any(map(self._inner.match, spellings)) or bool(self._whole.match(whole))

    def cover_any_part(self, root: str, path: str) -> bool:
        """For a path that was not reached through the folders above it."""
        return len(path) > len(root) and (self.cover(root, path) or self.cover_any_part(root, os.path.dirname(path)))


def _parts(pattern: str) -> list[str]:
    return os.path.normpath(pattern).split(os.sep)


def _in_full(pattern: str) -> Iterator[str]:
    """With the links that it begins with followed, and not: a walk may have come either way."""
    parts = _parts(pattern)
    plain = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    for full in os.path.realpath, os.path.abspath:
        folder = full(os.sep.join([*parts[:plain], ""]))
        yield os.path.join(glob.escape(folder), *parts[plain:])
        yield glob.escape(os.path.join(folder, *parts[plain:]))


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    choices = [fnmatch.translate("/".join(_parts(pattern))) for pattern in patterns]
    return re.compile("|".join(choices) or "(?!)", re.IGNORECASE)
