"""How many threads NumPy's BLAS may use. Beside ours, they would fight for the same cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock, _asked = threading.RLock(), list[int]()
_held: list[Any] = []  # the first limit, which knows what was there before


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """It holds for the whole process. The lowest wish wins, and then the caller's own is back."""
    with _lock:
        _asked.append(count)
        _apply()
    try:
        yield
    finally:
        with _lock:
            _asked.remove(count)
            _apply()


def _apply() -> None:
    if _asked:
        limit = _libraries().limit(limits=min(_asked))
        if not _held:
            _held.append(limit)
    else:
        _held.pop().restore_original_limits()


@cache
def _libraries() -> Any:
    import numpy  # noqa: F401 (only loaded libraries are found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
