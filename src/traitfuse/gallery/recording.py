"""Make subjects' records: each with its sketch, and the first of a slot with strangers' scores."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from traitfuse.core.arrays import Array, Bytes
from traitfuse.core.compute import in_parallel
from traitfuse.core.parts import Slot
from traitfuse.fusion.measured import levels
from traitfuse.gallery.records import to_record
from traitfuse.recognizer import Recognizer, Sample
from traitfuse.search import sketch
from traitfuse.storage import Record, View
from traitfuse.storage.viewing import tally_of

PANEL = 128  # earlier subjects that a new one is scored against; more show rarer false matches


def panels(view: View, number: int, slots: Collection[Slot]) -> dict[Slot, list[Bytes]]:
    return {
        slot: [np.frombuffer(data, np.uint8) for data in view.panel(slot, number, PANEL)]
        for slot in slots
    }


def records_of(
    model: Recognizer,
    subjects: Sequence[Sequence[Sample]],
    new_slots: Sequence[Collection[Slot]],
    earlier: Mapping[Slot, Sequence[Bytes]],
) -> list[list[Record]]:
    """Each subject has no record yet in its `new_slots`. `earlier` holds their `panels`."""
    seen, tasks = defaultdict(list, {slot: list(own) for slot, own in earlier.items()}), []
    for samples, slots in zip(subjects, new_slots, strict=True):
        firsts = {s.slot: s.template for s in reversed(samples) if s.slot in slots}
        tasks.append((samples, {slot: seen[slot][-PANEL:] for slot in firsts}))
        for slot, template in firsts.items():
            seen[slot].append(template)

    def one(task: tuple[Sequence[Sample], dict[Slot, list[Bytes]]]) -> list[Record]:
        samples, strangers = task
        return [_record(model, sample, strangers.pop(sample.slot, None)) for sample in samples]

    return list(in_parallel(one, tasks))


def with_scores(
    tallies: Mapping[str, Array], subjects: Sequence[Sequence[Record]]
) -> dict[str, Array]:
    """The tallies as they would be with these records."""
    result = dict(tallies)
    for record in (record for own in subjects for record in own if record.impostors):
        counts = tally_of(record.impostors or b"")
        result[record.slot.trait] = result.get(record.slot.trait, 0) + counts
    return result


def _record(model: Recognizer, sample: Sample, strangers: Sequence[Bytes] | None) -> Record:
    record, channel = to_record(sample), model.channel(sample.slot.trait)
    if not model.collective:
        record = record._replace(sketch=sketch(model, sample) or record.template)
    if strangers is None or channel.matcher.collective or channel.scale is None:
        return record
    others = np.reshape(strangers, (-1, len(sample.template))).astype(np.uint8, copy=False)
    others = others[(others != sample.template).any(axis=1)]  # the same image is no stranger
    scores = channel.scale(channel.matcher.compare(sample.template[None], others)).ravel()
    return record._replace(impostors=levels(scores[scores >= 0]).tobytes())
