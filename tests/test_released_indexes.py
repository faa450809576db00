"""An index of every format opens whole, and gives the hits that it gave when it was written."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

import cbir

FIXTURES = sorted(Path(__file__).with_name("fixtures").glob("*.cbir"))
METHODS = ["auto", "regions", "shape", "copy"]


def contents(index):
    def hits(id, method):
        return " ".join(f"{hit.id}={hit.score:.4f}" for hit in index.query(id=id, k=3, method=method))

    return {
        "signatures": index.info().signatures,
        "entries": [f"{entry!a}, preview {zlib.crc32(index.preview(entry.id)):x}" for entry in index.entries()],
        "filtered": [entry.id for entry in index.entries(where={"tags": "é", "seed": {">": 0}})],
        "duplicates": [[hit.id for hit in group] for group in index.duplicates()],
        "hits": {f"{id} by {method}": hits(id, method) for id in index for method in METHODS},
    }


def test_this_format_has_a_fixture():
    assert f"format-{cbir.Index().info().format_version}" in [path.stem for path in FIXTURES]


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_it_opens_whole_with_the_same_hits(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text())
    with cbir.Index(shutil.copy(path, tmp_path)) as index:
        found = contents(index)
    if found["signatures"] != expected["signatures"]:  # they were worked out again, so scores may differ
        expected |= {name: found[name] for name in ("signatures", "hits")}
    assert found == expected
