"""Enrol a batch of subjects in one commit, but no duplicate, and no sample of someone else.

The searches run before the write lock is taken. Whoever came meanwhile is compared under it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import BadInput, Duplicate, Mismatch
from traitfuse.core.parts import TRAIT_NAMES, Slot
from traitfuse.gallery.belonging import odd_ones
from traitfuse.gallery.current import Current, on_measured_scale, solved
from traitfuse.gallery.decision import usual_traits
from traitfuse.gallery.duplicates import duplicate_threshold, matches, probe_of
from traitfuse.gallery.probe import Probe
from traitfuse.gallery.recording import panels, records_of, with_scores
from traitfuse.gallery.records import to_sample
from traitfuse.gallery.searching import fused, ranked
from traitfuse.recognizer import Sample, Stack
from traitfuse.storage import Edit, Record, Superseded, audit
from traitfuse.storage.viewing import samples_in

OVERRIDE = "if that is meant, allow it with --allow-duplicate"
NAMED = 5  # subjects in a refusal's message


@dataclass
class Applicant:
    """One subject's samples on their way in."""

    name: str
    number: int | None
    enrolled: Sequence[Sample]
    samples: Sequence[Sample]
    """Those that are not stored yet."""
    odd: Sequence[Sample] = ()
    """Those that were left out, as they do not match the subject's others."""
    refusal: BadInput | None = None
    records: Sequence[Record] = ()
    probe: Probe | None = None
    twins: dict[int | str, float] = field(default_factory=dict)
    """Scores against enrolled subjects, by number, and against earlier applicants, by name."""

    @property
    def added(self) -> int:
        return 0 if self.refusal else len(self.records)

    @property
    def new_slots(self) -> set[Slot]:
        return {sample.slot for sample in self.samples} - {s.slot for s in self.enrolled}


def admit(
    current: Current,
    given: Mapping[str, Sequence[Sample]],
    *,
    allow_duplicate: bool,
    drop_odd: bool,
    actor: str,
) -> list[Applicant]:
    """Each subject is stored whole or not at all. With `drop_odd`, whole but for its odd samples.

    Raises `Superseded` if one of them, or the model, was changed meanwhile.
    """
    with current.reading() as view:
        numbers = view.numbers(list(given))
        stored = view.records(list(numbers.values()))
        applicants = [
            _applicant(name, own, numbers.get(name), stored) for name, own in given.items()
        ]
        slots = {slot for each in applicants for slot in each.new_slots}
        earlier = panels(view, current.state.model, slots)
    if not allow_duplicate:
        list(in_parallel(lambda each: _check_belonging(current, each, drop_odd), applicants))
    hopeful = [each for each in applicants if each.samples and not each.refusal]
    samples, new_slots = [each.samples for each in hopeful], [each.new_slots for each in hopeful]
    records = records_of(current.model, samples, new_slots, earlier)
    for each, own in zip(hopeful, records, strict=True):
        each.records = own
    limit = duplicate_threshold(current.state.subjects + len(hopeful) - 1)
    if not allow_duplicate:
        # The batch's own scores count already, or the first import from a sensor would have none.
        stricter = on_measured_scale(current.recognizer, with_scores(current.tallies, records))
        current = replace(current, recognizer=stricter)
        _find_twins(current, [each for each in hopeful if each.new_slots], limit)
    if hopeful or any(each.refusal for each in applicants):
        with current.writing() as edit:
            _commit(edit, current, applicants, limit, actor)
        current.store.database.settle()
    return applicants


def _applicant(
    name: str, samples: Sequence[Sample], number: int | None, stored: Mapping[int, Sequence[Record]]
) -> Applicant:
    enrolled = list(map(to_sample, stored.get(number or 0, ())))
    known, new = set(map(_identity, enrolled)), {_identity(sample): sample for sample in samples}
    return Applicant(name, number, enrolled, [new[each] for each in new if each not in known])


