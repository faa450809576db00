import numpy as np
import pytest
from drawing import scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import cbir
from cbir.images import read_picture
from cbir.methods.contract import PictureSubject

RED, WHITE = (200, 30, 30), (255, 255, 255)
seeds = st.integers(0, 10_000)
weightings = st.sampled_from(["area_border", "area", "highlight", "centre", "border", "distinctness", "count", "equal"])
methods = st.builds(cbir.Regions, alpha=st.floats(0.5, 8), weighting=weightings, shape_scale=st.floats(0, 2))


def ellipse(radii=(40, 40), centre=(78, 78), angle=0, colour=RED, size=(156, 156)):
    turns = np.exp(2j * np.pi * np.arange(90) / 90)
    outline = complex(*centre) + (radii[0] * turns.real + 1j * radii[1] * turns.imag) * np.exp(1j * angle)
    image = Image.new("RGB", size, WHITE)
    ImageDraw.Draw(image).polygon([(point.real, point.imag) for point in outline], fill=colour)
    return image


def figure(image):
    return min(cbir.segment(image, max_regions=2).regions, key=lambda region: region.colour[1])


def measures(region):
    return region.compactness, region.solidity, region.eccentricity


def stripes(*levels):
    return np.repeat(np.uint8(levels), 16)[None].repeat(32, 0)


def test_a_disc_is_found_in_pixels_of_the_original():
    disc = figure(ellipse(radii=(250, 250), centre=(400, 350), size=(1200, 800)))
    assert disc.colour == pytest.approx(RED, abs=8)
    assert disc.area == pytest.approx(np.pi * 250**2 / (1200 * 800), rel=0.05)
    assert disc.centroid == pytest.approx((400, 350), abs=5)
    assert np.linalg.norm(np.subtract(disc.polygon, (400, 350)), axis=1) == pytest.approx(250, abs=20)
    assert min(measures(disc)) > 0.93


def test_a_hole_lowers_solidity():
    ring = ellipse(radii=(60, 60))
    ImageDraw.Draw(ring).ellipse((36, 36, 120, 120), fill=WHITE)
    assert figure(ring).solidity == pytest.approx(1 - (42 / 60) ** 2, abs=0.04)


@given(angle=st.floats(0, np.pi), scale=st.floats(0.75, 1.1), centre=st.tuples(*[st.floats(68, 88)] * 2))
def test_shape_survives_rotation_scale_and_shift(angle, scale, centre):
    moved = figure(ellipse((60 * scale, 30 * scale), centre, angle))
    assert measures(moved) == pytest.approx((0.9, 1, 0.5), abs=0.08)


def test_growth_stops_on_each_threshold():
    def count(image, **thresholds):
        return len(cbir.segment(image, **thresholds).regions)

    assert count(stripes(0, 60, 150, 255)) == 4
    assert count(stripes(0, 60, 150, 255), min_distance=0.5) == 2
    assert count(stripes(0, 60, 150, 255), min_gain=0.5) == 3
    assert count(scene(0), min_gain=0, max_regions=16) == 16
    assert cbir.segment(scene(0), min_changes=1000).regions != cbir.segment(scene(0)).regions


def test_labels_index_the_regions():
    found = cbir.segment(stripes(0, 255, 90)[:30, :47])
    assert (found.size, found.block_size, found.labels.shape) == ((47, 30), (4, 4), (8, 12))
    assert [found.regions[label].colour[0] for label in found.labels[0, ::4]] == [0, 255, 90]
    assert all(0 <= x <= 47 and 0 <= y <= 30 for region in found.regions for x, y in region.polygon)


@pytest.mark.parametrize("size", [(1, 1), (1, 700), (5, 3), (300, 200)])
def test_one_colour_is_one_region(size):
    plain, near, far = (Image.new("RGB", size, colour) for colour in (RED, (190, 40, 30), (20, 30, 220)))
    [region] = cbir.segment(plain).regions
    assert (region.colour, region.area) == (RED, 1)
    assert all(0 < value <= 1 for value in measures(region))
    similarities = [cbir.compare(plain, other, method="regions") for other in (plain, near, far)]
    assert 1 == similarities[0] > similarities[1] > 0.9 > 0.1 > similarities[2] >= 0


@given(seed=seeds, method=methods)
def test_scores_are_symmetric_and_a_picture_matches_itself(seed, method):
    a, b = scene(seed, (96, 64)), scene(seed + 1, (50, 70))
    assert cbir.compare(a, a, method=method) == 1
    assert 0 <= cbir.compare(a, b, method=method) == cbir.compare(b, a, method=method) < 1


@given(seed=seeds, turn=st.sampled_from(Image.Transpose))
def test_turned_and_mirrored_pictures_match(seed, turn):
    image = scene(seed, (192, 128))
    assert cbir.compare(image, image.transpose(turn), method=cbir.Regions(alpha=1)) > 0.995


@given(seed=seeds, method=methods)
def test_matches_add_up_to_the_score(seed, method):
    a, b = scene(seed, (96, 64)), stripes(0, 255, 90)
    forward, backward = method.match(PictureSubject(read_picture(a)), PictureSubject(read_picture(b)))
    assert (len(forward), len(backward)) == (len(cbir.segment(a).regions), 3)
    assert all(match.partner < 3 for match in forward)
    assert sum(match.weight for match in forward + backward) == pytest.approx(1)
    score = sum(match.weight * match.similarity for match in forward + backward)
    assert score == pytest.approx(cbir.compare(a, b, method=method), abs=1e-6)


def test_weightings_choose_between_subject_and_background():
    def painted(subject, ground):
        image = Image.new("RGB", (160, 120), ground)
        image.paste(subject, (68, 48, 92, 72))
        return image

    query = painted(RED, WHITE)
    with cbir.Index() as index:
        index.add_many([painted(RED, (120, 200, 255)), painted((30, 30, 160), WHITE)], ids=["subject", "background"])
        for weighting, expected in ("area", "background"), ("highlight", "subject"):
            assert index.query(query, method=cbir.Regions(weighting=weighting))[0].id == expected


def test_shape_scale_weighs_shape_against_colour():
    square, bar = Image.new("RGB", (160, 120), WHITE), Image.new("RGB", (160, 120), WHITE)
    square.paste(RED, (60, 40, 100, 80))
    bar.paste(RED, (8, 56, 152, 64))
    none, some, much = (cbir.compare(square, bar, method=cbir.Regions(1, "count", scale)) for scale in (0, 0.5, 2))
    assert 1 == none > some > much


def test_centre_has_two_spellings():
    assert cbir.Regions(weighting="center") == cbir.Regions(weighting="centre")


@pytest.mark.parametrize(
    "setting", [{"alpha": 0}, {"alpha": np.nan}, {"shape_scale": -1}, {"border_share": 2}, {"weighting": "left"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        cbir.Regions(**setting)


@pytest.mark.parametrize(
    "setting", [{"min_changes": -1}, {"min_distance": np.nan}, {"min_gain": -1}, {"max_regions": 17}]
)
def test_bad_thresholds_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        cbir.segment(stripes(0), **setting)


@pytest.mark.slow
def test_mean_average_precision_on_wang(data):
    labels = dict(line.split("\t") for line in (data / "wang/labels.tsv").read_text().splitlines())
    precisions = []
    with cbir.Index() as index:
        index.add_many([data / "wang" / name for name in labels], ids=list(labels))
        for name, label in labels.items():
            right = np.array([labels[hit.id] == label for hit in index.query(id=name, k=999, method="regions")])
            precisions.append((right.cumsum() / np.arange(1, 1000))[right].mean())
    assert np.mean(precisions) >= 0.38
