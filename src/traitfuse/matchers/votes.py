"""Count a probe's votes on 512 lanes at once, with nothing but and, or and xor.

A tile is a stack of lines, and line k holds bit k of every lane. So a probe reads only the bits
that it asks about, and adds them as a circuit does, with one vector for each binary digit. That
needs no popcount instruction, and AVX-512 does each full addition in two steps.
"""

from typing import Any

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.core.compute import inlined
from traitfuse.matchers.adders import full_add
from traitfuse.matchers.vectors import WIDTH, load, prefetch, splat, store

WORD = 32  # lanes in each of a line's words

Bits = Any


@inlined
def _two(tile: Array, votes: Array, at: int, flip: int, ones: Bits) -> Bits:
    first, second = votes[np.uintp(at)], votes[np.uintp(at + 1)]
    return full_add(ones, load(tile, first), load(tile, second), flip)


@inlined
def _eight(tile: Array, votes: Array, at: int, flip: int, digits: Bits) -> Bits:
    ones, twos, fours = digits
    ones, a = _two(tile, votes, at, flip, ones)
    ones, b = _two(tile, votes, at + 2, flip, ones)
    twos, c = full_add(twos, a, b, 0)
    ones, a = _two(tile, votes, at + 4, flip, ones)
    ones, b = _two(tile, votes, at + 6, flip, ones)
    twos, d = full_add(twos, a, b, 0)
    fours, carry = full_add(fours, c, d, 0)
    return (ones, twos, fours), carry


@inlined
def digits_of(number: int) -> tuple[Bits, ...]:
    """A byte in every lane, lowest digit first."""
    low = _digit(number, 0), _digit(number, 1), _digit(number, 2), _digit(number, 3)
    return (*low, _digit(number, 4), _digit(number, 5), _digit(number, 6), _digit(number, 7))


@inlined
def _digit(number: int, k: int) -> Bits:
    return splat(-(np.int64(number) >> k & 1))


@inlined
def count(tile: Array, votes: Array, at: int, size: int, flip: int, head: int) -> tuple[Bits, ...]:
    """`head` plus the lines that are set, of `size` votes from flat `at`: at most 255 in all.

    A vote is a line's number × WIDTH, and `size` a multiple of 16. With `flip` -1 in place of 0,
    every second vote is for a clear bit.
    """
    d0, d1, d2, d3, d4, d5, d6, d7 = digits_of(head)
    low = d0, d1, d2
    for first in range(at, at + size, 16):
        low, a = _eight(tile, votes, first, flip, low)
        low, b = _eight(tile, votes, first + 8, flip, low)
        d3, carry = full_add(d3, a, b, 0)
        d4, carry = d4 ^ carry, d4 & carry
        d5, carry = d5 ^ carry, d5 & carry
        d6, d7 = d6 ^ carry, d7 | (d6 & carry)
    return (*low, d3, d4, d5, d6, d7)


@inlined
def keep_larger(best: Array, digits: tuple[Bits, ...], riders: int) -> None:
    """Keep each lane's larger number in `best`. The first `riders` digits only go along."""
    more = splat(0)
    for k in range(riders, len(digits)):
        more = more ^ ((more ^ digits[k]) & (digits[k] ^ load(best, k * WIDTH)))
    for k in range(len(digits)):
        old = load(best, k * WIDTH)
        store(best, k * WIDTH, old ^ (more & (old ^ digits[k])))


@inlined
def numbers(best: Array, digits: int, bit: int) -> Bits:
    """As whole numbers, the 16 lanes that are at this bit of their words."""
    value = splat(0)
    for k in range(digits - 1, -1, -1):
        value = value + value + (load(best, k * WIDTH) >> bit & 1)
    return value


@inlined
def fetch_next(tile: Array, first: int, lines: int) -> None:
    """Ask for some lines of the next tile, as votes read it in an order that no cache foresees."""
    for line in range(first, first + lines):
        prefetch(tile, tile.size + line * WIDTH)
