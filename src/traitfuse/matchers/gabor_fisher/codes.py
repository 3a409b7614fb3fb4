"""From a region of any trait to its Gabor features, as one byte each."""

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.pipeline import Region
from traitfuse.imaging.pixels import resized, to_grey
from traitfuse.matchers.gabor_fisher.bank import features
from traitfuse.matchers.gabor_fisher.pose import centred

SIDE = 128  # pixels
FINGER_SHAPE = (64, 160)
UNIT = 16  # steps in a standard deviation; more would clip the strongest responses


def image_of(region: Region) -> Floats:
    """The grey image, of a fixed size for each trait, that the bank filters."""
    if not region.pixels.size:
        raise NoTraitFound("Gabor features need an image, and a minutiae record holds none")
    grey = to_grey(region.pixels)
    if region.trait == "fingerprint":
        return centred(grey, SIDE)
    shape = FINGER_SHAPE if region.trait == "finger_vein" else (SIDE, SIDE)
    return resized(grey.astype(np.float32), shape)


def code_of(image: Floats, step: int) -> Array:
    return as_code(UNIT * features(image, step))


def as_code(steps: Floats) -> Array:
    return np.asarray(np.rint(steps).clip(-127, 127), np.int8)


def joined_code(region: Region, step: int) -> Array:
    """The codes of a region's parts, end to end."""
    return np.concatenate([code_of(image_of(part), step) for part in region.members])


def both_ways(region: Region, step: int) -> tuple[Array, Array]:
    """The joined code, and the same with its reversible parts turned by half a circle."""
    given, turned = [], []
    for part in region.members:
        image = image_of(part)
        given.append(code_of(image, step))
        turned.append(code_of(image[::-1, ::-1], step) if part.reversible else given[-1])
    return np.concatenate(given), np.concatenate(turned)
