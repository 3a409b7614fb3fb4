"""The sieves' kernels against plain NumPy, and the stored sketches against their pinned bits."""

from base64 import b64decode
from hashlib import shake_128

import numpy as np
import pytest

from traitfuse.core.minutiae import MINUTIA
from traitfuse.matchers.line_code import LineCode, strokes
from traitfuse.matchers.line_code import sieve as line_sieve
from traitfuse.matchers.line_code.elastic import warp_scores
from traitfuse.matchers.minutiae import MinutiaeMatcher, census, layout, seeds
from traitfuse.matchers.minutiae import sieve as print_sieve
from traitfuse.matchers.minutiae.template import pack
from traitfuse.search.table import Table

LINES, PRINTS = LineCode({}, {}), MinutiaeMatcher({}, {})


def noise(seed, count):
    """Unlike NumPy's generators, this is the same in every version."""
    return np.frombuffer(shake_128(bytes([seed])).digest(count), np.uint8).copy()


def line_code(seed):
    template = noise(seed, 97 * 64)
    template[-64:] = 0
    return template


def fingerprint(seed, count=40):
    minutiae, values = np.zeros(count, MINUTIA), noise(seed, 4 * count).reshape(4, -1)
    for name, own, step in zip(
        ("x", "y", "angle", "quality"), values, (1.1, 1.3, 0.0245, 0.0039), strict=True
    ):
        minutiae[name] = own * step
    return pack(minutiae, None)


def table_of(sieve, templates):
    sketches = np.stack([np.frombuffer(sieve.sketch(each), np.uint8) for each in templates])
    table = Table(sieve, sketches.shape[1])
    table.add(np.arange(len(sketches)), sketches)
    return table, sketches


