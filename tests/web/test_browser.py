"""Each flow of the web app in a real browser. The app is mounted under a prefix throughout."""

import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from drawing import encoded, scene
from fastapi import FastAPI
from figures import blob, filled
from PIL import Image, ImageOps
from serving import served

import cbir
from cbir.web import create_app

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
ODD_ID = f"{MARKUP} a/b?c&d=%41#\n\udcff"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True, "device_scale_factor": 3}
# Without these, Chromium calls home.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def expect(subject):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect(subject)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if not path and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    assert path, "CI must install chromium"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    pictures = {f"scene{seed}": scene(seed) for seed in range(50)} | {f"shape{n}": filled(blob(n)) for n in range(6)}
    pair = Image.new("RGB", (768, 256))
    pair.paste(scene(3))
    pair.paste(scene(4), (384, 0))
    field = Image.new("RGB", (384, 256), "#86b8e6")
    field.paste("#4c8a3a", (0, 128, 384, 256))
    pictures |= {"pair": pair, "field": field, "desert": Image.merge("RGB", field.split()[::-1])}
    pictures |= {"mirrored": ImageOps.mirror(scene(1)).resize((300, 200))}

    folder = tmp_path_factory.mktemp("pictures")
    with cbir.Index() as index:
        for name, image in pictures.items():
            image.save(folder / f"{name}.jpg", quality=90)
            index.add(folder / f"{name}.jpg", id=name)
        index.add(scene(99), id=ODD_ID, metadata={MARKUP: f"<script>alert(1)</script>{MARKUP}"})
        yield index


@contextmanager
def visiting(browser, index, token=None, **device):
    """A page on the app, with `.visit(route)`. It must raise no error or alert, and ask for nothing elsewhere."""
    outer = FastAPI()
    outer.mount("/some/prefix", create_app(index, max_upload=1_000_000, token=token))
    with served(outer) as root, browser.new_context(reduced_motion="reduce", **device) as context:
        page, faults = context.new_page(), []
        page.home = f"{root}some/prefix/"
        page.visit = lambda route: page.goto(f"{page.home}#/{route}")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((page.home, "blob:")) or faults.append(sent.url))
        yield page
        assert faults == []


@pytest.fixture
def page(browser, index):
    with visiting(browser, index) as page:
        yield page


def names(page):
    return page.locator(".card .name")


def card(page, name):
    return page.locator("main li", has=page.get_by_role("link", name=name, exact=True))


def expect_hits(page, hits):
    expect(names(page)).to_have_text([hit.path.name if hit.path else re.compile("<img") for hit in hits])


def stroke(page, target, points):
    """Drags the mouse through points that are given as shares of an element's width and height."""
    box = target.bounding_box()
    for i, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if i == 0:
            page.mouse.down()
    page.mouse.up()


def test_browse_view_query_and_go_back(page, index):
    page.visit("")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{len(index)} pictures")
    page.get_by_role("link", name="scene1.jpg").click()
    viewer = page.get_by_role("dialog")
    expect(viewer.get_by_alt_text("scene1.jpg")).to_have_js_property("naturalWidth", 384)
    viewer.get_by_label("Next picture").click()
    expect(viewer.get_by_role("heading")).to_have_text("scene2.jpg")

    viewer.get_by_role("link", name="Query this").click()
    first = index.query(id="scene2", k=48)
    expect_hits(page, first)
    expect(page.locator(".score").first).to_have_text(f"{first[0].score:.3f}")
    card(page, "scene7.jpg").get_by_role("link", name="Query this").click()
    expect_hits(page, index.query(id="scene7", k=48))
    page.get_by_role("button", name="Show more").click()
    expect(names(page)).to_have_count(len(index) - 1)

    page.go_back()
    expect_hits(page, first)
    page.go_back()
    expect(viewer.get_by_role("heading")).to_have_text("scene2.jpg")
    viewer.get_by_label("Close").click()
    expect(viewer).to_be_hidden()
    expect(page).to_have_url(f"{page.home}#/")


@pytest.mark.parametrize("way", ["choose", "drop", "paste"])
def test_query_by_file(page, way):
    content = encoded(scene(5, (384, 256)), "TIFF", compression="tiff_lzw")  # which the browser itself cannot show
    page.visit("search")
    if way == "choose":
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a picture").click()
        chooser.value.set_files({"name": "mine.tif", "mimeType": "image/tiff", "buffer": content})
    else:
        script = """([hex, way]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(hex.match(/../g).map((b) => parseInt(b, 16)))], "mine.tif"));
            const init = { bubbles: true, dataTransfer: data, clipboardData: data };
            document.body.dispatchEvent(way === "drop" ? new DragEvent(way, init) : new ClipboardEvent(way, init));
        }"""
        page.evaluate(script, [content.hex(), way])
    expect(names(page).first).to_have_text("scene5.jpg")
    page.reload()
    expect(names(page).first).to_have_text("scene5.jpg")
    expect(page.get_by_alt_text("mine.tif")).to_have_js_property("naturalWidth", 384)
    stroke(page, page.locator(".picker"), [(0.1, 0.1), (0.9, 0.9)])
    expect(page).to_have_url(re.compile("region="))
    card(page, "scene5.jpg").get_by_label("Why this match?").click()
    expect(page.get_by_role("dialog")).to_contain_text("Regions and matched pairs")


