"""Judge whether a region shows skin with lines in it, from its contrast at four scales."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from traitfuse.core.arrays import Bytes, Floats
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.pipeline import Region
from traitfuse.imaging.pixels import resized, to_bytes

SCALES = (1, 2, 4, 8)  # px; the bands lie between Gaussian blurs of these widths
MIN_LINES = 0.16  # grey levels; rounding a smooth ramp to 8 bits gives 0.1
MAX_FLAT = 0.8  # the share of a region that may be pure glare or shadow
WHITE_NOISE_IN_LINES = 0.2  # white noise's contrast in the line band, for 1 in the finest
GAUSSIAN = 1.25  # the root mean square of Gaussian noise over its mean magnitude
# The least sparseness, line contrast and deviation of three kinds of scene: a face, a pale face,
# and an outline on a dark ground. Lower bounds would refuse skin with a speck or a dark corner.
SCENES = np.array([(1.37, 3.3, 36), (1.5, 4.1, 0), (1.46, 2.0, 42)])
# Stretching gives skin the contrast of a scene. Such skin is told by a logistic fit, as weights of
# its coherence, its symmetry, its share of broad shading and its busiest spots.
STRETCHED_SKIN = np.array([-8.6, -12.0, 10.9, -5.0])
STRETCHED_LEAD = 7.7  # lower takes more stretched skin, and more stretched faces
BLACK = 12  # grey levels that a stretch brings the darkest hundredth below
FAINT = 0.7  # grey levels of line contrast at which quality is at most one half


@dataclass(frozen=True)
class _Texture:
    """Each band's root mean square in grey levels, in the middle of the region."""

    grain: float
    lines: float
    veins: float
    shading: float
    sparseness: float
    """GAUSSIAN for noise; higher where the finest band has a few strong features."""
    mean: float
    deviation: float
    flat: float
    finest: Floats
    pixels: Bytes
    blurs: list[Floats]

    @classmethod
    def of(cls, pixels: Bytes) -> "_Texture":
        rows, columns = pixels.shape
        middle = slice(rows // 8, -rows // 8), slice(columns // 8, -columns // 8)
        grey = pixels.astype(np.float32)
        blurs = [grey] + [cv2.GaussianBlur(grey, (6 * s + 1, 6 * s + 1), s) for s in SCALES]
        bands = [finer[middle] - coarser[middle] for finer, coarser in pairwise(blurs)]
        grain, lines, veins, shading = (cv2.meanStdDev(band)[1].item() for band in bands)
        mean, deviation = (value.item() for value in cv2.meanStdDev(pixels))
        sparseness = grain / max(float(np.abs(bands[0]).mean()), 1e-6)
        flat = np.count_nonzero(np.abs(bands[1]) < 1e-3) / bands[1].size
        measures = grain, lines, veins, shading, sparseness, mean, deviation, flat
        return cls(*measures, bands[0], pixels, blurs)

    def is_blank(self) -> bool:
        return self.lines < MIN_LINES or self.flat > MAX_FLAT

    def is_noise(self) -> bool:
        """Skin has more contrast at each coarser scale. Noise has half, until it is blurred."""
        white = self.veins < 0.62 * self.lines or self.shading < 0.8 * self.veins
        blurred = self.sparseness < GAUSSIAN + 0.02 and self.veins > 0.28 * self.deviation
        return white or blurred

    def is_ridges(self) -> bool:
        """Strong detail at the finest scale, and little else: a fingerprint, or heavy noise."""
        contrast = self.grain / self.mean
        if self.veins < self.grain * min(4 * contrast, 0.3):
            return True
        fine = contrast > 0.028 and self.veins < 0.8 * self.grain
        # A sensor's scan lines run one way too, but stay weak beside the skin's own shading.
        weak = self.grain < min(0.22 * self.deviation, 2.2 * self.veins)
        return fine and (
            self.sparseness > 1.4
            or (_coherence(self.finest) > 0.43 and not (weak and self._is_stretched()))
        )

    def is_scene(self) -> bool:
        """A few sharp, strong edges, as of eyes. Skin is faint or, once enhanced, even."""
        sharp = self.veins < 2.1 * self.lines or self.lines > 3.6
        measures = self.sparseness, self.lines, self.deviation
        scene = sharp and bool((np.array(measures) > SCENES).all(axis=1).any())
        return scene and not (self._is_stretched() and self._skin_likeness() > STRETCHED_LEAD)

    def _is_stretched(self) -> bool:
        return bool(np.percentile(self.pixels, 1) <= BLACK)

    def _skin_likeness(self) -> float:
        """From measures that no change of contrast moves."""
        _, lines, _, shading = (finer - coarser for finer, coarser in pairwise(self.blurs))
        mirrored = (np.corrcoef(shading.ravel(), np.flip(shading, k).ravel())[0, 1] for k in (0, 1))
        spots = resized(np.abs(lines), (len(lines) // 8, lines.shape[1] // 8)) + 0.05
        busiest = np.divide(*np.percentile(spots, [95, 50]))
        ratios = np.log([self.deviation / self.shading, busiest])
        return float(STRETCHED_SKIN @ [_coherence(self.finest), max(mirrored), *ratios])

    def quality(self) -> float:
        """The share of the line band's power that is signal, times the share not lost to glare."""
        signal = max(self.lines**2 - (WHITE_NOISE_IN_LINES * self.grain) ** 2, 0)
        return (1 - self.flat) * signal / (self.lines**2 + FAINT**2)


def _coherence(band: Floats) -> float:
    """From 0 to 1: how far the detail within a few pixels runs one way."""
    across, down = cv2.Scharr(band, -1, 1, 0), cv2.Scharr(band, -1, 0, 1)
    xx, yy, xy = (cv2.blur(v, (11, 11)) for v in (across**2, down**2, across * down))
    return float(np.hypot(xx - yy, 2 * xy).sum() / (xx + yy).sum())


def skin_region(grey: Floats, outline: Floats | None = None, *, sure: bool = False) -> Region:
    """Refuse what is not skin. `sure` says that the outline of a hand or finger vouches for it."""
    pixels = to_bytes(grey)
    texture = _Texture.of(pixels)
    if texture.is_blank():
        raise NoTraitFound("the region is blank: it shows no lines; check the light and the focus")
    if texture.is_noise():
        raise NoTraitFound("the region shows noise or a fine pattern, not creases or veins")
    if texture.is_ridges():
        raise NoTraitFound("the region shows fine ridges or heavy noise, not creases or veins")
    if not sure and texture.is_scene():
        raise NoTraitFound("the region has the hard edges of a face or an outline, not plain skin")
    return Region(pixels, texture.quality(), outline)
