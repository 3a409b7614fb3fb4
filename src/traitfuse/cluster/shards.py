"""An index that is spread over the workers. It answers with all of its shards, or not at all."""

import asyncio
import math
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from traitfuse.cluster.connection import Connection
from traitfuse.cluster.holding import LEASE, Request, Source, answer
from traitfuse.core.errors import SearchUnavailable, TraitfuseError
from traitfuse.core.files import is_url
from traitfuse.gallery.shard import Probes
from traitfuse.search import Sifted
from traitfuse.storage import State, Store, Superseded

ROUND = 2.0  # seconds that a worker waits for a loading shard before it says so
PROBE_WAIT = 30.0  # seconds for each probe, after which a silent worker is given up
GLANCE = 0.25  # seconds between looks at who is still there, while an answer is awaited
UPKEEP = LEASE / 12


class Shards:
    """As many as there were workers at first. A lost worker's go to those that hold the fewest."""

    def __init__(
        self,
        connection: Connection,
        store: Store,
        number: int,
        patience: float | None,
        worker_wait: float,
    ) -> None:
        self._connection, self._store, self._number = connection, store, number
        self._patience, self._worker_wait = patience, worker_wait
        # A file may be swapped for another under the same name, so only databases share shards.
        self._owner = "" if is_url(store.location) else uuid.uuid4().hex
        self._places: list[str] = []
        self._state: State  # the last that was seen, from the first search on
        self._lock, self._closed = threading.Lock(), threading.Event()

    def refresh(self, state: State) -> None:
        self.sift([], state, 0)

    def forget(self, state: State) -> None:
        if self._places:
            self._ask([], state, 0, 0)

    def sift(self, probes: Probes, state: State, wanted: int) -> list[list[Sifted]]:
        start = seen = time.monotonic()
        self._state = state
        while True:
            try:
                if not self._places:
                    self._place()
                found = self._ask(probes, state, wanted, min(ROUND, self._patience or ROUND))
                if len(found) == len(self._places):
                    return [list(each) for each in zip(*found.values(), strict=True)]
                reason, seen = "a shard of the index is being rebuilt", time.monotonic()
            except SearchUnavailable as cause:
                reason = str(cause)
                time.sleep(0.1)
                with suppress(SearchUnavailable):
                    self._place()
            now = time.monotonic()
            patience = math.inf if self._patience is None else self._patience
            if now - start >= patience or now - seen >= self._worker_wait:
                raise SearchUnavailable(f"{reason}; try again")

    def close(self) -> None:
        self._closed.set()

    def _ask(
        self, probes: Probes, state: State, wanted: int, patience: float
    ) -> dict[int, list[Sifted]]:
        places, store, client = self._places, self._store, self._connection.client
        layout = {w: [part for part, own in enumerate(places) if own == w] for w in set(places)}
        gallery = store.location, store.keys.path, store.mark("")
        source = Source(*gallery, self._number, len(places), self._owner)
        request = Request(source, layout, state, probes, wanted, patience)

        try:
            replies = client.sync(_broadcast, client, request)
        except (OSError, RuntimeError) as cause:
            raise self._connection.unreachable(f"a worker is lost ({cause})") from None
        found = {}
        for reply in replies.values():
            if isinstance(reply, Exception):
                raise reply
            found.update(reply)
        return found

    def _place(self) -> None:
        if not (workers := self._connection.workers()):
            raise self._connection.unreachable("it has no workers")
        with self._lock:
            if not self._places:
                threading.Thread(target=self._keep, daemon=True).start()
            self._places = placed(self._places or [""] * len(workers), workers)

    def _keep(self) -> None:
        """Renew the leases, rebuild what is lost, and erase the deleted, also while nobody asks."""
        while not self._closed.wait(UPKEEP):
            with suppress(TraitfuseError, Superseded):
                self._place()
                with suppress(TraitfuseError), self._store.reading(self._number) as view:
                    self._state = view.state
                self._ask([], self._state, 0, 0)


async def _broadcast(client: Any, request: Request) -> object:
    """Dask alone would go on dialling a dead worker for half a minute."""
    call = asyncio.ensure_future(client.run(answer, request, workers=[*request.layout]))
    try:
        async with asyncio.timeout(request.patience + PROBE_WAIT * (1 + len(request.probes))):
            while not (await asyncio.wait([call], timeout=GLANCE))[0]:
                if gone := set(request.layout) - set(await client.nthreads()):
                    raise ConnectionError(f"{min(gone)} has left")
        return call.result()
    finally:
        call.cancel()


def placed(places: Sequence[str], workers: Mapping[str, int]) -> list[str]:
    """Each shard's worker. A shard stays where it is, unless that worker is gone or overfull."""
    most, loads, kept = math.ceil(len(places) / len(workers)), dict.fromkeys(workers, 0), {}
    for part, worker in enumerate(places):
        if loads.get(worker, most) < most:
            kept[part], loads[worker] = worker, loads[worker] + 1
    for part in range(len(places)):
        if part not in kept:
            kept[part] = min(loads, key=loads.__getitem__)
            loads[kept[part]] += 1
    return [kept[part] for part in range(len(places))]
