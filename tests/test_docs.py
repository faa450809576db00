"""The manual is true: its examples run, its links lead somewhere, and its reference is whole."""

import inspect
import re
import runpy
import shutil
from pathlib import Path

import click
import pytest
from drawing import encoded, scene
from fastapi.testclient import TestClient

import cbir
from cbir.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "reference.md"


def examples(page):
    """(whether it is marked slow, its code) for each block of Python."""
    return re.findall(r"^(<!-- slow -->\n)?```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def runs():
    for page in PAGES:
        if any(not slow for slow, _ in examples(page)):
            yield pytest.param(page, False, id=page.name)
        if any(slow for slow, _ in examples(page)):
            yield pytest.param(page, True, id=f"{page.name}-whole", marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    (folder / "Pictures").mkdir()
    for seed, name in enumerate(["photo", "beach", "boot", *"abcdefghi"]):
        scene(seed).save(folder / "Pictures" / f"{name}.jpg")
    shutil.copy(folder / "Pictures" / "photo.jpg", folder)
    scene(0).crop((60, 30, 340, 230)).save(folder / "crop.jpg")
    for seed in range(3):
        (members := folder / "labelled" / f"class-{seed}").mkdir(parents=True)
        for shift in range(4):
            scene(seed).crop((20 * shift, 0, 20 * shift + 300, 256)).save(members / f"{shift}.jpg")
    return folder


@pytest.mark.parametrize(("page", "with_slow"), list(runs()))
def test_examples_run(page, with_slow, pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(pictures, tmp_path / "home"))
    namespace = {"__name__": "__main__"}
    for slow, code in examples(page):
        if with_slow or not slow:
            exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    text = REFERENCE.read_text("utf-8")
    names = {name: getattr(cbir, name) for name in cbir.__all__}
    names |= {name: member for name, member in vars(cbir.Index).items() if not name.startswith("_")}
    assert [name for name in names if not re.search(rf"`(\w+\.)?{name}\b", text)] == []
    # A dataclass without a docstring is given its signature as one.
    assert [name for name, one in names.items() if (inspect.getdoc(one) or f"{name}(").startswith(f"{name}(")] == []
    assert set(dir(cbir)) == set(cbir.__all__)


def test_the_reference_has_every_command_and_option():
    text, context = REFERENCE.read_text("utf-8"), click.Context(main)
    for name in main.list_commands(context):
        [row] = [line for line in text.splitlines() if line.startswith(f"| `cbir {name}")]
        options = [max(one.opts, key=len) for one in main.get_command(context, name).params if one.opts[0][0] == "-"]
        assert [option for option in options if option != "--db" and f"`{option}" not in row] == [], name


def test_the_shop_rejects_copies_and_shows_similar_products(tmp_path):
    create_app = runpy.run_path(str(ROOT / "examples" / "shop.py"))["create_app"]
    shop = TestClient(create_app(tmp_path / "shop.cbir"))

    def put(sku, content):
        return shop.put(f"/products/{sku}", params={"name": f"Product {sku}"}, content=content)

    assert put("1", encoded(scene(1))).json() == []
    assert [(hit["sku"], hit["name"]) for hit in put("2", encoded(scene(2))).json()] == [("1", "Product 1")]
    assert put("2", encoded(scene(2))).status_code == 200
    rejected = put("3", encoded(scene(1).crop((40, 20, 340, 230))))
    assert (rejected.status_code, rejected.json()["detail"]) == (409, "this photo is already listed as 1")
    assert put("3", b"text").status_code == 422
    assert shop.get("/products/1/thumbnail").content.startswith(b"\xff\xd8")
    assert shop.get("/products/3/thumbnail").status_code == 404
