import pytest
from drawing import scene

import cbir

METADATA = {
    "a": {"shop": "eu", "price": 10, "tags": ["red", "sale"], "taken": "2020-05-01", "new": True},
    "b": {"shop": "us", "price": 20.5, "tags": ["red"], "taken": "2023-01-09", "new": 1},
    "c": {"shop": "eu", "price": "30", "size": None, "big": 2**70},
    "d": {"x') OR 1=1 --": '$."%', "nested": {"shop": "eu"}},
    "e": {},
}


@pytest.fixture(scope="module")
def index():
    index = cbir.Index()
    index.add_many([scene(seed, (60, 40)) for seed in range(5)], ids=METADATA, metadata=METADATA.values())
    return index


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcde"),
        ({"shop": "eu"}, "ac"),
        ({"shop": ["us", "asia"]}, "b"),
        ({"shop": []}, ""),
        ({"shop": "eu", "price": 10.0}, "a"),
        ({"price": {">=": 10}}, "ab"),
        ({"price": {">": 10, "<=": 20.5}}, "b"),
        ({"price": {"<": 20.5}}, "a"),
        ({"price": 30}, ""),
        ({"taken": {">=": "2021"}}, "b"),
        ({"tags": "red"}, "ab"),
        ({"new": True}, "a"),
        ({"new": 1}, "b"),
        ({"size": None}, "c"),
        ({"big": 2**70}, "c"),
        ({"big": 2**70 + 1}, ""),
        ({"x') OR 1=1 --": '$."%'}, "d"),
        ({"unknown": "eu"}, ""),
    ],
)
def test_where(index, where, expected):
    assert "".join(sorted(hit.id for hit in index.query(scene(9), where=where))) == expected


@pytest.mark.parametrize(
    "where", ["shop", {"price": {"about": 3}}, {"price": {">": 1, "<": "z"}}, {"a": [[1]]}, {1: 2}]
)
def test_a_malformed_filter_is_refused(index, where):
    with pytest.raises((TypeError, ValueError)):
        index.query(scene(9), where=where)


@pytest.mark.parametrize("method", ["auto", "regions", "shape"])
def test_filters_apply_before_ranking(method):
    index = cbir.Index()
    near, far = scene(0, (60, 40)), scene(1, (60, 40))
    index.add_many([near] * 600 + [far] * 3, metadata=[{"far": i >= 600} for i in range(603)])
    assert [hit.metadata for hit in index.query(near, k=3, method=method, where={"far": True})] == [{"far": True}] * 3


def test_the_folder_filter_takes_whole_names(tmp_path):
    for folder in ["trip", "trip/day", "trip2"]:
        (tmp_path / folder).mkdir()
        scene(0, (60, 40)).save(tmp_path / folder / "a.png")
    index = cbir.Index()
    index.sync(tmp_path / "trip")
    index.add(tmp_path / "trip2/a.png")
    for folder, count in [("", 3), ("trip", 2), ("trip/day/", 1), ("trip2", 1), ("tri", 0)]:
        assert len(index.query(scene(0), where={"@folder": tmp_path / folder})) == count
