"""Keeping an index up to date with folders."""

import os
import shutil
import sys

import pytest
from drawing import encoded, scene
from PIL import ImageFile

import cbir


def write(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(scene(seed, (90, 60))))
    return path


def counts(report):
    names = "added", "updated", "moved", "removed", "unchanged", "held"
    found = {name: getattr(report, name) for name in names} | {"failed": len(report.failed)}
    return {name: count for name, count in found.items() if count}


def places(index, root):
    return {entry.id: entry.path.relative_to(root).as_posix() for entry in index.entries()}


@pytest.fixture
def library(tmp_path):
    for seed, name in enumerate(["a.jpg", "B.JPG", "trip/c.jpg", "trip/day/d.png"]):
        write(tmp_path / "library" / name, seed)
    return tmp_path / "library"


@pytest.fixture
def index(library, tmp_path):
    with cbir.Index(tmp_path / "test.cbir") as index:
        assert counts(index.sync(library)) == {"added": 4}
        yield index


@pytest.fixture
def no_decoding(index, monkeypatch):
    monkeypatch.setattr(ImageFile.ImageFile, "__init__", lambda *args: pytest.fail("a picture was opened"))


def test_unchanged_and_touched_files_are_not_decoded(index, library, no_decoding):
    revision = index.info().revision
    assert counts(index.sync(library)) == {"unchanged": 4}
    assert index.info().revision == revision
    os.utime(library / "a.jpg", (1, 1))
    assert counts(index.sync(library)) == {"unchanged": 4}


def test_changes_and_deletions(index, library):
    [id] = index.ids_of(library / "a.jpg")
    index.update(id, {"stars": 5})
    write(library / "a.jpg", 10)
    write(library / "new.jpg", 11)
    (library / "trip/day/d.png").unlink()
    expected = {"added": 1, "updated": 1, "removed": 1, "unchanged": 2}
    before = index.entries()
    assert counts(index.sync(library, dry_run=True)) == expected
    assert index.entries() == before
    assert counts(index.sync(library)) == expected
    hit = index.query(library / "a.jpg")[0]
    assert (hit.id, hit.similarity, hit.metadata) == (id, 1, {"stars": 5})


def test_a_renamed_file_keeps_its_entry(index, library, no_decoding):
    [id] = index.ids_of(library / "a.jpg")
    index.update(id, {"stars": 5})
    (library / "a.jpg").rename(library / "trip/renamed.jpg")
    assert counts(index.sync(library)) == {"moved": 1, "unchanged": 3}
    assert (index[id].path, index[id].metadata) == (library / "trip/renamed.jpg", {"stars": 5})


def test_a_file_moved_over_another_replaces_it(index, library, no_decoding):
    ids = index.ids_of(library / "a.jpg")
    (library / "a.jpg").replace(library / "B.JPG")
    assert counts(index.sync(library)) == {"moved": 1, "removed": 1, "unchanged": 2}
    assert index.ids_of(library / "B.JPG") == ids


def test_a_moved_library_keeps_every_id_even_of_identical_files(index, library, tmp_path):
    for name in ["x/same.jpg", "y/same.jpg", "y/twin.jpg"]:
        write(library / name, 7)
    index.sync(library)
    before = places(index, library)
    shutil.copytree(library, tmp_path / "new disk", copy_function=shutil.copy)
    shutil.rmtree(library)
    assert counts(index.sync(tmp_path / "new disk")) == {"moved": 7}
    assert places(index, tmp_path / "new disk") == before


def test_a_copy_is_a_new_entry_and_other_folders_are_left_alone(index, library, tmp_path):
    shutil.copytree(library / "trip", tmp_path / "library2")
    (library / "a.jpg").unlink()
    assert counts(index.sync(tmp_path / "library2")) == {"added": 2}
    assert len(index) == 6


def test_add_and_nested_syncs_agree_on_one_entry_a_file(library, monkeypatch):
    index = cbir.Index()
    id = index.add(library / "trip/c.jpg", metadata={"kept": True})
    monkeypatch.chdir(library)
    assert counts(index.sync("trip/day")) == {"added": 1}
    assert counts(index.sync(".", "trip")) == {"added": 2, "unchanged": 2}
    assert counts(index.sync(["trip"])) == {"unchanged": 2}
    assert index.add("trip/c.jpg") == id
    assert (len(index), index[id].metadata, index.info().folders) == (4, {"kept": True}, [str(library)])


