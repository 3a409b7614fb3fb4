"""Labelled regions, and a scale from those of strangers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from traitfuse.core.arrays import Bytes, Floats
from traitfuse.core.compute import PROBES_A_TASK, in_parallel
from traitfuse.core.errors import AcquisitionError, BadInput
from traitfuse.core.pipeline import Matcher, Region
from traitfuse.fusion.scale import Scale

MIN_CLASSES = 20  # with fewer, a fitted scale says more about these people than about the sensor
MAX_FOLD_IMAGES = 1000  # half a million pairs; the tail past them is extrapolated


class Example(NamedTuple):
    subject: str
    position: str
    region: Region

    @property
    def label(self) -> str:
        """Its class. Each position of a subject is another body part."""
        return f"{self.subject}\n{self.position}"


def check_enough(name: str, examples: Sequence[Example]) -> None:
    if (classes := len({example.label for example in examples})) < MIN_CLASSES:
        raise BadInput(
            f"training needs usable {name} images of {MIN_CLASSES} subjects, and there are "
            f"{classes}; each position of a subject counts"
        )
    if len({example.subject for example in examples}) < 4:
        raise BadInput(f"training needs usable {name} images of at least four people")


def scale_of(impostors: Floats, examples: Sequence[Example]) -> Scale:
    # The fewer the people, the likelier that they hold no look-alikes, and the tail seems short.
    classes = len({example.label for example in examples})
    return Scale.fit(impostors, stretch=1 + MIN_CLASSES / classes)


def impostor_scores(matcher: Matcher, examples: Sequence[Example]) -> Floats:
    """Raw scores of different subjects at the same position."""

    def encoded(example: Example) -> tuple[str, str, Bytes] | None:
        with suppress(AcquisitionError):
            return example.subject, example.position, matcher.encode(example.region)
        return None

    order = np.random.default_rng(0).permutation(len(examples))[:MAX_FOLD_IMAGES]
    usable = list(filter(None, in_parallel(encoded, (examples[k] for k in order))))
    if not usable:
        return np.empty(0)
    subjects, positions, templates = map(np.array, zip(*usable, strict=True))
    strangers = np.tril((subjects[:, None] != subjects) & (positions[:, None] == positions))

    def run(start: int) -> Floats:
        stop = start + PROBES_A_TASK
        scores = matcher.compare(templates[start:stop], templates[:stop])
        return np.asarray(scores[strangers[start:stop, :stop]])

    return np.concatenate(list(in_parallel(run, range(0, len(usable), PROBES_A_TASK))))
