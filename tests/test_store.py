"""The index file: what it keeps, who may use it at once, and how it meets damage."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from drawing import encoded, scene
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import cbir
from cbir.store import database

PICTURES = [encoded(scene(seed, (90, 60))) for seed in range(6)]
METHODS = ["auto", "regions", "shape", "copy"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def path(tmp_path):
    """A closed index of six pictures."""
    path = tmp_path / "odd ?#% name.cbir"
    with cbir.Index(path) as index:
        index.add_many(PICTURES, ids=list("abcdef"), metadata=[{"n": n} for n in range(6)])
    return path


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def test_any_order_of_changes_matches_a_dictionary(tmp_path):
    ids, numbers = st.integers(0, 39).map(str), st.integers(0, len(PICTURES) - 1)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            (tmp_path / "model.cbir").unlink(missing_ok=True)
            self.index = cbir.Index(tmp_path / "model.cbir")
            self.reader = cbir.Index(tmp_path / "model.cbir", readonly=True)
            self.model = {}

        @rule(additions=st.lists(st.tuples(ids, numbers, st.none() | numbers), min_size=1, max_size=25))
        def add(self, additions):
            for id, number, tag in additions:
                self.model[id] = number, self.model.get(id, (0, {}))[1] if tag is None else {"tag": tag}
            self.index.add_many(
                [PICTURES[number] for _, number, _ in additions],
                ids=[id for id, _, _ in additions],
                metadata=[None if tag is None else {"tag": tag} for _, _, tag in additions],
            )

        @rule(doomed=st.sets(ids, max_size=30))
        def remove(self, doomed):
            self.index.remove(*[id for id in doomed if self.model.pop(id, None)])

        @rule(id=ids, tag=numbers)
        def update(self, id, tag):
            if id in self.model:
                self.index.update(id, {"tag": tag})
                self.model[id] = self.model[id][0], {"tag": tag}

        @rule()
        def reopen(self):
            self.index.close()
            self.index = cbir.Index(tmp_path / "model.cbir")

        @invariant()
        def agrees(self):
            for index, method in (self.index, "regions"), (self.reader, "auto"):
                assert {e.id: e.metadata for e in index.entries()} == {id: m for id, (_, m) in self.model.items()}
                tagged = {entry.id for entry in index.entries(where={"tag": 0})}
                assert tagged == {id for id, (_, metadata) in self.model.items() if metadata == {"tag": 0}}
                hits = index.query(PICTURES[0], k=99, method=method, min_similarity=1)
                assert [hit.id for hit in hits] == sorted(id for id, (number, _) in self.model.items() if number == 0)

        def teardown(self):
            self.index.close()
            self.reader.close()

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=15))


@posix
def test_a_closed_index_is_one_private_file(path):
    with cbir.Index(path, readonly=True) as index:
        assert index.query(PICTURES[2])[0].id == "c"
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o600


def test_readonly_neither_creates_nor_writes(path):
    with pytest.raises(cbir.IndexFileError, match="no index"):
        cbir.Index(path.with_name("absent"), readonly=True)
    with cbir.Index(path, readonly=True) as index, pytest.raises(cbir.IndexFileError, match="read-only"):
        index.remove("a")
    assert list(path.parent.iterdir()) == [path]


def test_without_write_access_it_reads_and_sees_the_owners_commits(path, monkeypatch):
    with monkeypatch.context() as patch:  # tests may run as root, whom no mode stops
        patch.setattr(os, "access", lambda *_: False)
        guest = cbir.Index(path)
    assert guest.readonly
    assert guest.query(PICTURES[2])[0].id == "c"
    assert list(path.parent.iterdir()) == [path]
    subprocess.run([sys.executable, "-m", "cbir", "remove", "c", "--db", path], check=True, capture_output=True)
    assert guest.query(PICTURES[2])[0].id != "c"


def test_a_read_only_file_may_be_replaced_while_it_is_open(path, monkeypatch):
    with cbir.Index(other := path.with_name("other")) as index:
        index.add_many(PICTURES[::-1], ids=list("uvwxyz"))
    monkeypatch.setattr(os, "access", lambda *_: False)
    with cbir.Index(path) as reader:
        reader.query(PICTURES[0])
        other.replace(path)
        assert reader.query(PICTURES[0])[0].id == "z"


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_change_from_within_a_change_is_refused(path, in_memory):
    with cbir.Index(None if in_memory else path.with_name("other")) as index:
        with pytest.raises(cbir.IndexFileError, match="within a change"):
            index.merge(path, progress=lambda *_: index.add(PICTURES[0]))
        assert len(index) == 0


def test_removed_entries_leave_no_trace_and_their_space_is_reused(path):
    with cbir.Index(path) as index:
        index.add(scene(77), id="private-id", metadata={"private-key": "private-value"})
        index.add(scene(78), id="later")
        telltale = index.preview("private-id")[-300:]
        index.remove("private-id")
        contents = b"".join(file.read_bytes() for file in path.parent.iterdir() if not file.name.endswith("-shm"))
        assert b"private" not in contents
        assert telltale not in contents

        sizes = []
        for _ in range(4):
            ids = index.add_many(PICTURES * 20).ids
            sizes.append(index.info().file_size)
            index.remove(*ids)
        assert sizes[-1] <= 1.05 * sizes[0]


@pytest.mark.parametrize("in_memory", [False, True])
def test_threads_read_consistently_while_others_write(path, in_memory):
    index = cbir.Index(None if in_memory else path)
    index.add_many(PICTURES, ids=list("abcdef"))

    def churn(name):
        for i in range(25):
            index.add(PICTURES[i % 6], id=f"{name}{i}", metadata={"picture": i % 6})
            if i >= 3:
                index.remove(f"{name}{i - 3}")

    def read(method):
        for i in range(60):
            hits = index.query(PICTURES[i % 6], k=20, method=method, min_similarity=1)
            assert hits[0].id == "abcdef"[i % 6]
            assert all(hit.metadata == {"picture": i % 6} for hit in hits[1:])

    with index, ThreadPoolExecutor(6) as pool:
        for task in [*(pool.submit(churn, name) for name in "xy"), *(pool.submit(read, m) for m in METHODS[:2] * 2)]:
            task.result()
        assert len(index) == 12


def test_a_second_writer_waits_or_says_why_not(path, monkeypatch):
    with cbir.Index(path) as index, closing(sqlite3.connect(path, check_same_thread=False)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert index.query(PICTURES[0])[0].id == "a"
        with monkeypatch.context() as patch, pytest.raises(cbir.IndexFileError, match="another writer"):
            patch.setattr(database, "WRITER_PATIENCE_SECONDS", 0)
            index.remove("a")
        threading.Timer(0.05, rival.rollback).start()
        index.remove("a")
        assert "a" not in index


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("in_memory", [False, True])
def test_both_sides_of_a_fork_carry_on(path, in_memory):
    with cbir.Index(None if in_memory else path) as index:
        index.add(PICTURES[0], id="a")
        if (child := os.fork()) == 0:
            status = 1
            try:
                index.add_many([scene(40)], ids=["child"], threads=2)
                status = int(index.query(scene(40))[0].id != "child")
                index.close()
            finally:
                os._exit(status)
        index.add(scene(41), id="parent")
        assert os.waitpid(child, 0)[1] == 0
        assert ("parent" in index, "child" in index) == (True, not in_memory)


def make_foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE precious (x)")


@pytest.mark.parametrize("readonly", [False, True])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(PICTURES[0]), "not a cbir index"),
        (lambda path: path.write_bytes(b"x"), "not a cbir index"),
        (make_foreign, "not a cbir index"),
        (lambda path: sql(path, "PRAGMA user_version = 99"), "newer release"),
        (lambda path: sql(path, "UPDATE columns SET version = version + 1"), "newer release"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (lambda path: sql(path, "UPDATE state SET size = 1 << 40"), "damaged"),
        (lambda path: sql(path, "UPDATE columns SET width = width + 1"), "damaged"),
        (lambda path: sql(path, "UPDATE pages SET records = substr(records, 2)"), "damaged"),
        (lambda path: sql(path, "UPDATE entries SET metadata = '[1'"), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_untouched(path, spoil, message, readonly):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(cbir.IndexFileError, match=message), cbir.Index(path, readonly=readonly) as index:
        index.query(PICTURES[0])
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("seed", range(30))
def test_random_damage_gives_sane_hits_or_a_clear_error(path, seed):
    rng = random.Random(seed)
    if seed % 2:
        data = bytearray(path.read_bytes())
        for position in rng.choices([i for i, byte in enumerate(data) if byte and i >= 100], k=seed):
            data[position] = rng.randrange(256)
        path.write_bytes(data)
    else:
        for key, length in sql(path, "SELECT key, length(records) FROM pages"):
            sql(path, "UPDATE pages SET records = ? WHERE key = ?", rng.randbytes(length), key)
        sql(path, "UPDATE previews SET jpeg = substr(jpeg, 1, ?) WHERE key = 1", rng.randrange(1500))
    for method in METHODS:
        with suppress(cbir.Error), cbir.Index(path, readonly=True) as index:
            for hit in index.query(PICTURES[0], method=method) + index.query(id="b", method=method):
                assert 0 <= hit.score <= 1
                assert 0 <= hit.similarity <= 1
    with suppress(cbir.Error), cbir.Index(path) as index:
        index.duplicates()
        index.remove("c")
        index.add(PICTURES[2])


def test_old_signatures_are_worked_out_from_originals_or_previews(tmp_path):
    path = tmp_path / "old.cbir"
    for seed, name in enumerate(["there", "gone", "changed"]):
        scene(seed).save(tmp_path / f"{name}.png")
    with cbir.Index(path) as index:
        for name in "there", "gone", "changed":
            index.add(tmp_path / f"{name}.png", id=name, metadata={"name": name})
        index.add(scene(3), id="pixels")
        entries = index.entries()
    (tmp_path / "gone.png").unlink()
    shutil.copy(tmp_path / "there.png", tmp_path / "changed.png")
    sql(path, "UPDATE columns SET version = version - 1")
    sql(path, "UPDATE pages SET records = randomblob(length(records))")

    with cbir.Index(path, readonly=True) as index, pytest.raises(cbir.IndexFileError, match="cbir upgrade"):
        index.query(scene(0))

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cbir.Index(path, progress=interrupt)
    steps = []
    with cbir.Index(path, progress=lambda *step: steps.append(step)) as index:
        assert steps[-1] == (3, 3)
        assert index.entries() == entries
        best = [index.query(scene(seed))[0] for seed in range(4)]
    assert [hit.id for hit in best] == ["there", "gone", "changed", "pixels"]
    assert best[0].similarity == 1
    assert all(hit.similarity > 0.8 for hit in best)
