"""The one loader: a path, bytes, an array or a Pillow image becomes a `Scan`."""

import io
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from traitfuse.core.arrays import Array
from traitfuse.core.errors import BadImage
from traitfuse.core.files import reading
from traitfuse.core.limits import MAX_IMAGE_BYTES
from traitfuse.core.minutiae import DPI
from traitfuse.core.parts import Part, Slot, Source
from traitfuse.core.pipeline import Scan
from traitfuse.imaging import common
from traitfuse.imaging.depth import picture
from traitfuse.imaging.headers import open_image
from traitfuse.imaging.heic import decode_heic, is_heic
from traitfuse.imaging.raster import Raster
from traitfuse.imaging.records import POSITIONS, is_record, read_record
from traitfuse.imaging.wsq import decode_wsq, is_wsq

MAX_SIDE = 2048  # px; larger pictures are reduced, as no trait needs more
BELIEVABLE_TAGS = (245, 2400)  # dpi
DEFAULT_TAGS = (300, 350)  # like lower ones, what editors and cameras write when they know nothing
START = 16  # bytes that tell the format
# Larger images are decoded one at a time. Lower saves memory on many cores, and leaves them idle.
HUGE = 25_000_000  # pixels

_huge_turn = threading.Lock()


def load(part: Part) -> Scan:
    if isinstance(part.source, np.ndarray):
        return _scan(Raster.of(part.source), part)
    if isinstance(part.source, Image.Image):
        with common.explaining_damage():
            return _scan(common.from_pillow(part.source), part)
    with _opened(part.source) as file, common.explaining_damage():
        if not (start := file.read(START)):
            raise BadImage("the file is empty")
        if not _is_special(start):
            image = open_image(file)
            with _huge_turn if image.width * image.height > HUGE else nullcontext():
                return _scan(common.decode(image, file), part)
        file.seek(0)
        data = file.read()
    if is_record(data):
        return Scan(np.zeros((0, 0), np.float32), minutiae=_minutiae(data, part.slot))
    if is_heic(data):
        with _huge_turn:  # its size is not known until it is decoded, and it uses several cores
            return _scan(decode_heic(data), part)
    pixels, dpi = decode_wsq(data)
    return _scan(Raster.of(pixels, dpi=dpi), part)


def is_image(path: Path) -> bool:
    """Whether a file begins as something that `load` reads."""
    if not path.is_file():
        return False
    try:
        with reading(path, MAX_IMAGE_BYTES, BadImage) as file, common.explaining_damage():
            return _is_special(file.read(START)) or bool(open_image(file))
    except BadImage:
        return False


def _is_special(start: bytes) -> bool:
    return is_record(start) or is_wsq(start) or is_heic(start)


def _opened(source: Source) -> AbstractContextManager[BinaryIO]:
    if isinstance(source, str | os.PathLike):
        return reading(source, MAX_IMAGE_BYTES, BadImage)
    if not isinstance(source, bytes | bytearray):
        kind = type(source).__name__
        raise BadImage(f"an image is a path, bytes, an array or a Pillow image, not {kind}")
    if len(source) > MAX_IMAGE_BYTES:
        raise BadImage(f"the image is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MB")
    return io.BytesIO(source)


def _scan(raster: Raster, part: Part) -> Scan:
    tag, (low, high) = raster.dpi, BELIEVABLE_TAGS
    dpi = part.dpi or (tag if tag and tag not in DEFAULT_TAGS and low <= tag <= high else None)
    rows, columns = raster.shape
    factor = -(-max(rows, columns) // MAX_SIDE)
    if part.slot.trait == "fingerprint" and factor == 2 and (dpi or DPI) < 2 * DPI:
        factor = 1  # a print on a large card needs all its pixels
    if factor == 1:
        return Scan(picture(raster, None), part.cropped, dpi)
    size = max(columns // factor, 1), max(rows // factor, 1)
    return Scan(picture(raster, size), part.cropped, (dpi or DPI) / factor)


def _minutiae(record: bytes, slot: Slot) -> Array:
    """Of a record's views of the slot's finger, the one with the most."""
    if slot.trait != "fingerprint":
        raise BadImage(f"this is a record of fingerprint minutiae, not an image of a {slot.trait}")
    views = read_record(record)
    fingers = {view.position for view in views}
    if len(fingers) > 1:
        views = [view for view in views if view.position == POSITIONS.get(slot.position)]
    if not views:
        names = ", ".join(name for name, code in POSITIONS.items() if code in fingers)
        raise BadImage(f"the record holds several fingers ({names}); give one as the position")
    return max((view.minutiae for view in views), key=len)
