"""One picture gives one result, however it comes and however it was saved."""

import io
import os
import struct
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from camera import dng
from drawing import encoded, scene
from PIL import Image, ImageCms, ImageDraw, ImageOps, PngImagePlugin

import cbir
from cbir.images import decode_preview, files, fingerprint, read_fingerprinted, read_picture

PICTURE = scene(1)
GREY = PICTURE.convert("L")
PIXELS = np.asarray(PICTURE)
FINE = {"JPEG": {"quality": 95, "subsampling": 0}, "WEBP": {"lossless": True, "quality": 0, "method": 0}}
# For each EXIF orientation, what the camera did to the upright picture.
STORED_AS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90"}
STORED_AS |= {7: "TRANSVERSE", 8: "ROTATE_270"}


@pytest.fixture(scope="module")
def index():
    with cbir.Index() as index:
        index.add_many([scene(seed) for seed in range(2, 8)], threads=1)
        index.add(PICTURE, id="colour")
        index.add(GREY, id="grey")
        yield index


@pytest.fixture(scope="module")
def extras():
    pytest.importorskip("pillow_heif").register_heif_opener()
    pytest.importorskip("pillow_jxl")
    pytest.importorskip("rawpy")


def assert_finds(index, source, id="colour"):
    hit = index.query(source, k=1)[0]
    assert (hit.id, hit.similarity > 0.95) == (id, True), hit


def error(source, expected):
    """The mean difference in levels between a source's pixels and an image's."""
    return np.abs(cbir.load_image(source).astype(int) - np.asarray(expected.convert("RGB"))).mean()


def turned(orientation, format="JPEG", endian=">", **options):
    exif = Image.Exif()
    exif.endian, exif[271], exif[274] = endian, "A camera", orientation
    return encoded(PICTURE.transpose(Image.Transpose[STORED_AS[orientation]]), format, exif=exif.tobytes(), **options)


def logo(colour, hidden=(0, 0, 0), corners=((20, 100), (60, 10), (110, 90))):
    image = Image.new("RGBA", (128, 112), (*hidden, 0))
    ImageDraw.Draw(image).polygon(corners, fill=colour)
    return image


def on(backdrop, image):
    return Image.alpha_composite(Image.new("RGBA", image.size, backdrop), image.convert("RGBA"))


class Pipe:
    def __init__(self, content):
        self.read = io.BytesIO(content).read


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_every_kind_of_source_gives_the_same_pixels(index, tmp_path, format):
    content = turned(6, format, **FINE.get(format, {}))
    path = tmp_path / "picture"
    path.write_bytes(content)
    expected = read_picture(path).pixels
    with path.open("rb") as file, Image.open(path) as image:
        for source in str(path), content, bytearray(content), memoryview(content), file, Pipe(content), image:
            assert np.array_equal(read_picture(source).pixels, expected), source
        image.load()
        for source in path, image, ImageOps.exif_transpose(image), cbir.load_image(path):
            assert_finds(index, source)


def test_a_callers_file_and_image_are_left_as_they_were():
    file = io.BytesIO(turned(6))
    image = Image.open(file)
    file.seek(5)
    info = dict(image.info)
    for source in file, image:
        assert read_picture(source).size == PICTURE.size
    assert (file.tell(), image.size, image.info) == (5, (256, 384), info)
    assert image.tobytes() == Image.open(io.BytesIO(file.getvalue())).tobytes()


def test_threads_may_share_a_file_or_an_image():
    content = encoded(PICTURE, "PNG")
    sources = [io.BytesIO(content), Image.open(io.BytesIO(content))] * 8
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(pixels, PIXELS) for pixels in pool.map(cbir.load_image, sources))


def test_a_long_file_is_streamed_to_the_same_result(tmp_path, monkeypatch):
    path = tmp_path / "picture.tif"
    PICTURE.save(path, compression="tiff_lzw")
    picture, print_of_file = read_fingerprinted(path)
    monkeypatch.setattr(files, "WHOLE_FILE_LIMIT", 1000)
    assert fingerprint(path) == print_of_file
    with path.open("rb") as file:
        for source in path, file:
            streamed, print_of_stream = read_fingerprinted(source)
            assert np.array_equal(streamed.pixels, picture.pixels)
            assert print_of_stream.digest == print_of_file.digest


