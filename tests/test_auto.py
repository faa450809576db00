import itertools

import numpy as np
import pytest
from drawing import encoded, scene
from figures import blob, filled, picture
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

import cbir
from cbir.methods.auto import Auto
from cbir.methods.contract import PictureSubject

SIZE = 192, 128


def views(seed, count):
    """Overlapping crops of one scene, from left to right."""
    wide = scene(seed, (384, 128))
    return [wide.crop((left, 0, left + 160, 128)) for left in np.linspace(0, 224, count, dtype=int).tolist()]


def solid(colour):
    return Image.new("RGB", (64, 48), colour)


def index_of(images):
    index = cbir.Index()
    index.add_many(images.values(), ids=images.keys(), threads=1)
    return index


def ids(hits):
    return [hit.id for hit in hits]


def cues(a, b):
    return Auto().cues(PictureSubject(picture(a)), PictureSubject(picture(b)))


@pytest.fixture(scope="module")
def images():
    """More than one shortlist of scenes and silhouettes."""
    scenes = {f"{seed}-{i}": view for seed in range(30) for i, view in enumerate(views(seed, 6))}
    shapes = {f"shape {seed}-{i}": filled(blob(seed), turn=i, radius=40 + 5 * i) for seed in range(8) for i in range(4)}
    return scenes | shapes


@pytest.fixture(scope="module")
def index(images):
    return index_of(images)


def test_a_picture_finds_itself_first(index, images):
    for id in list(images)[::7]:
        [hit] = index.query(images[id], k=1)
        assert (hit.id, hit.score, hit.similarity) == (id, 1, 1)


def test_other_views_of_a_scene_come_next(index):
    right = [hit.id.startswith(f"{seed}-") for seed in range(30) for hit in index.query(id=f"{seed}-0", k=5)]
    assert np.mean(right) > 0.8


def test_silhouettes_are_found_at_any_angle_size_and_polarity(index):
    for seed in range(8):
        hits = index.query(filled(blob(seed).conj(), ink="white", paper="black", turn=2.5, radius=65), k=4)
        assert {hit.id for hit in hits} == {f"shape {seed}-{i}" for i in range(4)}


def test_near_copies_come_before_other_views(images):
    original = images["3-2"].resize((320, 256))
    copies = {
        "jpeg": encoded(original, quality=70),
        "small": original.reduce(2),
        "bright": ImageEnhance.Brightness(original).enhance(1.05),
    }
    hits = index_of(images | copies | {"3-2": original}).query(original, k=4)
    assert hits[0].id == "3-2"
    assert set(ids(hits[1:])) == set(copies)


@pytest.mark.parametrize("query", ["4-1", "shape 2-0"])
@pytest.mark.parametrize("marks", [{}, {"like": ["7-0"], "unlike": ["4-5"]}])
def test_a_short_ranking_is_the_start_of_a_long_one(index, query, marks):
    whole = index.query(id=query, k=1000, **marks)
    assert len(set(ids(whole))) == len(index) - 1
    scores = [hit.score for hit in whole]
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] <= scores[0] <= 1
    for k in 1, 10, 23, 24, 100:
        assert list(index.query(id=query, k=k, **marks)) == list(whole[:k])


def test_the_order_of_insertion_does_not_matter(index, images):
    backwards = index_of(dict(reversed(images.items())))
    for query in "11-3", "shape 5-1":
        assert list(backwards.query(id=query, k=100)) == list(index.query(id=query, k=100))


def test_similarity_belongs_to_the_pair(index, images):
    for hit in index.query(images["9-0"], k=200)[::20]:
        assert (
            hit.similarity == cbir.compare(images["9-0"], images[hit.id]) == cbir.compare(images[hit.id], images["9-0"])
        )


@pytest.mark.parametrize("least", [0.2, 0.6, 0.95, 1])
def test_a_threshold_only_strikes_hits_out(index, least):
    passing = [hit for hit in index.query(id="6-2", k=1000) if hit.similarity >= least]
    assert list(index.query(id="6-2", k=1000, min_similarity=least)) == passing
    assert list(index.query(id="6-2", k=3, min_similarity=least)) == passing[:3]


@pytest.mark.parametrize("size", [1, 2, 3, 14])
def test_tiny_indexes(size):
    images = {str(seed): scene(seed, SIZE) for seed in range(size)}
    hits = index_of(images).query(images["0"].crop((10, 10, 180, 120)), k=20)
    assert (hits[0].id, len(hits)) == ("0", size)


def test_an_index_full_of_duplicates():
    near, middle, far = (np.asarray(image) for image in (*views(1, 6)[:2], scene(2, SIZE)))
    images = {
        f"{name} {i:03}": image for name, image in zip("abc", (near, middle, far), strict=True) for i in range(400)
    }
    hits = index_of(dict(reversed(images.items()))).query(near, k=1200)
    assert ids(hits) == list(images)
    assert {hit.score for hit in hits[:400]} == {1}


