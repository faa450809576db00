import base64
import io
import os
import pickle
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner
from drawing import scene
from PIL import Image

import cbir
from cbir.cli import main

MARKUP = "\"'><script>alert(1)<script> & <img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.pictures, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert not any(name.startswith("on") or name == "href" for name, _ in attributes)
        if source := dict(attributes).get("src"):
            self.pictures.append(base64.b64decode(source.removeprefix("data:image/jpeg;base64,"), validate=True))

    def handle_data(self, data):
        self.text += data


def run(*arguments, **options):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CBIR_DB", raising=False)
    os.mkdir("pictures")
    scene(0).save(f"pictures/{MARKUP}.jpg")
    scene(0).reduce(2).save("pictures/small.jpg")
    scene(1).save("pictures/other.jpg")
    run("index", "pictures")


def sheet():
    return Page(Path("sheet.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("query", "n_hits"), [([f"pictures/{MARKUP}.jpg"], 3), (["--id", "pictures/small.jpg"], 2), (["-"], 3)]
)
def test_a_querys_sheet_holds_its_own_pictures_and_only_text(pictures, query, n_hits):
    result = run("query", *query, "--html", "sheet.html", "--paths", input=Path("pictures/small.jpg").read_bytes())
    assert len(result.stdout.splitlines()) == n_hits
    assert "sheet.html" in result.stderr
    page = sheet()
    assert len(page.pictures) == 1 + n_hits
    assert all(Image.open(io.BytesIO(picture)).format == "JPEG" for picture in page.pictures)
    assert MARKUP in page.text
    assert "script" not in page.tags


def test_a_sheet_of_duplicates(pictures):
    run("duplicates", "--html", "sheet.html")
    page = sheet()
    assert len(page.pictures) == 2
    places = [page.text.index(words) for words in (MARKUP, "Keep", "384 \u00d7 256", "small.jpg", "192 \u00d7 128")]
    assert places == sorted(places)


def test_hits_are_thumbnails_in_a_notebook():
    with cbir.Index() as index:
        index.add_many([scene(seed) for seed in range(3)], ids=[MARKUP, "stray \udcff byte", "c"])
        hits = index.query(scene(0))
        page = Page(hits[:2]._repr_html_().encode().decode())
        assert page.pictures == [index.preview(hit.id) for hit in hits[:2]]
        assert MARKUP in page.text
        assert "stray \ufffd byte" in Page(hits._repr_html_()).text
        assert pickle.loads(pickle.dumps(hits)) == hits


def test_hits_still_show_once_their_index_is_closed(pictures):
    with cbir.Index("index.cbir") as index:
        index.add(scene(2), id="an array")
        hits = index.query(scene(0))
    page = Page(hits._repr_html_())
    assert len(page.pictures) == 3
    assert "an array" in page.text


@pytest.mark.slow
@pytest.mark.parametrize("folder", [[], ["pictures"]])
def test_the_demo_ends_by_naming_its_sheet(pictures, folder):
    os.mkdir("scripts")  # It writes beside its own folder, so a copy leaves the checkout alone.
    demo = shutil.copy(Path(__file__).parents[1] / "scripts" / "demo.py", "scripts")
    lines = subprocess.run([sys.executable, demo, *folder], capture_output=True, text=True, check=True).stdout
    written = Path(lines.splitlines()[-1].removeprefix("Wrote the contact sheet "))
    assert len(Page(written.read_text(encoding="utf-8")).pictures) == (3 if folder else 13)
