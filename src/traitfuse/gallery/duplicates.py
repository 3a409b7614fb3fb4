"""One person under two names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from traitfuse.core.compute import in_parallel
from traitfuse.core.parts import TRAIT_NAMES, Slot
from traitfuse.core.progress import Progress
from traitfuse.fusion.scale import threshold
from traitfuse.gallery.current import Current
from traitfuse.gallery.probe import Probe
from traitfuse.gallery.records import to_sample
from traitfuse.gallery.searching import ranked, shortlists
from traitfuse.recognizer import Recognizer, Sample

FALSE_DUPLICATES = 1e-4  # the chance that a new person matches anyone in the gallery
SAMPLES_SEARCHED = 3  # of each part; more would find few more duplicates, and each costs a search
SUBJECTS_A_ROUND = 64


@dataclass(frozen=True)
class DuplicatePair:
    subjects: tuple[str, str]
    """In the order of their enrolment."""
    score: float


def duplicate_threshold(subjects: int) -> float:
    return threshold(FALSE_DUPLICATES, "the share of false duplicates", subjects)


def probe_of(recognizer: Recognizer, samples: Iterable[Sample]) -> Probe:
    seen, chosen = Counter[Slot](), []
    for sample in samples:
        seen[sample.slot] += 1
        if seen[sample.slot] <= SAMPLES_SEARCHED:
            chosen.append(sample)
    return Probe.taken(recognizer, chosen)


def matches(
    current: Current, probes: Sequence[Probe], limit: float
) -> list[list[tuple[int, float]]]:
    """For each probe, the subjects who reach the limit, best first."""

    def one(pair: tuple[Probe, Sequence[int]]) -> list[tuple[int, float]]:
        with current.reading() as view:
            return [each for each in ranked(view, current.recognizer, *pair) if each[1] >= limit]

    return list(in_parallel(one, list(zip(probes, shortlists(current, probes), strict=True))))


def dedupe(current: Current, progress: Progress) -> list[DuplicatePair]:
    """Search with every subject. A pair has the higher of its two scores."""
    recognizer, limit = current.recognizer, duplicate_threshold(current.state.subjects)

    def probe(samples: Iterable[Sample]) -> Probe:
        parts = [sample for sample in samples if sample.slot.trait in TRAIT_NAMES]
        return probe_of(recognizer, recognizer.with_joins(parts))

    with current.reading() as view:
        everyone = view.everyone()
    pairs: dict[tuple[int, int], float] = {}
    for start in range(0, len(everyone), SUBJECTS_A_ROUND):
        with current.reading() as view:
            some = view.records(everyone[start : start + SUBJECTS_A_ROUND])
        probes = list(in_parallel(probe, (map(to_sample, own) for own in some.values())))
        for number, found in zip(some, matches(current, probes, limit), strict=True):
            for other, score in found:
                if other != number:
                    pair = min(number, other), max(number, other)
                    pairs[pair] = max(score, pairs.get(pair, 0.0))
        progress("Searching", min(start + SUBJECTS_A_ROUND, len(everyone)), len(everyone))
    with current.reading() as view:
        names = view.names(sorted({number for pair in pairs for number in pair}))
    return [
        DuplicatePair((names[first], names[second]), score)
        for (first, second), score in sorted(pairs.items(), key=lambda each: (-each[1], each[0]))
        if first in names and second in names
    ]
