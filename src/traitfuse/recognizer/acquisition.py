"""Acquire a whole data set on all cores, going on past the images that fail."""

import os
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, Self

from traitfuse.core.errors import AcquisitionError, BadInput
from traitfuse.core.parts import Part
from traitfuse.core.progress import Progress
from traitfuse.core.spreading import Spreader, spread
from traitfuse.recognizer.model import Recognizer
from traitfuse.recognizer.samples import Sample
from traitfuse.recognizer.sources import Sources

CAPTURES_A_TASK = 8
REMOTE_TASK = 8  # times as many, as a task on a cluster costs milliseconds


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
    recognizer: Recognizer,
    captures: Sequence[HasParts],
    progress: Progress,
    cluster: Spreader | None = None,
) -> Iterator[Acquired]:
    """One result for each capture, in order."""
    for trait in {part.slot.trait for capture in captures for part in capture.parts}:
        recognizer.channel(trait)
    size = CAPTURES_A_TASK * (REMOTE_TASK if cluster else 1)
    batches = (captures[start : start + size] for start in range(0, len(captures), size))
    tasks = ((batch, _files(batch) if cluster else None) for batch in batches)
    done = 0
    for results in spread(partial(_acquire, recognizer), tasks, cluster):
        yield from results
        done += len(results)
        progress("Reading images", done, len(captures))


def _acquire(
    recognizer: Recognizer, task: tuple[Sequence[HasParts], Set[tuple[str, int]] | None]
) -> list[Acquired]:
    captures, files = task
    if files and (unseen := files - _files(captures)):  # or they would count as failed images
        raise BadInput(f"a Dask worker does not see {min(unseen)[0]}; it needs the same files")
    return [_one(recognizer, capture) for capture in captures]


def _one(recognizer: Recognizer, capture: HasParts) -> Acquired:
    samples, failures, parts = [], [], []
    for part in capture.parts:
        try:
            samples.append(recognizer.acquire(part))
            parts.append(part)
        except AcquisitionError as cause:
            failures.append(Failure.of(capture.subject, part, str(cause)))
    samples = recognizer.with_joins(samples)
    return Acquired(samples, recognizer.sources(samples), failures, parts)


def _files(captures: Sequence[HasParts]) -> set[tuple[str, int]]:
    """Those that can be read here, with their sizes."""
    sources = (part.source for capture in captures for part in capture.parts)
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    return {(str(path), path.stat().st_size) for path in paths if os.access(path, os.R_OK)}
