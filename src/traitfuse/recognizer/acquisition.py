"""Acquire a whole data set on all cores, going on past the images that fail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import AcquisitionError
from traitfuse.core.parts import Part
from traitfuse.core.progress import Progress
from traitfuse.recognizer.model import Recognizer, Sources
from traitfuse.recognizer.samples import Sample

CAPTURES_A_TASK = 8


class HasParts(Protocol):
    @property
    def subject(self) -> str: ...

    @property
    def parts(self) -> Sequence[Part]: ...


@dataclass(frozen=True)
class Failure:
    subject: str
    part: str
    path: str
    reason: str

    @classmethod
    def of(cls, subject: str, part: Part, reason: str) -> Self:
        return cls(subject, str(part.slot), str(part.source), reason)


@dataclass(frozen=True)
class Acquired:
    samples: Sequence[Sample]
    sources: Sources
    failures: Sequence[Failure]
    parts: Sequence[Part]
    """What the samples were made from. Those of joins follow the others, and have none."""


def acquire_all(
    recognizer: Recognizer, captures: Sequence[HasParts], progress: Progress
) -> Iterator[Acquired]:
    """One result for each capture, in order."""
    for trait in {part.slot.trait for capture in captures for part in capture.parts}:
        recognizer.channel(trait)

    def one(capture: HasParts) -> Acquired:
        samples, failures, parts = [], [], []
        for part in capture.parts:
            try:
                samples.append(recognizer.acquire(part))
                parts.append(part)
            except AcquisitionError as cause:
                failures.append(Failure.of(capture.subject, part, str(cause)))
        samples = recognizer.with_joins(samples)
        return Acquired(samples, recognizer.sources(samples), failures, parts)

    def some(start: int) -> list[Acquired]:
        return [one(capture) for capture in captures[start : start + CAPTURES_A_TASK]]

    done = 0
    for batch in in_parallel(some, range(0, len(captures), CAPTURES_A_TASK)):
        yield from batch
        done += len(batch)
        progress("Reading images", done, len(captures))
