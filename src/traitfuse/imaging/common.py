"""The common image formats, which Pillow reads."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from traitfuse.core.arrays import Array
from traitfuse.core.errors import BadImage
from traitfuse.core.limits import MAX_PIXELS
from traitfuse.imaging.headers import FORMATS, jpeg_2000_bits, open_image, whole
from traitfuse.imaging.raster import Raster, check_size

DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16([BLN])")  # Pillow's names for a file's samples

# `check_size` refuses bombs with a clearer message, and damage is either harmless or an error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module=r"PIL\.")
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg|Png)ImagePlugin")


@contextmanager
def explaining_damage() -> Iterator[None]:
    try:
        yield
    except (BadImage, MemoryError):
        raise
    except UnidentifiedImageError:
        known = f"{', '.join(FORMATS)}, HEIC, WSQ"
        raise BadImage(f"not an image in a known format ({known}), or a damaged one") from None
    except Image.DecompressionBombError:
        raise BadImage(f"the image has more than the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as cause:  # decoders raise errors of many kinds on damaged files
        raise BadImage(f"the image is damaged: {cause}") from None


def decode(image: ImageFile.ImageFile, file: BinaryIO) -> Raster:
    if image.format == "PNG":
        image.verify()  # decoding ignores the checksums of the pixels
        image = open_image(file)
    if _is_for_opencv(image, file):
        pixels = cv2.imdecode(np.frombuffer(whole(file), np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is not None:  # else Pillow names the fault
            raster = Raster.of(pixels, _orientation(image), _dpi(image))
            order = (2, 1, 0, 3) if raster.channels > 2 else (0, 1)
            return replace(raster, band=lambda channel, rows: raster.band(order[channel], rows))
    if samples := _deep_colour(image):
        return _in_two_halves(file, *samples)
    return from_pillow(image)


def from_pillow(image: Image.Image) -> Raster:
    check_size(*image.size)
    image.load()  # a TIFF is turned upright as it loads, and must not be turned twice
    orientation, dpi = _orientation(image), _dpi(image)
    if image.mode == "F" or image.mode.startswith("I"):
        return Raster.of(_deep_grey(image), orientation, dpi)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    mode = "RGBA" if image.has_transparency_data else mode

    def band(channel: int, rows: slice) -> Array:
        is_all = rows.stop - rows.start == image.height
        piece = image if is_all else image.crop((0, rows.start, image.width, rows.stop))
        piece = piece if piece.mode == mode else piece.convert(mode)
        return np.frombuffer(piece.tobytes("raw", mode[channel]), np.uint8).reshape(-1, image.width)

    return Raster((image.height, image.width), len(mode), band, orientation, dpi)


def _deep_grey(image: Image.Image) -> Array:
    """A file does not say the range of its floats or wide integers, so they are scaled to fit."""
    pixels = np.asarray(image)
    if pixels.dtype.kind != "u":
        if not (pixels.min() >= 0 and np.isfinite(peak := pixels.max())):
            raise BadImage("the range of the pixels is unclear, as some are negative or not finite")
        if 1 < peak < 2**16 and np.array_equal(levels := pixels.astype(np.uint16), pixels):
            pixels = levels
        else:
            pixels = pixels.astype(np.float32) / np.float32(max(peak, 1))
    # Pillow inverts only 8 bits and fewer.
    if isinstance(image, TiffImageFile) and image.tag_v2.get(Tag.PhotometricInterpretation) == 0:
        return np.asarray((1 if pixels.dtype.kind == "f" else 2**16 - 1) - pixels)
    return pixels


def _is_for_opencv(image: ImageFile.ImageFile, file: BinaryIO) -> bool:
    """Where Pillow would round deep samples, or hold a large picture four times over."""
    if image.format == "PPM":
        codec, *_, settings = image.tile[0]
        return codec != "raw" and isinstance(settings, tuple) and settings[-1] > 255
    if image.format == "JPEG2000" and image.mode in ("RGB", "RGBA"):
        return jpeg_2000_bits(file) > 8
    return image.format == "WEBP" and not getattr(image, "is_animated", False)


def _deep_colour(image: ImageFile.ImageFile) -> tuple[str, str] | None:
    """The channels and the byte order, if the image has 16 bits in each of several channels."""
    if isinstance(image, TiffImageFile) and image.tag_v2.get(Tag.PlanarConfiguration) == 2:
        if image.mode not in ("RGB", "RGBA") or image.tag_v2[Tag.BitsPerSample][0] != 16:
            return None
        if image.tile[0].codec_name != "raw":
            raise BadImage("16-bit colour in compressed planes is not read; save it interleaved")
        return "", "L" if image.tag_v2.prefix == b"II" else "B"
    found = DEEP_COLOUR.search(str([tile.args for tile in image.tile[:1]]))
    return found and (found[1], found[2].replace("N", sys.byteorder[0].upper()))


def _in_two_halves(file: BinaryIO, channels: str, order: str) -> Raster:
    """Pillow keeps the high byte of deep colour. Told the other byte order, it keeps the low one.

    Empty `channels` mean that each tile has one, which it names, with or without its depth.
    """

    def half(samples: str) -> Raster:
        image = open_image(file)
        for number, tile in enumerate(image.tile):
            old, *rest = (tile.args,) if isinstance(tile.args, str) else tile.args or ()
            new = samples if channels else old.partition(";")[0] + samples
            image.tile[number] = tile._replace(args=(new, *rest) if rest else new)
        return from_pillow(image)

    if channels == "LA":  # its four bytes pass as they are for those of RGBA
        high = low = half("RGBA")
        count, places = 2, [(0, 1), (2, 3)]
    else:
        high, low = (half(f"{channels};16{end}") for end in (order, "BL".replace(order, "")))
        count, places = high.channels, [(k, k) for k in range(high.channels)]

    def band(channel: int, rows: slice) -> Array:
        first, second = places[channel]
        return np.asarray(high.band(first, rows).astype(np.uint16) << 8 | low.band(second, rows))

    return replace(high, channels=count, band=band, deep=True)


def _orientation(image: Image.Image) -> int:
    tagged = image.getexif().get(Tag.Orientation)
    return int(tagged) if tagged and tagged in range(1, 9) else 1


def _dpi(image: Image.Image) -> float | None:
    across, down = (float(value) for value in image.info.get("dpi", (0, 0)))
    return round(across) if abs(across - down) < 1 else None
