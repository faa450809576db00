"""Reading a labelled set: a folder for each class, or a table of files and labels."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from cbir.errors import Error
from cbir.images import IMAGE_SUFFIXES
from cbir.indexing.walk import Walk
from cbir.records import Failure

Labels = dict[Path, str]
Row = tuple[int, list[str]]  # a line number and its cells

_TABLE_NAMES = ("labels.tsv", "labels.csv")
_DELIMITERS = "\t;,"
_SWALLOWED_ROW = re.compile(f"[\r\n][^\r\n{_DELIMITERS}]*[{_DELIMITERS}]")
_LABEL_HEADINGS = ("label", "labels", "class", "category")


def read_labels(source: Path) -> tuple[Labels, list[Failure]]:
    """Each picture's label, and what had to be left out."""
    if not source.exists():
        raise Error(f"there is no folder or table at {source}")
    if not source.is_dir():
        return _from_table(source)
    for name in _TABLE_NAMES:
        if (source / name).exists():
            return _from_table(source / name)
    return _from_folders(source.resolve())


def _from_folders(root: Path) -> tuple[Labels, list[Failure]]:
    labels, loose = {}, []
    walk = Walk([str(root)])
    for path in (Path(path) for run in walk for path, _, _ in run):
        if path.parent == root:
            loose.append(Failure(str(path), "it lies in no class's folder"))
        else:
            labels[path] = path.relative_to(root).parts[0]
    if not labels:
        raise Error(f"{root} holds neither a labels.tsv nor a folder of pictures for each class")
    return labels, loose + walk.failed


def _from_table(table: Path) -> tuple[Labels, list[Failure]]:
    labels: Labels = {}
    failed = []
    for line, name, label in _entries(table):
        place = f"{table}, line {line}"
        path = _located(table.parent, name)
        if not name:
            failed.append(Failure(place, "it names no file"))
        elif not label:
            failed.append(Failure(place, f"{name!r} has no label"))
        elif labels.setdefault(path, label) != label:
            raise Error(f"{place}: {name!r} is labelled both {labels[path]!r} and {label!r}; keep one")
    return labels, failed


def _entries(table: Path) -> Iterator[tuple[int, str, str]]:
    """Each row's line, file and label."""
    header, rows, file_column = _split(table)
    label_column = _label_column(header, rows, file_column)
    for line, cells in rows:
        if any(map(_SWALLOWED_ROW.search, cells)):
            raise Error(f"{table}, line {line}: a quotation mark is not closed")
        if cells != header:
            name, label = (cells[column] if column < len(cells) else "" for column in (file_column, label_column))
            yield line, name, " ".join(unicodedata.normalize("NFC", label).split())


def _split(table: Path) -> tuple[list[str], list[Row], int]:
    """The header, if any, the rows below it or from the first that names a picture, and the column of those."""
    text = _text(table)
    for delimiter in _DELIMITERS:
        rows = list(_rows(table, text, delimiter))
        for first, (_, cells) in enumerate(rows):
            pictures = [column for column, cell in enumerate(cells) if _names_picture(table.parent, cell)]
            if pictures and len(cells) > 1:
                headers = (row for row in reversed(range(first)) if any(map(_is_label_heading, rows[row][1])))
                header = next(headers, first - 1)
                return rows[header][1] if first else [], rows[header + 1 :], pictures[0]
    raise Error(f"{table}: no line holds a picture's path, a tab and a label")


def _text(table: Path) -> str:
    data = table.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))  # UTF-8, or the UTF-16 of a spreadsheet's "Unicode text"
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Error(f"{table}, line {line}: this is not UTF-8 text; save the table as tab-separated UTF-8") from error


def _rows(table: Path, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty."""
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Error(f"{table}, line {line}: {error}") from error


def _names_picture(folder: Path, cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in IMAGE_SUFFIXES or os.path.isfile(_located(folder, cell))


def _is_label_heading(cell: str) -> bool:
    return cell.lower() in _LABEL_HEADINGS


def _label_column(header: list[str], rows: list[Row], file_column: int) -> int:
    """The column that is headed so, or else the one after the files, or before them if they come last."""
    for column, heading in enumerate(header):
        if _is_label_heading(heading) and column != file_column:
            return column
    come_last = not any(any(cells[file_column + 1 :]) for _, cells in rows)
    return file_column - 1 if file_column and come_last else file_column + 1


def _located(folder: Path, name: str) -> Path:
    """A table that was written on Windows parts folders with backslashes."""
    path = folder / name
    return Path(os.path.abspath(path if os.path.lexists(path) else folder / name.replace("\\", "/")))
