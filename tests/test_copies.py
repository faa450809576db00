"""The copy method."""

import numpy as np
import pytest
from drawing import encoded, scene
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

import cbir

BOX = 60, 40, 300, 200


def captioned(image):
    draw = ImageDraw.Draw(image := image.copy())
    draw.rectangle((0, 210, 384, 256), "navy")
    draw.text((10, 214), "ON SALE", "white", font_size=32)
    return image


def in_a_window(image):
    draw = ImageDraw.Draw(screen := Image.new("RGB", (600, 400), "white"))
    draw.rectangle((0, 0, 600, 30), "teal")
    draw.multiline_text((10, 50), "Home\nPictures\nFriends\nSettings\nHelp", "black", font_size=24, spacing=30)
    screen.paste(image, (180, 80))
    return screen


EDITS = {
    "recompressed": lambda image: encoded(image, quality=15),
    "thumbnail": lambda image: image.reduce(4),
    "grey": lambda image: image.convert("L"),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "tilted": lambda image: image.rotate(9, Image.Resampling.BILINEAR),
    "stretched": lambda image: image.resize((300, 300)),
    "bordered": lambda image: ImageOps.expand(image, 40, "white"),
    "captioned": captioned,
    "screenshot": in_a_window,
    "quarter": lambda image: image.crop((150, 20, 342, 148)),
    "mirrored grey crop": lambda image: ImageOps.mirror(image.crop(BOX)).convert("L"),
}


@pytest.fixture(scope="module")
def index():
    index = cbir.Index()
    index.add_many(map(scene, range(30)), ids=map(str, range(30)), metadata=({"n": n} for n in range(30)))
    return index


def copies(index, image=None, **options):
    return [hit.id for hit in index.query(image, method="copy", **options)]


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_finds_its_original_and_a_stranger_nothing(index, edit):
    assert [copies(index, edit(scene(seed))) for seed in (3, 7, 100, 101)] == [["3"], ["7"], [], []]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("box", [BOX, (0, 0, 384, 256)])
def test_a_hit_says_where_the_query_lies(index, box, mirrored, rotation):
    part = scene(3).crop(box)
    [hit] = index.query((ImageOps.mirror(part) if mirrored else part).rotate(rotation, expand=True), method="copy")
    assert hit.placement.box == pytest.approx(box, abs=2)
    assert hit.placement.mirrored == mirrored
    assert abs((hit.placement.rotation - rotation + 180) % 360 - 180) < 1


def test_a_thumbnail_finds_a_camera_file_and_an_original_its_crop():
    index, large = cbir.Index(), scene(1).resize((4200, 2800))
    index.add_many([encoded(large), scene(2).crop(BOX)], ids=["large", "crop"])
    [hit] = index.query(large.resize((120, 80)), method="copy")
    assert (hit.id, hit.placement.box) == ("large", pytest.approx((0, 0, 4200, 2800), abs=40))
    [hit] = index.query(scene(2), method="copy")
    assert (hit.id, hit.placement.corners[0]) == ("crop", pytest.approx((-60, -40), abs=3))


def test_closer_copies_come_first_with_the_similarity_of_compare():
    index, images = cbir.Index(), {"a": captioned(scene(1)), "b": scene(1).reduce(2), "c": scene(1), "d": scene(2)}
    index.add_many(images.values(), ids=images)
    hits = index.query(scene(1), method="copy")
    assert [hit.id for hit in hits][-1:] == ["a"]
    assert {hit.id: hit.similarity for hit in hits} == {id: cbir.compare(scene(1), images[id], "copy") for id in "abc"}
    assert cbir.compare(scene(1), scene(2), "copy") == 0
    assert index.query(scene(1), method="copy", exact=True) == hits
    assert copies(index, id="c", min_similarity=0.95) == ["b"]


def test_filters_and_regions_apply(index):
    both = Image.fromarray(np.hstack([scene(3), scene(7)]))
    assert copies(index, both, region=(384, 0, 768, 256)) == ["7"]
    assert copies(index, scene(3), where={"n": {">": 3}}) == []
    assert copies(index, scene(7).crop(BOX), where={"n": {">": 3}}) == ["7"]
    with pytest.raises(ValueError, match="copy"):
        index.query(scene(3), method="copy", like=["7"])


def test_a_shared_frame_or_caption_makes_no_copy():
    for edit in in_a_window, captioned:
        index = cbir.Index()
        index.add_many(edit(scene(seed)) for seed in range(8))
        assert [copies(index, id=id) for id in index] == [[]] * 8


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (3000, 3), (9, 9)])
def test_any_size_of_picture_finds_itself(size):
    index, image = cbir.Index(), scene(0).resize(size)
    index.add_many([image, scene(1)], ids=["own", "other"])
    assert copies(index, image) == ["own"]


def test_among_many_copies_a_picture_finds_itself_and_k_changes_no_order():
    index, files = cbir.Index(), [encoded(scene(1), quality=quality) for quality in range(30, 96)]
    ids = index.add_many(files).ids
    for id, file in list(zip(ids, files, strict=True))[::13]:
        assert id in copies(index, file, k=3, min_similarity=1)
        assert copies(index, file, k=5) == copies(index, file, k=100)[:5]
