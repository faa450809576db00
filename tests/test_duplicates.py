"""Groups of copies within an index."""

import shutil
from random import Random

import pytest
from drawing import encoded, scene
from PIL import Image, ImageDraw, ImageOps

import cbir
from cbir.methods import duplicates


def groups(images, **options):
    index = cbir.Index()
    index.add_many(images.values(), ids=images)
    return [[hit.id for hit in group] for group in index.duplicates(**options)]


def page(seed, is_form=False):
    """Text of its own, or the same text above a sum of its own."""
    draw, rng = ImageDraw.Draw(image := Image.new("RGB", (620, 877), "white")), Random(0 if is_form else seed)
    for top in range(60, 700, 24):
        draw.text((60, top), "".join(rng.choices("etaoin shrdlu", k=60)), "black", font_size=16)
    draw.text((400, 780), f"Total {Random(seed).randrange(10**6)}", "black", font_size=20)
    return image


def icon(seed):
    draw = ImageDraw.Draw(image := Image.new("RGB", (128, 128), "white"))
    draw.rounded_rectangle((8, 8, 120, 120), 24, "royalblue")
    draw.text((64, 64), "BCEFGPRS"[seed], "white", anchor="mm", font_size=60)
    return image


@pytest.fixture(scope="module")
def library():
    return {
        "small": encoded(scene(1).reduce(2)),
        "rough": encoded(scene(1), quality=40),
        "best": encoded(scene(1), "PNG"),
        "mirrored": encoded(ImageOps.mirror(scene(1))),
        "turned": encoded(scene(1).rotate(90, expand=True), "WEBP"),
        "crop": encoded(scene(2).crop((50, 30, 330, 220))),
        "whole": encoded(scene(2)),
        "alone": encoded(scene(3)),
    }


def test_plain_copies_are_grouped_behind_the_one_to_keep(library):
    [group] = groups(library)
    assert (group[0], group[-1], sorted(group[1:-1])) == ("best", "small", ["mirrored", "rough", "turned"])


def test_crops_are_grouped_on_request(library):
    assert groups(library, edits=True) == [*groups(library), ["whole", "crop"]]


@pytest.mark.parametrize("edits", [False, True])
def test_order_and_threads_make_no_difference(library, edits):
    assert groups(dict(reversed(library.items())), edits=edits, threads=1) == groups(library, edits=edits, threads=3)


def test_members_say_how_they_differ_and_filters_apply(library):
    index = cbir.Index()
    index.add_many([library["best"]] * 2 + [library["mirrored"]], list("abc"), [{"n": n} for n in range(3)])
    steps = []
    [[_, twin, mirrored]] = index.duplicates(progress=lambda *step: steps.append(step))
    assert (twin.identical, twin.similarity, mirrored.identical, mirrored.placement.mirrored) == (True, 1, False, True)
    assert steps[-1] == (3, 3)
    assert [[hit.id for hit in group] for group in index.duplicates(where={"n": [1, 2]})] == [["b", "c"]]


@pytest.mark.parametrize("edits", [False, True])
@pytest.mark.parametrize(
    "draw",
    [page, lambda seed: page(seed, is_form=True), icon, lambda seed: Image.new("RGB", (90, 60), (90, 50, 4 * seed))],
    ids=["pages", "forms", "icons", "colours"],
)
def test_look_alikes_are_no_duplicates(draw, edits):
    assert groups({str(seed): draw(seed) for seed in range(8)}, edits=edits) == []


def test_small_changes_do_not_chain():
    steps = {f"{step:02}": Image.blend(scene(1), scene(2), step / 99) for step in range(100)}
    found = groups(steps)
    assert found
    assert all(abs(int(member) - int(keeper)) < 10 for keeper, *members in found for member in members)


def test_identical_files_take_no_comparisons(monkeypatch):
    monkeypatch.setattr(duplicates, "verify_plain", lambda *_: pytest.fail("two files were compared"))
    [group] = groups(dict.fromkeys(map(str, range(1000)), encoded(scene(1, (60, 40)))))
    assert len(group) == 1000


def test_a_twin_of_any_member_is_marked(library):
    index = cbir.Index()
    index.add_many([library["best"], library["small"], library["small"]])
    assert [hit.identical for hit in index.duplicates()[0]] == [False, False, True]


def screenshot(text):
    image = Image.new("RGB", (1920, 1080), "white")
    ImageDraw.Draw(image).text((100, 100), text, "black", font_size=14)
    return image


def test_small_print_is_read_from_the_originals(tmp_path):
    paths = {name: tmp_path / name for name in ("a.png", "a.jpg", "b.png")}
    for name, image in ("a.png", screenshot("Total: 1380")), ("b.png", screenshot("Total: 1880")):
        image.save(paths[name])
    Image.open(paths["a.png"]).reduce(2).save(paths["a.jpg"])
    assert groups(paths) == [["a.png", "a.jpg"]]


@pytest.mark.parametrize("scale", [0.95, 0.75, 0.4])
def test_a_resized_page_is_a_duplicate(tmp_path, scale):
    page(0).resize((1240, 1754)).save(original := tmp_path / "a.png")
    ImageOps.scale(Image.open(original), scale, Image.Resampling.LANCZOS).save(copy := tmp_path / "b.jpg")
    assert groups({"a": original, "b": copy}) == [["a", "b"]]


def test_a_file_that_is_gone_is_not_kept_over_an_entry_without_one(tmp_path):
    scene(1).save(path := tmp_path / "a.png")
    index = cbir.Index()
    index.add_many([path, path.read_bytes()])
    path.unlink()
    assert index.duplicates() == []


def test_without_originals_small_print_needs_closer_previews():
    images = {"a": screenshot("alpha password is hunter2"), "b": screenshot("bravo meeting at ten today")}
    assert groups(images | {"a.jpg": encoded(images["a"])}) == [["a.jpg", "a"]]


@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG", "WEBP"])
def test_a_shared_first_frame_makes_no_duplicate(format):
    a, b = (encoded(scene(1), format, save_all=True, append_images=[scene(seed)]) for seed in (2, 3))
    assert groups({"a": a, "b": b, "a again": a, "cover": scene(1)}, edits=True) == [["a", "a again"]]


def test_files_that_have_changed_or_gone_are_left_out(tmp_path):
    for name, factor in ("large", 1), ("medium", 2), ("small", 3), ("tiny", 4):
        scene(1, (768, 384)).reduce(factor).save(tmp_path / f"{name}.png")
    index = cbir.Index()
    index.sync(tmp_path)

    def names():
        return [[hit.path.stem for hit in group] for group in index.duplicates()]

    (tmp_path / "large.png").unlink()
    scene(2).save(tmp_path / "small.png")
    (tmp_path / "tiny.png").touch()
    assert names() == [["medium", "tiny"]]
    shutil.rmtree(tmp_path)
    assert names() == [["large", "medium", "small", "tiny"]]


@pytest.mark.slow
def test_other_views_of_an_object_are_no_duplicates(data):
    assert groups({path.name: path for path in sorted((data / "ukbench").glob("*.jpg"))}, edits=True) == []
