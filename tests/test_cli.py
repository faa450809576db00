import json
import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from drawing import scene

import cbir
from cbir.cli import main


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CBIR_DB", raising=False)
    os.mkdir("pictures")
    for seed in range(4):
        scene(seed).save(f"pictures/{seed}.jpg")
    return tmp_path / "pictures"


@pytest.fixture
def indexed():
    assert run("index", "pictures").stdout.startswith("4 added")


def test_query_prints_a_table_json_or_paths(indexed, folder):
    own = str(folder / "1.jpg")
    assert run("query", own).stdout.splitlines()[1].split() == ["1", "1.000", "1.000", own]
    hits = json.loads(run("query", "-", "-k", "2", "--json", input=(folder / "1.jpg").read_bytes()).stdout)
    assert len(hits) == 2
    assert hits[0].items() >= {"path": own, "score": 1, "similarity": 1, "metadata": {}}.items()
    assert run("query", own, "-k", "1", "-0").stdout == own + "\0"
    assert len(run("query", hits[0]["id"], "--paths").stdout.splitlines()) == 3
    assert own not in run("query", "--id", "pictures/1.jpg", "--like", "pictures/2.jpg", "--paths").stdout


def test_an_indexed_file_can_be_the_query_while_it_is_away(indexed, folder):
    shutil.rmtree(folder)
    assert len(run("query", "pictures/1.jpg", "--paths").stdout.splitlines()) == 3


def test_where(indexed):
    with cbir.Index("index.cbir") as index:
        for n, id in enumerate(list(index)):
            index.update(id, {"n": n, "zip": str(100 + n)})
    for conditions, count in [
        (["n=1", "n=2"], 2),
        (["n>=1", "n<3"], 2),
        (["zip=101"], 1),
        (["@folder=pictures", f"n<{10**30}"], 4),
    ]:
        options = [f"--where={condition}" for condition in conditions]
        assert len(json.loads(run("query", "pictures/0.jpg", "--json", *options).stdout)) == count


def test_copies_and_duplicates(folder):
    scene(0).transpose(0).resize((300, 200)).save("pictures/mirrored.png")
    shutil.copy("pictures/1.jpg", "pictures/twin.jpg")
    run("index", "pictures")
    assert "mirrored)" in run("query", "pictures/0.jpg", "--method", "copy").stdout
    groups = json.loads(run("duplicates", "--json").stdout)
    names = sorted(sorted(os.path.basename(hit["path"]) for hit in group) for group in groups)
    assert names == [["0.jpg", "mirrored.png"], ["1.jpg", "twin.jpg"]]
    assert f"{folder / '0.jpg'}\n{folder / 'mirrored.png'}\n\n" in run("duplicates", "--paths").stdout
    assert "identical" in run("duplicates").stdout


def test_compare_remove_info_and_version(indexed):
    assert float(run("compare", "pictures/0.jpg", "pictures/0.jpg").stdout) == 1
    assert run("remove", "pictures/0.jpg").stdout == "Removed 1 entry.\n"
    assert os.path.exists("pictures/0.jpg")
    assert json.loads(run("info", "--json").stdout)["entries"] == 3
    assert "up to date" in run("upgrade").stdout
    assert cbir.__version__ in run("--version").stdout


def test_the_index_is_named_by_option_then_environment():
    run("index", "pictures", env={"CBIR_DB": "env.cbir"})
    run("--db", "before.cbir", "index", "pictures", env={"CBIR_DB": "unused.cbir"})
    run("index", "pictures", "--db", "after.cbir")
    assert sorted(os.listdir()) == ["after.cbir", "before.cbir", "env.cbir", "pictures"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("query pictures/0.jpg", 1), ("info", 1), ("remove x", 1), ("index typo", 1), ("index pictures --dry-run", 0)],
)
def test_nothing_else_creates_an_index(arguments, status):
    run(*arguments.split(), status=status)
    assert os.listdir() == ["pictures"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("query absent.jpg", "absent.jpg"),
        ("query pictures/0.jpg --region 0,0,999,9", "384"),
        ("query pictures/0.jpg --region 1,2", "four whole numbers"),
        ("query pictures/0.jpg --where nonsense", "shop=eu"),
        ("query pictures/0.jpg --where n>1 --where n<x", "numbers"),
        ("query pictures/0.jpg --like nobody", "nobody"),
        ("query pictures/0.jpg --where @folder>x", "not a range"),
        ("query pictures/0.jpg --html pictures/1.jpg", ".html"),
        ("explain pictures/0.jpg pictures/1.jpg -o pictures/2.jpg", "write over"),
        ("eval pictures --plot pictures/1.jpg", "write over"),
        ("index pictures pictures/typo", "no folder pictures/typo"),
        ("info --db pictures/0.jpg", "not a cbir index"),
        ("index pictures --db absent/x.cbir", "cannot be created"),
    ],
)
def test_mistakes_get_a_message(indexed, arguments, message):
    result = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr


def test_bad_files_are_listed_and_an_unplugged_folder_fails(indexed, folder):
    (folder / "empty.jpg").touch()
    assert "empty.jpg" in run("index", "pictures").stderr
    shutil.rmtree(folder)
    assert "--confirm-removal" in run("index", "pictures", status=1).stderr
    assert "4 removed" in run("index", "pictures", "--confirm-removal").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_are_printed_intact(folder):
    name = bytes(folder) + b"/caf\xe9 \x1b[31m\n.jpg"
    scene(9).save(os.fsdecode(name))
    run("index", "pictures")

    def query(option):
        return subprocess.check_output([sys.executable, "-m", "cbir", "query", name, "-k", "1", option])

    assert query("-0") == name + b"\0"
    assert os.fsencode(json.loads(query("--json"))[0]["path"]) == name


@pytest.mark.parametrize("name", ["why.png", "why.jpg"])
def test_a_drawing_may_replace_an_earlier_one(name):
    for _ in range(2):
        assert name in run("explain", "pictures/0.jpg", "pictures/1.jpg", "-o", name).stderr


def test_entries_that_a_move_left_behind_are_pointed_out(indexed, folder):
    (folder.rename("moved") / "0.jpg").unlink()
    assert f"still in {folder}" in run("index", "moved").stderr
