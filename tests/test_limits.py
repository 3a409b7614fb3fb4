"""Limits are stated once, what is past them is refused in little memory, and damage is named."""

import io
import json
import random
import re
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import image
from encoders import FORMS, chunk, heic, saved, tiff

from traitfuse import BadImage, BadInput, Part
from traitfuse.core import limits
from traitfuse.datasets.scores import read_scores
from traitfuse.imaging.load import load

COLOUR = image(1, "palmprint")[::7, ::6].copy()
GREY = COLOUR[..., 1].copy()
HUGE = 13_000  # pixels a side; more than we allow, and less than Pillow does
UNITS = {"MB": 2**20, "GB": 2**30, "million": 10**6}

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[1] / "docs" / "formats.md").read_text()
    rows = re.findall(r"\| ([\d,.e]+) ?(\w*)[^|]*\| `(M\w+)` \|", manual)
    stated = {name: float(n.replace(",", "")) * UNITS.get(unit, 1) for n, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


def patched(data, after, skip, new):
    at = data.index(after) + len(after) + skip
    return data[:at] + new + data[at + len(new) :]


def png_bomb(side):
    header = chunk(b"IHDR", struct.pack(">IIBB3x", side, side, 8, 6))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**6)))


def tiff_with(data, *tags, value):
    for tag in tags:
        data = patched(data, struct.pack("<HHI", tag, 4, 1), 0, struct.pack("<I", value))
    return data


def many_scans():
    data = saved(GREY, "JPEG", progressive=True)
    return data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 200 + data[-2:]


def zipped(path, size, method=zipfile.ZIP_DEFLATED):
    """A matrix of zeros, with enough names for it."""
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        names = np.arange(size)
        for name, array in (
            ("probes", names),
            ("references", names),
            ("scores", np.zeros((size,) * 2)),
        ):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    return path


def bombs():
    two, four = struct.pack(">HH", HUGE, HUGE), struct.pack(">II", HUGE, HUGE)
    bare = saved(COLOUR, "JPEG2000", no_jp2=True)
    sides = (HUGE - 1) * (1 + 2**14)
    return {
        "PNG": png_bomb(HUGE),
        "vast PNG": png_bomb(2**31 - 1),
        "JPEG": patched(saved(COLOUR, "JPEG"), b"\xff\xc0", 3, two),
        "JPEG scans": many_scans(),
        "BMP": patched(saved(COLOUR, "BMP"), b"BM", 16, struct.pack("<II", HUGE, HUGE)),
        "GIF": patched(saved(GREY, "GIF"), b"GIF87a", 0, struct.pack("<HH", HUGE, HUGE)),
        "PGM": f"P5 {HUGE} {HUGE} 255\n".encode(),
        "TIFF": tiff_with(tiff(COLOUR, compression="zlib"), 256, 257, value=HUGE),
        "TIFF tile": tiff_with(
            tiff(GREY, compression="zlib", tile=(96, 96)), 322, 323, value=2**15
        ),
        "WebP": patched(saved(GREY, "WEBP", lossless=True), b"VP8L", 5, struct.pack("<I", sides)),
        "lossy WebP": patched(saved(GREY, "WEBP"), b"VP8 ", 10, struct.pack("<HH", HUGE, HUGE)),
        "JPEG 2000": patched(bare, b"\xff\x51", 4, four),
        "JPEG 2000 tiles": patched(
            patched(bare, b"\xff\x51", 4, struct.pack(">II", 2040, 2040)),
            b"\xff\x51",
            20,
            struct.pack(">II", 8, 8),
        ),
        "HEIC": patched(heic(COLOUR[:64, :64]), b"ispe", 4, four),
    }


def under_a_gigabyte(*paths):
    """Each image's shape or refusal, with all that a comparison needs in memory."""
    program = """
import json, os, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
import traitfuse
from traitfuse.imaging.load import load
traitfuse.Recognizer.of()
for path in sys.argv[1:]:
    try:
        print(json.dumps(load(traitfuse.Part.of('palmprint', path)).picture.shape))
    except traitfuse.TraitfuseError as error:
        print(json.dumps(str(error)))
"""
    done = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


