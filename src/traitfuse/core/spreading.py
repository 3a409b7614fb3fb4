"""Where long work runs: on this machine's cores, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from traitfuse.core.compute import Item, Result, in_parallel


class Spreader(Protocol):
    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """In order, with only a few results waiting at once."""


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], cluster: Spreader | None
) -> Iterator[Result]:
    return (cluster.map if cluster else in_parallel)(function, items)
