"""The errors that cbir raises."""


class Error(Exception):
    """The base of every error of cbir's own. A wrong argument raises `ValueError` or `TypeError` instead."""


class ImageError(Error):
    """An image cannot be read: `source` names it and `cause` says why."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class RegionError(Error, ValueError):
    """A `region` does not lie within its picture."""


class IndexFileError(Error):
    """The index cannot be opened, read or written."""


class UnknownIdError(Error, KeyError):
    """No entry has the id."""

    def __str__(self) -> str:
        return f"no entry has the id {self.args[0]!r}"
