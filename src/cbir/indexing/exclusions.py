"""The shell patterns that keep files out of a sync."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Sequence


class Exclusions:
    """A pattern may match a name or a path within the synced folder, or be a path as a shell would complete it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._inner = _any_of(patterns)
        # What lies above the synced folder must not set off a pattern such as *tmp*.
        self._whole = _any_of(_in_full(pattern) for pattern in patterns if not glob.has_magic(_parts(pattern)[0]))

    def cover(self, root: str, path: str) -> bool:
        whole = path.replace(os.sep, "/")
        inner = whole[len(os.path.join(root, "")) :]
        return any(map(self._inner.match, (os.path.basename(path), inner, f"/{inner}"))) or bool(
            self._whole.match(whole)
        )


def _parts(pattern: str) -> list[str]:
    return os.path.normpath(pattern).split(os.sep)


def _in_full(pattern: str) -> str:
    """With the real path of the folders that it begins with."""
    parts = _parts(pattern)
    plain = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    return os.path.join(glob.escape(os.path.realpath(os.sep.join([*parts[:plain], ""]))), *parts[plain:])


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    choices = [fnmatch.translate("/".join(_parts(pattern))) for pattern in patterns]
    return re.compile("|".join(choices) or "(?!)", re.IGNORECASE)
