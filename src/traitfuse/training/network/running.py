"""Hand tensors to the kernels, and share a batch among the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, cast

from traitfuse.core.arrays import Floats
from traitfuse.core.compute import cores

SHARES = 8  # of a batch, at most; more keep more cores busy, and each has its own sums to add up


def on_cores(kernel: Callable[..., Any], images: int, *given: Any) -> list[Floats]:
    """Run a kernel on this process's share of the cores, and add up what it gives."""
    count = min(max(cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1), SHARES)
    ends = [images * k // count for k in range(count + 1)]
    others = [_pool().submit(kernel, *given, *ends[k : k + 2]) for k in range(1, count)]
    results = [kernel(*given, *ends[:2]), *(each.result() for each in others)]
    return [sum(each[1:], each[0]) for each in zip(*results, strict=True)]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(SHARES)


def array_of(tensor: Any) -> Floats:
    return cast(Floats, tensor.numpy(force=True))
