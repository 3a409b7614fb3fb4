"""Spread tasks over the workers. A lost worker's tasks run again on another."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, Generic, Self, cast

from distributed import Future, KilledWorker

from traitfuse.cluster.connection import Connection
from traitfuse.cluster.shards import Shards
from traitfuse.core.compute import Item, Result
from traitfuse.storage import Store

WORKER_WAIT = 60.0  # seconds that a job waits while the cluster has no worker
TASKS_A_THREAD = 3  # in flight, so that no worker waits for the network


class Cluster:
    """A connection to a Dask scheduler. Give it to `evaluate` or `Gallery.open`.

    A search waits `patience` seconds for a shard that is being rebuilt, and for None until it is.
    """

    def __init__(self, address: str, *, patience: float | None = None) -> None:
        self._connection, self._patience = Connection(address), patience

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def finder(self, store: Store, number: int) -> Shards:
        return Shards(self._connection, store, number, self._patience, WORKER_WAIT)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`function` travels once. It is a task's result, so that Dask can make it again."""
        room, client = TASKS_A_THREAD * self._threads(), self._connection.client
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(_Box.copy, _Box(function), pure=False)
        waiting: deque[Future[Any]] = deque()
        for item in items:
            waiting.append(client.submit(_apply, shared, _Box(item), pure=False))
            if len(waiting) > room:
                yield cast(Result, self._result(waiting.popleft()))
        while waiting:
            yield cast(Result, self._result(waiting.popleft()))

    def _threads(self) -> int:
        deadline = time.monotonic() + WORKER_WAIT
        while not (workers := self._connection.workers()):
            if time.monotonic() > deadline:
                raise self._connection.unreachable("it has no workers")
            time.sleep(0.2)
        return sum(workers.values())

    def _result(self, future: "Future[Any]") -> object:
        while True:
            try:
                value = future.result(timeout=WORKER_WAIT).value
                break
            except TimeoutError:
                self._threads()
            except (CancelledError, KilledWorker, OSError) as cause:
                raise self._connection.unreachable(cause) from None
        if isinstance(value, Exception):
            raise value
        return value


class _Box(Generic[Item]):
    """Dask neither looks into this nor prints what it holds."""

    def __init__(self, value: Item) -> None:
        self.value = value

    def copy(self) -> "_Box[Item]":
        return _Box(self.value)


def _apply(function: _Box[Callable[[Item], Result]], item: _Box[Item]) -> _Box[object]:
    try:
        return _Box(function.value(item.value))
    except Exception as error:
        return _Box(error)
