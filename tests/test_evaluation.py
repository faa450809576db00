import json
import sys
import unicodedata

import numpy as np
import pytest
from click.testing import CliRunner
from figures import blob, filled
from PIL import Image

import cbir
from cbir.cli import main
from cbir.evaluation import Figures
from cbir.evaluation.labels import read_labels

CLASSES = {"café": 3, "red fox": 3, "7": 2}
ROWS = [(f"{label}/{i}.png", label) for label, size in CLASSES.items() for i in range(size)]
PLAIN = "".join(f"{name}\t{label}\n" for name, label in ROWS)


@pytest.fixture
def folder(tmp_path):
    """A class is one shape at several angles, so the shape method ranks it perfectly."""
    for turn, (name, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        filled(blob(list(CLASSES).index(label)), turn=turn, side=60, radius=25).save(tmp_path / name)
    return tmp_path


def cli(*arguments):
    return CliRunner().invoke(main, ["eval", *map(str, arguments)], catch_exceptions=False)


def test_figures_of_a_ranking_worked_by_hand():
    figures = Figures.of_ranking(np.array([0, 1, 1, 0, 0, 0, 0, 0, 0, 1], bool), others=4, k=4)
    assert figures.precision == 2 / 4
    assert figures.mean_average_precision == pytest.approx((1 / 2 + 2 / 3 + 3 / 10 + 0) / 4)
    assert figures.bullseye == 3 / 5  # the query and two of the nine hits after it
    assert figures.curve == pytest.approx([2 / 3] * 11 + [3 / 10] * 5 + [0] * 5)


def test_a_folder_for_each_class(folder):
    evaluation = cbir.evaluate(folder, k=2)
    assert list(evaluation.overall) == ["auto", "regions", "shape"]
    assert evaluation.sizes == CLASSES
    assert evaluation.overall["shape"] == Figures(8, (6 * 1 + 2 * 0.5) / 8, 1, 1, (1,) * 21)
    assert evaluation.by_class["shape"]["7"] == Figures(2, 0.5, 1, 1, (1,) * 21)


def test_figures_agree_with_the_hits_of_an_index(folder):
    labels = {str(folder / name): str(i % 2) for i, (name, _) in enumerate(ROWS)}
    method, index, averages = cbir.Shape(metric="euclidean"), cbir.Index(), []
    index.add_many(labels, labels)
    for id, label in labels.items():
        ranks = [rank for rank, hit in enumerate(index.query(id=id, method=method), 1) if labels[hit.id] == label]
        averages.append(np.mean([found / rank for found, rank in enumerate(ranks, 1)]))
    [figures] = cbir.evaluate(labels, method).overall.values()
    assert figures.mean_average_precision == pytest.approx(np.mean(averages))
    assert figures.mean_average_precision < 0.9


def test_ties_favour_no_class(tmp_path):
    labels = {tmp_path / f"{i:02}.png": i // 20 for i in range(40)}
    for path in labels:
        Image.new("RGB", (4, 4)).save(path)
    classes = cbir.evaluate(labels, "shape", k=19).by_class["shape"]
    assert all(0.25 < figures.precision < 0.75 for figures in classes.values())


def test_a_sample_of_queries_covers_the_classes_and_progress_reaches_its_total(folder):
    reports = []
    evaluation = cbir.evaluate(folder, ["shape", "regions"], queries=3, progress=lambda *report: reports.append(report))
    assert [figures.queries for figures in evaluation.by_class["shape"].values()] == [1, 1, 1]
    assert reports[-1] == (8 + 2 * 3, 8 + 2 * 3)
    assert reports == sorted(reports)


class MeanColour:
    name = "mean colour"

    def __call__(self, pictures):
        return [np.mean(picture, axis=(0, 1)) for picture in pictures]


def test_an_encoder_adds_the_semantic_method(tmp_path):
    colours = {"red": ["red", "crimson", "maroon"], "blue": ["blue", "navy", "royalblue"]}
    labels = {tmp_path / f"{colour}.png": label for label in colours for colour in colours[label]}
    for path in labels:
        Image.new("RGB", (8, 8), path.stem).save(path)
    evaluation = cbir.evaluate(labels, encoder=MeanColour())
    assert list(evaluation.overall) == ["auto", "semantic", "regions", "shape"]
    assert evaluation.overall["semantic"].mean_average_precision == 1
    with pytest.raises(ValueError, match="needs an encoder"):
        cbir.evaluate(labels, "semantic")


TABLES = {
    "plain": PLAIN.encode(),
    "spreadsheet": f"file\tlabel\n\t\n{PLAIN}\n\t\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "mark and no header": PLAIN.encode("utf-8-sig"),
    "unicode text": f"file\tlabel\n{PLAIN}".replace("\n", "\r\n").encode("utf-16"),
    "old Mac": PLAIN.replace("\n", "\r").encode(),
    "title": f"My pictures\n\nImage\tKind\n{PLAIN}".encode(),
    "more columns": "".join(f"9\t{b}\t{a}\tnote\n" for a, b in [("Path", "Class"), *ROWS]).encode(),
    "label first": "".join(f"{label}\t{name}\n" for name, label in ROWS).encode(),
    "quoted commas": "".join(f'"{name}","{label}"\n' for name, label in ROWS).encode(),
    "semicolons and spaces": PLAIN.replace("\t", " ; ").encode(),
    "backslashes": PLAIN.replace("/", "\\").encode(),
    "listed twice": f"file\tlabel\n{PLAIN}file\tlabel\n{PLAIN}".encode(),
    "loose accent": PLAIN.replace("\tcafé", unicodedata.normalize("NFD", "\tcafé"), 1).encode(),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(folder, form):
    (folder / "labels.tsv").write_bytes(TABLES[form])
    (folder / "7" / "unlisted.png").write_bytes(b"")
    evaluation = cbir.evaluate(folder, "shape")
    assert (evaluation.sizes, evaluation.failed) == (CLASSES, [])
    assert evaluation.overall["shape"].mean_average_precision == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"", "no line holds a picture's path, a tab and a label"),
        (b"7/0.png\n7/1.png\n", "no line holds"),
        (b"7/0.png\ta\n7/1.png\ta\n", "every picture is labelled 'a'"),
        (b"7/0.png\ta\n7/1.png\tb\n", "no two pictures share a label"),
        (b"0.png\ta\n1.png\ta\n2.png\tb\n", "no picture; 3 left out, such as .*0.png: no such file"),
        (f"{PLAIN}7/0.png\tcat\n".encode(), "line 9: '7/0.png' is labelled both '7' and 'cat'"),
        (PLAIN.replace("\tred", '\t"red', 1).encode(), "line 4: a quotation mark is not closed"),
        (PLAIN.encode("cp1252"), "line 1: this is not UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_table_is_refused_with_its_cause(folder, table, message):
    (folder / "labels.tsv").write_bytes(table)
    with pytest.raises(cbir.Error, match=message):
        cbir.evaluate(folder)


def test_what_cannot_be_used_is_reported_and_not_counted(folder):
    (folder / "7" / "broken.png").write_bytes(b"not a picture")
    (folder / "café" / "0.png").rename(folder / "loose.png")
    evaluation = cbir.evaluate(folder, "shape")
    assert [failure.source for failure in evaluation.failed] == [
        str(folder / "loose.png"),
        str(folder / "7/broken.png"),
    ]
    assert evaluation.overall["shape"].mean_average_precision == 1

    (folder / "some.tsv").write_text(f"{PLAIN}loose.png\t\n", "utf-8")
    unlabelled, missing = map(str, cbir.evaluate(folder / "some.tsv", "shape").failed)
    assert unlabelled.endswith("line 9: 'loose.png' has no label")
    assert missing.endswith("0.png: no such file")


@pytest.mark.parametrize("wrong", [{"k": 0}, {"queries": 0}, {"methods": []}, {"methods": "magic"}])
def test_wrong_arguments_are_refused_before_any_work(wrong):
    with pytest.raises(ValueError, match=r"at least|no method"):
        cbir.evaluate("nowhere", **wrong)


def test_the_command_prints_each_class_and_each_method(folder):
    lines = [line.split() for line in cli(folder, "-m", "shape", "-m", "regions", "-k", 2).stdout.splitlines()]
    assert ["café", "3", "1.000", "1.000", "1.000"] in lines
    assert ["shape", "8", "0.875", "1.000", "1.000"] in lines
    assert " ".join(lines[-1]).endswith("a perfect ranking has a P@2 of 0.875.")


def test_json_is_alone_on_standard_output_and_doubtful_labels_are_pointed_out(folder):
    (folder / "labels.tsv").write_text(PLAIN.replace("\tred fox", "\tRed Fox", 1), "utf-8")
    result = cli(folder, "--json", "-m", "shape")
    assert json.loads(result.stdout)["by_class"]["shape"]["café"]["mean_average_precision"] == 1
    assert "'Red Fox' and 'red fox' count as different classes" in result.stderr
    assert "No query for 1 class of one picture: 'Red Fox'" in result.stderr


def test_the_command_names_a_folder_that_it_cannot_use(tmp_path):
    assert "there is no folder or table at" in cli(tmp_path / "missing").stderr
    result = cli(tmp_path)
    assert result.exit_code == 1
    assert "holds neither a labels.tsv nor a folder of pictures for each class" in result.stderr


def test_a_plot_without_matplotlib_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "pip install matplotlib" in cli("nowhere", "--plot", "pr.png").stderr


@pytest.mark.slow
def test_the_plot_shows_each_methods_curve(folder):
    evaluation = cbir.evaluate(folder, ["shape", "regions"])
    lines = evaluation.plot().axes[0].lines
    assert [tuple(line.get_ydata()) for line in lines] == [figures.curve for figures in evaluation.overall.values()]
    assert cli(folder, "--plot", folder / "pr.png").exit_code == 0
    assert Image.open(folder / "pr.png").size == (960, 720)
    assert "such as .png" in cli(folder, "--plot", "pr.doc").stderr
    assert "there is no folder" in cli(folder, "--plot", folder / "missing" / "pr.svg").stderr


@pytest.mark.parametrize(
    "text", ["n,file,species\n1,1.jpg,\n2,2.jpg,b\n3,3.jpg,b", "file,size,label\n,px,\n2.jpg,5,b\n3.jpg,6,b"]
)
def test_an_odd_first_row_does_not_change_the_column_of_labels(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    labels, failed = read_labels(tmp_path)
    assert (list(labels.values()), len(failed)) == (["b", "b"], 1)
