"""What a gallery holds, and the evidence for its thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from traitfuse.core.parts import TRAIT_NAMES
from traitfuse.fusion.measured import EDGES, measure
from traitfuse.fusion.scale import threshold
from traitfuse.gallery.current import Current
from traitfuse.gallery.decision import SUPPORT, USUAL_THRESHOLD
from traitfuse.gallery.duplicates import duplicate_threshold
from traitfuse.gallery.searching import DEFAULT_FPIR
from traitfuse.storage.schema import FORMAT


@dataclass(frozen=True)
class Evidence:
    matcher: str
    impostor_pairs: int
    """Pairs of different subjects that the gallery has scored."""
    set_aside: int
    """Those of them that are taken for one person under two names."""
    fmr_at_score: Mapping[str, float]
    """The share of the others that reach 2, 3 and 4 on the model's scale."""
    scale: str
    """"model" while the model's scale keeps its promise here, and otherwise "measured"."""
    needed_for_4: float
    """The score on the model's scale that counts as 4 in this gallery."""


@dataclass(frozen=True)
class Info:
    format: int
    subjects: int
    samples: Mapping[str, int]
    """Of each part."""
    model: str
    upgrading: bool
    """An upgrade has begun, and not ended."""
    thresholds: Mapping[str, float]
    """The default ones, at this size."""
    evidence: Mapping[str, Evidence]
    """For each channel that has samples."""


def describe(current: Current) -> Info:
    with current.reading() as view:
        samples = view.samples()
    subjects, evidence = current.state.subjects, {}
    for trait in dict.fromkeys(slot.trait for slot in samples):
        own = measure(current.tallies.get(trait, np.zeros(len(EDGES) - 1, int)))
        needed = 4.0 if own.scale is None else max(4.0, own.scale.raw_for(4.0))
        evidence[trait] = Evidence(
            current.model.channel(trait).kind,
            own.pairs,
            own.set_aside,
            {str(score): rate for score, rate in own.rates.items()},
            "model" if own.scale is None else "measured",
            needed,
        )
    thresholds = {
        "verify": USUAL_THRESHOLD,
        "identify": threshold(DEFAULT_FPIR, "fpir", subjects),
        "duplicate": duplicate_threshold(subjects),
        "each_trait": SUPPORT,
    }
    parts = {str(slot): count for slot, count in samples.items() if slot.trait in TRAIT_NAMES}
    upgrading = current.state.next_model is not None
    return Info(FORMAT, subjects, parts, current.model.name, upgrading, thresholds, evidence)
