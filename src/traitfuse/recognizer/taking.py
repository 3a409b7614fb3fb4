"""From the parts of captures to their samples, going on past the images that fail."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from traitfuse.core.errors import AcquisitionError
from traitfuse.core.parts import Part
from traitfuse.recognizer.model import Recognizer, locate
from traitfuse.recognizer.samples import Sample
from traitfuse.recognizer.sources import Sources

Captures: TypeAlias = Sequence[Sequence[Part]]


class Taken(NamedTuple):
    samples: Sequence[Sample]
    """Of the usable parts, and then of the joins."""
    sources: Sources
    errors: Sequence[AcquisitionError | None]
    """One for each part."""


def take(recognizer: Recognizer | None, captures: Captures) -> list[Taken]:
    """With no recognizer, the samples have regions and no templates."""
    return [_one(recognizer, parts) for parts in captures]


def _one(recognizer: Recognizer | None, parts: Sequence[Part]) -> Taken:
    samples, errors = [], list[AcquisitionError | None]()
    for part in parts:
        try:
            samples.append(recognizer.acquire(part) if recognizer else _located(part))
            errors.append(None)
        except AcquisitionError as cause:
            errors.append(type(cause)(str(cause)))  # its traceback would keep the image
    if recognizer is None:
        return Taken(samples, {}, errors)
    samples = recognizer.with_joins(samples)
    return Taken(samples, recognizer.sources(samples), errors)


def _located(part: Part) -> Sample:
    return Sample(part.slot, np.empty(0, np.uint8), locate(part))
