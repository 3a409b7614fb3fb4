"""Which parts of a capture are one piece of evidence, as they show the same skin."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from typing import TypeAlias

from traitfuse.core.compute import Item
from traitfuse.core.parts import Slot
from traitfuse.traits import TRAITS

Sources: TypeAlias = Mapping[Slot, int]
"""Slots with equal numbers are not independent evidence."""


def link(items: Iterable[Item], linked: Callable[[Item, Item], bool]) -> dict[Item, int]:
    """Number the items, so that those joined by a chain of links share a number."""
    numbers = {item: number for number, item in enumerate(items)}
    for a, b in combinations(numbers, 2):
        if numbers[a] != numbers[b] and linked(a, b):
            old, new = numbers[b], numbers[a]
            numbers.update({item: new for item, number in numbers.items() if number == old})
    return numbers


def same_site(a: str, b: str) -> bool:
    return TRAITS[a].site == TRAITS[b].site


def share_skin(a: Slot, b: Slot) -> bool:
    """A palm's print and its veins share creases, unless they are plainly of different hands."""
    sides = [{side for side in ("left", "right") if side in slot.position} for slot in (a, b)]
    other_hand = all(sides) and sides[0] != sides[1]
    return a.trait != b.trait and same_site(a.trait, b.trait) and not other_hand
