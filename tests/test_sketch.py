import numpy as np
import pytest
from drawing import encoded, scene
from figures import blob, filled, outlined
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import cbir
from cbir.methods.sketch.rooms import enclosed

SKY, GRASS, SAND, BRICK = (110, 160, 220), (70, 130, 50), (215, 190, 140), (190, 50, 45)
CLEAR = (0, 0, 0, 0)


def photo(top, bottom, spot=None):
    """Two grainy bands of muted colour, and perhaps a red spot at (x, y)."""
    image = Image.new("RGB", (192, 128), top)
    ImageDraw.Draw(image).rectangle((0, 64, 192, 128), bottom)
    if spot:
        ImageDraw.Draw(image).circle(spot, 26, BRICK)
    grain = np.random.default_rng(0).normal(0, 8, (128, 192, 1))
    return np.clip(np.asarray(image) + grain, 0, 255).astype(np.uint8)


def painting(*blobs, paper="white"):
    image = Image.new("RGBA", (480, 320), paper)
    for box, colour in blobs:
        ImageDraw.Draw(image).ellipse(box, colour)
    return image


TOP, BOTTOM, LEFT, RIGHT = (20, 10, 460, 130), (20, 190, 460, 310), (50, 100, 170, 220), (310, 100, 430, 220)
PICTURES = {
    "meadow": photo(SKY, GRASS),
    "upside down": photo(GRASS, SKY),
    "beach": photo(SKY, SAND),
    "red on the left": photo(SAND, GRASS, (44, 64)),
    "red on the right": photo(SAND, GRASS, (148, 64)),
    "snow": np.full((128, 192, 3), 255, np.uint8),
    **{f"shape {seed}": filled(blob(seed), *[("black", "white"), ("white", "black")][seed % 2]) for seed in range(20)},
}


@pytest.fixture(scope="module")
def index():
    with cbir.Index() as index:
        index.add_many(PICTURES.values(), PICTURES, [{"kind": name.split()[0]} for name in PICTURES])
        yield index


def first(index, drawing, **settings):
    return index.query(drawing, method="sketch", **settings)[0].id


@given(st.integers(0, 19), st.lists(st.integers(0, 175), max_size=4), st.integers(1, 9), st.floats(0, 7))
def test_an_outline_with_gaps_finds_its_silhouette(index, seed, gaps, pen, turn):
    assert first(index, outlined(blob(seed), pen=pen, gaps=gaps, turn=turn)) == f"shape {seed}"


@pytest.mark.parametrize(
    "style",
    [
        {"ink": "red"},
        {"ink": "orange", "paper": CLEAR},
        {"ink": "black", "paper": CLEAR},
        {"ink": "white", "paper": "black"},
        {"ink": "#909090", "paper": "#e8e4dc"},
        {"ink": "blue", "pen": 14},
        {"pen": 1, "side": 1200},
        {"radius": 70, "shift": 90 - 80j},
    ],
    ids=str,
)
def test_any_pen_and_paper_will_do(index, style):
    assert first(index, encoded(outlined(blob(3), gaps=[20, 100], **style), "PNG")) == "shape 3"


def test_details_within_an_outline_and_specks_beside_it_do_not_count(index):
    drawing = outlined(blob(4), gaps=[50])
    ImageDraw.Draw(drawing).circle((200, 200), 20, outline="black", width=3)
    ImageDraw.Draw(drawing).circle((15, 15), 3, "black")
    assert first(index, encoded(drawing.convert("RGB"), quality=60)) == "shape 4"


def test_a_shape_filled_with_ink_is_a_silhouette(index):
    assert first(index, filled(blob(6), turn=1)) == "shape 6"


def test_a_gap_holds_but_the_narrow_mouth_of_a_bay_does_not():
    page = Image.new("1", (100, 100))
    corners = [(45, 10), (10, 10), (10, 90), (90, 90), (90, 10), (55, 10), (55, 30), (70, 30), (70, 70), (30, 70)]
    ImageDraw.Draw(page).line([*corners, (30, 30), (45, 30), (45, 10)], 1)
    ImageDraw.Draw(page).line([(40, 90), (56, 90)], 0)
    inside = enclosed(np.asarray(page))
    assert inside[[80, 50, 50, 20], [48, 20, 80, 20]].all()
    assert not inside[[50, 20, 97], [50, 50, 48]].any()


@pytest.mark.parametrize("paper", ["white", CLEAR])
@pytest.mark.parametrize(
    ("blobs", "expected"),
    [
        ([(TOP, "dodgerblue"), (BOTTOM, "green")], "meadow"),
        ([(TOP, "green"), (BOTTOM, "dodgerblue")], "upside down"),
        ([(TOP, "dodgerblue"), (BOTTOM, "khaki")], "beach"),
        ([(LEFT, "red")], "red on the left"),
        ([(RIGHT, "red")], "red on the right"),
    ],
)
def test_blobs_find_pictures_by_colour_and_place(index, blobs, expected, paper):
    assert first(index, painting(*blobs, paper=paper)) == expected


@pytest.mark.parametrize(("pen", "spacing"), [(8, 9), (4, 6), (6, 200), (24, 40), (40, 200)])
def test_scribbles_and_strokes_of_a_brush_are_paint(index, pen, spacing):
    drawing = painting()
    for top, colour in (30, "dodgerblue"), (210, "green"):
        zigzag = [(460 if i % 2 else 20, top + y) for i, y in enumerate(range(0, max(90, spacing + 1), spacing))]
        ImageDraw.Draw(drawing).line([(x, min(y, top + 80)) for x, y in zigzag], colour, pen)
    assert first(index, drawing) == "meadow"


def test_a_page_that_is_painted_all_over_is_paint(index):
    assert first(index, painting((BOTTOM, "green"), paper="dodgerblue")) == "meadow"


def test_bare_paper_counts_for_nothing():
    drawing = painting((TOP, SKY))
    similarities = [cbir.compare(drawing, photo(SKY, below), method="sketch") for below in ("white", "black", GRASS)]
    assert min(similarities) > 0.95


@pytest.mark.parametrize("size", [(1, 1), (300, 1), (64, 48)])
def test_a_blank_page_finds_white(index, size):
    assert index.query(Image.new("RGB", size, "white"), method="sketch")[0].similarity == 1


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 500), (384, 256)])
def test_any_picture_ranks_every_entry(index, size):
    noise = np.random.default_rng(0).integers(0, 2, size[::-1], np.uint8) * 255
    for drawing in scene(0).resize(size), noise:
        scores = [hit.score for hit in index.query(drawing, k=100, method="sketch")]
        assert len(scores) == len(PICTURES)
        assert 1 >= scores[0] >= scores[-1] >= 0


@pytest.mark.parametrize("drawing", [outlined(blob(2)), painting((TOP, "blue"))], ids=["outline", "paint"])
def test_similarity_belongs_to_the_pair_and_filters_apply(index, drawing):
    hits = index.query(drawing, k=5, method="sketch")
    assert [hit.similarity for hit in hits] == [
        cbir.compare(drawing, PICTURES[hit.id], method="sketch") for hit in hits
    ]
    assert index.query(drawing, method="sketch", min_similarity=hits[2].similarity) == hits[:3]
    assert {hit.id for hit in index.query(drawing, method="sketch", where={"kind": "red"})} == {
        "red on the left",
        "red on the right",
    }


def test_feedback_moves_the_marked_entries(index):
    assert first(index, painting((TOP, "dodgerblue")), like=["beach"], unlike=["meadow"]) == "beach"
    assert first(index, outlined(blob(2)), like=["shape 9"], unlike=["shape 2"]) == "shape 9"
