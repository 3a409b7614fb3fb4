"""Whether the samples of one subject show one person."""

from collections.abc import Sequence

from traitfuse.core.parts import TRAIT_NAMES
from traitfuse.gallery.decision import USUAL_THRESHOLD
from traitfuse.matchers import PRESETS
from traitfuse.recognizer import Recognizer, Sample, Stack

# Samples that are first enrolled together need only this. It stops a mix-up, and a higher score
# would turn new people away for one poor image.
TOGETHER = 2.0


def odd_ones(
    recognizer: Recognizer, enrolled: Sequence[Sample], new: Sequence[Sample]
) -> list[Sample]:
    """New samples that do not match the enrolled ones or, in a new slot, most of the others."""
    odd: list[Sample] = []
    for slot in sorted({s.slot for s in new if s.slot.trait in TRAIT_NAMES}):
        own = [sample for sample in new if sample.slot == slot]
        if known := [sample for sample in enrolled if sample.slot == slot]:
            odd += _unreached(recognizer, known, own, USUAL_THRESHOLD)
        elif recognizer.channel(slot.trait).kind == PRESETS[slot.trait].matcher:
            odd += _minority(recognizer, own)  # the other matchers miss too many true pairs for it
    return odd


def _minority(recognizer: Recognizer, samples: Sequence[Sample]) -> Sequence[Sample]:
    """All of them, if no group is more than half."""
    left = samples
    while 2 * len(left) > len(samples):
        rest = _unreached(recognizer, left[:1], left[1:], TOGETHER)
        if 2 * (len(left) - len(rest)) > len(samples):
            group = set(map(id, left)) - set(map(id, rest))
            return [sample for sample in samples if id(sample) not in group]
        left = rest
    return samples


def _unreached(
    recognizer: Recognizer, reached: Sequence[Sample], others: Sequence[Sample], limit: float
) -> Sequence[Sample]:
    """Those of `others` that no chain of matches leads to."""
    while reached and others:
        apart = Stack.each([sample] for sample in others)
        (scores,) = recognizer.compare(apart, Stack.one(reached)).values()
        verdicts = list(zip(others, scores.ravel() >= limit, strict=True))
        reached, others = ([s for s, near in verdicts if near == side] for side in (True, False))
    return others
