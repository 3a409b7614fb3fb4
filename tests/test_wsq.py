import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from conftest import DATA
from PIL import Image

from traitfuse.core.errors import BadImage, MissingExtra
from traitfuse.imaging import isolation, wsq
from traitfuse.imaging.wsq import decode_wsq, is_wsq

codec = pytest.importorskip("_wsq")
SAMPLES = DATA / "formats" / "wsq"


def rings(rows, columns):
    y, x = np.mgrid[:rows, :columns]
    return (128 + 90 * np.sin(0.7 * np.hypot(x, y))).astype(np.uint8)


def encoded(pixels):
    return codec.compress(pixels.tobytes(), *pixels.shape, 12)


@pytest.fixture(scope="module")
def data():
    return encoded(rings(128, 160))


def with_size(data, rows, columns):
    at = data.index(b"\xff\xa2\x00\x11") + 6
    return data[:at] + rows.to_bytes(2) + columns.to_bytes(2) + data[at + 4 :]


def without(data, marker):
    at = data.index(marker)
    return data[:at] + data[at + 2 + int.from_bytes(data[at + 2 : at + 4]) :]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="NIST's reference files are absent")
@pytest.mark.parametrize("name", ["a039", "a076"])
def test_agrees_with_nbis_in_silence(name, capfd):
    pixels, dpi = decode_wsq((SAMPLES / f"{name}.wsq").read_bytes())
    expected = np.asarray(Image.open(SAMPLES / f"{name}.decoded.png"))
    error = np.abs(pixels.astype(int) - expected)
    assert error.max() <= 1 and error.mean() < 1e-3
    assert dpi is None
    assert capfd.readouterr() == ("", "")


def test_decodes_a_synthetic_image(data):
    assert is_wsq(data) and not is_wsq(b"\xff\xd8\xff\xe0") and not is_wsq(b"")
    pixels, dpi = decode_wsq(data + bytes(7))
    assert (pixels.dtype, pixels.shape, dpi) == (np.uint8, (128, 160), 500)
    assert np.abs(pixels.astype(int) - rings(128, 160)).mean() < 5


@pytest.mark.parametrize(("tag", "dpi"), [(b"PPI 999", 999), (b"PPI  -1", None), (b"PPX 5", None)])
def test_the_dpi_comes_from_the_comment(data, tag, dpi):
    assert decode_wsq(data.replace(b"PPI 500", tag.ljust(7)))[1] == dpi


def test_threads_get_their_own_images():
    files = [encoded(rings(128 + 7 * k, 200 - 5 * k)) for k in range(8)]
    with ThreadPoolExecutor(4) as pool:
        for file, (pixels, _) in zip(files, pool.map(decode_wsq, files), strict=True):
            assert pixels.tobytes() == codec.decompress(file)[0]


def test_every_truncation_is_refused(data):
    for size in range(2, len(data)):
        with pytest.raises(BadImage, match="truncated"):
            decode_wsq(data[:size])


def test_too_little_data_for_the_frame_is_refused(data):
    last_block, end = data.rindex(b"\xff\xa3"), data[-2:]
    for short in data[:last_block] + end, data[:-10] + end, with_size(data, 400, 400):
        with pytest.raises(BadImage, match="do not fill"):
            decode_wsq(short)


def test_a_malformed_file_never_reaches_the_decoder(data, monkeypatch):
    monkeypatch.delattr(wsq, "run_decoder")
    frame = data[data.index(b"\xff\xa2\x00\x11") :][:19]
    faults = {
        "not a WSQ": b"BM",
        "more than the limit": with_size(data, 65535, 65535),
        "size is 160×0": with_size(data, 0, 160),
        "repeated": data.replace(frame, frame * 2),
        "no quantization table": without(data, b"\xff\xa5"),
        "no marker at byte 2": data[:2] + b"??" + data[2:],
        "segments": data[:2] + b"\xff\xa8\0\2" * 2000 + data[2:],
    }
    for cause, damaged in faults.items():
        with pytest.raises(BadImage, match=cause):
            decode_wsq(damaged)


def test_mutations_give_pixels_or_bad_image_in_silence(data, capfd):
    rng, decoded = random.Random(0), 0
    for _ in range(60):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[rng.randrange(len(data))] = rng.randrange(256)
        with suppress(BadImage):
            decoded += decode_wsq(bytes(damaged))[0].ndim == 2
    assert 0 < decoded < 60
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("body", "error", "cause"),
    [
        ("import os\ndef decompress(data): os.abort()", BadImage, "cannot be decoded"),
        ("import os\ndef decompress(data): os._exit(0)", BadImage, "do not fill"),
        ("def decompress(data): print('x' * 20480); raise SystemExit", BadImage, "do not fill"),
        ("import time\ndef decompress(data): time.sleep(60)", BadImage, "within"),
        ("raise ImportError", MissingExtra, "does not start"),
    ],
    ids=["crash", "exit", "chatter", "hang", "broken installation"],
)
def test_a_failing_decoder_is_contained(data, body, error, cause, tmp_path, monkeypatch):
    (tmp_path / "_wsq.py").write_text(body)
    monkeypatch.syspath_prepend(tmp_path)
    if cause == "within":
        monkeypatch.setattr(isolation, "PATIENCE", 0.2)
    with pytest.raises(error, match=cause):
        decode_wsq(data)
