"""Matchers by name, and the one that each trait gets by default."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from traitfuse.core.pipeline import Matcher
from traitfuse.matchers.associative_memory import AssociativeMemory
from traitfuse.matchers.face_embedding import FaceEmbedding
from traitfuse.matchers.gabor_fisher import GaborFisher
from traitfuse.matchers.hand_network import HandNetwork
from traitfuse.matchers.line_code import LineCode
from traitfuse.matchers.minutiae import MinutiaeMatcher

MATCHERS: dict[str, type[Matcher]] = {
    "line-code": LineCode,
    "minutiae": MinutiaeMatcher,
    "face-embedding": FaceEmbedding,
    "gabor-fisher": GaborFisher,
    "hand-network": HandNetwork,
    "associative-memory": AssociativeMemory,
}


class Preset(NamedTuple):
    """A matcher with the scale that was measured for it, at just these settings."""

    matcher: str
    settings: Mapping[str, Any]
    knots: tuple[tuple[float, float], ...]
    """(raw score, score) pairs. benchmarks/accuracy.py shows what each set gives against them."""


_PALM = Preset(
    "line-code",
    {},
    knots=((1, 0), (1.5, 0.1), (2.02, 0.4), (2.08, 1), (2.16, 2), (2.28, 3), (2.44, 4), (2.54, 5)),
)
_FINGER = Preset(
    "line-code",
    {
        "shape": (64, 160),
        "across": 1.7,
        "along": 2.6,
        "wavelength": 7.0,
        "level_rows": True,
        "harsh": 2.5,
        "glare_rim": 0,
        "costs": (0.4375, 1.25),
        "coarse_costs": (0.375, 0.9375),
        "better_half": 0.5,
        "gates": (2.29, 2.29),
        "confirm": 1.85,
        "mirror_scores": (2.2, 2.9),
    },
    knots=((1, 0), (1.4, 0.2), (1.75, 0.6), (1.86, 1), (2, 2), (2.14, 3), (2.29, 4)),
)
_FINGERPRINT = Preset(
    "minutiae", {}, knots=((0.2, 0), (0.7, 0.25), (1.2, 1), (2.3, 2), (3.6, 3), (4.7, 4))
)
_FACE = Preset(
    "face-embedding",
    {},
    knots=((0.2, 0), (0.33, 0.3), (0.42, 1), (0.48, 2), (0.53, 3), (0.58, 4), (0.64, 5)),
)
PRESETS = {
    "palmprint": _PALM,
    "palm_vein": _PALM,
    "finger_vein": _FINGER,
    "fingerprint": _FINGERPRINT,
    "face": _FACE,
}
