"""Index some pictures, search them, and write a contact sheet: `python scripts/demo.py [FOLDER]`.

Without a folder it uses scikit-image's sample pictures, with variations of each. All that it writes is in build/demo.
"""

import shlex
import sys
import time
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageEnhance, ImageOps

import cbir
from cbir.phrases import counted, encodable, short_name

OUTPUT = Path(__file__).resolve().parent.parent / "build" / "demo"
# These come with scikit-image, and none has a known copyright restriction. docs/web.md credits them.
SAMPLES = {
    "astronaut": "astronaut.png",
    "bricks": "brick.png",
    "cameraman": "camera.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "coins": "coins.png",
    "galaxies": "hubble_deep_field.jpg",
    "grass": "grass.png",
    "gravel": "gravel.png",
    "horse": "horse.png",
    "retina": "retina.jpg",
    "rocket": "rocket.jpg",
    "tissue": "ihc.png",
}


def variations(image: Image.Image) -> Iterator[tuple[str, Image.Image]]:
    width, height = image.size
    yield "", image
    yield "-small", image.reduce(2)
    yield "-mirrored", ImageOps.mirror(image).resize((width * 3 // 4, height * 3 // 4))
    yield "-cropped", image.crop((width // 5, height // 10, width * 9 // 10, height * 4 // 5))
    yield "-brighter", ImageEnhance.Brightness(image.crop((0, height // 8, width * 7 // 8, height))).enhance(1.25)


def write_samples(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, file in SAMPLES.items():
        sample = Image.fromarray(cbir.load_image((files("skimage") / "data" / file).read_bytes()))
        for suffix, image in variations(sample):
            image.save(folder / f"{name}{suffix}.jpg", quality=90)


def main(own_folder: str | None) -> None:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for earlier in OUTPUT.glob("demo.cbir*"):
        earlier.unlink()
    folder = Path(own_folder).expanduser() if own_folder else OUTPUT / "pictures"
    if not own_folder:
        write_samples(folder)

    with cbir.Index(OUTPUT / "demo.cbir") as index:
        start = time.perf_counter()
        report = index.sync(folder)
        print(f"Indexed {counted(report.added, 'picture')} in {time.perf_counter() - start:.2f} s.")
        for failure in report.failed[:5]:
            print(encodable(f"  Left out {failure}"))
        if len(index) < 2:
            sys.exit(f"The demo needs at least two pictures in {folder}.")

        query = index.entries(0, 1)[0] if own_folder else index[index.ids_of(folder / "coffee.jpg")[0]]
        hits = index.query(id=query.id, k=12)
        title = encodable(f"Like {short_name(query)}")
        print(f"\n{title}:")
        for rank, hit in enumerate(hits, 1):
            print(encodable(f"{rank:4}  {hit.score:.3f}  {short_name(hit)}"))
        print(f"\nFound {counted(len(index.duplicates()), 'group')} of duplicates.")

        sheet = OUTPUT / "hits.html"
        sheet.write_text(hits.html(title, query.path), encoding="utf-8")

    print(f"With the web extra, browse them: cbir serve --db {shlex.quote(str(index.path))}")
    print(f"Wrote the contact sheet {sheet}")


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else None)
    except (cbir.Error, OSError, ValueError) as error:
        sys.exit(f"Error: {error}")
