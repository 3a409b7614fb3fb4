"""An image's size, from its header alone."""

import io
import re
from itertools import islice

from traitfuse.core.errors import BadImage
from traitfuse.core.limits import MAX_PIXELS
from traitfuse.imaging import common, wsq
from traitfuse.imaging.headers import open_image
from traitfuse.imaging.heic import is_heic

HEIC_EXTENT = re.compile(rb"ispe(?=.{4}(.{4})(.{4}))", re.DOTALL)  # the box with a width and height
MAX_EXTENTS = 100  # a photo has a few: its own, its tiles' and its thumbnail's


def pixel_count(data: bytes) -> int:
    """At least as many as `load` will decode. So 0 for a record, and for a refused header."""
    try:
        with common.explaining_damage():
            if is_heic(data):
                return _heic_pixels(data)
            if wsq.is_wsq(data):
                rows, columns = wsq.wsq_shape(data)
            else:
                columns, rows = open_image(io.BytesIO(data)).size
    except BadImage:
        return 0
    return rows * columns


def _heic_pixels(data: bytes) -> int:
    found = islice(HEIC_EXTENT.finditer(data), MAX_EXTENTS)
    counts = [int.from_bytes(each[1]) * int.from_bytes(each[2]) for each in found]
    return min(max(counts), MAX_PIXELS) if 0 < len(counts) < MAX_EXTENTS else MAX_PIXELS