@pytest.mark.parametrize(
    ("format", "options"),
    [(name, {}) for name in ("PNG", "BMP", "DIB", "TIFF", "PPM", "TGA", "PCX", "QOI", "DDS", "JPEG2000", "GIF")]
    + [("JPEG", {"quality": 90}), ("JPEG", {"quality": 90, "progressive": True}), ("WEBP", {"quality": 90})]
    + [("AVIF", {"quality": 90, "speed": 10}), ("TIFF", {"compression": "jpeg", "quality": 90})],
)
def test_formats(index, format, options):
    assert_finds(index, encoded(PICTURE, format, **options))


def test_an_icon_is_read_at_its_largest_size():
    icon = PICTURE.resize((64, 64))
    assert error(encoded(icon, "ICO"), icon) == 0


@pytest.mark.parametrize("name", ["picture.JPG", "picture.webp", "picture.heic", "picture.NEF", "picture.txt"])
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_the_extension_does_not_matter(tmp_path, name, format):
    PICTURE.save(tmp_path / name, format)
    assert error(tmp_path / name, PICTURE) == 0


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize(("format", "endian"), [("JPEG", "<"), ("JPEG", ">"), ("PNG", ">"), ("TIFF", "<")])
def test_exif_rotation(orientation, format, endian):
    content = turned(orientation, format, endian, **FINE.get(format, {}))
    assert error(content, PICTURE) < 4
    region = (40, 20, 200, 140)
    part = read_picture(content, region)
    assert part.size == (160, 120)
    assert error(part.pixels, PICTURE.crop(region)) < 5


def test_rotation_in_xmp_and_in_png_text():
    stored = PICTURE.transpose(Image.Transpose.ROTATE_90)
    assert error(encoded(stored, xmp=b'<rdf:Description tiff:Orientation="6"/>', **FINE["JPEG"]), PICTURE) < 4
    exif, text = Image.open(io.BytesIO(turned(6))).info["exif"], PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n{len(exif)}\n{exif[:9].hex()}\n{exif[9:].hex()}\n")
    assert error(encoded(stored, "PNG", pnginfo=text), PICTURE) == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"rubbish", b"II*\0\xff\xff\0\0", b"II*\0\x08\0\0\0\x09\0\x0f\x01\x02\0\xff"])
def test_damaged_exif_is_ignored_in_silence(format, exif):
    assert error(encoded(PICTURE, format, exif=b"Exif\0\0" + exif, **FINE.get(format, {})), PICTURE) < 4


@pytest.mark.parametrize("max_side", [None, 30])
@pytest.mark.parametrize("colour", [(200, 30, 30, 255), (0, 0, 0, 100), (255, 238, 170, 255)])
def test_transparency_is_white_whatever_it_hides(colour, max_side):
    image = logo(colour, hidden=(0, 255, 0))
    expected = Image.fromarray(cbir.load_image(on("white", image), max_side))
    for source in image, np.asarray(image), encoded(image, "PNG"), image.convert("RGBa"):
        assert error(cbir.load_image(source, max_side), expected) < 1


@pytest.mark.filterwarnings("error")
def test_other_kinds_of_transparency():
    image = logo((90, 90, 90, 255))
    deep = Image.fromarray(np.asarray(image.convert("L")) * np.uint16(257))
    for source in (
        image.convert("LA").convert("La"),
        encoded(image.convert("LA"), "PNG"),
        encoded(image.quantize(), "PNG"),
        encoded(image, "GIF"),
        encoded(image.convert("RGB"), "PNG", transparency=(0, 0, 0)),
        encoded(image.convert("L"), "PNG", transparency=0),
        encoded(deep, "PNG", transparency=0),
    ):
        assert error(source, on("white", image)) == 0


