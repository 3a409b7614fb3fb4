"""Find faces with dlib's convolutional detector (King, 2015), from the largest down."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.weights import dlib
from traitfuse.core.weights.network import INPUT, Graph, Network
from traitfuse.core.weights.store import shared
from traitfuse.imaging.pixels import resized, to_grey

WINDOW = 80  # px; the side of the faces that the network finds
STRIDE, FIRST_CELL = 8, 14  # px; where its outputs lie in its input
MARGIN = 24  # px around each level, so that a face may touch the picture's edge
STEP = 0.8  # between sizes; nearer to 1 is slower, and further lets faces fall between
OVERHANG = 1.15  # the largest face tried, against the picture's shorter side
BAND = 64  # rows of cells in one run; more take memory, and fewer repeat the overlap more often
REACH = 10  # cells; how far one output looks
SPAN = 29  # px of input that give one cell
FLAT = 0.7  # grey levels of detail; the dimmest faces that the network hints at have 1.2
SAME_FACE = 0.5  # centres nearer than this share of the larger side show one face


class Box(NamedTuple):
    confidence: float
    """About 1 for a plain face. The network was trained to keep all else below 0."""
    centre: complex
    side: float


def sides(shape: tuple[int, ...], smallest: float) -> Iterator[float]:
    """The sizes of face to look for, in pixels, from the largest."""
    side = OVERHANG * min(shape[:2])
    while side >= smallest * STEP**0.5:
        yield side
        side *= STEP


def boxes(image: Bytes, side: float, least: float) -> list[Box]:
    """The faces of about this side, and of at least this confidence."""
    rows, columns = (round(length * WINDOW / side) for length in image.shape[:2])
    level = resized(image, (rows, columns))
    grey = dlib.MEAN_COLOUR.tolist() if image.ndim == 3 else [float(dlib.MEAN_COLOUR.mean())]
    framed = cv2.copyMakeBorder(
        level, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_CONSTANT, value=grey
    )
    found = _confidences_at(framed, _detailed(level))
    peaks = (found >= least) & (found == cv2.dilate(found, np.ones((3, 3), np.uint8)))
    places = np.argwhere(peaks) * STRIDE + FIRST_CELL - MARGIN + 0.5
    centres = places * (len(image) / rows, image.shape[1] / columns) - 0.5
    return [
        Box(float(confidence), complex(x, y), side)
        for confidence, (y, x) in zip(found[peaks], centres, strict=True)
    ]


def confidences(image: Array) -> Floats:
    """For a window at every cell. A tall image goes through in bands."""
    bands = []
    for top in range(0, max((len(image) - SPAN) // STRIDE + 1, 1), BAND):
        start = max(top - REACH, 0)
        piece = image[start * STRIDE : (top + BAND + REACH) * STRIDE + 2 * FIRST_CELL]
        bands.append(_detector()(piece)[0, top - start :][:BAND])
    return np.concatenate(bands)


def _detailed(level: Bytes) -> Array:
    """Which cells of the framed level are not on a plain wall or sky."""
    rows, columns = ((side + 2 * MARGIN - SPAN) // STRIDE + 1 for side in level.shape[:2])
    inner = np.pad(to_grey(level), MARGIN - FIRST_CELL + STRIDE // 2, mode="edge")
    cells = resized(inner[: rows * STRIDE, : columns * STRIDE], (rows, columns)).astype(np.float32)
    return np.asarray(cv2.blur(np.abs(cells - cv2.blur(cells, (3, 3))), (5, 5)) > FLAT)


def _confidences_at(image: Array, wanted: Array) -> Floats:
    """The other cells may get the lowest, which spares the work on them."""
    needed = cv2.dilate(wanted.view(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8))
    _, labels, patches, _ = cv2.connectedComponentsWithStats(needed)
    if (patches[1:, 2] * patches[1:, 3]).sum() >= wanted.size:
        return confidences(image)
    found = np.full(wanted.shape, -np.inf, np.float32)
    for label, (left, top, width, height, _) in enumerate(patches[1:], 1):
        place = np.s_[top : top + height, left : left + width]
        piece = image[top * STRIDE :, left * STRIDE :]
        own = confidences(piece[: (height - 1) * STRIDE + SPAN, : (width - 1) * STRIDE + SPAN])
        np.copyto(found[place], own, where=wanted[place] & (labels[place] == label))
    return found


def distinct(found: list[Box]) -> list[Box]:
    """The most confident box of each face."""
    kept: list[Box] = []
    for box in sorted(found, key=lambda box: -box.confidence):
        if all(abs(box.centre - k.centre) > SAME_FACE * max(box.side, k.side) for k in kept):
            kept.append(box)
    return kept


@shared
def _detector() -> Network:
    graph, flow = Graph(), INPUT
    *hidden, last = dlib.layers(dlib.read(dlib.DETECTOR))
    for layer in hidden:
        flow = graph.step("Relu", graph.convolve(flow, layer))
    # A lone filter leaves most of a vector register idle. So each of its rows becomes a filter,
    # and a second step adds those up.
    rows, pad = last.filters.transpose(2, 1, 0, 3).copy(), last.padding
    flow = graph.step("Conv", flow, rows, pads=[0, pad] * 2)
    picks = np.eye(len(rows), dtype=np.float32)[None, ..., None]
    return graph.network(graph.step("Conv", flow, picks, last.biases, pads=[pad, 0] * 2))
