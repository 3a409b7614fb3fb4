"""A fingerprint's minutiae as an ISO or ANSI record, for other systems."""

from dataclasses import replace

import numpy as np

from traitfuse.core.errors import BadInput
from traitfuse.core.minutiae import DPI
from traitfuse.core.parts import Part
from traitfuse.imaging.load import load
from traitfuse.imaging.records import POSITIONS, write_record
from traitfuse.matchers.minutiae import MinutiaeMatcher, extract
from traitfuse.traits import TRAITS


def export_minutiae(part: Part, format: str = "iso-2005") -> bytes:
    """From an image, in the whole image's coordinates at 500 dpi, or from another record."""
    if part.slot.trait != "fingerprint":
        raise BadInput(f"only a fingerprint has minutiae, not a {part.slot.trait}")
    with part.naming_errors():
        scan = load(part)
        region = TRAITS["fingerprint"].locate(scan)
        minutiae = extract(region.pixels) if region.minutiae is None else region.minutiae
        # Refuses a record that could not be enrolled.
        MinutiaeMatcher({}, {}).encode(replace(region, minutiae=minutiae))
    zoom = DPI / (scan.dpi or DPI)
    if region.outline is not None:
        for axis, corner in zip("xy", region.outline[0], strict=True):
            minutiae[axis] += corner * zoom
    rows, columns = np.rint(np.multiply(scan.picture.shape[:2], zoom)).astype(int).tolist()
    position = POSITIONS.get(part.slot.position, POSITIONS["unknown"])
    return write_record(minutiae, (rows, columns), format, position, region.quality)