def test_method_region_and_marks_are_in_the_link(page, index):
    page.visit("search?id=pair")
    page.get_by_role("radio", name="Regions").check()
    expect_hits(page, index.query(id="pair", k=48, method="regions"))
    page.get_by_role("radio", name="Auto").check()
    stroke(page, page.locator(".picker"), [(0.5, 0.02), (1.1, 1.1)])
    expect(names(page).first).to_have_text("scene4.jpg")
    page.get_by_role("button", name="Use the whole picture").click()
    hits = index.query(id="pair", k=48)
    expect_hits(page, hits)

    liked, unliked = next(hit for hit in hits[30:] if hit.path), hits[0]
    card(page, liked.path.name).get_by_label("More like this").click()
    expect_hits(page, index.query(id="pair", k=48, like=[liked.id]))
    card(page, unliked.path.name).get_by_label("Less like this").click()
    steered = index.query(id="pair", k=48, like=[liked.id], unlike=[unliked.id])
    assert liked.id in [hit.id for hit in steered[:5]]
    expect_hits(page, steered)
    page.reload()
    expect_hits(page, steered)
    expect(card(page, liked.path.name).get_by_label("More like this")).to_have_attribute("aria-pressed", "true")
    card(page, liked.path.name).get_by_label("Why this match?").click()
    expect(page.get_by_role("dialog")).to_contain_text("because of your marks")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Clear marks").click()
    expect_hits(page, hits)


def test_a_sketched_outline_with_gaps_finds_its_shape(page):
    page.visit("sketch")
    expect(page.get_by_text("Draw what you are looking for")).to_be_visible()
    corners = blob(2)[::3]
    points = np.column_stack([0.5 + 0.3 * corners.real, 0.5 + 0.4 * corners.imag])
    for part in np.split(points, 3):
        stroke(page, page.locator("canvas"), part)
    expect(names(page).first).to_have_text("shape2.jpg")
    page.reload()
    card(page, "shape2.jpg").get_by_label("Why this match?").click()
    expect(page.get_by_role("dialog")).to_contain_text("Contours")


def test_blobs_of_colour_find_a_photo_so_coloured(page):
    page.visit("sketch")
    for colour, height in ("Sky", 0.25), ("Green", 0.75), ("Red", 0.5):
        page.get_by_role("button", name=colour).click()
        stroke(page, page.locator("canvas"), [(0.1, height), (0.9, height)])
    page.get_by_role("button", name="Undo").click()
    expect(names(page).first).to_have_text("field.jpg")
    page.get_by_role("button", name="Clear").click()
    expect(names(page)).to_have_count(0)
    page.go_back()
    expect(names(page).first).to_have_text("field.jpg")


@pytest.mark.parametrize(
    ("route", "words", "n_panels"),
    [
        ("id=scene1&why=scene2", "Other cues than the matched regions decided", 4),
        ("id=scene1&why=scene2&method=regions", "% of the score", 4),
        ("id=shape1&why=shape2&method=shape", "Contours", 3),
        ("id=mirrored&why=scene1&method=copy", "Overlap", 3),
    ],
)
def test_why_this_match(page, route, words, n_panels):
    page.visit(f"search?{route}")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(words)
    expect(dialog.locator("figure img")).to_have_count(n_panels)
    assert dialog.locator("img").evaluate_all("(all) => Promise.all(all.map((one) => one.decode()))")
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(names(page).first).to_be_visible()


def test_duplicates(page):
    page.visit("")
    page.get_by_role("link", name="Duplicates").click()
    expect(names(page)).to_have_text(["scene1.jpg", "mirrored.jpg"])
    expect(card(page, "scene1.jpg")).to_contain_text(re.compile(r"Keep.*384 \u00d7 256 · [\d.]+ kB"))
    expect(card(page, "mirrored.jpg")).to_contain_text(re.compile(r"300 \u00d7 200.*mirrored"))
    page.get_by_role("radio", name="Crops and edits too").check()
    expect(card(page, "pair.jpg")).to_be_visible()


def test_names_and_metadata_stay_text_and_any_id_works(page, index):
    page.visit("")
    page.locator(".thumbnail").last.click()
    viewer = page.get_by_role("dialog")
    expect(viewer.get_by_role("heading", level=2)).to_contain_text(MARKUP)
    expect(viewer.locator("dd").last).to_have_text(index[ODD_ID].metadata[MARKUP])
    viewer.get_by_role("link", name="Query this").click()
    page.reload()
    expect_hits(page, index.query(id=ODD_ID, k=48))
    expect(page.locator("img[src=x]")).to_have_count(0)

    # It has no original, so its region comes from the preview.
    with page.expect_response(lambda response: "region=" in response.url and response.ok):
        stroke(page, page.locator(".picker"), [(0.1, 0.1), (0.6, 0.6)])


