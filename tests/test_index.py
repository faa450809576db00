"""Adding, looking up and querying, through the public API."""

import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from drawing import encoded, scene
from PIL import Image

import cbir

RANKING_METHODS = ["auto", "regions", "shape"]


@pytest.fixture(scope="module")
def pictures():
    return [encoded(scene(seed)) for seed in range(12)]


@pytest.fixture(params=["memory", "file"])
def index(request, tmp_path):
    with cbir.Index(None if request.param == "memory" else tmp_path / "test.cbir") as index:
        yield index


@pytest.fixture
def filled(index, pictures):
    index.add_many(pictures, ids=[f"p{i:02}" for i in range(12)], metadata=[{"n": i} for i in range(12)])
    return index


@pytest.mark.parametrize("method", [*RANKING_METHODS, "copy"])
def test_a_picture_finds_itself_first(filled, pictures, method):
    hit = filled.query(pictures[3], method=method)[0]
    assert (hit.id, hit.score, hit.similarity, hit.metadata, hit.path) == ("p03", 1, 1, {"n": 3}, None)
    assert (hit.width, hit.height, hit.file_size) == (384, 256, len(pictures[3]))


@pytest.mark.parametrize("method", RANKING_METHODS)
def test_similarity_equals_compare_and_scores_fall(filled, pictures, method):
    query = scene(99)
    hits = filled.query(query, k=1000, method=method)
    assert len(hits) == 12
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        assert hit.similarity == cbir.compare(query, pictures[int(hit.id[1:])], method)


@pytest.mark.parametrize("method", RANKING_METHODS)
def test_query_by_id_leaves_the_entry_out(filled, pictures, method):
    by_image = filled.query(pictures[5], k=4, method=method)
    assert filled.query(id="p05", k=3, method=method) == by_image[1:]


@pytest.mark.parametrize("method", [*RANKING_METHODS, "copy"])
def test_ties_are_ordered_by_id(index, pictures, method):
    index.add_many([pictures[0]] * 5 + [pictures[1]], ids=["d", "b", "e", "a", "c", "0"])
    assert [hit.id for hit in index.query(pictures[0], k=3, method=method)] == ["a", "b", "c"]


@pytest.mark.parametrize("method", RANKING_METHODS)
def test_min_similarity_keeps_every_hit_that_reaches_it(filled, method):
    everything = filled.query(scene(99), k=12, method=method)
    floor = sorted(hit.similarity for hit in everything)[-4]
    hits = filled.query(scene(99), k=12, method=method, min_similarity=floor)
    assert {hit.id for hit in hits} == {hit.id for hit in everything if hit.similarity >= floor}


@pytest.mark.parametrize("method", RANKING_METHODS)
def test_feedback_moves_the_marked_entries(filled, method):
    before = [hit.id for hit in filled.query(scene(99), k=12, method=method)]
    after = [hit.id for hit in filled.query(scene(99), k=12, method=method, like=before[-1:], unlike=before[:1])]
    assert after.index(before[-1]) < after.index(before[0])


@pytest.mark.parametrize("method", RANKING_METHODS)
def test_plain_and_tiny_pictures_give_numbers(index, method):
    images = [Image.new("RGB", size, colour) for size in [(1, 1), (1, 300), (50, 50)] for colour in ["black", "blue"]]
    index.add_many(images)
    for image in images:
        hits = index.query(image, method=method)
        assert len(hits) == 6
        assert all(0 <= hit.score <= 1 and 0 <= hit.similarity <= 1 for hit in hits)


def test_an_empty_index_has_no_hits(index, pictures):
    assert (len(index), list(index), index.query(pictures[0]), index.duplicates()) == (0, [], [], [])


def test_adding_an_id_again_replaces_the_picture_and_keeps_metadata(filled, pictures):
    filled.add(scene(50), id="p01")
    assert (len(filled), filled["p01"].metadata) == (12, {"n": 1})
    assert filled.query(scene(50))[0].id == "p01"
    assert filled.query(pictures[1])[0].similarity < 1
    filled.add(scene(50), id="p01", metadata={})
    assert filled["p01"].metadata == {}


def test_a_file_has_one_generated_id_however_it_is_spelled(index, tmp_path, monkeypatch):
    scene(0).save(tmp_path / "a.png")
    (tmp_path / "link").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    ids = {
        index.add(path) for path in ["a.png", tmp_path / "a.png", "link/a.png", "./link/../" + tmp_path.name + "/a.png"]
    }
    assert list(index) == list(ids) == index.ids_of("a.png")
    assert index[ids.pop()].path == tmp_path / "a.png"


def test_update_merges_unless_told_to_replace(filled):
    filled.update("p00", metadata={"shop": "eu"})
    assert filled["p00"].metadata == {"n": 0, "shop": "eu"}
    filled.update("p00", {"price": 3}, replace=True)
    assert filled["p00"].metadata == {"price": 3}


def test_removing_an_unknown_id_removes_nothing(filled):
    with pytest.raises(KeyError, match="nobody") as caught:
        filled.remove("p00", "nobody")
    assert isinstance(caught.value, cbir.Error)
    assert "p00" in filled


def test_any_string_is_an_id(index, pictures):
    ids = ["a\0b", "\udcff", "'; DROP TABLE entries; --", "日本", "7"]
    index.add_many(pictures[:5], ids=ids)
    assert list(index) == ids
    assert 7 not in index


