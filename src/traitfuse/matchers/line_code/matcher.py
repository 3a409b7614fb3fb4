"""The matcher: a quick coarse comparison of every pair, and fine ones of the promising."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import cv2
import numpy as np
from pydantic import Field

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import BadInput, NoTraitFound
from traitfuse.core.pipeline import Matcher, Region
from traitfuse.core.settings import Settings
from traitfuse.imaging.pixels import resized
from traitfuse.matchers.line_code.adaptation import shared_pattern
from traitfuse.matchers.line_code.cleaning import blind_cells, levelled
from traitfuse.matchers.line_code.elastic import UNIT, Stage, warp_scores
from traitfuse.matchers.line_code.encoding import (
    BIT_DIRECTIONS,
    DIRECTIONS,
    DISCOUNT,
    DISCOUNT_STEPS,
    QUALITY,
    REVERSIBLE,
    discounted,
    mirrored,
    responses,
    to_cells,
)
from traitfuse.matchers.line_code.sieve import LineSieve

CAP = 6  # spreads; lower costs weak genuine pairs, higher lets one shared smudge count for more
MIRROR_DISCOUNT = 3.0  # what a pair loses for each unit by which both resemble their mirror images
FLOOR = 1.5  # raw scores of pairs that pass the gate start here, and the others stay below

# The coarse stage misses more of the true pairs where lines are faint, so their gate is lower.
FAINT, CLEAR = 0.76, 0.84  # qualities

Side = Annotated[int, Field(ge=64, le=160, multiple_of=32)]
Pixels = Annotated[float, Field(ge=1, le=24)]
Costs = tuple[Annotated[float, Field(ge=0, le=4)], Annotated[float, Field(ge=0, le=8)]]


class LineCodeSettings(Settings):
    """Lengths are in the region's pixels, and costs in spreads. The defaults suit palms."""

    shape: tuple[Side, Side] = (128, 128)
    across: Pixels = 1.5
    along: Pixels = 4.0
    wavelength: Annotated[float, Field(ge=3, le=24)] = 6.5
    level_rows: bool = False
    """Compare each response with its row's median, which removes a finger's own shading."""
    harsh: Annotated[float, Field(gt=1)] = 4.0
    """Contrast of this many times the image's median is an outline or a speck, and is ignored."""
    glare_rim: Annotated[int, Field(ge=0, le=32, multiple_of=2)] = 6
    """How far round a glare lines are ignored, as its rim is one that strangers share."""
    costs: Costs = (0.25, 0.75)
    """Of a warp of one step between neighbouring blocks, and of two."""
    coarse_costs: Costs = (0.25, 0.5625)
    better_half: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The weight of the better-matching half. A rolled finger shows only half of what it did."""
    gates: tuple[float, float] = (2.1, 2.3)
    """The coarse score that earns a fine comparison, for a faint image and for a clear one."""
    confirm: float = 2.1
    """The fine score from which a pair is also compared the other way round."""
    mirror_scores: tuple[float, float] = (2.13, 2.6)
    """Against its own mirror images, the mean score that skin seldom passes, and the most."""
    exhaustive: bool = False
    """Compare every pair finely, and skip the coarse stage."""


class LineCode(Matcher):
    settings: LineCodeSettings

    def __init__(self, settings: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        self.settings = own = LineCodeSettings.parse(settings)
        rows, columns = own.shape[0] // 2, own.shape[1] // 2
        self._pattern = state.get("pattern")
        if self._pattern is not None and self._pattern.shape != (DIRECTIONS, rows, columns):
            raise BadInput("the fitted pattern does not suit the region's shape")
        self._fine = Stage(0, rows, 1, 32, *_fixed_point(*own.costs, CAP), own.better_half)
        self.coarse = Stage(
            rows, rows // 2, 2, 16, *_fixed_point(*own.coarse_costs, CAP), own.better_half
        )

    def encode(self, region: Region) -> Bytes:
        planes, flat = self._responses(region)
        if self._pattern is not None:
            planes -= self._pattern * np.abs(planes).mean()
        notes = np.zeros((1, planes.shape[2]), np.uint8)
        notes[0, QUALITY], notes[0, REVERSIBLE] = round(255 * region.quality), region.reversible
        fine, coarse = to_cells(planes, flat)
        notes[0, DISCOUNT] = min(round(DISCOUNT_STEPS * self._discount(fine)), 255)
        return np.concatenate([fine, coarse, notes]).ravel()

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        probes, references = self.cells(probes), self.cells(references)
        scores = self._cascade(probes, references, np.ones((len(probes), len(references)), bool))
        either_end = np.logical_or.outer(probes[:, -1, REVERSIBLE], references[:, -1, REVERSIBLE])
        if either_end.any():
            scores = np.fmax(scores, self._cascade(self.reversed(probes), references, either_end))
        return discounted(scores, probes[:, -1, DISCOUNT], references[:, -1, DISCOUNT])

    def fit(self, regions: Sequence[Region], classes: Sequence[str]) -> Self:
        planes = in_parallel(lambda region: self._responses(region)[0], regions)
        pattern = shared_pattern(planes, classes)
        return type(self)(self.settings.model_dump(), {"pattern": pattern})

    def state(self) -> Mapping[str, Array]:
        return {} if self._pattern is None else {"pattern": self._pattern}

    def sieve(self) -> LineSieve:
        return LineSieve(self)

    def draw(self, region: Region) -> Mapping[str, Bytes]:
        planes, _ = self._responses(region)
        darkest = -planes.min(axis=0)
        hue = np.take(BIT_DIRECTIONS, planes.argmin(axis=0)) * (180 // DIRECTIONS)
        depth = np.clip(255 * darkest / max(np.percentile(darkest, 98), 1e-9), 0, 255)
        lines = np.dstack([hue, np.full_like(hue, 200), depth]).astype(np.uint8)
        cells = self.cells(self.encode(region)[None])[0, : self._fine.rows]
        bits = np.unpackbits(cells[None], axis=0, bitorder="little")[np.argsort(BIT_DIRECTIONS)]
        framed = np.pad(bits * 255, ((0, 0), (1, 1), (1, 1)), constant_values=128)
        return {
            "lines, by direction": cv2.cvtColor(lines, cv2.COLOR_HSV2RGB).view(np.uint8),
            "code, eight directions": np.block([list(framed[:4]), list(framed[4:])]),
        }

    def _cascade(self, probes: Bytes, references: Bytes, wanted: Array) -> Floats:
        if self.settings.exhaustive:
            return self._finely(probes, references, wanted)
        gates = np.minimum.outer(self._gates(probes), self._gates(references))
        margins = warp_scores(probes, references, wanted, self.coarse) - gates
        fine = self._finely(probes, references, margins >= 0)
        return np.asarray(np.fmax(np.minimum(margins, 0) + FLOOR, fine))

    def _finely(self, probes: Bytes, references: Bytes, wanted: Array) -> Floats:
        scores = warp_scores(probes, references, wanted, self._fine)
        promising = scores >= self.settings.confirm
        back = warp_scores(references, probes, promising.T.copy(), self._fine).T
        return np.where(promising, (scores + back) / 2, scores)

    def _discount(self, fine: Bytes) -> float:
        """A region's mirror images are strangers from its own sensor, and must score as such.

        Block noise, coarse pixels and a bare lamp's glow look alike in a mirror, as skin does not.
        """
        own = warp_scores(mirrored(fine), fine[None], np.ones((3, 1), bool), self._fine)
        usual, most = self.settings.mirror_scores
        if own.max() > most:
            raise NoTraitFound("the region shows a regular pattern or compression noise, not skin")
        return MIRROR_DISCOUNT * max(float(own.mean()) - usual, 0)

    def reversed(self, cells: Bytes) -> Bytes:
        """The cells of regions that are turned by half a circle."""
        fine, coarse, notes = np.split(cells, [self.coarse.top, -1], axis=1)
        return np.concatenate([fine[:, ::-1, ::-1], coarse[:, ::-1, ::-1], notes], axis=1)

    def _gates(self, cells: Bytes) -> Floats:
        gates = np.interp(cells[:, -1, QUALITY] / 255, (FAINT, CLEAR), self.settings.gates)
        return gates.astype(np.float32)

    def _responses(self, region: Region) -> tuple[Floats, Array]:
        own = self.settings
        pixels = resized(region.pixels, own.shape)
        image, seams = levelled(pixels)
        planes = responses(image, own.across, own.along, own.wavelength)
        if own.level_rows:
            planes -= np.sort(planes)[..., planes.shape[2] // 2, None]
        return planes, blind_cells(pixels, seams, planes, own.harsh, own.glare_rim)

    def cells(self, templates: Bytes) -> Bytes:
        """Each template as rows: of fine cells, of coarse ones, and one of notes."""
        rows, columns = self._fine.rows + self.coarse.rows + 1, self.settings.shape[1] // 2
        if templates.shape[1:] != (rows * columns,):
            raise BadInput("these templates were made with other settings")
        return templates.reshape(len(templates), rows, columns)


def _fixed_point(one_step: float, two_steps: float, cap: float) -> tuple[int, int, int]:
    return round(one_step * UNIT), round(two_steps * UNIT), round(cap * UNIT)
