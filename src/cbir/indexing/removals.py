"""Telling files that were deleted from files on a disk that is unplugged."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from cbir.indexing.walk import Walk, is_within
from cbir.store import StoredFile

# A mount point without its disk is an empty folder; one that held fewer entries than this was just cleared out.
EMPTIED_FOLDER_ENTRIES = 5
# So is the loss of most of a library suspect, once it comes to this many.
MOST_OF_A_LIBRARY_ENTRIES = 100


def suspect_losses(
    gone: list[StoredFile], walk: Walk, n_entries: Mapping[str, int]
) -> Iterator[tuple[str, str, list[StoredFile]]]:
    """(folder, what is odd about it, its lost files) for each loss that needs confirming."""
    nearest_survivor = cache(_nearest_survivor)
    for root in walk.roots:
        lost = [file for file in gone if is_within(file.path, root)]
        if not lost:
            continue
        if root not in walk.roots_with_images:
            yield root, "holds no pictures now" if os.path.isdir(root) else "is missing", lost
        elif len(lost) >= max(MOST_OF_A_LIBRARY_ENTRIES, n_entries[root] / 2):
            yield root, "has lost most of its pictures", lost
        else:
            by_survivor = defaultdict(list)
            for file in lost:
                is_link = os.path.islink(file.path)
                by_survivor[file.path if is_link else nearest_survivor(os.path.dirname(file.path))].append(file)
            for folder, files in by_survivor.items():
                if not os.path.exists(folder):
                    yield folder, "is a link that leads nowhere", files
                elif len(files) >= EMPTIED_FOLDER_ENTRIES and _is_empty(folder):
                    yield folder, "is empty now", files


def _nearest_survivor(path: str) -> str:
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def _is_empty(folder: str) -> bool:
    try:
        with os.scandir(folder) as listing:
            return all(entry.name.startswith(".") for entry in listing)
    except OSError:
        return True
