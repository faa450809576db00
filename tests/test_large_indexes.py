"""Approximate search, with the size at which it starts lowered so that the indexes are quick to make."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from drawing import scene

import cbir
from cbir import cells, store

SIZE = 2800


def picture(number):
    """Ten crops of each scene."""
    left, top = np.random.default_rng(number).integers(0, 24, 2)
    return SCENES[number // 10 % len(SCENES)][top : top + 48, left : left + 72]


SCENES = [np.asarray(scene(seed, (96, 72))) for seed in range(300)]


def add(index, numbers):
    index.add_many(map(picture, numbers), ids=map(str, numbers), metadata=({"n": number} for number in numbers))


def trained_sizes(path):
    with closing(sqlite3.connect(path)) as connection:
        return [size for (size,) in connection.execute("SELECT trained_size FROM partitions")]


def recall(index, queries, **options):
    def ids(query, exact):
        return {hit.id for hit in index.query(query, exact=exact, **options)}

    return np.mean([len(ids(query, False) & ids(query, True)) / 10 for query in queries])


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store.partitions, "MIN_SIZE", 1000)
        patch.setattr(cells, "_LEAST_SCANNED", 100)
        patch.setattr(cells, "_FEW_ALLOWED", 500)
        patch.setattr(cells, "_MAX_STRAYS", 50)
        patch.setattr(cbir.methods.vectors, "_SCATTERED_COST", 2)
        yield


@pytest.fixture(scope="module")
def built(tmp_path_factory, small_limits):
    with cbir.Index(tmp_path_factory.mktemp("large") / "index.cbir") as index:
        add(index, range(SIZE))
    return index.path


@pytest.fixture
def index(built, tmp_path):
    with cbir.Index(shutil.copy(built, tmp_path)) as index:
        yield index


def test_an_index_trains_itself_as_it_grows_and_shrinks(index):
    [size] = trained_sizes(index.path)
    assert SIZE / 2 < size <= SIZE
    index.remove(*map(str, range(1000, SIZE)))
    assert trained_sizes(index.path) == [1000]
    index.remove(*map(str, range(100, 1000)))
    assert trained_sizes(index.path) == []
    assert index.query(picture(7))[0].id == "7"


@pytest.mark.parametrize("where", [None, {"n": {"<": 1500}}, {"n": {"<": 400}}, {"n": {"<": 12}}])
def test_codes_find_nearly_what_exact_search_finds(index, where):
    queries = [picture(number) for number in range(5, 3000, 100)]
    assert recall(index, queries, where=where) >= 0.95
    hits = index.query(queries[0], where=where)
    assert len(hits) == 10
    assert all(hit.metadata["n"] < (where["n"]["<"] if where else SIZE) for hit in hits)


def test_a_short_ranking_starts_a_long_one(index):
    everything = index.query(picture(3), k=SIZE + 1)
    assert len({hit.id for hit in everything}) == SIZE
    assert index.query(picture(3)) == everything[:10]


def test_a_reader_follows_every_change(index):
    with cbir.Index(index.path, readonly=True) as reader:
        for step in range(40):
            new, replacement = scene(1000 + step, (72, 48)), scene(2000 + step, (72, 48))
            index.add(new, id=f"new {step}")
            index.add(replacement, id=str(100 + step))
            index.remove(str(step))
            assert reader.query(new)[0].id == f"new {step}"
            assert reader.query(replacement)[0].id == str(100 + step)
            ids = [hit.id for hit in reader.query(picture(step))]
            assert len(set(ids)) == 10 and str(step) not in ids


def test_changes_made_during_training_are_kept(index, monkeypatch):
    newcomers = [scene(3000 + number, (72, 48)) for number in range(3)]
    train = store.train

    def interrupted(*arguments):
        training = train(*arguments)
        index.add_many(newcomers, ids=["a", "b", "5"])
        index.remove("9")
        return training

    monkeypatch.setattr(store, "train", interrupted)
    index.remove(*map(str, range(1000, SIZE)))
    assert trained_sizes(index.path) == [1000]
    assert [index.query(image)[0].id for image in newcomers] == ["a", "b", "5"]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE partitions SET centroids = x'01'",
        "UPDATE partitions SET column = 'other'",
        "DELETE FROM pages WHERE key < 0",
    ],
)
def test_a_damaged_partition_gets_a_clear_error(index, damage):
    with closing(sqlite3.connect(index.path)) as connection, connection:
        connection.execute(damage)
    with pytest.raises(cbir.IndexFileError, match="damaged"):
        index.query(picture(0))


def test_random_codes_cannot_make_wrong_similarities(index):
    with closing(sqlite3.connect(index.path)) as connection, connection:
        connection.execute("UPDATE pages SET records = randomblob(length(records)) WHERE key < 0")
    hits = index.query(picture(0))
    assert len(hits) == 10
    assert all(hit.similarity == cbir.compare(picture(0), picture(int(hit.id))) for hit in hits)
