"""Remove from a code what all images of its trait share, whichever way round they lie.

Images unlike the training set, such as right palms after training on left ones, all differ from
its mean in the same way. Left in, that difference makes any two of them match.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import BadInput
from traitfuse.core.pipeline import Region
from traitfuse.matchers.gabor_fisher.codes import as_code, code_of, image_of

MIRRORS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
MAX_REGIONS = 1000  # more would steady the means a little, and slow the fit


@dataclass(frozen=True)
class Typical:
    bases: Sequence[Floats]
    """For each part, orthonormal rows that span its mean code and that of each mirror image."""

    @classmethod
    def of(cls, regions: Sequence[Region], step: int) -> Self:
        def mirrored_codes(region: Region) -> Floats:
            image = image_of(region)
            return np.array([code_of(image[::y, ::x], step) for y, x in MIRRORS], float)

        chosen = np.random.default_rng(0).permutation(len(regions))[:MAX_REGIONS].tolist()
        bases = []
        for parts in zip(*(regions[k].members for k in chosen), strict=True):
            sums = sum(in_parallel(mirrored_codes, parts))
            bases.append(np.linalg.qr(np.transpose(sums))[0].T.astype(np.float32, order="C"))
        return cls(bases)

    @classmethod
    def from_state(cls, state: Mapping[str, Array]) -> Self:
        bases = list[Floats]()
        while (basis := state.get(f"typical{len(bases)}")) is not None:
            bases.append(basis)
        if not bases or any(own.ndim != 2 or own.dtype != np.float32 for own in bases):
            raise BadInput("the fitted mean codes are damaged")
        return cls(bases)

    def state(self) -> dict[str, Array]:
        return {f"typical{number}": basis for number, basis in enumerate(self.bases)}

    def removed(self, code: Array) -> Array:
        ends = np.cumsum([basis.shape[1] for basis in self.bases])
        if ends[-1] != len(code):
            raise BadInput("the model was fitted to other traits than these")
        parts = zip(np.split(code.astype(np.float32), ends[:-1]), self.bases, strict=True)
        return as_code(np.concatenate([part - (basis @ part) @ basis for part, basis in parts]))
