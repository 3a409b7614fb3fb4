"""The matcher. A template is the projected point, and then that of the region turned round."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import BadInput
from traitfuse.core.pipeline import Matcher, Region
from traitfuse.imaging.pixels import to_bytes
from traitfuse.matchers.gabor_fisher.bank import magnitudes
from traitfuse.matchers.gabor_fisher.codes import both_ways, image_of, joined_code
from traitfuse.matchers.gabor_fisher.distances import similarities
from traitfuse.matchers.gabor_fisher.projection import Projection
from traitfuse.matchers.gabor_fisher.reduction import fit_projection
from traitfuse.matchers.gabor_fisher.settings import GaborFisherSettings
from traitfuse.matchers.gabor_fisher.typical import Typical
from traitfuse.matchers.turning import BothWays, either_way

NUMBER = np.dtype("<f4")


class GaborFisher(Matcher):
    settings: GaborFisherSettings
    joins = True

    def __init__(self, settings: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        self.settings = GaborFisherSettings.parse(settings)
        self.holds_samples = not self.settings.is_linear
        self._fitted = None
        if state:
            self._fitted = Typical.from_state(state), Projection.from_state(self.settings, state)

    def encode(self, region: Region) -> Bytes:
        given, turned = both_ways(region, self.settings.step)
        first = self._point(given)
        second = first if np.array_equal(given, turned) else self._point(turned)
        return np.concatenate([first, second]).astype(NUMBER).ravel().view(np.uint8)

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        sides = map(self._points, (probes, references))
        return either_way(partial(similarities, settings=self.settings), *sides)

    def fit(self, regions: Sequence[Region], classes: Sequence[str]) -> Self:
        usable = [pair for pair in zip(regions, classes, strict=True) if pair[0].imaged]
        if not usable:
            raise BadInput("Gabor features need images to train on, and minutiae records hold none")
        regions, classes = zip(*usable, strict=True)
        typical = Typical.of(regions, self.settings.step)
        codes = in_parallel(lambda r: typical.removed(joined_code(r, self.settings.step)), regions)
        projection = fit_projection(np.array(list(codes)), classes, self.settings)
        return type(self)(self.settings.model_dump(), typical.state() | projection.state())

    def state(self) -> Mapping[str, Array]:
        return {key: own for step in self._fitted or () for key, own in step.state().items()}

    def draw(self, region: Region) -> Mapping[str, Bytes]:
        pictures = {}
        for part in region.members:
            image, suffix = image_of(part), f", {part.trait}" if region.parts else ""
            maps = magnitudes(image, self.settings.step)
            maps /= maps.max(axis=(2, 3), keepdims=True) + 1e-12
            framed = np.pad(maps, ((0, 0), (0, 0), (0, 1), (0, 1)))
            pictures[f"filtered image{suffix}"] = to_bytes(image - image.min())
            pictures[f"magnitudes{suffix}"] = to_bytes(np.block([list(row) for row in framed]))
        return pictures

    def _steps(self) -> tuple[Typical, Projection]:
        if self._fitted is None:
            raise BadInput("the gabor-fisher matcher must be trained first")
        return self._fitted

    def _point(self, code: Array) -> Floats:
        typical, projection = self._steps()
        return projection(typical.removed(code)[None])

    def _points(self, templates: Bytes) -> BothWays:
        dimensions = len(self._steps()[1].offset)
        if templates.shape[1:] != (2 * dimensions * NUMBER.itemsize,):
            raise BadInput("these templates were made with another model")
        points = np.ascontiguousarray(templates).view(NUMBER)
        given, turned = points[:, :dimensions], points[:, dimensions:]
        return BothWays(given, turned, (given != turned).any(axis=1))
