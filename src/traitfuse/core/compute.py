"""Compiled kernels, and the threads that run them."""

import math
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from traitfuse.core.blas import blas_threads

# Work is spread over the cores by image and by pair, so libraries need no threads of their own.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
PROBES_A_TASK = 48  # more share the work of preparing references; fewer keep all cores busy

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba on first use, cache on disk, and release the GIL while running."""
    import numba

    # Numba renews its cache only when the kernel's own file changes, not one that it inlines.
    folder = Path(function.__code__.co_filename).parent
    function.__qualname__ += f"_{_checksum(folder) ^ _checksum(folder.parent):08x}"
    try:
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no folder for the cache can be written
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py"))))


def inlined(function: Function) -> Function:
    """A part of a kernel, compiled into its caller."""
    import numba

    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def load_numba() -> None:
    """Now, and not in the first call of a kernel, which it would delay by tenths of a second."""
    kernel(_nothing)()


def _nothing() -> None:
    pass


def cores() -> int:
    """How many cores this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(allowed or 1, _quota()))


@cache
def _quota() -> float:
    """A container may see every core of its host, and have the time of only a few."""
    try:
        time, period = map(int, CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # there is no such file, or it says "max"
        return math.inf
    return math.ceil(time / period)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on all cores, in order. Only a few results wait at once, so memory stays flat."""
    workers = cores()
    if workers == 1 or (isinstance(items, Sized) and len(items) < 2):  # a thread would only cost
        yield from map(function, items)
        return
    waiting: deque[Future[Result]] = deque()
    with blas_threads(1), ThreadPoolExecutor(workers) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
