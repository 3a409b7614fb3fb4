"""Compare ridges on 16 patches of a probe, each of 4 × 4 spots that move as one."""

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import inlined
from traitfuse.matchers.minutiae import layout
from traitfuse.matchers.minutiae.overlap import LOWEST, REACH, STEP, cell_at, unpacked
from traitfuse.matchers.minutiae.turns import cosine, sine
from traitfuse.matchers.minutiae.warp import steer, warp
from traitfuse.matchers.vectors import WIDTH, below, load, magnitude, splat, store, total

SIDE = 4

# Planes of patches × spots. Places are from a patch's middle, and `MIDDLES` has their x and y,
# then how many patches show any ridges.
# `RIGHT` and `DOWN` are the products of a spot's normal with its neighbours', or 0 at an edge.
PLANE = WIDTH * WIDTH
X, Y, CLARITY, NX, NY, PHASE, FREQUENCY, MINUTIAE = range(0, 8 * PLANE, PLANE)
RIGHT, DOWN, MIDDLES = range(8 * PLANE, 11 * PLANE, PLANE)
ROW = PLANE + WIDTH
ROOM = 4 * ROW  # working space


def patches_of(template: Array) -> Floats:
    """The clearest patches of a grid that is centred on the print."""
    columns, rows, pitch = template[layout.COLUMNS : layout.PITCH + 1].tolist()
    cells = template[layout.CELLS :][: rows * columns].reshape(rows, columns)[::REACH, ::REACH]
    spare = [max(-side % SIDE, SIDE * SIDE - side) for side in cells.shape]
    lead = [-side % SIDE // 2 for side in cells.shape]
    cells = np.pad(cells, [(a, b - a) for a, b in zip(lead, spare, strict=True)]).astype(int)
    y, x = np.indices(cells.shape) - np.reshape(lead, (2, 1, 1))
    own = template[layout.X : layout.CELLS].reshape(4, -1)
    spots = np.rint(own[1::-1] / (layout.SUBPIXELS * REACH * pitch)).astype(int).T + lead
    minutiae = np.zeros(cells.shape)
    np.add.at(minutiae, tuple(spots.clip(0, np.array(cells.shape) - 1).T), own[3] / layout.FULL)

    normal = ((cells >> 4 & 63) + 0.5) * (np.pi / 64)
    wave = np.cos(normal), np.sin(normal), (cells & 15) / 16, LOWEST + STEP * (cells >> 10 & 7)
    planes = np.stack([x * REACH * pitch, y * REACH * pitch, (cells >> 13) / 7, *wave, minutiae])
    planes = planes.reshape(len(planes), len(cells) // SIDE, SIDE, -1, SIDE).swapaxes(2, 3)
    planes = planes.reshape(len(planes), -1, SIDE, SIDE)
    planes = planes[:, np.argsort(-planes[2].sum(axis=(1, 2)), kind="stable")[:WIDTH]]
    middles, normals = planes[:2].mean(axis=(2, 3)), planes[3:5]
    planes[:2] -= middles[..., None, None]
    links = np.zeros_like(normals)
    links[0, ..., :-1] = (normals[..., :-1] * normals[..., 1:]).sum(axis=0)
    links[1, :, :-1] = (normals[:, :, :-1] * normals[:, :, 1:]).sum(axis=0)
    filled = planes[2].any(axis=(1, 2)).sum()
    return np.concatenate([planes, links, middles, filled], axis=None, dtype=np.float32)


@inlined
def ridge_measures(
    patches: Floats, reference: Array, anchors: Floats, count: int, room: Floats, found: Floats
) -> float:
    """Write the ridges' four terms of `ODDS`. Gives the probe's minutiae in the overlap."""
    x, y, slope, _ = warp(
        anchors, count, load(patches, MIDDLES), load(patches, MIDDLES + WIDTH), False
    )
    for row, values in enumerate((x, y, *slope)):
        store(room, 3 * ROW + row * WIDTH, values)
    end = int(patches[-1]) * WIDTH
    area = level = apart = shown = splat(0.0)
    for at in range(0, end, WIDTH):
        own = 3 * ROW + at // WIDTH
        a, b = splat(room[own + 2 * WIDTH]), splat(room[own + 3 * WIDTH])
        c, d = splat(room[own + 4 * WIDTH]), splat(room[own + 5 * WIDTH])
        x, y = load(patches, X + at), load(patches, Y + at)
        cell, dx, dy = cell_at(
            reference, a * x + b * y + room[own], c * x + d * y + room[own + WIDTH]
        )
        clarity, frequency, normal, phase = unpacked(cell)
        mx, my = cosine(normal), sine(normal)
        tx, ty = steer((a, b, c, d), 0.0 - load(patches, NY + at), load(patches, NX + at))
        across, weight = tx * my - ty * mx, clarity * load(patches, CLARITY + at)
        phase = (phase + frequency * (mx * dx + my * dy)) * (1.0 - 2.0 * below(0.0, across))
        lag = load(patches, PHASE + at) - phase
        even = weight * cosine(lag)
        for row, values in enumerate((weight, even, weight * sine(lag))):
            store(room, row * ROW + at, values)
        area, level = area + weight, level + even
        apart += weight * magnitude(frequency - load(patches, FREQUENCY + at))
        shown += clarity * clarity * load(patches, MINUTIAE + at)
    for row in range(3):
        store(room, row * ROW + end, splat(0.0))

    mass = steady = splat(0.0)
    for at in range(0, end, WIDTH):
        for link, step in ((RIGHT, 1), (DOWN, SIDE)):
            kin = load(patches, link + at)
            linked = below(0.0, magnitude(kin))
            mass += linked * load(room, at) * load(room, at + step)
            steady += linked * load(room, ROW + at) * load(room, ROW + at + step)
            steady += kin * load(room, 2 * ROW + at) * load(room, 2 * ROW + at + step)
    size = total(area) + 4
    found[0], found[1] = total(steady) / np.sqrt(total(mass) + 4), total(level) / np.sqrt(size)
    found[2], found[3] = total(apart) / size, np.sqrt(size)
    return total(shown)  # type: ignore[no-any-return]
