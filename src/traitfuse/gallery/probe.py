"""The parts that a person presents, acquired."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from traitfuse.core.errors import NoTraitFound
from traitfuse.core.parts import Part, Parts, as_parts
from traitfuse.recognizer import Recognizer, Sample, Stack
from traitfuse.recognizer.sources import Sources


@dataclass(frozen=True)
class Probe:
    samples: Sequence[Sample]
    stack: Stack
    sources: Sources
    refused: Mapping[str, str]
    """Why each of the other parts shows no trait."""

    @classmethod
    def of(cls, recognizer: Recognizer, given: Parts) -> Self:
        """A part that shows no trait is left out. An unreadable one is the caller's mistake."""
        parts = as_parts(given)
        counts = Counter(part.slot for part in parts)
        samples, refused, reasons = [], {}, []
        for number, part in enumerate(parts, 1):
            try:
                samples.append(acquire(recognizer, part))
            except NoTraitFound as cause:
                name = f"{part.slot} (part {number})" if counts[part.slot] > 1 else str(part.slot)
                refused[name] = str(cause.__cause__)
                reasons.append(str(cause))
        if not samples:
            raise NoTraitFound("\n".join(reasons))
        return replace(cls.taken(recognizer, recognizer.with_joins(samples)), refused=refused)

    @classmethod
    def taken(cls, recognizer: Recognizer, samples: Sequence[Sample]) -> Self:
        return cls(samples, Stack.one(samples), recognizer.sources(samples), {})


def acquire(recognizer: Recognizer, part: Part) -> Sample:
    """With an error that names the part."""
    with part.naming_errors():
        return recognizer.acquire(part)
