"""Groups of copies within an index."""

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


def test_identical_files_take_one_comparison_each(monkeypatch):
    pairs, verify = [], duplicates.verify_plain
    monkeypatch.setattr(duplicates, "verify_plain", lambda *pair: pairs.append(pair) or verify(*pair))
    [group] = groups(dict.fromkeys(map(str, range(1000)), encoded(scene(1, (60, 40)))))
    assert (len(group), len(pairs)) == (1000, 999)


@pytest.mark.slow
def test_other_views_of_an_object_are_no_duplicates(data):
    assert groups({path.name: path for path in sorted((data / "ukbench").glob("*.jpg"))}, edits=True) == []