@pytest.mark.parametrize("state", ["missing", "empty"])
def test_an_unplugged_disk_removes_nothing_until_confirmed(index, library, state):
    shutil.rmtree(library)
    if state == "empty":
        library.mkdir()
    report = index.sync(library)
    assert counts(report) == {"held": 4, "failed": 1}
    assert "unplugged" in report.failed[0].cause
    assert len(index) == 4
    assert index.sync(library, confirm_removal=True).removed == 4
    assert len(index) == 0


@pytest.mark.parametrize("mount", ["folder", "link"])
def test_a_disk_unplugged_within_the_library_removes_nothing(index, library, tmp_path, mount):
    disk = library / "disk" if mount == "folder" else tmp_path / "disk"
    for seed in range(20, 26):
        write(disk / "album" / f"{seed}.jpg", seed)
    if mount == "link":
        (library / "disk").symlink_to(disk)
    assert index.sync(library).added == 6
    shutil.rmtree(disk / "album" if mount == "folder" else disk)
    assert counts(index.sync(library)) == {"held": 6, "failed": 1, "unchanged": 4}


def test_an_unreadable_folder_is_reported_and_keeps_its_entries(index, library, monkeypatch):
    def scandir(path, real=os.scandir):
        if path.endswith("trip"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    report = index.sync(library)
    assert (counts(report), len(index)) == ({"unchanged": 2, "failed": 1}, 4)
    assert "Permission denied" in report.failed[0].cause


def test_hidden_and_excluded_files(library):
    for name in [".secret.jpg", ".cache/e.jpg", "._a.jpg", "@eaDir/f.jpg"]:
        write(library / name, 9)
    (library / "notes.txt").write_text("no picture")
    index = cbir.Index()
    index.sync(library, exclude=["b.*", "trip/day/"])
    assert sorted(places(index, library).values()) == ["a.jpg", "trip/c.jpg"]
    assert counts(index.sync(library, hidden=True)) == {"added": 5, "unchanged": 2}
    assert counts(index.sync(library, exclude="trip")) == {"unchanged": 2}
    assert len(index) == 7


def test_links_end_and_add_no_second_entry(index, library, tmp_path):
    write(tmp_path / "neighbour/n.jpg", 8)
    write(tmp_path / "outside/o.jpg", 9)
    links = {"loop": ".", "trip/up": "../..", "alias": "trip", "twin.jpg": "a.jpg", "out": "../outside"}
    for name, target in (links | {"out2": "../outside", "o.jpg": "../outside/o.jpg", "self": "self"}).items():
        (library / name).symlink_to(target)
    assert counts(index.sync(library)) == {"added": 1, "unchanged": 4}
    assert counts(index.sync(library)) == {"unchanged": 5}
    assert counts(index.sync(library, tmp_path / "outside")).get("added") is None
    assert len(index) == 5


def test_bad_files_are_named_and_tried_again(index, library):
    (library / "empty.jpg").touch()
    (library / "a.jpg").write_bytes(b"not a picture any more")
    report = index.sync(library)
    assert sorted(os.path.basename(failure.source) for failure in report.failed) == ["a.jpg", "empty.jpg"]
    assert len(index) == 4
    write(library / "empty.jpg", 5)
    assert index.sync(library).added == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_are_kept_intact(tmp_path):
    names = ["a b.jpg", "é.jpg", "e\u0301.jpg", "line\nbreak.jpg", os.fsdecode(b"\xff\xfe/\xe9.jpg"), "%_'\".jpg"]
    for seed, name in enumerate(names):
        write(tmp_path / name, seed)
    index = cbir.Index()
    index.sync(tmp_path)
    assert sorted(places(index, tmp_path).values()) == sorted(names)
    assert counts(index.sync(tmp_path)) == {"unchanged": 6}


def test_an_interrupted_sync_keeps_its_work_and_resumes(library):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    index = cbir.Index()
    with pytest.raises(KeyboardInterrupt):
        index.sync(library, progress=interrupt)
    assert counts(index.sync(library)) == {"added": 2, "unchanged": 2}


def named_by_content(index, library):
    for entry in index.entries():
        index.update(entry.id, {"was": entry.path.name})
    return lambda: {
        entry.path.name: entry.metadata.get("was") for entry in index.entries() if entry.path.parent == library
    }


def test_files_that_swap_names_keep_their_entries(index, library, no_decoding):
    names = named_by_content(index, library)
    for old, new in ("a.jpg", "spare"), ("B.JPG", "a.jpg"), ("spare", "B.JPG"):
        (library / old).rename(library / new)
    assert counts(index.sync(library)) == {"moved": 2, "unchanged": 2}
    assert names() == {"a.jpg": "B.JPG", "B.JPG": "a.jpg"}


@pytest.mark.parametrize("makes_room", [False, True])
def test_renumbered_files_keep_their_entries(index, library, makes_room):
    names = named_by_content(index, library)
    for old, new in ("B.JPG", "c.jpg"), ("a.jpg", "B.JPG"):
        (library / old).rename(library / new)
    if makes_room:
        write(library / "a.jpg", 20)
    assert counts(index.sync(library)) == {"moved": 2, "unchanged": 2} | ({"added": 1} if makes_room else {})
    assert names() == {"B.JPG": "a.jpg", "c.jpg": "B.JPG"} | ({"a.jpg": None} if makes_room else {})


def test_a_file_edited_in_place_keeps_its_entry_from_its_backup(index, library):
    names = named_by_content(index, library)
    shutil.copy(library / "a.jpg", library / "backup.jpg")
    write(library / "a.jpg", 20)
    assert counts(index.sync(library)) == {"added": 1, "updated": 1, "unchanged": 3}
    assert names() == {"a.jpg": "a.jpg", "B.JPG": "B.JPG", "backup.jpg": None}


def test_a_library_that_leaves_a_link_behind_has_moved(index, library, tmp_path, no_decoding):
    library.symlink_to(new := library.rename(tmp_path / "new disk"))
    assert counts(index.sync(library)) == {"moved": 4}
    assert index.info().folders == [str(new)]


def test_a_linked_folder_has_one_entry_a_file(index, library, tmp_path):
    (library / "linked").symlink_to(write(tmp_path / "outside/o.jpg", 9).parent)
    id = index.add(library / "linked/o.jpg")
    index.sync(library)
    assert [entry.id for entry in index.entries(where={"@folder": library / "linked"})] == [id]
    assert len(index) == 5


def test_a_linked_file_that_is_gone_stays_until_confirmed(index, library, tmp_path):
    (library / "link.jpg").symlink_to(target := write(tmp_path / "o.jpg", 9))
    index.sync(library)
    target.unlink()
    assert counts(index.sync(library)) == {"held": 1, "failed": 1, "unchanged": 4}
    assert counts(index.sync(library, confirm_removal=True)) == {"removed": 1, "unchanged": 4}


@pytest.mark.parametrize("seconds", [-1000, 10**10])
def test_any_modification_time_will_do(library, seconds):
    os.utime(library / "a.jpg", (seconds, seconds))
    index = cbir.Index()
    assert [counts(index.sync(library)) for _ in range(2)] == [{"added": 4}, {"unchanged": 4}]


@pytest.mark.parametrize(
    ("pattern", "left"), [("*libr*", 4), ("library/trip", 2), ("./library/*/day", 3), ("*/trip/*", 2), ("{}/trip", 2)]
)
def test_patterns_are_relative_to_the_folder_or_to_the_shell(library, monkeypatch, pattern, left):
    monkeypatch.chdir(library.parent)
    assert cbir.Index().sync(library, exclude=pattern.format(library)).added == left


def test_patterns_meet_brackets_and_links(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(library / "Trip [2019]/x.jpg", 8)
    (library / "out").symlink_to(write(tmp_path / "outside/a/y.jpg", 9).parent.parent)
    (library / "alias").symlink_to("trip/day")
    assert cbir.Index().sync(library, exclude=["library/Trip [2019]/", "library/out/a", "trip"]).added == 2


def test_a_file_that_is_edited_behind_a_new_link_keeps_its_one_entry(index, library):
    ids = index.ids_of(library / "trip/c.jpg")
    (library / "trip").symlink_to((library / "trip").rename(library / "holiday"))
    write(library / "holiday/c.jpg", 20)
    index.sync(library)
    assert (len(index), [index.query(library / "holiday/c.jpg", min_similarity=1)[0].id]) == (4, ids)
