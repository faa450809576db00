"""What reading a picture costs beside Pillow's bare decode: the file, its fingerprint, shrinking and the preview."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageDraw

from benchmarks.timing import Comparison, race
from cbir.images import Source, read_fingerprinted


def run(data: Path) -> Iterator[Comparison]:
    pillow_heif.register_heif_opener()
    small, cameras = sorted((data / "wang").glob("*.jpg"))[::5], sorted((data / "photos").iterdir())
    yield _compare("a 384x256 JPEG", small, "Pillow's decode", _decode)
    yield _compare("a camera JPEG of 8-16 MP", cameras, "Pillow's `draft` decode", _draft)

    photo = Image.open(cameras[0]).resize((4000, 3000))
    web_photo = photo.resize((1200, 900))
    with tempfile.TemporaryDirectory() as folder:

        def saved(image: Image.Image, suffix: str, copies: int = 1, **options: Any) -> list[Path]:
            image.save(path := Path(folder, f"picture{suffix}"), **options)
            return [path] * copies

        yield _compare("a 12 MP progressive JPEG", saved(photo, ".jpg", progressive=True), "Pillow's `draft`", _draft)
        for name, image, suffix, copies in (
            ("a 1200x900 JPEG", web_photo, ".jpg", 10),
            ("a 48x48 PNG icon", _icon(photo), ".png", 200),
            ("a 1920x1080 PNG screenshot", _screenshot(web_photo), ".png", 3),
            ("a 1200x900 GIF", web_photo, ".gif", 3),
            ("a 1200x900 WebP", web_photo, ".webp", 3),
            ("a 1200x900 HEIC without a thumbnail", web_photo, ".heic", 1),
        ):
            yield _compare(name, saved(image, suffix, copies), "Pillow's decode", _decode)
    yield _compare("a phone's HEIC", [data / "formats/heic/arrow.heic"], "Pillow's decode", _decode)

    pixels = np.asarray(photo)
    for name, arrays in (
        ("a 384x256 array", [np.asarray(Image.open(path)) for path in small]),
        ("a 12 MP array", [pixels]),
        ("a 12 MP array in BGR order", [pixels[:, :, ::-1]]),
    ):
        yield _compare(name, arrays, "`Image.fromarray`", Image.fromarray)


def _compare(name: str, sources: Sequence[Source], baseline: str, load: Callable[[Any], object]) -> Comparison:
    def read_all() -> None:
        for source in sources:
            _ = read_fingerprinted(source)[0].preview

    def load_all() -> None:
        for source in sources:
            load(source)

    return Comparison(f"Reading {name}, with its preview", baseline, *race(read_all, load_all, per=len(sources)))


def _decode(path: Path) -> None:
    Image.open(path).load()


def _draft(path: Path) -> None:
    image = Image.open(path)
    image.draft("RGB", (192, 128))
    image.load()


def _icon(photo: Image.Image) -> Image.Image:
    icon, disc = photo.resize((48, 48)), Image.new("L", (48, 48))
    ImageDraw.Draw(disc).ellipse((2, 2, 46, 46), fill=255)
    icon.putalpha(disc)
    return icon


def _screenshot(photo: Image.Image) -> Image.Image:
    screen = Image.new("RGBA", (1920, 1080), "white")
    screen.paste(photo.reduce(2), (1200, 100))
    ImageDraw.Draw(screen).text(
        (40, 40), "\n".join(["The quick brown fox jumps over the lazy dog. " * 5] * 70), "black"
    )
    return screen
