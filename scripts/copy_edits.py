"""The edits that copy search is measured on. Each takes an RGB picture and a source of randomness."""

import io
from collections.abc import Callable
from functools import reduce
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

Edit = Callable[[Image.Image, Random], Image.Image]


def jpeg(image: Image.Image, quality: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def recompress(quality: int) -> Edit:
    return lambda image, _: Image.open(io.BytesIO(jpeg(image, quality)))


def crop(area: float) -> Edit:
    def edit(image: Image.Image, rng: Random) -> Image.Image:
        width, height = (round(side * area**0.5) for side in image.size)
        left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
        return image.crop((left, top, left + width, top + height))

    return edit


def tilt(least: float, most: float) -> Edit:
    return lambda image, rng: image.rotate(rng.choice((-1, 1)) * rng.uniform(least, most), Image.Resampling.BILINEAR)


def stretch(factor: float) -> Edit:
    return lambda image, rng: image.resize((round(image.width * factor ** rng.choice((-1, 1))), image.height))


def caption(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    draw, top = ImageDraw.Draw(image), image.height * 0.82
    draw.rectangle((0, top, image.width, image.height), fill=tuple(rng.choices(range(256), k=3)))
    draw.text((8, top), f"OFFER {rng.randrange(10**6)}", fill="white", font_size=image.height * 0.13)
    return image


def meme(image: Image.Image, _: Random) -> Image.Image:
    image = image.copy()
    for text, y in (("WHEN YOU FIND", 0.1), ("THE ORIGINAL", 0.9)):
        place, size = (image.width / 2, image.height * y), image.width / 9
        ImageDraw.Draw(image).text(place, text, "white", anchor="mm", font_size=size, stroke_width=2, stroke_fill=0)
    return image


def watermark(image: Image.Image, rng: Random) -> Image.Image:
    mask = Image.new("L", image.size)
    for y in (0.2, 0.5, 0.8):
        place = image.width / 2, image.height * y
        ImageDraw.Draw(mask).text(place, "© STOCK PHOTO", 120, anchor="mm", font_size=image.width / 9)
    return Image.composite(Image.new("RGB", image.size, "white"), image, mask.rotate(rng.choice((0, 25))))


def sticker(image: Image.Image, rng: Random) -> Image.Image:
    image, side = image.copy(), min(image.size) * 0.4
    left, top = rng.uniform(0, image.width - side), rng.uniform(0, image.height - side)
    ImageDraw.Draw(image).ellipse((left, top, left + side, top + side), "gold", "black", 3)
    return image


def screenshot(image: Image.Image, rng: Random) -> Image.Image:
    width, height = (round(side * rng.uniform(1.3, 1.8)) for side in image.size)
    paper, ink = rng.choice((("white", "black"), ("#202124", "#e8eaed")))
    screen = Image.new("RGB", (width, height), paper)
    draw, line = ImageDraw.Draw(screen), height // 24
    for y in range(2 * line, height, line):
        words = ("".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(rng.randint(2, 14)))
        draw.text((line, y), " ".join(words), ink, font_size=line * 0.7)
    draw.rectangle((0, 0, width, 1.5 * line), "#3b5998")
    screen.paste(image, (rng.randint(0, width - image.width), rng.randint(2 * line, height - image.height)))
    return screen


def shift_hue(image: Image.Image, rng: Random) -> Image.Image:
    hue, saturation, value = image.convert("HSV").split()
    shift = rng.randrange(30, 226)
    return Image.merge("HSV", (hue.point(lambda h: (h + shift) % 256), saturation, value)).convert("RGB")


def noise(image: Image.Image, rng: Random) -> Image.Image:
    grain = np.random.default_rng(rng.getrandbits(32)).normal(0, 12, (image.height, image.width, 3))
    return Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))


def any_of(count: int) -> Edit:
    """One edit from each of several kinds."""
    kinds = (
        ("crop70", "crop50"),
        ("mirror", "quarter-turn", "tilt", "straighten", "stretch"),
        ("grey", "brighter", "contrast", "sepia", "gamma"),
        ("caption", "meme", "watermark", "sticker", "border", "screenshot"),
        ("jpeg30", "half-size", "blur", "sharpen", "noise"),
    )

    def edit(image: Image.Image, rng: Random) -> Image.Image:
        return chain(*(rng.choice(kinds[i]) for i in sorted(rng.sample(range(len(kinds)), count))))(image, rng)

    return edit


def chain(*names: str) -> Edit:
    return lambda image, rng: reduce(lambda edited, name: EDITS[name](edited, rng).convert("RGB"), names, image)


BASIC: dict[str, Edit] = {
    "jpeg15": recompress(15),
    "third-size": lambda image, _: image.reduce(3),
    "grey": lambda image, _: image.convert("L"),
    "brighter": lambda image, _: ImageEnhance.Brightness(image).enhance(1.4),
    "mirror": lambda image, _: ImageOps.mirror(image),
    "quarter-turn": lambda image, rng: image.rotate(rng.choice((90, 270)), expand=True),
    "tilt": tilt(5, 12),
    "border": lambda image, rng: ImageOps.expand(image, min(image.size) // 6, rng.choice(("white", "black"))),
    "caption": caption,
    "crop70": crop(0.7),
    "crop50": crop(0.5),
    "crop25": crop(0.25),
}
EDITS: dict[str, Edit] = BASIC | {
    "jpeg5": recompress(5),
    "jpeg30": recompress(30),
    "noise": noise,
    "gamma": lambda image, _: image.point(lambda level: 255 * (level / 255) ** 1.8),
    "straighten": tilt(0.5, 3),
    "half-size": lambda image, _: image.reduce(2),
    "sixth-size": lambda image, _: image.reduce(6),
    "blur": lambda image, _: image.filter(ImageFilter.GaussianBlur(min(image.size) / 100)),
    "sharpen": lambda image, _: image.filter(ImageFilter.UnsharpMask(2, 200)),
    "contrast": lambda image, _: ImageEnhance.Contrast(image).enhance(1.8),
    "sepia": lambda image, _: ImageOps.colorize(image.convert("L"), "#2b1700", "#fff0c8"),
    "hue": shift_hue,
    "stretch": stretch(1.3),
    "square": lambda image, _: image.resize((256, 256)),
    "tilt45": tilt(20, 45),
    "meme": meme,
    "watermark": watermark,
    "sticker": sticker,
    "screenshot": screenshot,
    "crop15": crop(0.15),
    "crop50+mirror": chain("crop50", "mirror"),
    "crop50+grey": chain("crop50", "grey"),
    "crop25+grey": chain("crop25", "grey"),
    "crop50+jpeg15": chain("crop50", "jpeg15"),
    "crop70+stretch": chain("crop70", "stretch"),
    "crop70+caption+brighter": chain("crop70", "caption", "brighter"),
    "stretch+border": chain("stretch", "border"),
    "any two": any_of(2),
    "any three": any_of(3),
}