def test_strokes_are_a_correlation():
    fine = noise(0, 32 * 48).reshape(32, 48)
    said = np.pad(strokes._SAID[fine].astype(int), ((2, 5), (2, 5), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(said, (8, 8), axis=(0, 1))
    expected = np.einsum("yxdij,ijd->yxd", windows, strokes._WINDOW)
    assert (strokes.strokes(fine, 1) == expected).all()
    assert (strokes.strokes(fine, 4) == expected[::4, ::4]).all()


def test_line_codes_get_each_parts_most_votes_and_then_their_coarse_score():
    sieve, templates = LINES.sieve(), np.stack([line_code(seed) for seed in range(40)])
    (table, sketches), probe = table_of(sieve, templates), sieve.prepare(templates[3], 1000)
    bits = np.unpackbits(sketches[:, :256], axis=1, bitorder="little")[:, probe.votes(0) // 16]
    expected = (bits ^ np.arange(bits.shape[-1]) % 2).sum(axis=3).max(axis=2).sum(axis=1)
    assert (table.scan(probe) == expected).all()
    assert expected[3] == 4 * line_sieve.VOTES[0]
    cells = LINES.cells(templates)
    coarse = warp_scores(cells[3:4], cells, np.ones((1, 40), bool), LINES.coarse)[0]
    assert (table.look(probe, np.arange(40)) == coarse).all()


def surroundings(template):
    """Each minutia's flow steps at its spots, and the others' places and turns in its frame."""
    row = template.view(np.uint16).astype(int)
    count, _, columns, rows, pitch = row[:5]
    place = (row[layout.X :][:count] + 1j * row[layout.Y :][:count]) / layout.SUBPIXELS
    turn = row[layout.ANGLE :][:count, None] / layout.FULL
    heading = np.exp(2j * np.pi * turn)
    spots = (place[:, None] + heading * census.FLOW_SPOTS) / pitch
    x, y = (np.floor(axis + 0.5).astype(int) for axis in (spots.real, spots.imag))
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    cell = row[layout.CELLS + (y * columns + x) * inside] * inside
    flow = np.where(cell >> 13 >= 2, (4 * (cell >> 4 & 63) + 514 - 512 * turn) // 1 % 256, -1)
    offsets = (place - place[:, None]) / heading + 1e6 * np.eye(count)
    return flow.astype(int), offsets, abs((turn.T - turn + 0.5) % 1 - 0.5)


def test_a_print_answers_for_its_flow_and_neighbours_and_wins_its_own_votes():
    template = fingerprint(0)
    flow, offsets, apart = (each[:32] for each in surroundings(template))
    lines = census.answers(template.view(np.uint16))
    bits = (lines[:, None] >> np.arange(32) & 1).T
    bins = np.where(flow >= 0, census._WITHIN[flow], -(np.arange(32) % 2))
    assert (
        bits[:, census.FLOW : census.NEAR].ravel() == (bins[..., None] >> np.arange(8) & 1).ravel()
    ).all()
    reach = census.REACH[0] + census.REACH[1] * abs(census.NEAR_SPOTS)
    near = abs(offsets[..., None] - census.NEAR_SPOTS) < reach
    near &= abs(offsets[..., None]) < 1.3 * abs(census.NEAR_SPOTS).max()
    facing = np.stack([apart, 0.5 - apart], axis=1)[..., None] < census.SPREAD
    assert (bits[:, census.NEAR :] == (near[:, None] & facing).any(axis=2).reshape(32, -1)).all()

    votes = census.questions(template.view(np.uint16))[0][:32] // 16
    neighbours = (abs(offsets) < abs(census.NEAR_SPOTS).max()).sum(axis=1)
    cast = (flow >= 0).sum(axis=1) + 3 * neighbours.clip(max=census.NEIGHBOURS)
    assert ((votes != census.BLANK).sum(axis=1) == cast).all()
    assert np.take_along_axis(bits, votes, 1).sum() > 0.99 * cast.sum()


def fields(words):
    place = ((words & 255) + 1j * (words >> 8 & 255)) * census.STEP * print_sieve.STRICTNESS
    return place, (words >> 16 & 127) / 128, (words >> 23 & 7) / 7, words >> 26


def support(lines, votes, heads, words):
    won = (lines[votes // 16, None] >> np.arange(32) & 1).sum(axis=1) + heads[:, None]
    ours, our_turn, our_trust, _ = fields(words[won.argmax(axis=0)])
    theirs, turn, trust, handicap = fields(lines[:32])
    gain = won.max(axis=0) - handicap + census.SURPLUS + print_sieve.LENIENCE - census.HEAD
    weight, rotation = gain.clip(0) * trust * our_trust, np.exp(2j * np.pi * (turn - our_turn))
    mean, step = (rotation + rotation[:, None]) / 2, ours - ours[:, None]
    miss = abs(mean * step - (theirs - theirs[:, None])) ** 2
    miss /= seeds.SLACK**2 + seeds.STRETCH**2 * abs(step) ** 2
    agreed = (1 - miss - (1 - abs(mean) ** 2) * 4 / seeds.TWIST**2).clip(0) * (step != 0)
    groups = weight.reshape(-1, print_sieve.SEEDS)
    tried = groups.argmax(axis=0) * print_sieve.SEEDS + np.arange(print_sieve.SEEDS)
    best = ((agreed @ weight + weight) * weight)[tried].max() ** 0.5
    return (
        best - print_sieve.PER_WEIGHT * weight.sum() - print_sieve.PER_MINUTIA * (trust > 0).sum()
    )


def test_prints_get_the_support_of_their_best_pose():
    sieve, templates = PRINTS.sieve(), [fingerprint(seed, 8 + 3 * seed) for seed in range(21)]
    (table, sketches), probe = table_of(sieve, templates), sieve.prepare(templates[12], 1000)
    expected = [support(lines, *probe) for lines in sketches.view(np.int32)]
    assert table.scan(probe) == pytest.approx(expected, rel=0.02, abs=0.1)
    assert np.argmax(expected) == 12


# Galleries store sketches. If this fails, stored ones no longer suit the code: write a migration.
@pytest.mark.parametrize(
    ("matcher", "template", "length", "pinned"),
    [
        (
            LINES,
            line_code,
            770,
            "4NPofviMDoyf4Bv5fHDwHqMiwWDF0V1gt8uDh7iqIfGc/P2DlXO2lhlXMWDrRB2mGWva11JM/2wjskXO",
        ),
        (
            PRINTS,
            fingerprint,
            1668,
            "GipNQRQcSApEAwCIUgIEBTUUHQBggMAg/eVA/AAMAICAYCwAEUBhAPACFhGSUMAEU4AERMAGDCSUJShE",
        ),
    ],
)
def test_the_sketches_format_is_pinned(matcher, template, length, pinned):
    made = np.frombuffer(matcher.sieve().sketch(template(1)), np.uint8)
    assert len(made) == length
    sampled = made[np.linspace(0, length - 3, 60, dtype=int)]
    assert np.unpackbits(sampled ^ np.frombuffer(b64decode(pinned), np.uint8)).sum() <= 2
