"""Fingerprints compared by their minutiae, and by their ridges where both sides have an image."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.errors import BadInput, NoTraitFound
from traitfuse.core.minutiae import MINUTIA
from traitfuse.core.pipeline import Matcher, Region
from traitfuse.core.settings import Settings
from traitfuse.matchers.minutiae import drawing, layout
from traitfuse.matchers.minutiae.cascade import compare_all
from traitfuse.matchers.minutiae.fields import find_fields
from traitfuse.matchers.minutiae.sieve import MinutiaeSieve
from traitfuse.matchers.minutiae.spirals import find_minutiae
from traitfuse.matchers.minutiae.template import central, pack
from traitfuse.matchers.minutiae.waves import find_waves

__all__ = ["MinutiaeMatcher", "extract"]

MIN_WITH_RIDGES, MIN_ALONE = 4, 8  # minutiae; with fewer, a print could not match even itself
MIN_ROOM = 200  # pixels to a minutia; in a denser crowd, any minutia finds a partner


def extract(pixels: Bytes) -> Array:
    """The minutiae of a grey print at 500 dpi with dark ridges: at most 255, best first."""
    if not pixels.size:
        return np.empty(0, MINUTIA)
    return find_minutiae(find_waves(find_fields(pixels)))


class MinutiaeMatcher(Matcher):
    """Needs no training. A raw score is near -log10 of the share of strangers who reach it."""

    traits = ("fingerprint",)

    def __init__(self, settings: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        self.settings = Settings.parse(settings)

    def encode(self, region: Region) -> Bytes:
        if region.minutiae is None and region.pixels.size:
            waves = find_waves(find_fields(region.pixels))
            minutiae, needed = central(find_minutiae(waves)), MIN_WITH_RIDGES
        else:
            given = np.empty(0, MINUTIA) if region.minutiae is None else region.minutiae
            waves, minutiae, needed = None, central(given), MIN_ALONE
        if len(minutiae) < needed:
            raise NoTraitFound(
                f"the print has {len(minutiae)} usable minutiae, and at least {needed} are needed; "
                "scan more of the finger's pad"
            )
        width, height = (np.ptp(minutiae[axis]) + 1 for axis in "xy")
        if width * height < MIN_ROOM * len(minutiae):
            raise NoTraitFound("the minutiae lie too close for a fingerprint; check the resolution")
        return pack(minutiae, waves)

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return compare_all(*_views(probes), *_views(references))

    def sieve(self) -> MinutiaeSieve:
        return MinutiaeSieve(self)

    def draw(self, region: Region) -> Mapping[str, Bytes]:
        if region.minutiae is not None:
            return {"minutiae": drawing.bare(central(region.minutiae))}
        fields = find_fields(region.pixels)
        waves = find_waves(fields)
        return drawing.steps(region.pixels, fields, waves, find_minutiae(waves))


def _views(templates: Bytes) -> tuple[Array, Array]:
    if templates.dtype != np.uint8 or templates.shape[1:] != (2 * layout.LENGTH,):
        raise BadInput(f"fingerprint templates are rows of {2 * layout.LENGTH} bytes")
    # Numba would compile every kernel again for arrays that differ in being writable.
    rows = np.ascontiguousarray(templates).view()
    rows.flags.writeable = False
    return rows.view(np.uint16), rows.view(np.int32)
