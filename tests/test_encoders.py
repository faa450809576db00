import io
import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from drawing import encoded, scene
from encoders import Layout, contents
from PIL import Image

import cbir
from cbir import EncoderError
from cbir.cli import main

SCENES = [scene(seed, (200, 150)) for seed in range(8)]
IDS = list("abcdefgh")
METHODS = ["auto", "semantic"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CBIR_DB", raising=False)


def filled(path=None, **options):
    index = cbir.Index(path, **options)
    index.add_many(SCENES, IDS, [{"odd": n % 2} for n in range(len(IDS))])
    return index


def function(encode):
    def encoder(pictures):
        return encode(pictures)

    encoder.name = "function"
    return encoder


def ids(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize("cells", [1, 7, 16])
def test_semantic_similarity_follows_the_encoders_cosine(cells):
    vectors = np.array(Layout(cells=cells)(SCENES))
    cosines = vectors @ vectors[0] / np.linalg.norm(vectors, axis=1) / np.linalg.norm(vectors[0])
    hits = filled(encoder=Layout(cells=cells)).query(SCENES[0], method="semantic")
    by_similarity = [IDS.index(hit.id) for hit in sorted(hits, key=lambda hit: -hit.similarity)]
    assert len(hits) == len(IDS)
    assert np.diff(cosines[by_similarity]).max() < 0.005


@pytest.mark.parametrize("method", METHODS)
def test_similarity_belongs_to_the_pair(method):
    index = filled(encoder=Layout())
    hits = index.query(SCENES[2], method=method)
    assert (hits[0].id, hits[0].score, hits[0].similarity) == ("c", 1, 1)
    for hit in hits:
        assert hit.similarity == cbir.compare(SCENES[2], SCENES[IDS.index(hit.id)], method, encoder=Layout())
    assert index.query(id="c", method=method) == hits[1:]
    assert index.query_many(iter(SCENES), method=method)[2] == hits


def test_auto_weighs_both_kinds_of_evidence_and_other_methods_are_untouched():
    constant, plain = function(lambda pictures: np.ones((len(pictures), 4))), filled()
    assert cbir.compare(*SCENES[:2]) < cbir.compare(*SCENES[:2], encoder=constant) < 1
    for method in ("regions", "shape"):
        assert filled(encoder=Layout()).query(SCENES[0], method=method) == plain.query(SCENES[0], method=method)


def test_an_explanation_gives_the_encoders_say():
    index = filled(encoder=Layout())
    explanation = index.explain("b", SCENES[0])
    assert explanation.similarity == cbir.compare(*SCENES[:2], encoder=Layout())
    assert sum(cue.weight for cue in explanation.cues.values()) == pytest.approx(1)
    assert explanation.cues["semantic"].weight > 0.5
    assert explanation.cues["semantic"].similarity == index.explain("b", id="a", method="semantic").similarity


@pytest.mark.parametrize("method", METHODS)
def test_filters_feedback_and_regions_apply(method):
    index = filled(encoder=Layout())
    assert sorted(ids(index.query(SCENES[0], method=method, where={"odd": 1}))) == list("bdfh")
    last = index.query(id="a", method=method)[-1].id
    assert index.query(id="a", method=method, like=[last])[0].id == last

    pair = Image.fromarray(np.hstack([SCENES[0], SCENES[5]]))
    pair.save("pair.png")
    index.add("pair.png", id="pair")
    for query in ({"image": pair}, {"id": "pair"}):
        [hit] = index.query(k=1, method=method, region=(200, 0, 400, 150), **query)
        assert (hit.id, hit.similarity) == ("f", 1)


def test_the_encoder_sees_upright_pictures_of_a_bounded_size():
    class Stream(io.BytesIO):
        def seekable(self):
            return False

    encoder, exif = Layout(), Image.Exif()
    exif[0x0112] = 6
    images = [encoded(SCENES[0], exif=exif), b"junk", Stream(encoded(scene(0, (2048, 1024)))), np.zeros((2, 900), bool)]
    report = cbir.Index(encoder=encoder).add_many(image for image in images)
    assert [failure.position for failure in report.failed] == [1]
    assert encoder.sizes[1:] == [(150, 200), (1024, 512), (32, 2)]


def test_the_next_batch_is_decoded_while_the_encoder_runs():
    class Waiting(Layout):
        side = 32
        n_prepared = 0
        all_prepared = threading.Event()

        def prepare(self, picture):
            self.n_prepared += 1
            if self.n_prepared == 1 + 24:
                self.all_prepared.set()
            return picture

        def __call__(self, pictures):
            assert len(pictures) == 1 or self.all_prepared.wait(20)
            return super().__call__(pictures)

    assert cbir.Index(encoder=Waiting()).add_many(SCENES * 3, threads=1).added == 24


def test_a_zero_vector_is_searchable():
    index = filled(encoder=function(lambda pictures: np.zeros((len(pictures), 3))))
    assert {hit.similarity for hit in index.query(SCENES[0], method="semantic")} == {1}


@pytest.mark.parametrize(
    ("encoder", "error", "message"),
    [
        (len, TypeError, "has a name"),
        (function(lambda pictures: np.ones(7)), EncoderError, "one row for each picture"),
        (function(lambda pictures: np.ones((1, 20_000))), EncoderError, "16,384"),
        (function(lambda pictures: [["text"]]), EncoderError, "no array of numbers"),
        (function(lambda pictures: [[np.nan]]), EncoderError, "NaN"),
        ("./missing", EncoderError, "no such folder"),
        (".", EncoderError, "no config.json"),
    ],
)
def test_a_bad_encoder_is_refused_and_leaves_no_file(encoder, error, message):
    with pytest.raises(error, match=message):
        cbir.Index("index.cbir", encoder=encoder)
    assert not os.listdir()


def test_semantic_needs_an_encoder():
    filled("index.cbir").close()
    with pytest.raises(ValueError, match="needs an encoder"):
        cbir.Index().query(SCENES[0], method="semantic")
    with pytest.raises(EncoderError, match="read-only"):
        cbir.Index("index.cbir", readonly=True, encoder=Layout())


def test_two_encoders_are_never_mixed():
    filled("index.cbir", encoder=Layout()).close()
    for other in (Layout(revision="2"), function(Layout()), "facebook/dinov2-small"):
        with pytest.raises(EncoderError, match=r"built with the encoder layout \(revision 1\)"):
            cbir.Index("index.cbir", encoder=other)
    with cbir.Index("index.cbir", encoder=Layout(cells=4)) as index, pytest.raises(EncoderError, match="48 numbers"):
        index.add(SCENES[0])
    assert "encoder     layout (revision 1)" in CliRunner().invoke(main, ["info"]).stdout


def test_without_its_encoder_an_index_answers_what_it_can_and_refuses_the_rest():
    with filled("index.cbir", encoder=Layout()) as index:
        before = contents(index)
    with cbir.Index("index.cbir") as index:
        assert index.query(SCENES[0]) == filled().query(SCENES[0])
        for refused in (
            index.check_encoder,
            lambda: index.query(SCENES[0], method="semantic"),
            lambda: index.add(SCENES[0], id="b"),
            lambda: index.add_many(SCENES),
        ):
            with pytest.raises(EncoderError, match="pass it as encoder="):
                refused()
        assert contents(index) == before
        index.remove("a")
        assert len(index.query(id="b", method="semantic")) == len(IDS) - 2


def test_an_encoder_is_added_to_an_index_resumably():
    os.mkdir("pictures")
    for seed in range(64):
        scene(seed, (64, 48)).save(f"pictures/{seed}.png")
    with cbir.Index("index.cbir") as index:
        index.sync("pictures")
    with pytest.raises(KeyboardInterrupt):
        cbir.Index("index.cbir", encoder=Layout(limit=48))
    with cbir.Index("index.cbir") as index:
        assert index.query("pictures/7.png")[0].path.name == "7.png"
        with pytest.raises(EncoderError, match="for every entry yet"):
            index.query(id=next(iter(index)), method="semantic")

    encoder, whole = Layout(), cbir.Index(encoder=Layout())
    whole.sync("pictures")
    with cbir.Index("index.cbir", encoder=encoder) as index:
        assert len(encoder.sizes) == 16
        assert contents(index) == contents(whole)


def test_entries_without_an_original_are_encoded_from_their_previews():
    filled("index.cbir").close()
    with cbir.Index("index.cbir", encoder=Layout()) as index:
        assert [index.query(picture, k=1, method="semantic")[0].id for picture in SCENES] == IDS


def test_an_index_that_is_open_notices_a_new_encoder():
    with filled("index.cbir") as early:
        cbir.Index("index.cbir", encoder=Layout()).close()
        assert early.query(id="a", method="semantic")
        with pytest.raises(EncoderError):
            early.add(SCENES[0])


def test_merging_keeps_to_one_encoder():
    source, merged = filled(encoder=Layout()), cbir.Index()
    merged.merge(source)
    assert contents(merged) == contents(source)
    for first, second in ((None, Layout()), (Layout(), None), (Layout(), Layout("2")), (Layout(), Layout(cells=4))):
        target = cbir.Index(encoder=first)
        target.add(SCENES[0])
        with pytest.raises(EncoderError, match="layout"):
            target.merge(filled(encoder=second))
        assert len(target) == 1


def edit_remembered(**changes):
    with closing(sqlite3.connect("index.cbir")) as connection, connection:
        settings = json.loads(connection.execute("SELECT settings FROM state").fetchone()[0])
        settings["encoder"] |= changes
        connection.execute("UPDATE state SET settings = ?", (json.dumps(settings),))


def test_an_index_of_a_model_works_without_the_extra():
    filled("index.cbir", encoder=Layout()).close()
    edit_remembered(name="planted", pretrained=True)
    with open("planted.py", "w") as module:
        module.write("raise SystemExit('imported')")
    SCENES[1].save("b.png")
    program = """if True:
        import sys
        sys.modules.update(torch=None, transformers=None, huggingface_hub=None)
        import cbir
        index = cbir.Index("index.cbir")
        print(index.query("b.png")[0].id, len(index.query(id="a", method="semantic")))
        index.add("b.png")"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "b 7\n"
    assert "pip install 'cbir[neural]'" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("change", [{"dimensions": 10**9}, {"dimensions": 300}, {"name": 3}, {"side": 0}])
def test_a_damaged_record_of_the_encoder_is_reported(change):
    filled("index.cbir", encoder=Layout()).close()
    edit_remembered(**change)
    with pytest.raises(cbir.IndexFileError, match="damaged"):
        cbir.Index("index.cbir")


def test_an_encoder_that_never_worked_is_not_kept(tmp_path):
    class Fragile(Layout):
        def __call__(self, pictures):
            assert len(pictures) == 1
            return super().__call__(pictures)

    with cbir.Index(path := tmp_path / "test.cbir") as index:
        index.add_many(SCENES)
    with pytest.raises(AssertionError):
        cbir.Index(path, encoder=Fragile())
    with cbir.Index(path) as index:
        assert index.query(id=index.add(SCENES[0]))[0].similarity == 1
        assert index.info().encoder is None
