"""Put several systems' scores for the same pairs side by side."""

from collections.abc import Sequence

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import BadInput
from traitfuse.datasets.scores.pairs import Pairs, ScoreSet, Side, repeats

MIN_SORTED = 20  # scores in order that cannot be so by chance


def aligned(systems: Sequence[ScoreSet]) -> tuple[Pairs, Floats]:
    """Every pair that any system has, and the scores as systems × pairs, NaN where one has none.

    Pairs are matched by their names, or by their lines where names are absent or repeat.
    """
    first = systems[0]
    if any(s.pairs.sides is None or s.pairs.repeat for s in systems):
        for system in systems:
            _check_lines(first, system)
        return first.pairs, np.stack([system.scores for system in systems])
    sides = _one_way_round([system.pairs.sides for system in systems if system.pairs.sides])
    (probes, rows), (references, columns) = map(_united, zip(*sides, strict=True))
    keys = [row * len(references) + column for row, column in zip(rows, columns, strict=True)]
    every, places = np.unique(np.concatenate(keys), return_inverse=True)
    scores = np.full((len(systems), len(every)), np.nan)
    ends = np.cumsum(list(map(len, keys)))
    for own, system, at in zip(scores, systems, np.split(places, ends[:-1]), strict=True):
        own[at] = system.scores
    both = map(Side, (probes, references), np.divmod(every, len(references)))
    return Pairs.between(*both), scores


def _one_way_round(sides: Sequence[tuple[Side, Side]]) -> Sequence[tuple[Side, Side]]:
    """Where no file has a pair in both orders, pairs are unordered, and take their first order."""
    names, numbers = _united([side for pair in sides for side in pair])
    ordered = np.stack([np.concatenate(numbers[0::2]), np.concatenate(numbers[1::2])])
    keys = ordered.min(axis=0) * len(names) + ordered.max(axis=0)
    ends = np.cumsum([len(probes.numbers) for probes, _ in sides])[:-1]
    if any(map(repeats, np.split(keys, ends))):
        return sides
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    turned = ordered[:, firsts[places]]
    if np.array_equal(turned, ordered):
        return sides
    return [(_used(names, a), _used(names, b)) for a, b in np.split(turned, ends, axis=1)]


def _used(names: Sequence[str], numbers: Array) -> Side:
    used, places = np.unique(numbers, return_inverse=True)
    return Side([names[number] for number in used], places)


def _united(sides: Sequence[Side]) -> tuple[list[str], list[Array]]:
    names = list(dict.fromkeys(name for side in sides for name in side.names))
    places = {name: place for place, name in enumerate(names)}
    return names, [np.array([places[n] for n in side.names])[side.numbers] for side in sides]


def _check_lines(first: ScoreSet, other: ScoreSet) -> None:
    why = "names no pairs, or one twice, so the files are matched line by line"
    same = np.array_equal(first.pairs.genuine, other.pairs.genuine)
    if same and first.pairs.sides and other.pairs.sides:
        known = sorted({*first.pairs.subjects, *other.pairs.subjects})
        same = np.array_equal(first.pairs.owners(known), other.pairs.owners(known))
    if not same:
        raise BadInput(f"a file {why}, and {first.name} and {other.name} list different pairs")
    steps = np.diff(other.scores[~other.pairs.genuine & ~np.isnan(other.scores)])
    if np.count_nonzero(steps) >= MIN_SORTED and ((steps >= 0).all() or (steps <= 0).all()):
        raise BadInput(f"a file {why}, and {other.name} is sorted by score")
