"""Samples as the bytes that a store keeps. Regions are kept so that they can be encoded again."""

import io
from collections.abc import Iterable

import numpy as np

from traitfuse.core.parts import Slot
from traitfuse.core.pipeline import Region
from traitfuse.recognizer import Sample, Stack
from traitfuse.storage import Record


def to_record(sample: Sample) -> Record:
    region, buffer = sample.region, io.BytesIO()
    minutiae = [] if region.minutiae is None else [region.minutiae]
    for array in (region.pixels, np.array([region.quality, region.reversible]), *minutiae):
        np.save(buffer, array, allow_pickle=False)
    return Record(sample.slot, sample.template.tobytes(), buffer.getvalue())


def to_sample(record: Record) -> Sample:
    buffer = io.BytesIO(record.region)
    pixels, (quality, reversible) = np.load(buffer), np.load(buffer).tolist()
    minutiae = np.load(buffer) if buffer.tell() < len(record.region) else None
    region = Region(
        pixels, quality, minutiae=minutiae, trait=record.slot.trait, reversible=bool(reversible)
    )
    return Sample(record.slot, np.frombuffer(record.template, np.uint8), region)


def to_stack(owners: Iterable[Iterable[tuple[Slot, bytes]]]) -> Stack:
    return Stack.of([(slot, np.frombuffer(data, np.uint8)) for slot, data in own] for own in owners)
