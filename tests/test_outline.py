import numpy as np
import pytest
from drawing import scene
from figures import blob, filled, picture
from PIL import Image, ImageDraw

from cbir.methods.outline import OUTLINE, outline_distances, outline_pair_distances, outline_vector, outline_weight


def records(*images):
    return np.array([OUTLINE.describe(picture(image)) for image in images])


def test_outline_decides_only_for_one_object_on_a_plain_backdrop():
    flat = filled(blob(1))
    shading = Image.linear_gradient("L").resize(flat.size).point(lambda level: level * 0.7).convert("RGB")
    shaded = Image.composite(flat, shading, flat.convert("L"))
    word = Image.new("RGB", (190, 60), "white")
    ImageDraw.Draw(word).text((10, 10), "O X O X O", "black", font_size=32)

    assert outline_weight(picture(flat)) == 1
    assert 0.3 < outline_weight(picture(shaded)) < 0.9
    for image in scene(1, (192, 128)), word, Image.new("RGB", (40, 40), "blue"):
        assert outline_weight(picture(image)) < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_a_shape_matches_itself_turned_mirrored_and_shrunk(seed):
    shape, moved = filled(blob(seed)), filled(blob(seed).conj(), turn=2, radius=38, shift=12 - 9j)
    others = [filled(blob(other)) for other in range(10, 16)]
    own, *vectors = (outline_vector(picture(image)) for image in (shape, moved, *others))
    assert np.linalg.norm(own) == pytest.approx(1)
    assert vectors[0] @ own > max(0.9, *(vector @ own for vector in vectors[1:]))
    distances = outline_distances(records(shape)[0], records(moved, *others))
    assert distances[0] < min(0.12, *distances[1:])


def test_a_crack_is_closed_before_aligning():
    whole, cracked = filled(blob(2)), filled(blob(2))
    ImageDraw.Draw(cracked).line((75, 0, 75, 150), "white", 3)
    own, *others = records(whole, cracked, filled(blob(3)))
    to_cracked, to_other = outline_distances(own, np.array(others))
    assert to_cracked < min(0.17, to_other)


def test_alignment_is_symmetric_and_gives_one_without_an_outline():
    stored = records(*(filled(blob(seed)) for seed in range(4)), scene(1, (192, 128)))
    table = outline_pair_distances(stored, np.argwhere(np.ones((5, 5))).copy()).reshape(5, 5)
    assert np.array_equal(table, table.T)
    assert np.array_equal(table[2], outline_distances(stored[2], stored))
    assert table.diagonal().tolist() == [0, 0, 0, 0, 1]
    assert (table[4] == 1).all()