def test_solid_colours_differ():
    colours = ["white", "black", "grey", "blue", "red", "lime", "magenta", "yellow", "cyan"]
    for a, b in itertools.combinations(colours, 2):
        assert cbir.compare(solid(a), solid(b)) < 0.35, (a, b)
    assert cbir.compare(solid("blue"), encoded(Image.new("RGB", (500, 500), (4, 2, 248)))) > 0.95


@pytest.mark.parametrize("image", [scene(5), filled(blob(3), side=300, radius=120)], ids=["scene", "silhouette"])
def test_other_formats_and_thumbnails_are_near_copies(image):
    thumbnails = [ImageOps.contain(image, (side, side)) for side in (160, 96, 64)]
    for copy in *thumbnails, *(encoded(image, format) for format in ("JPEG", "GIF", "WEBP")):
        assert cbir.compare(image, copy) > 0.95


def test_similarity_falls_with_likeness():
    image, grain = scene(1), np.random.default_rng(0).integers(0, 256, (128, 192), np.uint8)
    others = image.crop((40, 30, 384, 256)), scene(2), grain
    crop, same_style, unrelated = (cbir.compare(image, other) for other in others)
    assert crop > 0.9 > same_style > 0.25 > unrelated


def test_a_small_object_counts_for_more_than_its_backdrop():
    def shot(backdrop, colour, x):
        grain = np.random.default_rng(x).normal(0, 4, (128, 192, 1))
        image = Image.fromarray((grain + backdrop).astype(np.uint8))
        ImageDraw.Draw(image).ellipse((x, 45, x + 36, 81), colour)
        return image

    red_on_sand = shot((190, 175, 140), "firebrick", 60)
    same_object = cbir.compare(red_on_sand, shot((150, 155, 160), "firebrick", 100))
    assert same_object > cbir.compare(red_on_sand, shot((190, 175, 140), "navy", 60))


@pytest.mark.parametrize("size", [(1, 1), (1, 700), (700, 1), (2, 3), (17, 15), (2000, 9)])
def test_any_size_of_picture_is_described(size):
    image = scene(1).resize(size)
    assert cbir.compare(image, image) == 1
    assert 0 < cbir.compare(image, solid("white")) < 1


def test_cues_say_what_decided():
    of_scenes = cues(scene(1, SIZE), np.asarray(scene(1, SIZE))[..., ::-1])
    assert of_scenes["outline"] == (0, 0)
    assert of_scenes["texture"].similarity > 0.9 > 0.75 > of_scenes["colour"].similarity

    of_shapes = cues(filled(blob(1), ink="red"), filled(blob(1), ink="blue", turn=1))
    assert of_shapes["outline"].similarity > 0.95 > 0.5 > of_shapes["colour"].similarity
    assert cues(solid("red"), solid("red"))["colour"] == pytest.approx((1, 1))
    for found in of_scenes, of_shapes, cues(solid("red"), filled(blob(1))):
        assert sum(cue.weight for cue in found.values()) == pytest.approx(1)


def test_liking_an_entry_brings_its_kind_forward(index):
    assert not any(id.startswith("20-") for id in ids(index.query(id="2-0", k=5)))
    after = ids(index.query(id="2-0", k=11, like=["20-0", "20-3"]))
    assert sum(id.startswith("20-") for id in after) >= 5


def test_unliking_an_entry_sends_its_kind_back(index):
    before = ids(index.query(id="2-0", k=1000))
    unliked = next(id for id in before if not id.startswith("2-"))
    after = ids(index.query(id="2-0", k=1000, unlike=[unliked]))
    kind = [id for id in before if id.split("-")[0] == unliked.split("-")[0]]
    assert after[-1] == unliked
    assert all(after.index(id) > before.index(id) for id in kind)
    assert all(id.startswith("2-") for id in after[:3])


def test_feedback_changes_no_similarity(index):
    plain, marked = (index.query(id="2-0", k=1000, like=like) for like in ([], ["20-0"]))
    assert {hit.id: hit.similarity for hit in plain} == {hit.id: hit.similarity for hit in marked}


def test_too_many_marks_are_refused(index, monkeypatch):
    monkeypatch.setattr("cbir.methods.feedback.MAX_MARKS", 2)
    with pytest.raises(ValueError, match="2 entries in all, not 3"):
        index.query(id="2-0", like=["1-0", "1-1"], unlike=["3-0"])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("wang", 0.76), ("ukbench", 0.95), ("kth-tips", 0.78), ("mpeg7", 0.91)])
def test_public_sets_rank_well(data, name, least):
    assert cbir.evaluate(data / name, "auto", queries=250).overall["auto"].mean_average_precision > least
