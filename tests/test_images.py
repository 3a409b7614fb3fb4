"""One picture gives one result, however it was saved or passed."""

import io
import os
import threading

import cv2
import numpy as np
import pytest
from conftest import DATA, HAND, image, real_data
from encoders import FORMS, deep_png, exif, heic, saved, tiff
from PIL import Image, ImageOps

import traitfuse
from traitfuse import BadImage, MissingExtra, Part
from traitfuse.imaging import heic as heic_module
from traitfuse.imaging.load import load

GREY = image(1, "finger_vein")[::4, ::4].copy()
COLOUR = image(1, "palmprint")[::6, ::4].copy()
DEEP = GREY.astype(np.uint16)
LONG = cv2.resize(COLOUR, (2051, 51))  # is reduced, by no whole factor
PICTURES = {"grey": GREY, "colour": COLOUR, "long grey": LONG[..., 1].copy(), "long colour": LONG}


def loaded(source, dpi=None):
    return load(Part.of("palmprint", source, dpi))


def same(first, second):
    return np.array_equal(loaded(first).picture, loaded(second).picture)


@pytest.mark.parametrize("form", FORMS)
def test_every_lossless_form_is_the_same_picture(form):
    for name, pixels in PICTURES.items():
        if (source := FORMS[form](pixels)) is not None:
            assert same(source, pixels), name


def scores(trait, first, second):
    forms = ("PNG", "BMP", "WebP", "JPEG 2000", "12-bit PNG", "16-bit TIFF", "RGBA", "floats")
    return {traitfuse.compare({trait: FORMS[f](first)}, {trait: second}).score for f in forms}


@pytest.mark.parametrize("trait", [*HAND, "fingerprint"])
def test_a_lossless_encoding_changes_no_score(trait):
    [score] = scores(trait, image(1, trait), image(1, trait, 1))
    assert score > 4


@real_data
def test_a_lossless_encoding_changes_no_face_score(weights):
    faces = traitfuse.Dataset.open(DATA / "face-orl.csv").captures[:2]
    [score] = scores("face", *(np.asarray(Image.open(face.parts[0].source)) for face in faces))
    assert score > 1


@pytest.mark.parametrize("name", PICTURES)
def test_true_twelve_bits_are_all_kept_wherever_they_lie(name):
    eight = PICTURES[name]
    twelve = eight * np.uint16(16) + np.random.default_rng(0).integers(0, 16, eight.shape, "u2")
    assert not same(twelve, eight)
    for source in (twelve << 4, deep_png(twelve), tiff(twelve << 4), tiff(twelve, byteorder=">")):
        assert same(source, twelve)


def test_a_pgm_of_twelve_bits_is_not_rounded():
    header = f"P5 {GREY.shape[1]} {len(GREY)} 4095\n".encode()
    assert same(header + (DEEP * 15).astype(">u2").tobytes(), DEEP * 15)


def test_a_bmp_may_be_run_length_coded():
    plain = saved(GREY, "BMP")
    runs = b"".join(b"".join(bytes([1, v]) for v in row) + b"\0\0" for row in GREY[::-1])
    header = plain[: int.from_bytes(plain[10:14], "little")]
    assert same(header[:30] + b"\1" + header[31:] + runs + b"\0\1", GREY)


@pytest.mark.parametrize(
    "lossy",
    [
        lambda: saved(COLOUR, "JPEG", quality=95, progressive=True),
        lambda: saved(Image.fromarray(COLOUR).convert("CMYK"), "JPEG", quality=95),
        lambda: saved(
            COLOUR, "MPO", quality=95, save_all=True, append_images=[Image.new("L", (9, 9))]
        ),
        lambda: saved(COLOUR, "TIFF", compression="jpeg", quality=95),
        lambda: saved(COLOUR, "WEBP", quality=95),
        lambda: heic(COLOUR, quality=90),
    ],
    ids=["progressive", "CMYK", "two pictures", "JPEG in TIFF", "WebP", "HEIC"],
)
def test_a_lossy_form_is_nearly_the_same_picture(lossy):
    assert np.abs(loaded(lossy()).picture - loaded(COLOUR).picture).mean() < 0.03


@pytest.mark.parametrize("module", heic_module.MODULES)
def test_either_heic_decoder_serves(module, monkeypatch):
    pytest.importorskip(module)
    monkeypatch.setattr(heic_module, "MODULES", (module,))
    assert same(heic(COLOUR), COLOUR) and same(heic(DEEP << 8), GREY)