def _identity(sample: Sample) -> tuple[Slot, bytes]:
    """By the region, as another processor or an upgrade may round a template differently."""
    slot, template, region = sample
    own = region.pixels if region.minutiae is None else region.minutiae
    return slot, (own if slot.trait in TRAIT_NAMES else template).tobytes()


def _check_belonging(current: Current, applicant: Applicant, drop_odd: bool) -> None:
    odd = applicant.odd = odd_ones(current.recognizer, applicant.enrolled, applicant.samples)
    if not odd:
        return
    dropped = {id(sample.region) for sample in odd}
    kept = [s for s in applicant.samples if not dropped & set(map(id, (s.region, *s.region.parts)))]
    before, after = (
        len({s.slot.trait for s in (*applicant.enrolled, *own)} & set(TRAIT_NAMES))
        for own in (applicant.samples, kept)
    )
    applicant.samples = kept
    if not drop_odd or after < usual_traits(before):
        parts = ", ".join(sorted({str(sample.slot) for sample in odd}))
        applicant.refusal = Mismatch(
            f"a sample of {parts} does not match the others of {applicant.name!r}; {OVERRIDE}"
        )


def _find_twins(current: Current, applicants: Sequence[Applicant], limit: float) -> None:
    batch = Stack.each(each.samples for each in applicants)

    def among_batch(place: int) -> Probe:
        each = applicants[place]
        slots = each.new_slots
        each.probe = probe_of(current.recognizer, [s for s in each.samples if s.slot in slots])
        if not current.model.collective:  # which scores only those whom it is solved for
            scores = fused(current.recognizer, each.probe, batch.between(0, place))
            each.twins = {
                applicants[k].name: scores.item(k) for k in np.flatnonzero(scores >= limit).tolist()
            }
        return each.probe

    probes = list(in_parallel(among_batch, range(len(applicants))))
    for each, found in zip(applicants, matches(current, probes, limit), strict=True):
        each.twins.update(found)


def _commit(
    edit: Edit, current: Current, applicants: Sequence[Applicant], limit: float, actor: str
) -> None:
    meanwhile = edit.changed(current.state.revision)
    if meanwhile:
        now = edit.numbers([each.name for each in applicants])
        if any(now.get(e.name) != e.number or e.number in meanwhile for e in applicants):
            raise Superseded
    admitted: dict[str, Sequence[Record]] = {}
    for each in applicants:
        if each.probe:
            recent = ranked(edit, current.recognizer, each.probe, meanwhile)
            each.twins.update(pair for pair in recent if pair[1] >= limit)
            each.refusal = _duplicate(edit, each, admitted)
        if each.records and not each.refusal:
            admitted[each.name] = each.records
    numbers = edit.enrol(admitted) if admitted else {}
    solved(edit, current.model)  # raises if a collective matcher cannot hold them all
    outcomes: list[tuple[int | None, str]] = [
        (numbers[name], f"added {samples_in(own)} samples") for name, own in admitted.items()
    ]
    outcomes += [
        (each.number, f"refused: {type(each.refusal).__name__.lower()}")
        for each in applicants
        if each.refusal
    ]
    audit.log(edit.connection, "enrol", actor, outcomes)


def _duplicate(
    edit: Edit, applicant: Applicant, admitted: Mapping[str, object]
) -> Duplicate | None:
    """Of someone who is still there."""
    numbers = [who for who in applicant.twins if isinstance(who, int) and who != applicant.number]
    names: dict[int | str, str] = {who: who for who in admitted}
    names.update(edit.names(numbers).items())
    best = sorted(applicant.twins.items(), key=lambda each: -each[1])
    twins = {names[who]: score for who, score in best if who in names}
    if not twins:
        return None
    who = ", ".join(f"{name!r} (score {score:.1f})" for name, score in list(twins.items())[:NAMED])
    return Duplicate(f"{applicant.name!r} is already enrolled as {who}; {OVERRIDE}", list(twins))