@on_linux
def test_bombs_and_oversized_files_are_refused_in_little_memory(tmp_path):
    files = bombs()
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with (tmp_path / "long").open("wb") as file:
        file.truncate(limits.MAX_IMAGE_BYTES + 1)
    causes = under_a_gigabyte(*(tmp_path / name for name in (*files, "long")))
    assert [(n, c) for n, c in zip((*files, "long"), causes, strict=True) if "limit" not in c] == []


@on_linux
def test_a_48_megapixel_photo_fits_in_a_gigabyte(tmp_path):
    photo = cv2.resize(COLOUR, (8064, 6048), interpolation=cv2.INTER_NEAREST)
    cv2.imwrite(tmp_path / "a.jpg", photo)
    cv2.imwrite(tmp_path / "b.png", cv2.cvtColor(photo, cv2.COLOR_RGB2RGBA))
    (tmp_path / "c.tif").write_bytes(tiff(photo[..., 1] * np.uint16(257)))
    shapes = under_a_gigabyte(*sorted(tmp_path.glob("?.*")))
    assert shapes == [[1512, 2016, 3], [1512, 2016, 3], [1512, 2016]]


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path):
    with pytest.raises(BadInput, match="unpacks to more than the limit"):
        read_scores(zipped(tmp_path / "a.npz", 2000))
    with pytest.raises(BadInput, match="not packed as NumPy"):
        read_scores(zipped(tmp_path / "b.npz", 9, zipfile.ZIP_BZIP2))


def test_an_archive_that_understates_its_size_is_never_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("scores.npy", bytes(2**25))
        archive.getinfo("scores.npy").file_size = 1000
    tracemalloc.start()
    with pytest.raises(BadInput, match="damaged"):
        read_scores(tmp_path / "a.npz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def mutations(data, count):
    """Cut short, then changed near the start, then changed anywhere."""
    chance = random.Random(0)
    for number in range(count):
        if number % 3 == 0:
            yield True, data[: chance.randrange(len(data))]
        else:
            at = chance.randrange(len(data) if number % 3 == 2 else min(len(data), 200))
            yield (
                False,
                data[:at] + bytes([chance.choice((0, 255, data[at] ^ 16))]) + data[at + 1 :],
            )


DAMAGED = {
    **{name: FORMS[name] for name in ("PNG", "12-bit PNG", "BMP", "PPM", "16-bit PPM", "WebP")},
    **{name: FORMS[name] for name in ("TIFF", "12-bit LZW TIFF", "JPEG 2000", "HEIC")},
    "JPEG": lambda pixels: saved(pixels, "JPEG"),
    "GIF": lambda pixels: saved(pixels, "GIF"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", DAMAGED)
def test_a_damaged_image_is_refused_wherever_its_format_can_tell(form):
    """Only PNG has checksums. In the others, a changed byte may make another sound picture."""
    data = DAMAGED[form](COLOUR)
    sound = load(Part.of("palmprint", data)).picture
    for is_cut, damaged in mutations(data, 9 if form == "HEIC" else 90):
        with suppress(BadImage):
            picture = load(Part.of("palmprint", damaged)).picture
            assert np.isfinite(picture).all()
            assert np.array_equal(picture, sound) or not (is_cut or "PNG" in form)


def test_a_tiff_with_too_few_strips_is_refused():
    with pytest.raises(BadImage, match="do not fill"):
        load(Part.of("palmprint", tiff_with(tiff(GREY, rowsperstrip=23), 257, value=200)))


def test_a_damaged_archive_is_refused_or_unchanged(tmp_path):
    buffer = io.BytesIO()
    np.savez(buffer, probes=["a", "b"], references=["a", "b"], scores=np.eye(2))
    for _, damaged in mutations(buffer.getvalue(), 300):
        (tmp_path / "s.npz").write_bytes(damaged)
        with suppress(BadInput):
            own = read_scores(tmp_path / "s.npz")
            assert own.scores.tolist() == own.pairs.genuine.tolist() == [1, 0, 0, 1]