@pytest.mark.parametrize("hidden", [(0, 0, 0), (255, 255, 255)])
@pytest.mark.parametrize("white", [(255, 255, 255), (245, 243, 240)])
def test_a_white_logo_is_no_blank(white, hidden):
    triangle, bar = logo(white, hidden), logo(white, hidden, ((5, 50), (120, 50), (120, 60), (5, 60)))
    assert error(encoded(triangle, "PNG"), on("black", triangle)) == 0
    with cbir.Index() as index:
        index.add_many([Image.new("RGB", bar.size, "white"), bar, triangle], ids=["blank", "bar", "triangle"])
        best, second = index.query(triangle.resize((256, 224)), k=2)
        assert (best.id, second.similarity < 0.95) == ("triangle", True)


def test_a_sparse_page_with_round_corners_stays_on_white():
    page = Image.new("RGBA", (150, 150))
    ImageDraw.Draw(page).rounded_rectangle((0, 0, 149, 149), 8, fill="white")
    ImageDraw.Draw(page).line((20, 20, 80, 20), fill="black")
    assert error(page, on("white", page)) == 0
    assert cbir.load_image(Image.new("RGBA", (9, 9))).min() == 255


@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP", "TIFF"])
def test_palettes_and_bilevel(format):
    for image in PICTURE.quantize(), PICTURE.convert("1"):
        assert error(encoded(image, format), image) == 0
        assert error(read_picture(encoded(image, format)).pixels, image.convert("RGB").reduce(2)) == 0


@pytest.mark.parametrize(
    ("dtype", "white", "format"),
    [("<u2", 65535, format) for format in ("PNG", "TIFF", "PPM")]
    + [(">u2", 65535, "TIFF"), ("i4", 65535, "TIFF"), ("i4", 255, "TIFF")]
    + [("f4", 1, "TIFF"), ("f4", 1, "PPM"), ("f4", 255, "TIFF")],
)
def test_16_bit_and_float_grey(index, dtype, white, format):
    image = Image.fromarray((np.asarray(GREY) * (white / 255)).astype(dtype))
    for source in image, encoded(image, format):
        assert error(source, GREY) < 0.1
        assert_finds(index, source, "grey")


def test_a_tiff_with_12_bits_in_16_is_not_black():
    assert error(encoded(Image.fromarray((np.asarray(GREY) * (4095 / 255)).astype("<u2")), "TIFF"), GREY) < 0.1


def test_a_dark_16_bit_picture_stays_dark():
    dark = np.asarray(GREY) // 20
    deep = dark * np.uint16(257)
    for source in deep, encoded(Image.fromarray(deep), "PNG"):
        assert error(source, Image.fromarray(dark)) == 0
    with pytest.raises(ValueError, match="convert it to uint8"):
        cbir.load_image(np.asarray(GREY, np.uint16))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk(index, format):
    content = encoded(PICTURE.convert("CMYK"), format)
    assert error(content, PICTURE) < 3
    assert_finds(index, content)


def test_lab(index):
    assert_finds(index, encoded(PICTURE.convert("LAB"), "TIFF"))


def profile(space, tags, kind=b"mntr", connection=b"XYZ "):
    """An ICC profile of version 2."""
    tags = {b"wtpt": xyz(0.9642, 1, 0.8249), **tags}
    table, body = b"", b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    size = 132 + len(table) + len(body)
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x12s48x", size, 2 << 24, kind, space, connection, b"acsp", tags[b"wtpt"][8:]
    )
    return header + struct.pack(">I", len(tags)) + table + body


def xyz(*values):
    return struct.pack(">4s4x3i", b"XYZ ", *(round(value * 65536) for value in values))


LINEAR = struct.pack(">4s4xIH", b"curv", 1, 256)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_wide_gamut_profile(index, format):
    primaries = {b"rXYZ": xyz(0.7977, 0.288, 0), b"gXYZ": xyz(0.1352, 0.7119, 0), b"bXYZ": xyz(0.0313, 0.0001, 0.8249)}
    prophoto = profile(b"RGB ", primaries | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], LINEAR[:-2] + b"\1\xcd"))
    stored = ImageCms.profileToProfile(PICTURE, SRGB, io.BytesIO(prophoto))
    content = encoded(stored, format, icc_profile=prophoto, **FINE.get(format, {}))
    assert error(content, PICTURE) < 4 < 10 < error(np.asarray(stored), PICTURE)
    assert_finds(index, content)


