"""Files that are huge, damaged or not there."""

import io
import os
import struct
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from drawing import encoded, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cbir
from cbir.images.limits import MEMORY_BUDGET, Budget

SMALL = scene(1, (96, 64))
FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")


def cause(source):
    with pytest.raises(cbir.ImageError) as refusal:
        cbir.load_image(source)
    return refusal.value.cause


def png(width, height, rows=()):
    """An RGB file of these rows of bytes, which need not be as many as it claims."""

    def chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    packer = zlib.compressobj(1)
    pixels = b"".join(packer.compress(b"\0" + row) for row in rows) + packer.flush()
    header = struct.pack(">II5B", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def jpeg_claiming(width, height):
    return encoded(SMALL).replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, height, width), 1)


def jxl_claiming(width, height):
    bits = 3 << 1 | (height - 1) << 3 | 3 << 36 | (width - 1) << 38  # Each side in its longest form, of 30 bits.
    return b"\xff\x0a" + bits.to_bytes(16, "little")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("format", "options"),
    [*((name, {}) for name in FORMATS), ("JPEG", {"progressive": True}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_a_truncated_file_is_called_that(format, options):
    content = encoded(SMALL, format, **options)
    for length in len(content) // 2, len(content) * 3 // 4:
        assert "truncated" in cause(content[:length])


def test_each_failure_has_its_true_cause(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("<html>Not found</html>")
    assert cause(tmp_path / "empty.jpg") == cause(b"") == "the file is empty"
    assert cause(tmp_path / "text.jpg").startswith("not an image")
    assert cause(tmp_path / "missing.jpg") == "no such file"
    assert "folder" in cause(tmp_path)
    assert "empty" in cause(Image.new("RGB", (0, 5)))
    with open(tmp_path / "new.jpg", "wb") as file:
        assert cause(file) == "the file is not open for reading"
    assert cause(file) == "the file is closed"
    with Image.open(io.BytesIO(encoded(SMALL))) as image:
        pass
    assert "closed" in cause(image)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_named_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    assert cause(tmp_path / "pipe.jpg") == "not a regular file"


def test_a_forbidden_file_is_called_that(tmp_path):
    SMALL.save(path := tmp_path / "private.jpg")
    path.chmod(0)
    if os.access(path, os.R_OK):
        pytest.skip("this user may read any file")
    assert cause(path) == "permission denied"


def test_a_failing_disk_is_not_blamed_on_the_picture():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise OSError(5, "Input/output error")

    assert cause(Failing(encoded(SMALL))) == "input/output error"


def test_a_batch_names_its_failures_and_goes_on(tmp_path):
    contents = {
        "empty.jpg": b"",
        "cut.jpg": encoded(SMALL)[:900],
        "huge.png": png(10**5, 10**5),
        "a.jpg": encoded(SMALL),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with cbir.Index() as index:
        report = index.add_many([tmp_path / name for name in contents])
        assert len(index) == 1
    for failure, name, word in zip(report.failed, contents, ["empty", "truncated", "too large"], strict=False):
        assert (os.path.basename(failure.source), word in failure.cause) == (name, True)
    assert len(report.failed) == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", FORMATS)
@given(changes=st.dictionaries(st.integers(0, 199), st.integers(0, 255), max_size=4))
def test_a_damaged_header_gives_pixels_or_an_image_error(format, changes):
    content = bytearray(encoded(SMALL, format))
    for position, value in changes.items():
        content[position] = value
    try:
        pixels = cbir.load_image(content, 32)
    except cbir.ImageError as error:
        assert error.cause
    else:
        assert max(pixels.shape) <= 32


def test_the_pixel_limit_is_applied_before_decoding():
    for content in jpeg_claiming(25000, 20001), png(25000, 20001), Image.open(io.BytesIO(png(1000001, 1))):
        assert "the limit is 500 megapixels" in cause(content)


def test_jpeg_xl_is_measured_before_its_plug_in_decodes_it():
    pytest.importorskip("pillow_jxl")
    assert "30000 x 20000 pixels, and the limit is 500 megapixels" in cause(jxl_claiming(30000, 20000))
    assert "the limit is 4 GiB" in cause(jxl_claiming(20000, 20000))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_pillows_limit_is_neither_applied_nor_changed(monkeypatch, format):
    content = encoded(SMALL, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert cbir.load_image(content).shape == (64, 96, 3)
    assert Image.MAX_IMAGE_PIXELS == 100
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(content))


def test_loans_stay_within_the_budget_or_run_alone():
    budget, lock, held, seen = Budget(100), threading.Lock(), [], []

    def borrow(amount):
        with budget.lend(amount):
            with lock:
                held.append(amount)
                seen.append(list(held))
            threading.Event().wait(0.001)
            with lock:
                held.remove(amount)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(borrow, [30, 30, 60, 250, 10, 45] * 10))
    assert len(seen) == 60
    assert all(sum(loans) <= 100 or loans == [250] for loans in seen)


def test_a_failed_decode_repays_its_loan():
    for _ in range(3):  # Two such loans do not fit in the budget together.
        assert "truncated" in cause(png(12000, 10000))


def peak_memory_of_adding(paths, threads=1):
    code = """if True:
        import pathlib, sys, cbir
        report = cbir.Index().add_many(sys.argv[2:], threads=int(sys.argv[1]))
        assert not report.failed, report.failed
        print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])"""
    command = [sys.executable, "-W", "error", "-c", code, str(threads), *paths]
    return int(subprocess.check_output(command, timeout=100)) * 1024


@linux
@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "progressive"), [((16320, 12240), False), ((16320, 12240), True), ((65000, 4000), False)]
)
def test_a_200_megapixel_jpeg_or_panorama_takes_under_1_gb(tmp_path, size, progressive):
    SMALL.resize(size, Image.Resampling.NEAREST).save(tmp_path / "huge.jpg", progressive=progressive)
    assert peak_memory_of_adding([tmp_path / "huge.jpg"]) < 10**9


@linux
@pytest.mark.slow
def test_a_200_megapixel_png_panorama_takes_under_1_gb(tmp_path):
    row = np.asarray(SMALL.resize((100_000, 1))).tobytes()
    (tmp_path / "wide.png").write_bytes(png(100_000, 2000, [row] * 2000))
    assert peak_memory_of_adding([tmp_path / "wide.png"]) < 10**9


@linux
@pytest.mark.slow
def test_many_threads_on_large_files_keep_to_the_budget(tmp_path):
    content = png(8000, 6000, [np.asarray(SMALL.resize((8000, 1))).tobytes()] * 6000)
    paths = [tmp_path / f"{i}.png" for i in range(16)]  # 3 GB of pixels in all
    for path in paths:
        path.write_bytes(content)
    assert peak_memory_of_adding(paths, threads=16) < MEMORY_BUDGET + (200 << 20)


def test_pillows_limit_does_not_apply_to_avif(monkeypatch):
    content = encoded(SMALL, "AVIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert cbir.load_image(content).shape == (64, 96, 3)
