"""Threads, and the steps of the kernels that depend on the processor."""

import os

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from traitfuse.core import blas, compute
from traitfuse.matchers import adders
from traitfuse.matchers.adders import bits_in, full_add
from traitfuse.matchers.vectors import load, load_eight, splat_eight, store


def numpys_threads(_=None):
    return next(own["num_threads"] for own in threadpool_info() if "numpy" in own["filepath"])


def test_blas_has_one_thread_beside_ours_and_then_the_callers_own(monkeypatch):
    monkeypatch.setattr(compute, "cores", lambda: 2)
    with threadpool_limits(3):
        first, second = (compute.in_parallel(numpys_threads, range(9)) for _ in range(2))
        assert next(first) == next(second) == 1
        with blas.blas_threads(2):
            first.close()
            assert set(second) == {1}
            assert numpys_threads() == 2
        assert numpys_threads() == 3


@pytest.mark.parametrize(("text", "most"), [("50000 100000\n", 1), ("max 100000\n", 64)])
def test_a_containers_quota_limits_the_cores(text, most, tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text(text)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(compute, "CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(compute, "_quota", compute._quota.__wrapped__)
    assert compute.cores() == most


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("kind", [np.int16, np.int32])
def test_bits_are_counted_alike_with_a_popcount_and_with_adders(native, kind, monkeypatch):
    monkeypatch.setattr(adders, "_has_popcount", lambda _: native)

    @numba.njit
    def counts(words, out):
        store(out, 0, bits_in(load_eight(words, 0, len(out)) + splat_eight(words, 1, 2)[:3]))

    out = np.empty(64 // kind().itemsize, kind)
    for words in np.random.default_rng(0).integers(256, size=(20, 512)) | np.c_[[0] * 19 + [255]]:
        words = words.astype(np.uint8).view(kind)
        counts(words, out)
        each = np.bitwise_count(words.view(f"u{words.itemsize}"))
        assert (out == each.reshape(8, -1).sum(axis=0) + each[1:6:2].sum()).all()


@pytest.mark.parametrize("native", [False, True])
def test_a_full_adder_adds_with_and_without_ternary_logic(native, monkeypatch):
    if not native:
        monkeypatch.setattr(adders, "_has_ternary_logic", lambda _: False)

    @numba.njit
    def add(words, out):
        a, b, c = load(words, 0), load(words, 16), load(words, 32)
        for row, bits in enumerate(full_add(a, b, c, 0) + full_add(a, b, c, -1)):
            store(out, 16 * row, bits)

    words = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 16), np.int32)
    add(words, out := np.empty((4, 16), np.int32))
    (a, b, c), found = (np.unpackbits(each.view(np.uint8), axis=1) for each in (words, out))
    assert (found[0::2] + 2 * found[1::2] == [a + b + c, a + b + (1 - c)]).all()
