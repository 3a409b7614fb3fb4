"""Find a fingerprint, bring it to 500 dpi, and refuse whatever is not one."""

import cv2
import numpy as np

from traitfuse.core.arrays import Bytes, Floats
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.minutiae import DPI
from traitfuse.core.pipeline import NO_PIXELS, Region, Scan, Trait
from traitfuse.imaging.pixels import resized, to_grey
from traitfuse.traits.fingerprint.contact import CELL, find_contact
from traitfuse.traits.fingerprint.ridges import WINDOW, Ridges, measure_ridges

MM = 25.4 / DPI  # a pixel
MAX_SIDE = 4000  # pixels at 500 dpi, or 20 cm
MARGIN = 8  # pixels around the print, for the ridge filters
MIN_AREA = 6000  # pixels, or 15 mm²
PERIODS, USUAL_PERIOD = (5.9, 14.5), 9.2  # pixels at 500 dpi
SURE_PERIOD = 10.0  # pixels; a longer one may be the overtone of ridges too coarse for the windows
MIN_PURITY = 0.25  # lower takes in poorer prints, and then the creases of palms and faces
SAMENESS_COST = 1.6  # windows that look alike may all show one lucky spot, so need more purity
PURITIES = (0.0, 2.5)  # typical of a barely usable print, and of a perfect one
MAX_SAMENESS = 0.9  # lower refuses wavier gratings, and then small prints with straight ridges
FULL_AREA = 50_000  # pixels; a larger print is hardly easier to recognise
FULL_MINUTIAE = 40  # the same, for a record with no image


def locate(scan: Scan) -> Region:
    """Crop the print, at 500 dpi."""
    if scan.minutiae is not None:
        quality = min(len(scan.minutiae) / FULL_MINUTIAE, 1.0)
        return Region(NO_PIXELS, quality, minutiae=scan.minutiae)
    dpi = DPI if scan.dpi is None else scan.dpi
    grey = _resampled(scan.picture, dpi)
    contact = find_contact(grey)
    area = np.count_nonzero(contact) * CELL**2
    if area < MIN_AREA:
        raise NoTraitFound("the image is blank or nearly so; press the finger flat on the sensor")
    ridges = measure_ridges(grey, contact)
    _check(ridges, grey, dpi)

    x, y, width, height = (CELL * side for side in cv2.boundingRect(contact))
    left, top = max(x - MARGIN, 0), max(y - MARGIN, 0)
    pixels = grey[top : y + height + MARGIN, left : x + width + MARGIN].copy()
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * pixels.shape[::-1] + (left, top)
    clearness = np.interp(ridges.typical_purity, PURITIES, (0.01, 1))
    quality = float(np.sqrt(clearness * min(area / FULL_AREA, 1)))
    return Region(pixels, quality, (corners * dpi / DPI).astype(np.float32))


def _resampled(picture: Floats, dpi: float) -> Bytes:
    rows, columns = (side * DPI / dpi if dpi > 0 else 0 for side in picture.shape[:2])
    if not (min(rows, columns) >= WINDOW and max(rows, columns) <= MAX_SIDE):
        size = "large" if max(rows, columns) > MAX_SIDE else "small"
        raise NoTraitFound(
            f"at {dpi:g} dpi the image measures {columns * MM:.0f} × "
            f"{rows * MM:.0f} mm, too {size} for a fingerprint; check the dpi"
        )
    grey = to_grey(picture)
    if dpi != DPI:
        method = cv2.INTER_AREA if dpi > DPI else cv2.INTER_CUBIC
        grey = cv2.resize(grey, (round(columns), round(rows)), interpolation=method).clip(0, 1)
    return np.asarray(cv2.convertScaleAbs(grey, alpha=255), np.uint8)


def _check(ridges: Ridges, grey: Bytes, dpi: float) -> None:
    period = _period(ridges, grey)
    if period is None and _is_pure(ridges):
        raise NoTraitFound("the pattern is too regular for a fingerprint; scan the finger's pad")
    if period is None:
        raise NoTraitFound(
            "no fingerprint ridges show; if this is a print, clean the sensor and scan it again"
        )
    if not PERIODS[0] <= period <= PERIODS[1]:
        raise NoTraitFound(
            f"at {dpi:g} dpi the ridge period is {period * MM:.2f} mm, but a finger's is about "
            f"{USUAL_PERIOD * MM:.2f} mm; about {round(dpi * period / USUAL_PERIOD, -1):g} dpi "
            "would fit"
        )


def _period(ridges: Ridges, grey: Bytes) -> float | None:
    """The period of the ridges, if there are any. Coarse ones show only in a smaller copy."""
    period = ridges.period if _are_ridges(ridges) else None
    if period is not None and period < SURE_PERIOD:
        return period
    for zoom in (2, 4):
        if min(grey.shape) >= 2 * WINDOW * zoom:
            small = resized(grey, (len(grey) // zoom, grey.shape[1] // zoom))
            coarse = measure_ridges(small, find_contact(small))
            purer = period is None or coarse.purity > ridges.purity
            if purer and _are_ridges(coarse) and coarse.period * zoom > PERIODS[1]:
                return coarse.period * zoom
    return period


def _are_ridges(ridges: Ridges) -> bool:
    return _is_pure(ridges) and ridges.sameness <= MAX_SAMENESS


def _is_pure(ridges: Ridges) -> bool:
    return ridges.purity >= MIN_PURITY + SAMENESS_COST * ridges.sameness


FINGERPRINT = Trait("fingerprint", locate, site="fingertip")
