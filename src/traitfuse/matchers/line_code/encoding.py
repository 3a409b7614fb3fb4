"""From a region to its cells: one byte for each 2×2 pixels, one bit for each line direction."""

import zlib
from functools import lru_cache

import cv2
import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import kernel

DIRECTIONS = 8
MARGIN = 8  # px mirrored round the region, so that the filters do not wrap
GRAIN = 2  # cells in a blind area that share their bits; finer noise would fit anything better

QUALITY, REVERSIBLE, DISCOUNT = 0, 1, 2  # places in a template's last row
DISCOUNT_STEPS = 100  # in one unit of raw score

# Bit k of a cell holds this direction, so that each half of the byte spans the half circle.
BIT_DIRECTIONS = (0, 2, 4, 6, 1, 3, 5, 7)
_MIRRORED_BITS = np.packbits(
    np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little")[
        [BIT_DIRECTIONS.index(-direction % DIRECTIONS) for direction in BIT_DIRECTIONS]
    ],
    axis=0,
    bitorder="little",
)[0]


@lru_cache(maxsize=16)
def _spectra(shape: tuple[int, int], across: float, along: float, wavelength: float) -> Array:
    """Zero-mean even Gabor filters, two to a complex spectrum, centred between 2×2 pixels."""
    y, x = (np.fft.fftfreq(side, 1 / side) + 0.5 for side in shape)
    angles = np.pi * np.reshape(BIT_DIRECTIONS, (-1, 1, 1)) / DIRECTIONS
    u = y[:, None] * np.cos(angles) + x * np.sin(angles)
    v = x * np.cos(angles) - y[:, None] * np.sin(angles)
    window = np.exp(-0.5 * ((u / across) ** 2 + (v / along) ** 2))
    window /= window.sum(axis=(1, 2), keepdims=True)
    filters = window * np.cos(2 * np.pi * u / wavelength)
    filters -= window * filters.sum(axis=(1, 2), keepdims=True)
    spectra = np.fft.fft2(filters[0::2] + 1j * filters[1::2])
    return (spectra / (shape[0] * shape[1])).astype(np.complex64)


@kernel
def _filter_and_fold(image: Array, spectra: Array) -> Array:
    """Adding a spectrum's four quarters keeps every second pixel of its inverse transform."""
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    folded = np.zeros((len(spectra), rows, columns), np.complex64)
    for k in range(len(spectra)):
        for y in range(2 * rows):
            target = folded[k, y % rows]
            for start in (0, columns):
                first, second = image[y, start:], spectra[k, y, start:]
                for x in range(columns):
                    target[x] += first[x] * second[x]
    return folded


def responses(image: Floats, across: float, along: float, wavelength: float) -> Floats:
    """Filter a levelled region. Gives (directions, rows / 2, columns / 2), in bit order."""
    padded = cv2.copyMakeBorder(image, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REFLECT)
    spectrum = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)
    spectra = _spectra(padded.shape, across, along, wavelength)
    folded = _filter_and_fold(spectrum.view(np.complex64)[..., 0], spectra)
    inner = slice(MARGIN // 2, -MARGIN // 2)
    planes = np.empty((DIRECTIONS, image.shape[0] // 2, image.shape[1] // 2), np.float32)
    for k, pair in enumerate(folded[..., None].view(np.float32)):
        both = cv2.idft(pair)[inner, inner]
        planes[2 * k], planes[2 * k + 1] = both[..., 0], both[..., 1]
    return planes


@kernel
def _signs(planes: Floats) -> Bytes:
    cells = np.zeros(planes.shape[1:], np.uint8)
    for k in range(DIRECTIONS):
        for y in range(len(cells)):
            source, target = planes[k, y], cells[y]
            for x in range(len(target)):
                target[x] |= (source[x] > 0) << k
    return cells


@kernel
def _smoothed(planes: Floats) -> Floats:
    """Every second row after a 1-2-1 blur both ways, which favours wider lines. Not scaled."""
    _, rows, columns = planes.shape
    smooth = np.empty((DIRECTIONS, rows // 2, columns), np.float32)
    line = np.empty(columns + 2, np.float32)
    middle, right = line[1:], line[2:]
    for k in range(DIRECTIONS):
        for y in range(0, rows, 2):
            above, here, below = planes[k, abs(y - 1)], planes[k, y], planes[k, y + 1]
            for x in range(columns):
                middle[x] = above[x] + below[x] + (here[x] + here[x])
            line[0], line[-1] = line[2], line[-3]
            target = smooth[k, y // 2]
            for x in range(columns):
                target[x] = line[x] + right[x] + (middle[x] + middle[x])
    return smooth


def to_cells(planes: Floats, blind: Array) -> tuple[Bytes, Bytes]:
    """The fine cells, and the coarse ones: smoothed, and of every second row.

    Blind cells get bits drawn from the rest of the image, so that two glares agree only by chance.
    """
    fine, coarse = _signs(planes), _signs(_smoothed(planes))
    if blind.any():
        rng, (rows, columns) = np.random.default_rng(zlib.crc32(fine[~blind].data)), fine.shape
        noise = rng.integers(0, 256, (rows // GRAIN + 1, columns // GRAIN + 1), np.uint8)
        noise = noise.repeat(GRAIN, axis=0).repeat(GRAIN, axis=1)[:rows, :columns]
        fine, coarse = np.where(blind, noise, fine), np.where(blind[::2], noise[::2], coarse)
    return fine, coarse


def discounted(scores: Floats, ours: Bytes, theirs: Bytes) -> Floats:
    """Less the smaller of each pair's two `DISCOUNT` notes."""
    return np.asarray(scores - np.minimum.outer(ours, theirs) * np.float32(1 / DISCOUNT_STEPS))


def mirrored(cells: Bytes) -> Bytes:
    """The cells of the region flipped from left to right, from top to bottom, and both ways."""
    flipped = cv2.LUT(cells, _MIRRORED_BITS)
    return np.stack([flipped[:, ::-1], flipped[::-1], cells[::-1, ::-1]])
