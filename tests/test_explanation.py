import io
import json
import os

import numpy as np
import pytest
from click.testing import CliRunner
from drawing import encoded, scene
from figures import blob, filled, placed
from PIL import Image, ImageDraw, ImageOps

import cbir
from cbir.cli import main
from cbir.methods.contract import Method


def titles(explanation):
    return [section.title for section in explanation.sections()]


@pytest.mark.parametrize("method", ["auto", "regions", "shape", "copy", "sketch", cbir.Regions(alpha=1)])
def test_the_similarity_is_that_of_compare(method):
    a, b = scene(1), scene(1).crop((40, 20, 360, 240))
    explanation = cbir.explain(a, b, method)
    assert explanation.similarity == cbir.compare(a, b, method)
    assert explanation.sizes == (a.size, b.size)
    assert np.ptp(explanation.sections()[-1].panels[0].image) > 100


def test_pairs_account_for_the_whole_score_and_every_region():
    explanation = cbir.explain(scene(1), scene(2), cbir.Regions(alpha=1))
    pairs = explanation.pairs
    assert sum(pair.weight * pair.similarity for pair in pairs) == pytest.approx(explanation.similarity, abs=1e-5)
    assert sum(pair.share for pair in pairs) == pytest.approx(1)
    assert [pair.share for pair in pairs] == sorted((pair.share for pair in pairs), reverse=True)
    for side, (seed, segmentation) in enumerate(zip((1, 2), explanation.segmentations, strict=True)):
        assert segmentation.regions == cbir.segment(scene(seed)).regions
        assert {pair[side] for pair in pairs} == set(range(len(segmentation.regions)))
    assert "Other cues" not in explanation.summary


@pytest.mark.parametrize("seed", range(4))
def test_a_stored_entry_shows_the_regions_that_were_scored(seed):
    with cbir.Index() as index:
        stored = index.explain(index.add(scene(seed)), scene(9), method="regions")
    fresh = cbir.explain(scene(9), scene(seed), "regions")
    assert (stored.similarity, stored.pairs) == (fresh.similarity, fresh.pairs)
    ours, theirs = stored.segmentations[1], fresh.segmentations[1]
    assert np.allclose([r.colour for r in ours.regions], [r.colour for r in theirs.regions], atol=1)
    assert (ours.labels == theirs.labels).mean() > 0.85


def test_it_says_when_other_cues_decided():
    photos = cbir.explain(scene(1), scene(2))
    assert "Other cues" in photos.summary
    assert sum(cue.weight for cue in photos.cues.values()) == pytest.approx(1)
    assert titles(photos) == ["Cues", "Regions and matched pairs"]

    shapes = cbir.explain(filled(blob(1)), filled(blob(2)))
    assert "outline cue had the most say" in shapes.summary
    assert "Contours" in titles(shapes)


def test_a_method_that_it_does_not_know():
    class Hunch(Method):
        def compare(self, query, stored):
            return 0.25

        def search(self, query, collection):
            raise NotImplementedError

    explanation = cbir.explain(scene(1), scene(2), Hunch())
    assert (explanation.method, explanation.similarity) == ("hunch", 0.25)
    assert "Other cues" in explanation.summary


def test_contours_follow_the_objects_in_the_originals_pixels():
    explanation = cbir.explain(filled(blob(1), side=600, radius=220), filled(blob(1), turn=1), "shape")
    drawn = placed(blob(1), side=600, radius=220), placed(blob(1), turn=1)
    for contour, corners, side in zip(explanation.contours, drawn, (600, 150), strict=True):
        assert np.linalg.norm(contour[:, None] - corners, axis=2).min(axis=1).max() < 0.025 * side


@pytest.mark.parametrize("change", [lambda image: image.rotate(70, fillcolor="white"), ImageOps.mirror])
def test_contours_of_one_shape_are_drawn_on_top_of_each_other(change):
    def inked(a, b):
        [section] = cbir.explain(a, b, "shape").sections()
        return (np.asarray(section.panels[2].image).min(axis=2) < 128).sum()

    shape = filled(blob(3))
    assert inked(shape, change(shape)) < 1.1 * inked(shape, shape) < inked(shape, filled(blob(4)))


def test_a_sketch_is_explained_as_it_was_read():
    corners = placed(blob(2), side=600, radius=220)
    outline, paint = Image.new("RGB", (600, 600), "white"), Image.new("RGB", (600, 600), "white")
    ImageDraw.Draw(outline).line(corners[:-3], "black", 5)
    ImageDraw.Draw(paint).ellipse((50, 50, 400, 300), "red")

    traced = cbir.explain(outline, filled(blob(2)), "sketch")
    assert np.linalg.norm(traced.contours[0][:, None] - corners, axis=2).min(axis=1).max() < 20
    assert titles(traced) == ["Contours"]
    assert titles(cbir.explain(paint, scene(1), "sketch")) == ["Colours"]


def test_the_overlap_of_a_copy():
    original, box = scene(5), (60, 30, 340, 230)
    explanation = cbir.explain(ImageOps.mirror(original.crop(box)), original, "copy")
    assert np.allclose(explanation.placement.box, box, atol=6)
    assert "mirrored" in explanation.summary
    laid_over = explanation.sections()[0].panels[2].image.resize(original.size)
    difference = np.abs(np.asarray(laid_over, int) - np.asarray(original)).mean(axis=2)
    assert difference[40:220, 70:330].mean() < 8 < difference[:, :50].mean()

    unrelated = cbir.explain(scene(6), original, "copy")
    assert unrelated.placement is None
    assert "not copies" in unrelated.summary


@pytest.mark.parametrize("method", ["auto", "shape", "copy", "sketch"])
@pytest.mark.parametrize("size", [(1, 1), (3000, 2)])
def test_pictures_with_nothing_in_them(method, size):
    blank = Image.new("RGB", size, "teal")
    with cbir.Index() as index:
        assert index.explain(index.add(blank), blank, method=method).image().height > 300


def test_a_stream_is_read_once():
    reader, writer = os.pipe()
    os.write(writer, encoded(scene(1, (96, 64))))
    os.close(writer)
    with open(reader, "rb") as stream:
        assert cbir.explain(stream, scene(1)).sizes[0] == (96, 64)


def test_a_notebook_shows_the_image():
    explanation = cbir.explain(scene(1), scene(2), "shape")
    assert Image.open(io.BytesIO(explanation._repr_png_())).tobytes() == explanation.image().tobytes()


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene(1).save("a.jpg")
    scene(2).save("b.jpg")

    def run(*options):
        return CliRunner().invoke(main, ["explain", "a.jpg", "b.jpg", *options], catch_exceptions=False)

    assert "% of the score" in run("-m", "regions", "-o", "why.png").stdout
    assert Image.open("why.png").tobytes() == cbir.explain("a.jpg", "b.jpg", "regions").image().tobytes()
    assert json.loads(run("--json").stdout)["similarity"] == cbir.compare("a.jpg", "b.jpg")
    assert "unknown file extension" in run("-o", "why.nope").stderr
    assert sorted(os.listdir()) == ["a.jpg", "b.jpg", "why.png"]
