"""Open an image with Pillow, and refuse by its header what would take too much to decode."""

import re
import struct
from typing import BinaryIO

from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from traitfuse.core.errors import BadImage
from traitfuse.core.limits import MAX_JPEG_2000_TILES, MAX_JPEG_SCANS, MAX_PIXELS
from traitfuse.imaging.raster import check_size

# Pillow knows more formats, but some of them run other programs.
FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000")
JPEG_SCAN = re.compile(rb"\xff\xda\x00(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)")
# The SIZ segment: four pairs of sides and offsets, and the first channel's bits less 1.
JPEG_2000_SIZES = re.compile(rb"\xff\x4f\xff\x51.{4}(.{32})..(.)", re.DOTALL)
# The byte of the width, the bits from it to the height, the bits of each, and what is added.
WEBP_SIDES = {
    b"WEBPVP8 ": (26, 16, 14, 0),
    b"WEBPVP8L": (21, 14, 14, 1),
    b"WEBPVP8X": (24, 24, 24, 1),
}


def open_image(file: BinaryIO) -> ImageFile.ImageFile:
    _check_webp(file)
    image = Image.open(file, formats=FORMATS)
    check_size(*image.size)
    if isinstance(image, TiffImageFile):
        _check_tiff(image)
    if image.format == "JPEG2000":
        _check_jpeg_2000(file)
    # Each scan passes over the whole image, and may take only a few bytes.
    if image.info.get("progressive") and len(JPEG_SCAN.findall(whole(file))) > MAX_JPEG_SCANS:
        raise BadImage(f"the JPEG has more than the limit of {MAX_JPEG_SCANS} scans")
    return image


def whole(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def jpeg_2000_bits(file: BinaryIO) -> int:
    sizes = JPEG_2000_SIZES.search(whole(file))
    return sizes[2][0] + 1 if sizes else 0


def _check_webp(file: BinaryIO) -> None:
    """Pillow reserves the memory for a WebP before it tells the size."""
    file.seek(0)
    start = file.read(30)
    if place := WEBP_SIDES.get(start[8:16]):
        at, apart, bits, more = place
        sides = int.from_bytes(start[at:], "little")
        check_size(sides % 2**bits + more, (sides >> apart) % 2**bits + more)


def _check_tiff(image: TiffImageFile) -> None:
    width, length = (image.tag_v2.get(tag, 1) for tag in (Tag.TileWidth, Tag.TileLength))
    if width * length > MAX_PIXELS:
        raise BadImage(f"a tile has more than the limit of {MAX_PIXELS:,} pixels")
    boxes = filter(None, (tile.extents for tile in image.tile))
    if sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) < image.width * image.height:
        raise BadImage("the image is damaged: its pixels do not fill its frame")


def _check_jpeg_2000(file: BinaryIO) -> None:
    """The decoder sets about 10 kB aside for each tile, however small."""
    for sizes in JPEG_2000_SIZES.finditer(whole(file)):
        right, bottom, _, _, width, height, left, top = struct.unpack(">8I", sizes[1])
        if ((left - right) // width) * ((top - bottom) // height) > MAX_JPEG_2000_TILES:
            raise BadImage(f"the image has more than the limit of {MAX_JPEG_2000_TILES:,} tiles")
