"""The sieves' kernels against plain NumPy, and the stored sketches against their pinned bits."""

from base64 import b64decode
from hashlib import shake_128

import numpy as np
import pytest

from traitfuse.core.minutiae import MINUTIA
from traitfuse.matchers.line_code import LineCode, strokes
from traitfuse.matchers.line_code import sieve as line_sieve
from traitfuse.matchers.line_code.elastic import warp_scores
from traitfuse.matchers.minutiae import (
    MinutiaeMatcher,
    census,
    glance,
    layout,
    overlap,
    pairing,
    patches,
    seeds,
)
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


def fields(words, strictness):
    place = ((words & 255) + 1j * (words >> 8 & 255)) * census.STEP * strictness
    return place, (words >> 16 & 127) / 128, (words >> 23 & 7) / 7, words >> 26


def paired(lines, votes, heads, words, strictness):
    """The pairs' places in each print, their turns and weights, and how they agree."""
    won = (lines[votes // 16, None] >> np.arange(32) & 1).sum(axis=1) + heads[:, None]
    ours, our_turn, our_trust, _ = fields(words[won.argmax(axis=0)], strictness)
    theirs, turn, trust, handicap = fields(lines[:32], strictness)
    gain = won.max(axis=0) - handicap + census.SURPLUS + glance.LENIENCE - census.HEAD
    weight, rotation = gain.clip(0) * trust * our_trust, np.exp(2j * np.pi * (turn - our_turn))
    mean, step = (rotation + rotation[:, None]) / 2, ours - ours[:, None]
    miss = abs(mean * step - (theirs - theirs[:, None])) ** 2
    miss /= seeds.SLACK**2 + seeds.STRETCH**2 * abs(step) ** 2
    agreed = (1 - miss - (1 - abs(mean) ** 2) * 4 / seeds.TWIST**2).clip(0) * (step != 0)
    return ours, theirs, rotation, weight, agreed


def support(lines, *questions):
    *_, weight, agreed = paired(lines, *questions, print_sieve.STRICTNESS)
    trust = lines[:32] >> 23 & 7
    groups = weight.reshape(-1, print_sieve.SEEDS)
    tried = groups.argmax(axis=0) * print_sieve.SEEDS + np.arange(print_sieve.SEEDS)
    best = ((agreed @ weight + weight) * weight)[tried].max() ** 0.5
    return (
        best - print_sieve.PER_WEIGHT * weight.sum() - print_sieve.PER_MINUTIA * (trust > 0).sum()
    )


def test_prints_get_the_support_of_their_best_pose():
    sieve, templates = PRINTS.sieve(), [fingerprint(seed, 8 + 3 * seed) for seed in range(21)]
    (table, sketches), probe = table_of(sieve, templates), sieve.prepare(templates[12], 1000)
    expected = [support(lines, *probe.questions) for lines in sketches.view(np.int32)]
    assert table.scan(probe) == pytest.approx(expected, rel=0.02, abs=0.1)
    assert np.argmax(expected) == 12


def test_the_closer_look_at_bare_minutiae_grows_the_votes_strongest_pose():
    sieve, templates = PRINTS.sieve(), [fingerprint(seed, 10 + seed) for seed in range(40)]
    (table, sketches), probe = table_of(sieve, templates), sieve.prepare(templates[30], 1000)
    rows, expected = np.arange(0, 40, 2), []
    unscanned, scores = table.look(probe, rows), table.scan(probe)
    for row in rows:
        ours, theirs, turn, weight, agreed = paired(
            sketches[row].view(np.int32), *probe.questions, 1
        )
        supports = np.sqrt((agreed @ weight + weight) * weight)
        seed, reference = supports.argmax(), templates[row].view(np.uint16)
        agreed[seed, seed], voters = 1, min(10 + row, 32)
        own = [part for each in (ours, theirs, turn) for part in (each.real, each.imag)]
        own = np.array([*own, weight * agreed[seed] / 32])[:, agreed[seed] > 0]
        anchors, space = np.zeros((8, layout.SLOTS), np.float32), np.zeros(pairing.SPACE, "f4")
        anchors[:7, : own.shape[1]], both = own, (probe.template, reference)
        count = pairing.grow(*both, anchors.ravel(), own.shape[1], space)
        fit = anchors[6, :count] ** 2 @ anchors[7, :count]
        shown = overlap.exposed(*both, anchors.ravel(), count, False)
        root = np.sqrt(shown + overlap.exposed(*both[::-1], anchors.ravel(), count, True) + 4)
        terms = 1, scores[row], supports[seed], weight.sum() / voters, 10 + row, count, fit
        expected.append(glance.ODDS[0, :9] @ (*terms, fit / root, root))
    assert (table.look(probe, rows) == unscanned).all()
    assert unscanned == pytest.approx(expected, rel=0.02, abs=0.2)
    assert rows[unscanned.argmax()] == 30


def test_patches_measure_the_ridges_on_every_second_cell():
    probe, reference = (fingerprint(seed).view(np.uint16) for seed in (0, 1))
    grids = noise(0, 2 * 24 * 24).view(np.uint16).reshape(1, 24, 24).repeat(2, axis=0)
    grids -= (grids >> 4 & 63) % 3 << 4  # no right angles, at which the lag has either sign
    grids[1, :, 12:] = grids[1, ::-1, 12:].copy()
    for template, grid in zip((probe, reference), grids, strict=True):
        template[layout.COLUMNS : layout.PITCH + 1] = 24, 24, 10
        template[layout.CELLS :][: grid.size] = grid.ravel()
    probe[layout.QUALITY :][: layout.SLOTS] = 0
    probe[[layout.X, layout.Y, layout.QUALITY]] = 4 * 41, 4 * 78, layout.FULL // 2
    anchors, found = np.zeros(seeds.TABLE, np.float32), np.zeros(4, np.float32)
    anchors[[seeds.RX, seeds.RY, seeds.COS, seeds.WEIGHT]] = 3, -2, 1, 1
    room = np.zeros(patches.ROOM, np.float32)
    shown = patches.ridge_measures(patches.patches_of(probe), reference, anchors, 1, room, found)

    cells = grids[:, ::2, ::2].astype(int)
    clarity, frequency = (cells >> 13) / 7, overlap.LOWEST + overlap.STEP * (cells >> 10 & 7)
    normal, phase = np.exp(1j * np.pi / 64 * ((cells >> 4 & 63) + 0.5)), (cells & 15) / 16
    theirs = phase[1] + frequency[1] * (normal[1] * (3 + 2j)).real
    lag = 2 * np.pi * (phase[0] - theirs * np.sign((normal[0] / normal[1]).real))
    weight = clarity.prod(axis=0)
    even, odd, size = weight * np.cos(lag), weight * np.sin(lag) * normal[0], weight.sum() + 4

    def links(plane):
        own = np.stack([plane, plane.T]).reshape(-1, patches.SIDE)
        return (own[:, 1:] * own[:, :-1].conj()).real.sum()

    steady = (links(even) + links(odd)) / np.sqrt(links(weight) + 4)
    apart = (weight * abs(frequency[0] - frequency[1])).sum() / size
    assert found == pytest.approx([steady, even.sum() / size**0.5, apart, size**0.5], rel=0.05)
    assert shown == pytest.approx(clarity[1, 4, 2] ** 2 / 2)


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
            5892,
            "GipNQRQcSApEAwCIUgIEBTUUHQBggMAg/eVA/AAMAICAYCwAEUBhAPACFhGSUMAEU4AERMAGDCSUJShE",
        ),
    ],
)
def test_the_sketches_format_is_pinned(matcher, template, length, pinned):
    made = np.frombuffer(matcher.sieve().sketch(template(1)), np.uint8)
    assert len(made) == length
    if matcher is PRINTS:
        made, kept = np.split(made, [4 * census.LINES])
        assert kept.tobytes() == made[:128].tobytes() + template(1)[:4096].tobytes()
    sampled = made[np.linspace(0, len(made) - 3, 60, dtype=int)]
    assert np.unpackbits(sampled ^ np.frombuffer(b64decode(pinned), np.uint8)).sum() <= 2