def test_a_grey_profile(index):
    linear = profile(b"GRAY", {b"kTRC": LINEAR})
    content = encoded(GREY.point(lambda value: round(255 * (value / 255) ** 2.2)), "PNG", icc_profile=linear)
    assert error(content, GREY) < 2
    assert_finds(index, content, "grey")
    red = cbir.load_image(encoded(Image.new("RGB", (1, 1), "red"), "PNG", icc_profile=linear))
    assert red.ravel().tolist() == [255, 0, 0]


def test_a_cmyk_profile():
    """In this profile the first ink prints black and the others nothing, which no formula would guess."""
    ramp, identity = bytes(range(256)), struct.pack(">9i", *(np.eye(3, dtype=int).ravel() << 16))
    corners = bytes([255, 128, 128] * 8 + [0, 128, 128] * 8)
    table = struct.pack(">4s4x3Bx", b"mft1", 4, 3, 2) + identity + ramp * 4 + corners + ramp * 3
    grey_inks = profile(b"CMYK", {b"A2B0": table}, b"prtr", b"Lab ")
    inks = Image.merge("CMYK", [ImageOps.invert(GREY), *PICTURE.split()])
    assert error(encoded(inks, icc_profile=grey_inks), GREY) < 10


@pytest.mark.parametrize("icc", [SRGB.tobytes(), SRGB.tobytes()[:200], b"rubbish"], ids=["sRGB", "cut", "rubbish"])
def test_a_plain_or_damaged_profile_changes_nothing(icc):
    assert error(encoded(PICTURE, "PNG", icc_profile=icc), PICTURE) == 0


def test_png_gamma(index):
    def with_gamma(image, gamma):
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100000)))
        return encoded(image, "PNG", pnginfo=chunks)

    stored = PICTURE.point(lambda value: round(255 * (value / 255) ** (2.2 * 0.7)))
    assert error(with_gamma(stored, 0.7), PICTURE) < 1
    assert_finds(index, with_gamma(stored, 0.7))
    assert error(with_gamma(PICTURE, 0.45455), PICTURE) == 0
    veiled = PICTURE.copy()
    veiled.putalpha(200)
    stored.putalpha(200)
    assert error(with_gamma(stored, 0.7), on("white", veiled)) < 1


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
def test_the_first_frame_counts(index, format):
    options = {"quality": 90} if format in ("WEBP", "MPO") else {}
    assert_finds(index, encoded(PICTURE, format, save_all=True, append_images=[scene(2)], **options))


def test_a_pillow_image_counts_at_the_frame_that_it_shows():
    image = Image.open(io.BytesIO(encoded(scene(2), "TIFF", save_all=True, append_images=[PICTURE.copy()])))
    image.seek(1)
    assert error(image, PICTURE) == 0


@pytest.mark.parametrize(
    ("format", "options"), [("HEIF", {"enc_params": {"preset": "ultrafast"}}), ("JXL", {"effort": 1})]
)
def test_heic_and_jpeg_xl(index, extras, format, options):
    assert_finds(index, encoded(PICTURE, format, quality=90, **options))
    assert_finds(index, turned(6, format, quality=90, **options))


@pytest.mark.parametrize("orientation", [1, *STORED_AS])
def test_raw_is_developed_upright(index, extras, orientation):
    content = dng(
        PICTURE.transpose(Image.Transpose[STORED_AS[orientation]]) if orientation > 1 else PICTURE, orientation
    )
    for pixels in cbir.load_image(content), read_picture(content).pixels:  # Its tone curve is LibRaw's own.
        expected = np.asarray(PICTURE.resize(pixels.shape[1::-1]))
        assert np.corrcoef(pixels.ravel(), expected.ravel())[0, 1] > 0.95


