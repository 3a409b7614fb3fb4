"""From regions to the network's input."""

from collections.abc import Sequence

import cv2
import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.pipeline import Region
from traitfuse.imaging.pixels import resized, to_grey
from traitfuse.matchers.gabor_fisher.pose import centred

SIDE = 128  # pixels
DARK = 8  # grey levels added before the logarithm; fewer raise the noise in shadows
SHADING = 6.0  # pixels; what is wider than this is lighting, and no line
FAINT = 0.1  # of the mean contrast's square; less brings up fainter lines, and noise with them


def planes(region: Region, *, evened: bool, turned: bool = False) -> Floats:
    """One square for each part. `turned` turns the reversible ones by half a circle."""
    squares = []
    for part in region.members:
        square = _evened(part) if evened else _square(part) / 255
        squares.append(square[::-1, ::-1] if turned and part.reversible else square)
    return np.stack(squares)


def stacked(regions: Sequence[Region], *, evened: bool) -> Floats:
    """The planes of all regions, at half precision, which halves the memory."""
    shape = planes(regions[0], evened=False).shape
    made = in_parallel(lambda region: planes(region, evened=evened), regions)
    return np.fromiter(made, np.dtype((np.float16, shape)), len(regions))


def _square(region: Region) -> Floats:
    if not region.pixels.size:
        raise NoTraitFound("the network needs an image, and a minutiae record holds none")
    grey = to_grey(region.pixels)
    if region.trait == "fingerprint":
        return np.asarray(128 + 64 * centred(grey, SIDE), np.float32).clip(0, 255)
    return resized(grey.astype(np.float32), (SIDE, SIDE))


def _evened(region: Region) -> Floats:
    """Without the lighting, and with the same contrast everywhere."""
    lines = np.log(_square(region) + DARK)
    lines -= cv2.GaussianBlur(lines, (0, 0), SHADING)
    if region.trait == "finger_vein":  # all fingers are shaded alike, at their edges and joints
        for axis in (0, 1):
            lines -= np.median(lines, axis=axis, keepdims=True)
    # Contrast varies slowly, so a sixteenth of the pixels tell it.
    power = cv2.GaussianBlur(resized(lines * lines, (SIDE // 4,) * 2), (0, 0), SHADING / 2)
    contrast = np.sqrt(power + FAINT * power.mean() + 1e-8)
    return np.asarray(lines / resized(contrast, (SIDE, SIDE)), np.float32)
