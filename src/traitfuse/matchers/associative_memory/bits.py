"""Patterns of ±1, packed eight to a byte. Dark is +1."""

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import kernel
from traitfuse.matchers.adders import bits_in
from traitfuse.matchers.vectors import WIDTH, load, real, total


def signs(packed: Bytes, count: int) -> Floats:
    """The first `count` values of each packed row."""
    return np.where(np.unpackbits(packed, axis=-1, count=count), np.float32(1), np.float32(-1))


def picture(dark: Array) -> Bytes:
    return np.where(dark, 0, 255).astype(np.uint8)


def overlaps(packed: Bytes, count: int) -> Floats:
    """The mean product of each two rows of `count` values."""
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % (4 * WIDTH))))
    return np.asarray(1 - 2 * _differences(padded.view(np.int32)) / count)


@kernel
def _differences(words: Array) -> Array:
    counts = np.zeros((len(words), len(words)), np.int32)
    for row in range(len(words)):
        for column in range(row):
            one, other, count = words[row], words[column], 0
            for at in range(0, len(one), WIDTH):
                count += int(total(real(bits_in((load(one, at) ^ load(other, at),)))))
            counts[row, column] = counts[column, row] = count
    return counts