def test_raw_is_read_from_the_cameras_own_jpeg(index, extras):
    preview = PICTURE.resize((1152, 768)).transpose(Image.Transpose.ROTATE_90)
    assert_finds(index, dng(scene(2, (256, 384)), 6, preview))


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=os.environ | environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_raw_can_be_developed_after_a_fork(extras, tmp_path):
    (tmp_path / "a.dng").write_bytes(dng(PICTURE))
    code = """if True:
        import os, signal, sys, cbir
        cbir.load_image(sys.argv[1])
        if os.fork() == 0:
            signal.alarm(20)
            cbir.load_image(sys.argv[1])
            os._exit(0)
        print(os.wait()[1])"""
    assert run_python(code, tmp_path / "a.dng", OMP_NUM_THREADS="2", PYTHONWARNINGS="ignore") == "0\n"


def test_without_the_extra_files_are_reported_and_later_picked_up(extras, tmp_path):
    PICTURE.save(tmp_path / "a.HEIC", enc_params={"preset": "ultrafast"})
    PICTURE.save(tmp_path / "b.jxl", effort=1)
    (tmp_path / "c.dng").write_bytes(dng(PICTURE))
    (tmp_path / "d.jpg").write_bytes((tmp_path / "a.HEIC").read_bytes())
    PICTURE.save(tmp_path / "e.heic", "JPEG")
    code = """if True:
        import sys
        sys.modules.update(pillow_heif=None, pillow_jxl=None, rawpy=None)
        import cbir
        with cbir.Index(sys.argv[2]) as index:
            print(*sorted(f"{one.source}: {one.cause}" for one in index.sync(sys.argv[1]).failed), sep="\\n")"""
    lines = run_python(code, tmp_path, tmp_path / "test.cbir").splitlines()
    for line, package in zip(lines, ["pillow-heif", "pillow-jxl-plugin", "rawpy", "pillow-heif"], strict=True):
        assert package in line
        assert 'pip install "cbir[photos]"' in line
    with cbir.Index(tmp_path / "test.cbir") as index:
        report = index.sync(tmp_path)
    assert (report.added, report.unchanged, report.failed) == (4, 1, [])


def test_a_jpeg_loads_no_other_decoder(tmp_path):
    (tmp_path / "a.jpg").write_bytes(turned(6))
    loaded = run_python(
        "import sys, cbir; cbir.load_image(sys.argv[1]); print(*sys.modules)", tmp_path / "a.jpg"
    ).split()
    heavy = [name for name in loaded if name.endswith(("ImagePlugin", "ImageCms", "_heif", "_jxl", "rawpy"))]
    assert heavy == ["PIL.JpegImagePlugin"]


def test_ghostscript_is_never_started(tmp_path, monkeypatch):
    monkeypatch.setattr("PIL.EpsImagePlugin.Ghostscript", lambda *args, **options: pytest.fail("it was started"))
    PICTURE.save(tmp_path / "picture.jpg", "EPS")
    with Image.open(tmp_path / "picture.jpg") as image:
        for source in tmp_path / "picture.jpg", encoded(PICTURE, "EPS"), image:
            with pytest.raises(cbir.ImageError, match=r"not an image|Ghostscript"):
                cbir.load_image(source)


