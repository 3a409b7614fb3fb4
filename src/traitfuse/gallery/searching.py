"""Search: the index names a few subjects, and each of them is scored as `verify` would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.fusion.scale import threshold
from traitfuse.gallery.current import Current
from traitfuse.gallery.decision import decide
from traitfuse.gallery.probe import Probe
from traitfuse.gallery.records import to_sample, to_stack
from traitfuse.recognizer import Recognizer, Stack
from traitfuse.search import shortlist
from traitfuse.storage import View

DEFAULT_FPIR = 1e-3
SUBJECTS_A_STEP = 2048  # whose templates are in memory at once


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float


@dataclass(frozen=True)
class Search:
    subject: str | None
    """None when nobody is known."""
    candidates: Sequence[Candidate]
    """The nearest subjects, best first, whether they match or not."""
    threshold: float
    parts: Mapping[str, float | str]
    """Each part's score against the first candidate, or why it was not used."""
    reason: str

    def __bool__(self) -> bool:
        return self.subject is not None


def identify(
    current: Current, probe: Probe, fpir: float, top: int, min_traits: int | None
) -> tuple[Search, int | None]:
    """With the number of the subject who was identified."""
    limit = threshold(fpir, "fpir", current.state.subjects)
    (numbers,) = shortlists(current, [probe], top)
    with current.reading() as view:
        best = ranked(view, current.recognizer, probe, numbers)[:top]
        names = view.names([number for number, _ in best])
        records = view.records([number for number, _ in best[:1]])
    if not best:
        return Search(None, [], limit, probe.refused, "nobody is enrolled with these parts"), None
    ((first, own),) = records.items()
    decision = decide(current.recognizer, probe, list(map(to_sample, own)), limit, min_traits)
    candidates = [Candidate(names[number], score) for number, score in best]
    name = names[first] if decision else None
    return Search(name, candidates, limit, decision.parts, decision.reason), first if name else None


def shortlists(current: Current, probes: Sequence[Probe], wanted: int = 0) -> list[list[int]]:
    """For each probe, the subjects whom any of its parts finds."""
    if current.model.collective:  # these hold few people
        with current.reading() as view:
            return [view.everyone()] * len(probes)
    wanted = min(wanted, current.state.subjects)
    sifted = current.finder.sift([probe.samples for probe in probes], current.state, wanted)
    return [shortlist(own, current.state.subjects, wanted).tolist() for own in sifted]


def ranked(
    view: View, recognizer: Recognizer, probe: Probe, numbers: Sequence[int]
) -> list[tuple[int, float]]:
    """Those who could be compared, with their scores. The best come first, then the oldest."""
    found: list[tuple[int, float]] = []
    for start in range(0, len(numbers), SUBJECTS_A_STEP):
        templates = view.templates(numbers[start : start + SUBJECTS_A_STEP])
        scores = fused(recognizer, probe, to_stack(templates.values())).tolist()
        found += [pair for pair in zip(templates, scores, strict=True) if pair[1] >= 0]
    return sorted(found, key=lambda pair: (-pair[1], pair[0]))


def fused(recognizer: Recognizer, probe: Probe, others: Stack) -> Floats:
    """The probe's score against each owner, on all traits; NaN where they have none in common."""
    scores = recognizer.deciding(recognizer.compare(probe.stack, others))
    if not scores:
        return np.full(others.size, np.nan)
    return np.ravel(recognizer.fuse(scores, [probe.sources]))
