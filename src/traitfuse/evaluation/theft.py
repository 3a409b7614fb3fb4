"""How often a gallery accepts a stranger who has a perfect copy of one trait."""

from collections import Counter
from typing import Any

import numpy as np

from traitfuse.evaluation.scoring import Scorer, Tile
from traitfuse.gallery.decision import USUAL_THRESHOLD, supports, usual_traits

MAX_VICTIMS = 256  # genuine pairs of a tile; more give more attempts, and cost time


class Thefts:
    """In a genuine pair, the probe's other traits are swapped for those of each stranger near it.

    A gallery also checks that one trait does not pose as another, and scores joined traits on the
    mixed capture. Scores alone cannot tell either, so both are taken to pass.
    """

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._counts = scorer, Counter[tuple[str, str]]()
        qualities = scorer.templates.qualities
        enrolled = [~np.isnan(qualities[trait]) for trait in scorer.traits if trait in qualities]
        self._needed = usual_traits(np.sum(enrolled, axis=0))
        self._joined = not set(scorer.templates.stack.slots) <= set(scorer.slots)

    def add(self, tile: Tile) -> None:
        scorer, recognizer = self._scorer, self._scorer.recognizer
        sources = scorer.templates.sources[tile.rows.start : tile.rows.stop]
        separate = {slot: own for slot, own in tile.by_slot.items() if slot in scorer.slots}
        traits = {slot.trait for slot in separate}
        for stolen in traits:
            copies = np.argwhere(tile.genuine & ~np.isnan(tile.subsets[stolen].scores))
            owners, victims = copies[:: len(copies) // MAX_VICTIMS + 1].T
            attempts = ~tile.genuine[:, victims]
            scores = {
                slot: np.tile(own[owners, victims], (len(own), 1))
                if slot.trait == stolen
                else own[:, victims]
                for slot, own in separate.items()
            }
            high = self._joined | (recognizer.fuse(scores, sources) >= USUAL_THRESHOLD)
            support = np.sum([supports(recognizer, scores, sources, t) for t in traits], axis=0)
            needed = self._needed[victims]
            accepted = high & ((support >= needed) | (needed < 2))
            for name, counted in (("attempts", True), ("high", high), ("accepted", accepted)):
                self._counts[stolen, name] += int(np.sum(attempts & counted))

    def figures(self) -> dict[str, dict[str, Any]]:
        return {
            trait: {
                "attempts": attempts,
                "accepted": self._counts[trait, "accepted"] / attempts,
                "accepted_on_score_alone": (
                    None if self._joined else self._counts[trait, "high"] / attempts
                ),
            }
            for trait in self._scorer.traits
            if (attempts := self._counts[trait, "attempts"])
        }
