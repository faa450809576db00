"""Families of pictures that look alike and are not copies of each other."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw

from scripts.copy_edits import EDITS

Family = Callable[[Path, int], Iterator[Image.Image]]


def photos(folder: Path, count: int, step: int = 1) -> Iterator[Image.Image]:
    return (Image.open(path).convert("RGB") for path in sorted(folder.glob("*.[jg][pi][gf]"))[::step][:count])


def turntable(data: Path, count: int) -> Iterator[Image.Image]:
    """Four views of each object, 15 degrees apart."""
    names = (f"obj{i // 4 + 1}__{i % 4 * 15}.jpg" for i in range(count))
    return (Image.open(data / "coil100" / name) for name in names)


def pages(_: Path, count: int) -> Iterator[Image.Image]:
    """Pages of different text under one letterhead, in three sizes of type."""
    for seed in range(count):
        rng, page, size = Random(seed), Image.new("RGB", (620, 877), "white"), (11, 16, 28)[seed % 3]
        draw = ImageDraw.Draw(page)
        draw.text((60, 40), "Annual report", "navy", font_size=36)
        for y in range(110, 800, size * 3 // 2):
            words = ("".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(20))
            draw.text((60, y), " ".join(words)[: 1020 // size], "black", font_size=size)
        yield page


def forms(_: Path, count: int) -> Iterator[Image.Image]:
    """One invoice with different names and sums filled in."""
    for seed in range(count):
        rng, page = Random(seed), Image.new("RGB", (620, 877), "white")
        draw = ImageDraw.Draw(page)
        draw.text((60, 40), f"Invoice\n\nTo: {''.join(rng.choices('etaoinshrdlu', k=9))}", "black", font_size=14)
        for y in range(200, 600, 40):
            draw.rectangle((60, y, 560, y + 40), outline="grey")
            draw.text((70, y + 12), "Delivery and assembly, as agreed", "black", font_size=12)
        draw.text((460, 620), f"Total {rng.randrange(10**5)}", "black", font_size=12)
        yield page


def solids(_: Path, count: int) -> Iterator[Image.Image]:
    for i in range(count):
        yield Image.new("RGB", (200, 150), (100 + i % 5 * 4, 60 + i // 5 % 5 * 4, 40 + i // 25 * 4))


def icons(_: Path, count: int) -> Iterator[Image.Image]:
    """Characters, none the reflection of another, on a badge, on a plain backdrop and on a gradient."""
    characters = "ABCDEFGHJKLPQRSTUXY2345678#%&?@"
    for i in range(min(count, 3 * len(characters))):
        icon, backdrop = Image.new("RGB", (256, 256), "white"), i // len(characters)
        draw = ImageDraw.Draw(icon)
        if backdrop == 0:
            draw.rounded_rectangle((16, 16, 240, 240), 48, "#2a6fdb")
        elif backdrop == 2:
            icon.paste(Image.radial_gradient("L"))
        ink, size = (("white", 110), ("black", 70), ("orange", 150))[backdrop]
        draw.text((128, 128), characters[i % len(characters)], ink, anchor="mm", font_size=size, stroke_width=2)
        yield icon


def sharing(edit: str, plain: bool = False) -> Family:
    """Different photos, or different solid colours, with the very same thing added."""

    def family(data: Path, count: int) -> Iterator[Image.Image]:
        colours = (Image.new("RGB", (384, 256), tuple(Random(i).choices(range(256), k=3))) for i in range(count))
        return (EDITS[edit](image, Random(3)) for image in (colours if plain else photos(data / "wang", count, 5)))

    return family


LOOKALIKES: dict[str, Family] = {
    "ukbench": lambda data, count: photos(data / "ukbench", count),
    "coil100": turntable,
    "kth-tips": lambda data, count: photos(data / "kth-tips", count),
    "mpeg7": lambda data, count: photos(data / "mpeg7", count, 4),
    "pages": pages,
    "forms": forms,
    "solids": solids,
    "icons": icons,
    **{f"same {edit}": sharing(edit) for edit in ("caption", "meme", "border", "watermark", "screenshot")},
    "captioned solids": sharing("caption", plain=True),
}
