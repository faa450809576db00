import numpy as np
import pytest
from figures import blob, filled
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from cbir import Index, Shape, compare, evaluate

seeds = st.integers(0, 10_000)
methods = st.sampled_from([Shape(), Shape(metric="euclidean")])


@given(seeds, st.floats(0, 7), st.floats(35, 60), st.complex_numbers(max_magnitude=12), methods)
def test_turning_scaling_and_shifting_change_little(seed, turn, radius, shift, method):
    original, moved = filled(blob(seed)), filled(blob(seed), turn=turn, radius=radius, shift=shift)
    assert compare(original, moved, method=method) > 0.85


@given(seeds)
def test_mirroring_and_colours_change_little(seed):
    assert compare(filled(blob(seed)), ImageOps.mirror(filled(blob(seed), "yellow", "navy")), method=Shape()) > 0.95


@given(seeds, methods)
def test_similarity_is_symmetric_and_whole_only_for_the_same_shape(seed, method):
    a, b = filled(blob(seed)), filled(blob(seed + 1))
    assert compare(a, a, method=method) == 1
    assert 0 < compare(a, b, method=method) == compare(b, a, method=method) < 0.85


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (50, 50)])
def test_pictures_of_one_colour_compare(size):
    plain = np.full((*size, 3), 200, np.uint8)
    assert compare(plain, plain, method=Shape()) == 1
    assert 0 < compare(plain, filled(blob(0)), method=Shape()) < 1


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="'cityblock' or 'euclidean', not 'cosine'"):
        Shape(metric="cosine")


@pytest.mark.parametrize("method", ["shape", Shape(metric="euclidean")])
def test_an_index_finds_a_shape_in_other_colours_and_at_another_angle(method):
    index = Index()
    index.add_many([filled(blob(seed)) for seed in range(12)], map(str, range(12)))
    query = filled(blob(7), "orange", "navy", turn=2, radius=40, shift=9j)
    best = index.query(query, method=method)[0]
    assert best.id == "7"
    assert best.score == best.similarity == compare(query, filled(blob(7)), method=method)


@pytest.mark.slow
def test_bulls_eye_on_mpeg7(data):
    assert evaluate(data / "mpeg7", "shape").overall["shape"].bullseye >= 0.73
