"""Whether a probe is a given person."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike
from traitfuse.core.parts import TRAIT_NAMES, Parts, Slot, as_parts, check_count
from traitfuse.fusion.scale import threshold
from traitfuse.gallery.probe import Probe, acquire
from traitfuse.recognizer import Recognizer, Sample, Stack
from traitfuse.recognizer.sources import Sources, link, same_site

DEFAULT_FMR = 1e-4
USUAL_THRESHOLD = threshold(DEFAULT_FMR, "fmr")
SUPPORT = 3.0  # the score at which a trait supports a match on its own
USUAL_TRAITS = 2  # so that one stolen trait is not enough


@dataclass(frozen=True)
class Decision:
    accepted: bool
    score: float
    """Fused over all parts; 0 when none could be compared."""
    threshold: float
    parts: Mapping[str, float | str]
    """Each part's score, or why it was not used."""
    reason: str

    def __bool__(self) -> bool:
        """So that `if gallery.verify(...)` does not let everyone in."""
        return self.accepted


def compare(
    first: Parts,
    second: Parts,
    *,
    fmr: float = DEFAULT_FMR,
    min_traits: int | None = None,
    model: PathLike | Recognizer | None = None,
) -> Decision:
    """Whether two captures are of one person, as if `first` had been enrolled."""
    limit, recognizer = threshold(fmr, "fmr"), Recognizer.open(model)
    check_min_traits(min_traits)
    sides = as_parts(first), as_parts(second)
    slots = [{part.slot for part in side} for side in sides]
    if not slots[0] & slots[1]:
        names = " with ".join(", ".join(sorted(map(str, side))) for side in slots)
        raise BadInput(f"cannot compare {names}: the trait and the position must be the same")
    enrolled = recognizer.with_joins([acquire(recognizer, part) for part in sides[0]])
    recognizer = recognizer.among(Stack.one(enrolled), ["the first capture"])
    return decide(recognizer, Probe.of(recognizer, sides[1]), enrolled, limit, min_traits)


def check_min_traits(min_traits: int | None) -> None:
    if min_traits is not None:
        check_count(min_traits, "min_traits")


def decide(
    recognizer: Recognizer,
    probe: Probe,
    enrolled: Sequence[Sample],
    limit: float,
    min_traits: int | None,
) -> Decision:
    scores = recognizer.compare(probe.stack, Stack.one(enrolled))
    known = ", ".join(sorted({str(sample.slot) for sample in enrolled}))
    parts: dict[str, float | str] = {
        str(slot): scores[slot].item() if slot in scores else f"not enrolled; there is {known}"
        for slot in probe.stack.slots
    }
    parts.update(probe.refused)
    if not scores:
        return Decision(False, 0.0, limit, parts, "none of these parts is enrolled")
    if not (deciding := recognizer.deciding(scores)):
        reason = "this model needs its traits together, both at enrolment and now"
        return Decision(False, 0.0, limit, parts, reason)
    score = float(recognizer.fuse(deciding, [probe.sources]).item())
    if not score >= limit:
        return Decision(False, score, limit, parts, f"the score is below {limit:.3g}")
    enrolled = [sample for sample in enrolled if sample.slot.trait in TRAIT_NAMES]
    scores = {slot: own for slot, own in scores.items() if slot.trait in TRAIT_NAMES}
    needed = min_traits or int(usual_traits(_distinct_traits(enrolled)))
    if needed > 1 and (lack := _lack_of_support(recognizer, probe, enrolled, scores, needed)):
        return Decision(False, score, limit, parts, lack)
    return Decision(True, score, limit, parts, f"the score reaches {limit:.3g}")


def usual_traits(enrolled: Array | int) -> Array:
    """How many traits must support a match by default, where so many are enrolled."""
    return np.asarray(np.minimum(USUAL_TRAITS, enrolled))


def supports(
    recognizer: Recognizer, scores: Mapping[Slot, Floats], sources: Sequence[Sources], trait: str
) -> Array:
    """For each pair, whether the trait supports a match on its own evidence."""
    own = {slot: score for slot, score in scores.items() if slot.trait == trait}
    return recognizer.fuse(own, sources) >= SUPPORT


def _distinct_traits(enrolled: Sequence[Sample]) -> int:
    """Traits that were enrolled from the very same images are one."""
    images: dict[str, set[bytes]] = {}
    for sample in enrolled:
        images.setdefault(sample.slot.trait, set()).add(sample.region.pixels.tobytes())
    return len({frozenset(own) for own in images.values()})


def _lack_of_support(
    recognizer: Recognizer,
    probe: Probe,
    enrolled: Sequence[Sample],
    scores: Mapping[Slot, Floats],
    needed: int,
) -> str | None:
    """Why fewer than `needed` different traits support the match, if they do.

    A stolen palmprint that is presented as a palm vein can match on its creases. It then matches
    the enrolled palmprint at least as well, and the two count as one trait.
    """

    def poses(real: str, claimed: str) -> bool:
        slot = max((s for s in scores if s.trait == claimed), key=lambda s: scores[s].item())
        return any(
            recognizer.resemblance(view, [e for e in enrolled if e.slot == other])
            >= scores[slot].item()
            for sample in probe.samples
            if sample.slot == slot
            for view in (_turns(sample) if same_site(real, claimed) else [sample])
            for other in {e.slot for e in enrolled if e.slot.trait == real}
        )

    def count(linked: Callable[[str, str], bool]) -> int:
        return len(set(link(supporting, lambda a, b: linked(a, b) or linked(b, a)).values()))

    traits = sorted({slot.trait for slot in scores})
    supporting = [t for t in traits if supports(recognizer, scores, [probe.sources], t).item()]
    rule = f"{needed} different traits must each score {SUPPORT:g}"
    if len(supporting) < needed:
        return f"{rule}, and {len(supporting)} did"
    # The first count spares the costly test within one site, where the other traits are enough.
    if count(lambda a, b: same_site(a, b) or poses(a, b)) >= needed or count(poses) >= needed:
        return None
    return f"{rule}, but one part fits another trait's enrolment as well as its own"


def _turns(sample: Sample) -> Iterator[Sample]:
    """The region in all eight orientations, as users' own tools crop in any of them."""
    for pixels in (sample.region.pixels, sample.region.pixels.T):
        for turns in range(4):
            turned = np.ascontiguousarray(np.rot90(pixels, turns))
            yield sample._replace(region=replace(sample.region, pixels=turned))
