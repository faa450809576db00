import os
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from drawing import encoded, scene
from PIL import Image

import cbir
from cbir.cli import main


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    """a.cbir and b.cbir, each of a folder of three pictures."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CBIR_DB", raising=False)
    for first, name in ((0, "a"), (3, "b")):
        os.mkdir(name)
        for seed in range(first, first + 3):
            scene(seed).save(f"{name}/{seed}.jpg")
        with cbir.Index(f"{name}.cbir") as index:
            index.sync(name)


def add_extras(index):
    index.add(encoded(scene(7)), id="bytes", metadata={"shop": "eu"})
    index.add(np.asarray(scene(8)), id="array")
    index.add("b/3.jpg", id="named")


def test_a_merged_index_equals_one_built_whole_and_decodes_nothing(monkeypatch):
    whole, merged = cbir.Index(), cbir.Index()
    whole.sync("a", "b")
    add_extras(whole)
    with cbir.Index("b.cbir") as b, monkeypatch.context() as patch:
        add_extras(b)
        patch.setattr(Image.Image, "load", None)
        patch.setattr(Image, "_getdecoder", None)
        assert merged.merge("a.cbir", b).added == 9

    assert {id: (merged[id], merged.preview(id)) for id in merged} == {
        id: (whole[id], whole.preview(id)) for id in whole
    }
    assert merged.info().folders == whole.info().folders
    for method in ("auto", "regions", "shape"):
        assert merged.query(scene(4), method=method) == whole.query(scene(4), method=method)
    assert [hit.id for hit in merged.query(scene(4), where={"shop": "eu"})] == ["bytes"]
    assert merged.sync("a", "b") == cbir.Report(unchanged=6)
    assert merged.add("b/3.jpg") == whole.add("b/3.jpg") != "named"


def test_clashing_ids_change_nothing():
    for name, seed in (("a.cbir", 7), ("b.cbir", 8)):
        with cbir.Index(name) as index:
            index.add(scene(seed), id="sku-1")
    index = cbir.Index()
    with pytest.raises(cbir.Error, match=r"b\.cbir.*clash.*'sku-1'"):
        index.merge("a.cbir", "b.cbir")
    assert (len(index), index.info().folders) == (0, [])


def test_two_versions_of_one_file_clash():
    scene(9).save("a/0.jpg")
    index = cbir.Index()
    index.add("a/0.jpg")
    with pytest.raises(cbir.Error, match=r"another version of .*0\.jpg"):
        index.merge("a.cbir")


def test_an_index_is_not_merged_into_itself():
    with cbir.Index("a.cbir") as index, pytest.raises(ValueError, match="itself"):
        index.merge("a.cbir")


def test_the_command_needs_no_originals_and_leaves_no_file_if_it_fails():
    shutil.rmtree("a")
    for sources in (["a.cbir", "a.cbir"], ["a.cbir", "missing.cbir"], ["b/3.jpg"]):
        result = CliRunner().invoke(main, ["merge", *sources], catch_exceptions=False)
        assert result.exit_code == 1
        assert sources[-1] in result.stderr
        assert sorted(os.listdir()) == ["a.cbir", "b", "b.cbir"]
    assert CliRunner().invoke(main, ["merge", "a.cbir", "b.cbir"]).stdout == "6 added. The index holds 6 pictures.\n"