def test_without_a_heic_decoder_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(heic_module, "MODULES", ())
    monkeypatch.setattr("traitfuse.core.extras.find_spec", lambda name: None)
    with pytest.raises(MissingExtra, match=r"pip install .*\[heic\]"):
        loaded(heic(GREY))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_an_image_may_come_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[saved(GREY, "TIFF")]).start()
    assert same(pipe, GREY)


@pytest.mark.parametrize("name", ["mão, é 手.JPG", "-a=b:c *%41 ", os.fsdecode(b"caf\xe9.png")])
def test_colours_keep_their_order_and_any_file_name_works(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(saved(COLOUR, "PNG"))
    for source in (path, str(path), path.read_bytes(), Image.open(path), COLOUR / 255):
        assert np.allclose(loaded(source).picture, COLOUR / COLOUR.max(), atol=1e-6)


TAGGED = {
    "PNG": lambda pixels, way: saved(pixels, "PNG", exif=exif(way)),
    "TIFF": lambda pixels, way: saved(pixels, "TIFF", exif=exif(way)),
    "LZW TIFF": lambda pixels, way: saved(pixels, "TIFF", exif=exif(way), compression="tiff_lzw"),
    "WebP": lambda pixels, way: saved(pixels, "WEBP", exif=exif(way), lossless=True),
    "HEIC": lambda pixels, way: heic(pixels, exif=exif(way).tobytes()),
    "16-bit PNG": lambda pixels, way: deep_png(pixels * np.uint16(16), exif(way)),
    "16-bit TIFF": lambda pixels, way: tiff(pixels * np.uint16(16), extratags=[(274, 3, 1, way)]),
    "Pillow image": lambda pixels, way: Image.open(
        io.BytesIO(saved(pixels, "PNG", exif=exif(way)))
    ),
}


def as_stored(pixels, orientation):
    turned = np.rot90(pixels, {3: 2, 4: 2, 5: 1, 6: 1, 7: 3, 8: 3}.get(orientation, 0))
    mirrored = {2: np.fliplr, 4: np.fliplr, 5: np.flipud, 7: np.flipud}.get(orientation, np.array)
    return mirrored(turned).copy()


@pytest.mark.parametrize("kind", TAGGED)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_undone(kind, orientation):
    for pixels in (GREY, LONG)[kind == "HEIC" :]:
        assert same(TAGGED[kind](as_stored(pixels, orientation), orientation), pixels)


@pytest.mark.parametrize("orientation", range(10))
def test_a_jpeg_is_turned_as_pillow_turns_it(orientation):
    data = saved(COLOUR, "JPEG", exif=exif(orientation))
    assert same(data, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))


def test_what_is_transparent_is_white():
    ink = np.dstack([np.zeros_like(GREY), 255 - GREY])
    deep, four = ink * np.uint16(257), ink[..., [0, 0, 0, 1]]
    forms = [saved(ink, "PNG"), saved(four, "WEBP", lossless=True), heic(four), deep_png(deep)]
    for source in (*forms, deep_png(deep[..., [0, 0, 0, 1]]), tiff(deep[..., [0, 0, 0, 1]])):
        assert np.allclose(loaded(source).picture, loaded(GREY).picture, atol=1e-6)


@pytest.mark.parametrize(
    ("tag", "stated", "expected"),
    [(72, None, None), (300, None, None), (569, None, 569), (569, 500, 500)],
)
def test_a_stated_dpi_wins_over_a_believable_tag(tag, stated, expected):
    assert loaded(saved(GREY, "PNG", dpi=(tag, tag)), stated).dpi == expected


def test_a_large_picture_is_reduced_with_its_dpi():
    scan = loaded(np.zeros((3000, 4000), np.uint8), 1000)
    assert (scan.picture.shape, scan.dpi) == ((1500, 2000), 500)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (saved(GREY, "EPS"), "not an image"),
        (saved(GREY, "PNG")[:400], "damaged"),
        (saved(GREY, "JPEG")[:-300], "damaged"),
        (saved(GREY - np.float32(100), "TIFF"), "unclear"),
        (GREY[:5], "too small"),
        (GREY.astype(float), "unclear"),
        (GREY.astype(int) - 100, "unclear"),
        (GREY * np.nan, "unclear"),
        (np.zeros((3, 64, 64), np.uint8), "rows × columns"),
        ("no such file.png", "No such file"),
        (".", "directory"),
        (None, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_images_are_named(source, cause):
    with pytest.raises(BadImage, match=cause):
        loaded(source)
