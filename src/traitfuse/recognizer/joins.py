"""Feature fusion: several parts of a capture that one matcher takes together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from traitfuse.core.parts import Slot
from traitfuse.core.pipeline import Region
from traitfuse.recognizer.samples import Sample


@dataclass(frozen=True)
class Join:
    members: tuple[Slot, ...]
    each_position: bool
    """The members are traits, joined again at each position. Otherwise they are exact slots."""

    @classmethod
    def found_in(cls, slots: Iterable[Slot], *, each_position: bool) -> list[Self]:
        """The joins that data with these slots allows."""
        slots = sorted(set(slots))
        groups = {tuple(slots)}
        if each_position:
            groups = {
                tuple(sorted({Slot(s.trait) for s in slots if s.position in ("", position)}))
                for position in _positions(slots)
            }
        return [cls(group, each_position) for group in sorted(groups) if len(group) > 1]

    @property
    def name(self) -> str:
        return "+".join(map(str, self.members))

    def slots_at(self, position: str, present: Iterable[Slot]) -> list[Slot]:
        """The members at a position. A part with no position, such as a face, joins at any."""
        present = set(present)
        placed = [Slot(member.trait, position) for member in self.members]
        return [
            slot if self.each_position and slot in present else member
            for slot, member in zip(placed, self.members, strict=True)
        ]

    def regions(self, samples: Sequence[Sample]) -> Iterator[tuple[Slot, Region]]:
        """Where all members are present, the first sample of each is joined, then the second."""
        own: dict[Slot, list[Region]] = defaultdict(list)
        for sample in samples:
            own[sample.slot].append(sample.region)
        traits = {member.trait for member in self.members}
        positions = _positions([slot for slot in own if slot.trait in traits])
        for position in positions if self.each_position else [""]:
            members = [own.get(slot, []) for slot in self.slots_at(position, own)]
            for parts in zip(*members, strict=False):
                yield Slot(self.name, position), Region.joining(parts)


def _positions(slots: Iterable[Slot]) -> list[str]:
    return sorted({slot.position for slot in slots} - {""}) or [""]
