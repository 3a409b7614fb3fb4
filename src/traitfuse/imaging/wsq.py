"""WSQ, the FBI's compression for fingerprints.

The `wsq` package wraps NIST's C decoder, which prints warnings, keeps its tables in globals, and
corrupts memory on some damaged files. So it runs in isolation.
"""

import re
from collections.abc import Iterator

import numpy as np

from traitfuse.core.arrays import Bytes
from traitfuse.core.errors import BadImage
from traitfuse.core.extras import require
from traitfuse.imaging.isolation import run_decoder
from traitfuse.imaging.raster import check_size

START, END, FRAME, BLOCK, FILTERS, QUANTIZER, CODES, RESTART, COMMENT = range(0xA0, 0xA9)
NEEDED = {
    FRAME: "frame header",
    FILTERS: "transform table",
    QUANTIZER: "quantization table",
    CODES: "Huffman table",
    BLOCK: "pixel data",
}
FRAME_BYTES = 19  # with its marker
MAX_SEGMENTS = 1000  # a file needs about ten

# Given too few coefficients, the decoder makes an image from unset memory; too many, it refuses.
# So a file is whole only if it is refused with this ending: a Huffman table whose only code
# means one zero, and a block of that one code.
ONE_MORE = bytes.fromhex("ffa6 0014 07 01" + "00" * 15 + "01  ffa3 0003 07 7f  ffa1")

DECODE = f"""
pixels = decoder.decompress(data)[0]
try:
    decoder.decompress(data[:-2] + {ONE_MORE!r})
except Exception:
    reply.write(pixels)
"""


def is_wsq(data: bytes) -> bool:
    return data.startswith(bytes([0xFF, START]))


def decode_wsq(data: bytes) -> tuple[Bytes, float | None]:
    """Give the grey pixels, and the dpi if a NIST comment states it. Safe from many threads."""
    if not is_wsq(data):
        raise BadImage("not a WSQ image")
    segments = list(_segments(data))
    for marker, name in NEEDED.items():
        if not any(segment[1] == marker for segment in segments):
            raise BadImage(f"the WSQ image is damaged: it has no {name}")
    rows, columns = wsq_shape(data)
    # Comments are withheld, as the decoder fails on some valid ones.
    coded = b"".join(segment for segment in segments if segment[1] != COMMENT)
    require("wsq", "a WSQ image")
    pixels = run_decoder("WSQ", "_wsq", DECODE, coded)  # `wsq` itself would import Pillow
    if len(pixels) != rows * columns:
        raise BadImage("the WSQ image is damaged: its pixels do not fill its frame")
    return np.frombuffer(pixels, np.uint8).reshape(rows, columns).copy(), _dpi(segments)


def _segments(data: bytes) -> Iterator[bytes]:
    """Each begins with its marker. What follows the end marker is ignored."""
    yield data[:2]
    start = 2
    for _ in range(MAX_SEGMENTS):
        head = data[start : start + 4]
        if len(head) < 2:
            raise BadImage("the WSQ image is truncated")
        if head[0] != 0xFF or not END <= head[1] <= COMMENT:
            raise BadImage(f"the WSQ image is damaged: no marker at byte {start}")
        if head[1] == END:
            yield head[:2]
            return
        end = start + 2 + max(int.from_bytes(head[2:]), 2)
        if head[1] == BLOCK:  # its coded data runs to the next marker, and escapes 0xFF with a zero
            marker = re.compile(rb"\xff[^\x00]").search(data, end)
            end = marker.start() if marker else len(data)
        yield data[start:end]
        start = end
    raise BadImage(f"the WSQ image is damaged: it has over {MAX_SEGMENTS} segments")


def wsq_shape(data: bytes) -> tuple[int, int]:
    frames = [segment for segment in _segments(data) if segment[1] == FRAME]
    if len(frames) != 1 or len(frames[0]) != FRAME_BYTES:
        raise BadImage("the WSQ image is damaged: its frame header is repeated or malformed")
    rows, columns = int.from_bytes(frames[0][6:8]), int.from_bytes(frames[0][8:10])
    if not rows * columns:
        raise BadImage(f"the WSQ image is damaged: its size is {columns}×{rows}")
    check_size(columns, rows)
    return rows, columns


def _dpi(segments: list[bytes]) -> float | None:
    for segment in segments:
        nist = segment[1] == COMMENT and segment.startswith(b"NIST_COM", 4)
        if nist and (tag := re.search(rb"(?m)^PPI[ \t]+(\d{1,5})\b", segment)):
            return float(tag[1]) or None
    return None
