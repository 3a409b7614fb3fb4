"""The parts that a person presents, acquired."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from traitfuse.core.errors import NoTraitFound
from traitfuse.core.parts import Part, Parts, as_parts
from traitfuse.recognizer import Recognizer, Sample, Stack
from traitfuse.recognizer.crew import Crew
from traitfuse.recognizer.sources import Sources
from traitfuse.recognizer.taking import take


@dataclass(frozen=True)
class Probe:
    samples: Sequence[Sample]
    stack: Stack
    sources: Sources
    refused: Mapping[str, str]
    """Why each of the other parts shows no trait."""

    @classmethod
    def of(cls, recognizer: Recognizer, given: Parts, crew: Crew | None = None) -> Self:
        """A part that shows no trait is left out. An unreadable one is the caller's mistake."""
        parts = as_parts(given)
        counts = Counter(part.slot for part in parts)
        [(samples, sources, errors)] = (crew.take if crew else take)(recognizer, [parts])
        refused, reasons = {}, []
        for number, (part, error) in enumerate(zip(parts, errors, strict=True), 1):
            if isinstance(error, NoTraitFound):
                name = f"{part.slot} (part {number})" if counts[part.slot] > 1 else str(part.slot)
                refused[name] = str(error)
                reasons.append(str(part.named(error)))
            elif error:
                raise part.named(error)
        if not samples:
            raise NoTraitFound("\n".join(reasons))
        return cls(samples, Stack.one(samples), sources, refused)

    @classmethod
    def taken(cls, recognizer: Recognizer, samples: Sequence[Sample]) -> Self:
        return cls(samples, Stack.one(samples), recognizer.sources(samples), {})


def acquire(recognizer: Recognizer, part: Part) -> Sample:
    """With an error that names the part."""
    with part.naming_errors():
        return recognizer.acquire(part)
