"""Acquire a whole data set on all cores, going on past the images that fail."""

import os
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, Self

from traitfuse.core.compute import cores
from traitfuse.core.errors import BadInput
from traitfuse.core.parts import Part
from traitfuse.core.progress import Progress
from traitfuse.core.spreading import Spreader, spread
from traitfuse.recognizer.crew import Crew
from traitfuse.recognizer.model import Recognizer
from traitfuse.recognizer.samples import Sample
from traitfuse.recognizer.sources import Sources
from traitfuse.recognizer.taking import Captures, Taken, take

CAPTURES_A_TASK = 8
REMOTE_TASK = 8  # times as many, as a task on a cluster costs milliseconds
IMAGES_A_HELPER = 400  # about what one process reads while another starts
MOST_HELPERS = 15  # more would wait for the one process that counts or stores their results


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
    recognizer: Recognizer | None,
    captures: Sequence[HasParts],
    progress: Progress,
    cluster: Spreader | None = None,
) -> Iterator[Acquired]:
    """One result for each capture, in order. With no recognizer, only the regions are found."""
    traits = [part.slot.trait for capture in captures for part in capture.parts]
    if recognizer:
        for trait in set(traits):
            recognizer.channel(trait)
    size = CAPTURES_A_TASK * (REMOTE_TASK if cluster else 1)
    batches = (captures[start : start + size] for start in range(0, len(captures), size))
    tasks = ((batch, _files(batch) if cluster else None) for batch in batches)
    helpers = 0 if cluster else min(cores() - 1, len(traits) // IMAGES_A_HELPER, MOST_HELPERS)
    with closing(Crew(helpers)) as crew:
        work, done = partial(_acquire, partial(crew.take if helpers else take, recognizer)), 0
        for results in spread(work, tasks, cluster):
            yield from results
            done += len(results)
            progress("Reading images", done, len(captures))


def _acquire(
    take: Callable[[Captures], list[Taken]],
    task: tuple[Sequence[HasParts], Set[tuple[str, int]] | None],
) -> list[Acquired]:
    captures, files = task
    if files and (unseen := files - _files(captures)):  # or they would count as failed images
        raise BadInput(f"a Dask worker does not see {min(unseen)[0]}; it needs the same files")
    return list(map(_acquired, captures, take([capture.parts for capture in captures])))


def _acquired(capture: HasParts, taken: Taken) -> Acquired:
    results = list(zip(capture.parts, taken.errors, strict=True))
    failures = [Failure.of(capture.subject, part, str(error)) for part, error in results if error]
    usable = [part for part, error in results if not error]
    return Acquired(taken.samples, taken.sources, failures, usable)


def _files(captures: Sequence[HasParts]) -> set[tuple[str, int]]:
    """Those that can be read here, with their sizes."""
    sources = (part.source for capture in captures for part in capture.parts)
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    return {(str(path), path.stat().st_size) for path in paths if os.access(path, os.R_OK)}
