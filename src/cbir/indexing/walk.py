"""Finding the image files beneath some folders, each file once."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from operator import attrgetter

from cbir.images import IMAGE_SUFFIXES
from cbir.indexing.exclusions import Exclusions
from cbir.records import TIME_MODULUS, Failure

Stamp = tuple[str, int, int]  # path, size, modification time in nanoseconds

# Folders of thumbnails and deleted files that systems hide by other means than a dot.
_SYSTEM_FOLDERS = frozenset({"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
_RUN = 2048


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


class Walk:
    """A walk over `roots`, which are real paths. What cannot be read is noted in `failed`.

    Links are followed last, and only to places that the walk has not reached, so loops end and a file that has a
    path of its own is known by it.
    """

    def __init__(self, roots: Sequence[str], exclude: Sequence[str] = (), hidden: bool = False) -> None:
        self.roots = roots
        self.failed: list[Failure] = []
        self.roots_with_images: set[str] = set()
        self._hidden = hidden
        self._exclusions = Exclusions(exclude) if exclude else None
        self._visited: set[str] = set()
        self._linked_files: set[str] = set()
        self._links: deque[tuple[str, str]] = deque()

    def __iter__(self) -> Iterator[list[Stamp]]:
        """The files, in runs."""
        for root in self.roots:
            yield from self._tree(root, root, root)
        while self._links:
            yield from self._follow(*self._links.popleft())

    def _tree(self, root: str, top: str, real_top: str) -> Iterator[list[Stamp]]:
        stack = [(top, real_top)]
        while stack:
            folder, real = stack.pop()
            if real not in self._visited:
                self._visited.add(real)
                children: list[os.DirEntry[str]] = []
                try:
                    yield from self._folder(root, folder, real, children)
                except OSError as error:
                    self.failed.append(Failure(folder, f"the folder cannot be read: {error.strerror}"))
                children.sort(key=attrgetter("name"), reverse=True)
                stack += [(child.path, os.path.join(real, child.name)) for child in children]

    def _folder(self, root: str, folder: str, real: str, children: list[os.DirEntry[str]]) -> Iterator[list[Stamp]]:
        run: list[Stamp] = []
        links = []
        with os.scandir(folder) as listing:
            for entry in listing:
                name = entry.name
                if self._is_skipped(name) or (self._exclusions and self._exclusions.cover(root, entry.path)):
                    continue
                if entry.is_symlink():
                    links.append((root, entry.path))
                elif entry.is_dir():
                    children.append(entry)
                elif _is_image(name) and not (self._linked_files and os.path.join(real, name) in self._linked_files):
                    try:
                        status = entry.stat()
                    except OSError as error:
                        self.failed.append(Failure(entry.path, str(error.strerror)))
                        continue
                    run.append((entry.path, status.st_size, status.st_mtime_ns % TIME_MODULUS))
                    if len(run) == _RUN:
                        yield self._found(root, run)
                        run = []
        self._links += sorted(links)
        if run:
            yield self._found(root, run)

    def _follow(self, root: str, link: str) -> Iterator[list[Stamp]]:
        try:
            status = os.stat(link)
        except OSError as error:
            if _is_image(link):
                self.failed.append(Failure(link, f"the link leads nowhere: {error.strerror}"))
            return
        target = os.path.realpath(link)
        if self._exclusions and is_within(target, root) and self._exclusions.cover_any_part(root, target):
            return
        if stat.S_ISDIR(status.st_mode):
            if not is_within(root, target):  # a link upwards would take in all of the folder's neighbours
                yield from self._tree(root, link, target)
        elif _is_image(link) and target not in self._linked_files:
            folder, name = os.path.split(target)
            if not (folder in self._visited and _is_image(name) and not self._is_skipped(name)):
                self._linked_files.add(target)
                yield self._found(root, [(link, status.st_size, status.st_mtime_ns % TIME_MODULUS)])

    def _found(self, root: str, run: list[Stamp]) -> list[Stamp]:
        self.roots_with_images.add(root)
        return sorted(run)

    def _is_skipped(self, name: str) -> bool:
        if self._hidden:
            return name.startswith("._")  # macOS's attribute files bear image names, but never hold images
        return name[0] == "." or name in _SYSTEM_FOLDERS


def _is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES
