"""HEIC, as phones save photos. libheif turns the picture upright by the container's own fields."""

import struct
from importlib.util import find_spec

import numpy as np

from traitfuse.core.errors import BadImage
from traitfuse.core.extras import require
from traitfuse.core.limits import MAX_PIXELS
from traitfuse.imaging.isolation import run_decoder
from traitfuse.imaging.raster import Raster, check_size

BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# One interface, twice. The first is kept up, and its wheels hold a GPL encoder, so it is an extra.
# The second has no GPL part and no new releases, which is why it runs in isolation.
MODULES = ("pillow_heif", "pi_heif")
HEADER = struct.Struct("<2Q8s")  # columns, rows, and Pillow's name for the channels
SPARE_BYTES, BYTES_A_PIXEL = 2**28, 32  # twice what the deepest image needs

# The coded pixels have a size of their own, which may be far beyond the one that is declared.
DECODE = f"""
import struct
image = decoder.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
count, pixels = image.size[0] * image.size[1], b""
if count <= {MAX_PIXELS}:
    if sys.platform == "linux":
        most, ceiling = {SPARE_BYTES} + {BYTES_A_PIXEL} * count, resource.RLIMIT_DATA
        now = resource.getrlimit(ceiling)[0]
        resource.setrlimit(ceiling, (most if now < 0 else min(most, now),) * 2)
    pixels = image.data
reply.write(struct.pack({HEADER.format!r}, *image.size, image.mode.encode()))
reply.write(pixels)
"""


def is_heic(start: bytes) -> bool:
    return start[4:8] == b"ftyp" and start[8:12] in BRANDS


def decode_heic(data: bytes) -> Raster:
    """The primary image, at its full depth."""
    module = next(filter(find_spec, MODULES), None)
    if module is None:
        require("heic", "a HEIC image")
    reply = run_decoder("HEIC", str(module), DECODE, data)
    columns, rows, mode = HEADER.unpack_from(reply)
    check_size(columns, rows)
    channels, deep, _ = mode.rstrip(b"\0").partition(b";")
    samples = np.frombuffer(reply, "<u2" if deep else "u1", offset=HEADER.size)
    if len(samples) != rows * columns * len(channels):
        raise BadImage("the HEIC image is damaged: its pixels do not fill its frame")
    return Raster.of(samples.reshape(rows, columns, -1))