def test_a_batch_reports_bad_images_and_adds_the_rest(index, pictures, tmp_path):
    seen = []
    images = [pictures[0], b"junk", tmp_path / "absent.jpg", np.zeros((4, 4, 7)), pictures[1]]
    report = index.add_many(images, ids=list("abcde"), progress=lambda *step: seen.append(step))
    assert report.ids == list(index) == ["a", "e"]
    assert [(failure.position, failure.id) for failure in report.failed] == [(1, "b"), (2, "c"), (3, "d")]
    assert "absent.jpg" in str(report.failed[1])
    assert seen[-1] == (5, 5)


def test_generators_may_reuse_buffers_and_close_files(index, pictures):
    def images():
        frame = np.empty((256, 384, 3), np.uint8)
        for i in range(0, 12, 3):
            frame[:] = cbir.load_image(pictures[i])
            yield frame
            with io.BytesIO(pictures[i + 1]) as file:
                yield file
            with Image.open(io.BytesIO(pictures[i + 2])) as image:
                yield image

    report = index.add_many(images(), threads=4)
    assert [index.query(picture)[0].id for picture in pictures] == report.ids


def test_threads_and_executors_make_no_difference(pictures):
    results = []
    with ThreadPoolExecutor(2) as pool:
        for options in [{"threads": 1}, {"threads": 5}, {"executor": pool}]:
            index = cbir.Index()
            index.add_many(iter(pictures), ids=map(str, range(12)), **options)
            results.append(index.query_many(pictures, threads=options.get("threads")))
    assert results[0] == results[1] == results[2] == [index.query(picture) for picture in pictures]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda index, image: index.add_many("a.jpg"), TypeError),
        (lambda index, image: index.add_many(np.zeros((9, 9, 3), np.uint8)), TypeError),
        (lambda index, image: index.add_many([image, image], ids="ab"), TypeError),
        (lambda index, image: index.add_many([image], ids=["a", "b"]), ValueError),
        (lambda index, image: index.add_many(iter([image]), ids=["a", "b"]), ValueError),
        (lambda index, image: index.add_many(iter([image, image]), metadata=[{}]), ValueError),
        (lambda index, image: index.add_many([image, image], metadata=[{}, {"x": {1}}]), TypeError),
        (lambda index, image: index.add(image, metadata={"x": float("nan")}), ValueError),
        (lambda index, image: index.add(image, metadata={"x": {1: 2}}), TypeError),
        (lambda index, image: index.add(image, id=7), TypeError),
        (lambda index, image: index.add(image, id=""), ValueError),
        (lambda index, image: index.query(), TypeError),
        (lambda index, image: index.query(image, id="a"), TypeError),
        (lambda index, image: index.query(image, k=0), ValueError),
        (lambda index, image: index.query(image, method="magic"), ValueError),
        (lambda index, image: index.query(image, min_similarity=2), ValueError),
        (lambda index, image: index.query(image, like="a"), TypeError),
        (lambda index, image: index.query(image, like=["a"]), cbir.UnknownIdError),
        (lambda index, image: index.query(b"junk"), cbir.ImageError),
    ],
)
def test_wrong_arguments_change_nothing(call, error, pictures):
    index = cbir.Index()
    with pytest.raises(error):
        call(index, pictures[0])
    assert len(index) == 0


def test_a_region_queries_with_that_part_at_full_resolution(index, tmp_path):
    collage = scene(1, (3000, 2000))
    collage.paste(scene(2), (1000, 500))
    collage.save(tmp_path / "collage.bmp")
    index.add_many([scene(2), scene(3), tmp_path / "collage.bmp"], ids=["part", "other", "collage"])
    box = (1000, 500, 1384, 756)
    for hits in index.query(collage, region=box), index.query(id="collage", region=box):
        assert hits[0].id == "part"
        assert hits[0].similarity > 0.99

    with pytest.raises(cbir.RegionError, match="3000"):
        index.query(id="collage", region=(0, 0, 3001, 10))
    with pytest.raises(cbir.Error, match="needs its original"):
        index.query(id="part", region=(0, 0, 10, 10))
    (tmp_path / "collage.bmp").unlink()
    with pytest.raises(cbir.Error, match="needs its original"):
        index.query(id="collage", region=box)


def test_two_entries_of_one_file_are_not_duplicates(index, tmp_path):
    scene(0).save(tmp_path / "only.png")
    index.add_many([tmp_path / "only.png"] * 2, ids=["a", "b"])
    assert index.duplicates() == []


def test_previews_entries_and_hits_are_plain_data(filled):
    assert Image.open(io.BytesIO(filled.preview("p00"))).size == (192, 128)
    assert [entry.id for entry in filled.entries(1, 3, where={"n": {">": 4}})] == ["p06", "p07"]
    hits = filled.query(id="p00")
    assert pickle.loads(pickle.dumps(hits)) == hits


def test_a_closed_index_says_so(filled):
    filled.close()
    with pytest.raises(cbir.Error, match="closed"):
        len(filled)


def test_the_library_imports_nothing_optional():
    program = (
        "import sys, numpy, cbir; index = cbir.Index(); index.add(numpy.eye(9)); index.query(numpy.eye(9));"
        "print({'click', 'tqdm', 'fastapi', 'torch', 'distributed', 'rawpy', 'pillow_heif'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("set()\n", "")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_failing_generator_keeps_the_pictures_before_it(threads):
    def images():
        yield from (scene(seed, (30, 20)) for seed in range(40))
        yield None
        raise ValueError("the feed broke")

    index = cbir.Index()
    with pytest.raises(ValueError, match="the feed broke"):
        index.add_many(images(), threads=threads)
    assert len(index) == 40