def test_no_setting_changes_even_while_a_file_is_read():
    def settings():
        return list(warnings.filters), Image.MAX_IMAGE_PIXELS, np.geterr(), threading.active_count()

    class Watched(io.BytesIO):
        def read(self, size=-1):
            seen.append(settings())
            return super().read(size)

    seen, before = [], settings()
    cbir.load_image(Watched(turned(6)))
    assert seen
    assert all(during == before for during in seen)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "channels first": lambda array: np.moveaxis(np.moveaxis(array, -1, 0).copy(), 0, -1),
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: array.repeat(2, axis=1)[:, ::2],
    "swapped bytes": lambda array: array.astype(array.dtype.newbyteorder()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f2", 1), ("f4", 1), ("f8", 1)])
def test_arrays_of_any_type_and_layout(dtype, white, layout):
    for image in PICTURE.crop((0, 0, 383, 255)), GREY, logo((200, 30, 30, 150)).resize((400, 300)):
        array = LAYOUTS[layout]((np.asarray(image) * (white / 255)).astype(dtype))
        assert np.array_equal(read_picture(array).pixels, read_picture(image).pixels)


def test_a_bool_array():
    mask = np.asarray(GREY) > 128
    assert error(mask, Image.fromarray(mask)) == error(mask[:, :, None], Image.fromarray(mask)) == 0


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (PIXELS.astype(float), r"0\.\.1.*divide"),
        (PIXELS / 127.5 - 1, r"0\.\.1.*from -"),
        (np.full((4, 4), np.nan), "NaN"),
        (PIXELS.astype(int), "int64.*which value is white"),
        (PIXELS.transpose(2, 0, 1), "channels come first"),
        (PIXELS[None], "batch"),
        (PIXELS[:, :, :2], "1, 3 or 4 channels"),
        (PIXELS[:0], "empty"),
    ],
)
def test_an_ambiguous_array_is_refused_with_the_cause(array, cause):
    with pytest.raises(ValueError, match=cause):
        cbir.load_image(array)


@pytest.mark.parametrize("source", [None, 3, [[0]], io.StringIO("text")])
def test_a_wrong_type_is_refused(source):
    with pytest.raises(TypeError, match="image"):
        cbir.load_image(source)


def test_load_image_gives_a_new_array():
    for source in PIXELS, PICTURE, GREY, logo("white"), turned(6):
        pixels = cbir.load_image(source)
        assert (pixels.dtype, pixels.shape[2], pixels.flags.writeable, pixels.flags.c_contiguous) == (
            "u1",
            3,
            True,
            True,
        )
        assert not np.shares_memory(pixels, PIXELS)


def test_max_side_shrinks_but_never_enlarges():
    shapes = [cbir.load_image(turned(6), side).shape for side in (1, 99, 1000)]
    assert shapes == [(1, 1, 3), (66, 99, 3), (256, 384, 3)]
    with pytest.raises(ValueError, match="max_side"):
        cbir.load_image(PICTURE, 0)


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (193, 129), (777, 1031), (3001, 203)])
def test_every_route_shrinks_alike(size):
    image = PICTURE.resize(size)
    pixels = read_picture(image).pixels
    assert pixels.shape[0] * pixels.shape[1] <= 192 * 128
    assert error(pixels, image.resize(pixels.shape[1::-1], Image.Resampling.BICUBIC)) < 1.5
    assert np.abs(read_picture(np.asarray(image)).pixels - pixels.astype(int)).max() <= 1  # edges may round apart
    assert error(read_picture(encoded(image, quality=98, subsampling=0)).pixels, Image.fromarray(pixels)) < 1.5


@pytest.mark.parametrize("size", [(1, 1), (15, 17), (192, 128), (512, 3)])
def test_a_preview_is_as_good_and_as_small_as_pillows_jpeg(size):
    image = PICTURE.resize(size)
    preview, pillows = read_picture(image).preview, encoded(image, quality=65)
    assert np.array_equal(decode_preview(preview), np.asarray(Image.open(io.BytesIO(preview))))
    assert error(preview, image) < error(pillows, image) + 0.3
    assert len(preview) < 1.2 * len(pillows)


def test_a_damaged_preview_is_an_error_of_the_index():
    preview = read_picture(PICTURE).preview
    huge = preview.replace(struct.pack(">HH", 128, 192), b"\xf0\0\xf0\0", 1)
    for damaged in b"", preview[:160], preview[:900], huge, encoded(PICTURE, "PNG"):
        with pytest.raises(cbir.IndexFileError, match="preview"):
            decode_preview(damaged)


@pytest.mark.parametrize("format", ["WEBP", "AVIF", "JXL"])
def test_an_image_that_is_opened_but_not_loaded_reads_as_its_file(format):
    pytest.importorskip("pillow_jxl")
    content = encoded(PICTURE, format)
    assert np.array_equal(cbir.load_image(Image.open(io.BytesIO(content))), cbir.load_image(content))
