"""The recognizer, through which evaluations and galleries alike get their scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.errors import AcquisitionError, BadInput, Conflict
from traitfuse.core.files import PathLike, read_bytes, write_bytes
from traitfuse.core.limits import MAX_MODEL_BYTES
from traitfuse.core.parts import Part, Slot
from traitfuse.core.pipeline import Region
from traitfuse.fusion.evidence import fuse
from traitfuse.fusion.rules import CALIBRATED, on_the_scale
from traitfuse.fusion.scale import Scale, rounded
from traitfuse.imaging.load import load
from traitfuse.recognizer import model_file
from traitfuse.recognizer.channel import Channel
from traitfuse.recognizer.joins import Join
from traitfuse.recognizer.recipe import Recipe, built_in
from traitfuse.recognizer.samples import Sample, Stack
from traitfuse.recognizer.sources import Sources, link, share_skin
from traitfuse.traits import TRAITS

SAME_SKIN = 3.0  # the score at which two parts of one capture count as one piece of evidence


@dataclass(frozen=True)
class Recognizer:
    """A recipe with its fitted state. Immutable, and safe between threads."""

    name: str
    channels: Mapping[str, Channel]
    """By trait, or by the name of a join."""
    fusion: str = CALIBRATED
    trained_on: frozenset[int] = frozenset()
    """One-way marks of the training images and subjects, so that no test uses them unawares."""
    solved: Mapping[Slot, Channel] = field(default_factory=dict)
    """What `among` found. It belongs to a gallery, and is never saved."""

    @classmethod
    def of(cls, recipe: PathLike | Recipe = "default", slots: Iterable[Slot] | None = None) -> Self:
        """The recipe, not trained. Its joins are those that `slots` allow, if they are given."""
        recipe, channels = Recipe.open(recipe), dict[str, Channel]()
        slots = None if slots is None else list(slots)
        for each in recipe.channels:
            if each.join:
                own = [s for s in slots or map(Slot, each.traits) if s.trait in each.traits]
                joins = Join.found_in(own, each_position=each.join == "position")
                channels |= {join.name: Channel.of(each.traits[0], each, join) for join in joins}
            else:
                channels |= {trait: Channel.of(trait, each) for trait in each.traits}
        return cls(recipe.name, channels, recipe.fusion)

    @classmethod
    def open(cls, model: "PathLike | Self | None") -> Self:
        """A model file, or the default recipe for None."""
        if model is None:
            return cls.of()
        if isinstance(model, Recognizer):
            return model
        if str(model) in built_in() and not Path(model).exists():
            raise BadInput(f"{model} is a recipe; `train --recipe {model}` makes a model of it")
        data = read_bytes(model, MAX_MODEL_BYTES)
        try:
            return cls.from_bytes(model_file.unsealed(data))
        except BadInput as cause:
            raise BadInput(f"{model}: {cause}") from None

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*model_file.unpack(data))

    def to_bytes(self) -> bytes:
        """Equal models give equal bytes."""
        return model_file.pack(self.name, self.channels, self.fusion, self.trained_on)

    def save(self, path: PathLike) -> None:
        """A model that holds its training samples is sealed with the gallery key."""
        private = any(channel.matcher.holds_samples for channel in self.channels.values())
        data = self.to_bytes()
        write_bytes(path, model_file.sealed(data) if private else data, private=private)

    @property
    def needs_training(self) -> bool:
        return any(channel.scale is None for channel in self.channels.values())

    @property
    def collective(self) -> bool:
        return any(channel.matcher.collective for channel in self.channels.values())

    def capped(self, measured: Mapping[str, Scale | None]) -> Self:
        """A copy whose channels score no higher than a gallery's own measurements allow."""
        stricter = {
            name: replace(self.channel(name), measured=s) for name, s in measured.items() if s
        }
        return replace(self, channels={**self.channels, **stricter})

    def among(self, everyone: Stack, names: Sequence[str]) -> Self:
        """A copy whose collective matchers are solved for these owners, at each position apart.

        Owners of one name are one subject.
        """
        solved = {}
        for slot, (templates, owners) in everyone.slots.items():
            channel = self.channel(slot.trait)
            if channel.matcher.collective:
                subjects, numbers = np.unique(names, return_inverse=True)
                try:
                    matcher = channel.matcher.among(templates, numbers[owners])
                except Conflict as cause:
                    who = " and ".join(map(repr, np.unique(subjects[list(cause.between)]).tolist()))
                    raise Conflict(f"{who}: {cause}") from None
                solved[slot] = replace(channel, matcher=matcher)
        return replace(self, solved=solved)

    def traits(self, slot: Slot) -> set[str]:
        """The slot's trait, or the traits that it joins."""
        join = self.channel(slot.trait).join
        return {member.trait for member in join.members} if join else {slot.trait}

    def channel(self, trait: str) -> Channel:
        if trait not in self.channels:
            known = ", ".join(self.channels)
            raise BadInput(f"the model {self.name!r} has no channel for {trait}, only for {known}")
        return self.channels[trait]

    def acquire(self, part: Part) -> Sample:
        """Raises an `AcquisitionError` that says why the image is of no use."""
        self.channel(part.slot.trait)
        return self.encode(part.slot, locate(part))

    def encode(self, slot: Slot, region: Region) -> Sample:
        return Sample(slot, self.channel(slot.trait).matcher.encode(region), region)

    def with_joins(self, capture: Sequence[Sample]) -> list[Sample]:
        """A capture's samples, and after them those that the joins make of them."""
        return [*capture, *(self.encode(*each) for each in self.joined(capture))]

    def joined(self, capture: Sequence[Sample]) -> list[tuple[Slot, Region]]:
        joins = [channel.join for channel in self.channels.values() if channel.join]
        return [each for join in joins for each in join.regions(capture)]

    def compare(self, probes: Stack, references: Stack) -> dict[Slot, Floats]:
        """The scores of each slot that both sides have, probes × references."""
        shape = probes.size, references.size
        channels = {slot: self.channel(slot.trait) for slot in probes.slots} | dict(self.solved)
        return {
            slot: rounded(channels[slot].score(rows, references.slots[slot], shape))
            for slot, rows in probes.slots.items()
            if slot in references.slots
        }

    def deciding(self, scores: Mapping[Slot, Floats]) -> dict[Slot, Floats]:
        """Without the traits of collective joins, which would otherwise be a way round them."""
        joins = [c.join for c in self.channels.values() if c.join and c.matcher.collective]
        bound = {member.trait for join in joins for member in join.members}
        return {slot: own for slot, own in scores.items() if slot.trait not in bound}

    def fuse(self, scores: Mapping[Slot, Floats], sources: Sequence[Sources]) -> Floats:
        """One score for each pair, from at least one slot's. `sources` are the probes'."""
        if len(scores) == 1:
            return next(iter(scores.values()))
        scores, rule = dict(scores), partial(on_the_scale, self.fusion)
        for slot, member in self._members(list(scores)):  # a join speaks for its members
            scores[member] = np.where(np.isnan(scores[slot]), scores[member], np.nan)
        alike = defaultdict(list)
        for row, own in enumerate(sources):
            alike[tuple(own.get(slot, -1) for slot in scores)].append(row)
        fused = np.empty_like(next(iter(scores.values())))
        for numbers, rows in alike.items():
            fused[rows] = rounded(
                fuse([each[rows].astype(float) for each in scores.values()], numbers, rule)
            )
        return fused

    def sources(self, capture: Sequence[Sample]) -> Sources:
        """Find the parts of a capture that show the same skin, whatever they are called."""
        first = {sample.slot: sample for sample in reversed(capture)}

        members = set(self._members(list(first)))

        def linked(a: Slot, b: Slot) -> bool:
            if first[a].region.parts or first[b].region.parts:
                return (a, b) in members or (b, a) in members
            return share_skin(a, b) or self.resemblance(first[a], [first[b]]) >= SAME_SKIN

        return link(sorted(first), linked)

    def resemblance(self, probe: Sample, references: Sequence[Sample]) -> float:
        """The score that `probe` would get if it were presented as the references' one slot."""
        slot = references[0].slot
        if self.channel(slot.trait).kind != self.channel(probe.slot.trait).kind:
            return 0.0
        recast = probe._replace(slot=slot)
        if slot.trait != probe.slot.trait:
            try:
                recast = self.encode(slot, replace(probe.region, trait=slot.trait))
            except AcquisitionError:
                return 0.0
        return float(self.compare(Stack.one([recast]), Stack.one(references))[slot].item())

    def _members(self, slots: Sequence[Slot]) -> Iterator[tuple[Slot, Slot]]:
        """Each joined slot with each of its members, among `slots`."""
        for slot in slots:
            if join := self.channel(slot.trait).join:
                yield from ((slot, m) for m in join.slots_at(slot.position, slots) if m in slots)


def locate(part: Part) -> Region:
    return replace(TRAITS[part.slot.trait].locate(load(part)), trait=part.slot.trait)
