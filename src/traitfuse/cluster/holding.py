"""A worker's side of the sharded index. It reads its subjects from the store itself.

A shard is no task's result, so Dask never copies it or writes it out. It is dropped when no client
has asked for it for a while.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from distributed import Worker

from traitfuse.core.errors import GalleryError, SearchUnavailable
from traitfuse.gallery.shard import Probes, Shard
from traitfuse.recognizer import Recognizer
from traitfuse.search import Sifted
from traitfuse.storage import State, Store

LEASE = 60.0  # seconds


class Source(NamedTuple):
    """Clients that name the same source share its shards."""

    location: str
    key_file: Path
    identity: bytes
    model: int
    parts: int
    owner: str


@dataclass(frozen=True)
class Request:
    source: Source = field(repr=False)  # it may hold a password
    layout: Mapping[str, Sequence[int]]
    """Each worker's shards."""
    state: State
    probes: Probes = field(repr=False)
    wanted: int
    patience: float


class _Held:
    def __init__(self, source: Source, part: int) -> None:
        self.loading = asyncio.create_task(asyncio.to_thread(_load, source, part))
        self.lease: asyncio.TimerHandle | None = None


_held: dict[tuple[str, Source, int], _Held] = {}


async def answer(request: Request, dask_worker: Worker) -> dict[int, list[Sifted]] | Exception:
    """For each of this worker's shards that is loaded, what it finds for each probe."""
    keys = [(dask_worker.address, request.source, p) for p in request.layout[dask_worker.address]]
    held = {key: _renewed(key) for key in keys}
    await asyncio.wait([each.loading for each in held.values()], timeout=request.patience)
    found = {}
    for key, each in held.items():
        try:
            if each.loading.done():
                found[key[2]] = await asyncio.to_thread(_sift, each.loading.result()[1], request)
        except Exception as error:  # Dask would log it with the arguments
            if each.loading.exception() and _held.get(key) is each:
                _drop(key)
            return error
    return found


def _renewed(key: tuple[str, Source, int]) -> _Held:
    held = _held[key] = _held.get(key) or _Held(*key[1:])
    if held.lease:
        held.lease.cancel()
    held.lease = asyncio.get_running_loop().call_later(LEASE, _drop, key)
    return held


def _drop(key: tuple[str, Source, int]) -> None:
    held = _held.pop(key)
    if held.lease:
        held.lease.cancel()
    held.loading.add_done_callback(
        lambda done: None if done.exception() else done.result()[0].close()
    )


def _load(source: Source, part: int) -> tuple[Store, Shard]:
    try:
        store = Store(source.location, source.key_file, None)
    except GalleryError as cause:
        raise GalleryError(f"on a Dask worker: {cause}") from None
    try:
        if store.mark("") != source.identity:
            raise GalleryError(f"on a Dask worker, {store.database.name} is another gallery")
        with store.reading(source.model) as view:
            model = Recognizer.from_bytes(view.model(source.model))
        shard = Shard(store, source.model, model, part, source.parts)
        shard.refresh(view.state)
    except BaseException:
        store.close()
        raise
    return store, shard


def _sift(shard: Shard, request: Request) -> list[Sifted]:
    shard.refresh(request.state)
    found = [own for (own,) in shard.sift(request.probes, request.state, request.wanted)]
    if shard.revision < request.state.revision:
        raise SearchUnavailable("a Dask worker reads an older copy of the gallery")
    return found