def test_by_keyboard_alone(page, index):
    press = page.keyboard.press
    page.visit("")
    expect(page.locator(".thumbnail").first).to_be_visible()
    for key in "Tab", "Enter", "ArrowDown", "ArrowUp", "ArrowRight", "Enter":
        press(key)
    viewer = page.get_by_role("dialog")
    expect(viewer.get_by_role("heading")).to_have_text("scene1.jpg")
    press("ArrowRight")
    expect(viewer.get_by_role("heading")).to_have_text("scene2.jpg")
    press("Escape")
    expect(viewer).to_be_hidden()
    expect(page.get_by_role("link", name="scene1.jpg")).to_be_focused()

    press("q")
    expect(page.get_by_role("link", name="mirrored.jpg")).to_be_focused()
    press("ArrowRight")
    press("l")
    expect(page.get_by_label("Remove this like mark")).to_be_visible()
    press("w")
    expect(page.get_by_role("dialog")).to_contain_text("Cues")
    press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()

    page.locator(".picker").focus()
    for key in "ArrowRight", "ArrowLeft", "Shift+ArrowDown", "Enter":
        press(key)
    expect(page).to_have_url(re.compile("region=76,64,268,205"))

    page.visit("sketch")
    page.locator("canvas").focus()
    for key in "Space", *["ArrowRight"] * 5, *["ArrowDown"] * 5, "Space":
        press(key)
    expect(names(page)).to_have_count(48)


def test_on_a_phone_in_the_dark(browser, index):
    with visiting(browser, index, color_scheme="dark", **PHONE) as page:
        page.visit("")
        expect(card(page, "scene1.jpg").locator("img")).to_have_js_property("naturalWidth", 384)  # not the preview
        page.get_by_role("link", name="scene1.jpg").tap()
        page.get_by_role("dialog").get_by_role("link", name="Query this").tap()
        card(page, "mirrored.jpg").get_by_label("More like this").tap()
        expect(page.get_by_label("Remove this like mark")).to_be_visible()
        for tab, sign in (
            ("Sketch", "canvas"),
            ("Duplicates", ".group"),
            ("Search", ".state"),
            ("Collection", ".mosaic"),
        ):
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
            page.get_by_role("navigation", name="Pages").get_by_role("link", name=tab).tap()
            expect(page.locator(sign)).to_be_visible()
        assert max(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).color")))) > 200


def test_loading_and_errors(page):
    held = []
    page.route("**/api/query*", lambda route: held.append(route))
    with page.expect_request("**/api/query*"):
        page.visit("search?id=scene1")
    expect(page.get_by_label("Loading")).to_be_visible()
    held[0].abort()
    alert = page.locator("main").get_by_role("alert")
    expect(alert).to_contain_text("The server does not answer")
    page.unroute("**/api/query*")
    page.get_by_role("button", name="Try again").click()
    expect(names(page)).to_have_count(48)

    for content, words in (b"some words, not a picture", "not an image"), (bytes(1_000_001), "larger than the limit"):
        page.locator("#file").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content})
        expect(page.get_by_text(words)).to_be_visible()
    for route, words in [
        ("search?id=nope", "No entry has the id 'nope'"),
        ("search?upload=elsewhere", "This search needs its picture"),
        ("search?id=scene9&method=copy", "No copies found"),
    ]:
        page.visit(route)
        expect(page.get_by_text(words)).to_be_visible()


def test_an_empty_index_behind_a_token(browser):
    with cbir.Index() as index, visiting(browser, index, token="s3cret") as page:
        page.goto(f"{page.home}?token=s3cret#/duplicates")
        expect(page).to_have_url(f"{page.home}#/duplicates")
        expect(page.get_by_text("No duplicates")).to_be_visible()
        page.visit("")
        expect(page.get_by_text("No pictures yet")).to_be_visible()


def test_a_long_collection_comes_a_page_at_a_time(browser):
    with cbir.Index() as index, visiting(browser, index) as page:
        index.add_many((np.full((8, 12), n % 256, np.uint8) for n in range(1000)), ids=map(str, range(1000)))
        page.visit("")
        expect(page.locator(".thumbnail")).to_have_count(180)
        page.get_by_label("Next page").last.click()
        expect(page.locator(".thumbnail").first).to_have_accessible_name("180")
        expect(page.locator(".thumbnail").first).to_be_in_viewport()
        page.go_back()
        expect(page.get_by_role("link", name="179", exact=True)).to_be_in_viewport()
        page.get_by_label("Page", exact=True).first.fill("6")
        page.keyboard.press("Enter")
        expect(page.locator(".thumbnail")).to_have_count(100)
