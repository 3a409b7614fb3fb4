"""Small operations on pictures."""

import cv2
import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats, Picture


def to_grey(picture: Picture) -> Floats:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def resized(image: Array, shape: tuple[int, int]) -> Array:
    """To (rows, columns): by area along an axis that shrinks, and linearly along one that grows."""
    rows, columns = shape
    if rows < len(image) or columns < image.shape[1]:
        smaller = min(columns, image.shape[1]), min(rows, len(image))
        # Where one axis is halved, both ways give the same means, and OpenCV's areas are slow.
        steps = sorted((image.shape[1] / smaller[0], len(image) / smaller[1]))
        halved = image.dtype == np.float32 and steps == [1, 2]
        way = cv2.INTER_LINEAR if halved else cv2.INTER_AREA
        image = cv2.resize(image, smaller, interpolation=way)
    return image if image.shape[:2] == shape else cv2.resize(image, (columns, rows))


def to_bytes(image: Floats) -> Bytes:
    """Eight bits, with the brightest pixel at 255."""
    return cv2.convertScaleAbs(image, alpha=255 / max(float(image.max()), 1e-12)).view(np.uint8)
