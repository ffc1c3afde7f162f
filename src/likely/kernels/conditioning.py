"""Conditioning a Gaussian on a row's observed cells. Fitting and every row-wise answer use this.

With precision P, and the row centred with zeros in its empty cells m, those cells have
covariance C = inverse(P[m, m]) and mean -C P[m, :] row. Once they are filled with that mean, the
whole row's distance is that of its observed cells, and log det of the observed cells' covariance
is the whole one's minus log det C. So the work grows with the empty cells, not the observed ones.

Each lane factorises its own row's P[m, m], so rows need not be alike. Where a group of rows lacks
the same cells as the group before, it keeps that group's factors.
"""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import allocating, inline, inner, variable
from likely.kernels.elementary import log
from likely.kernels.lanes import (
    LANES,
    Lanes,
    add_at,
    counting,
    load,
    look_up,
    repeat,
    rolled,
    root,
    spread,
    store,
    total,
    where,
)
from likely.kernels.patterns import (
    ALIKE,
    COLUMNS,
    EMPTIES,
    GAINS,
    LEADER,
    MOST,
    NEEDED,
    STDS,
    WEIGHTS,
)
from likely.kernels.tiles import TILE, TILE_ROOM, aligned, new_tile, padded, unset

NARROW = 32  # columns, which are read so few times that centring them on the way is the cheaper
_HALF_LOG_TAU = math.log(math.tau) / 2


class Workspace(NamedTuple):
    """The arrays that a Gaussian kernel reuses from tile to tile. See `patterns.load_patterns`."""

    picks: Integers
    tile: Floats
    centred: Floats
    groups: Integers
    slots: Floats
    notes: Floats
    factor: Floats
    pulls: Floats
    no_sums: Floats


@allocating
def new_workspace(width: int) -> Workspace:
    notes = new_tile(variable(4))
    for i in range(0, TILE, LANES):
        store(notes, (WEIGHTS, i), repeat(1.0))
    return Workspace(
        np.empty(TILE, np.int64),
        new_tile(width),
        new_tile(width),
        np.empty((TILE // LANES, COLUMNS + width + 3), np.int64),
        unset(width, variable(TILE_ROOM)),
        notes,
        unset(width * width + width, variable(LANES)).ravel(),
        aligned(width, variable(LANES)),
        np.empty((0, 0, 0)),
    )


@inline
def deviations(tile: Floats, mean: Floats, column: int, i: int) -> Lanes:
    """A column's cells from row i on, less its mean. `mean` is empty if the tile is centred."""
    x = load(tile, (column, i))
    return x - spread(mean, (column,)) if len(mean) else x


@inner
def centre(tile: Floats, size: int, means: Floats, k: int, centred: Floats) -> None:
    """Subtract component k's mean, leaving 0 in empty cells."""
    for column in range(tile.shape[0]):
        mean = spread(means, (k, column))
        for i in range(0, padded(size), LANES):
            value = load(tile, (column, i))
            store(centred, (column, i), where(value == value, value - mean, 0.0))


@inner
def condition(work: Workspace, size: int, precisions: Floats, k: int, sums: Floats) -> None:
    """Fill the empty cells of `work.centred` with their conditional means under component k.

    Groups whose WEIGHTS are all 0 are passed over. GAINS gets what leaving the cells out adds to
    the log of the density's peak, and STDS the conditional std of each row's last slot. Unless
    `sums` is empty, its lower triangle k gets the conditional covariances, times the WEIGHTS.
    """
    groups, notes, factor = work.groups, work.notes, work.factor
    held = variable(-1)
    weight = gain = std = repeat(0.0)
    for group in range(padded(size) // LANES):
        i, leader = group * LANES, groups[group, LEADER]
        most, own = groups[leader, MOST], load(notes, (WEIGHTS, i))
        if most == 0 or total(own) == 0.0:
            store(notes, (GAINS, i), repeat(0.0))
            continue
        if leader != held:
            if held >= 0 and len(sums):
                _add_uncertainty(work, held, weight, sums, k)
            held, weight = leader, repeat(0.0)
            _factorise(work, leader, precisions, k)
            gain = load(notes, (EMPTIES, i)) * _HALF_LOG_TAU
            for a in range(0 if len(sums) else most):
                std = _entry(factor, a * most + a)
                gain += log(std)
        weight += own
        store(notes, (GAINS, i), gain)
        store(notes, (STDS, i), std)
        if groups[leader, ALIKE]:
            _fill_alike(work, leader, i, precisions, k)
        else:
            _fill(work, leader, i, precisions, k)
    if held >= 0 and len(sums):
        _add_uncertainty(work, held, weight, sums, k)


@inline
def _entry(factor: Floats, at: int) -> Lanes:
    return load(factor, (at * LANES,))


@inline
def _put(factor: Floats, at: int, value: Lanes) -> None:
    store(factor, (at * LANES,), value)


@inline
def _dot(factor: Floats, x: int, y: int, length: int) -> Lanes:
    even = odd = repeat(0.0)
    for c in range(0, length - 1, 2):
        rolled()
        even += _entry(factor, x + c) * _entry(factor, y + c)
        odd += _entry(factor, x + c + 1) * _entry(factor, y + c + 1)
    if length % 2:
        even += _entry(factor, x + length - 1) * _entry(factor, y + length - 1)
    return even + odd


@inline
def _slot(work: Workspace, a: int, group: int) -> tuple[Lanes, Lanes]:
    """1 in the lanes that use slot `a`, and the column that it holds, or else 0."""
    slot = load(work.slots, (a, group * LANES))
    used = where(slot > 0.0, 1.0, 0.0)
    return used, slot - used


@inline
def _factorise(work: Workspace, group: int, precisions: Floats, k: int) -> None:
    """The Cholesky factor of P[m, m], with its diagonal inverted. An unused slot has a 1."""
    factor, most, width = work.factor, work.groups[group, MOST], precisions.shape[1]
    for b in range(most):
        used, column = _slot(work, b, group)
        first, scale = (column + k * width) * width, repeat(1.0)
        for a in range(b, most):  # unused slots come first, so slot `a` is used if `b` is
            entry = look_up(precisions, first + _slot(work, a, group)[1])
            entry = where(used > 0.0, entry - _dot(factor, a * most, b * most, b), a == b)
            if a == b:
                scale = 1.0 / root(entry)
            _put(factor, a * most + b, scale if a == b else entry * scale)


@inline
def _fill_alike(work: Workspace, group: int, i: int, precisions: Floats, k: int) -> None:
    """As `_fill`, where every lane lacks the same cells, so that no value need change lanes."""
    factor, centred, most = work.factor, work.centred, work.groups[group, MOST]
    for a in range(most):
        column, pull = work.groups[group, COLUMNS + a], repeat(0.0)
        for b in range(len(centred)):
            rolled()
            pull -= spread(precisions, (k, column, b)) * load(centred, (b, i))
        _put(factor, most * most + a, pull)
    _solve(factor, most)
    for a in range(most):
        rolled()
        store(centred, (work.groups[group, COLUMNS + a], i), _entry(factor, most * most + a))


@inline
def _fill(work: Workspace, group: int, i: int, precisions: Floats, k: int) -> None:
    """Solve for the rows from `i`, with the factors of `group`."""
    factor, pulls, centred = work.factor, work.pulls, work.centred
    listed, most = work.groups[group], work.groups[group, MOST]
    for at in range(COLUMNS, COLUMNS + listed[NEEDED], 4):
        c0, c1, c2, c3 = listed[at], listed[at + 1], listed[at + 2], listed[at + 3]
        p0 = p1 = p2 = p3 = repeat(0.0)
        for b in range(len(centred)):
            x = load(centred, (b, i))
            p0 -= spread(precisions, (k, c0, b)) * x
            p1 -= spread(precisions, (k, c1, b)) * x
            p2 -= spread(precisions, (k, c2, b)) * x
            p3 -= spread(precisions, (k, c3, b)) * x
        store(pulls, (c0, 0), p0)
        store(pulls, (c1, 0), p1)
        store(pulls, (c2, 0), p2)
        store(pulls, (c3, 0), p3)
    for a in range(most):
        used, column = _slot(work, a, group)
        pull = look_up(pulls, column * LANES + counting(0))
        _put(factor, most * most + a, where(used > 0.0, pull, 0.0))
    _solve(factor, most)
    for a in range(most):
        used, column = _slot(work, a, group)
        mean = where(used > 0.0, _entry(factor, most * most + a), 0.0)
        add_at(centred, column * TILE_ROOM + counting(i), mean)


@inline
def _solve(factor: Floats, most: int) -> None:
    """Multiply the row that follows the factor by C."""
    last = most * most
    for a in range(most):
        rest = _entry(factor, last + a) - _dot(factor, a * most, last, a)
        _put(factor, last + a, rest * _entry(factor, a * most + a))
    for a in range(most - 1, -1, -1):
        mean = _entry(factor, last + a) * _entry(factor, a * most + a)
        _put(factor, last + a, mean)
        for b in range(a):
            rolled()
            rest = _entry(factor, last + b) - _entry(factor, a * most + b) * mean
            _put(factor, last + b, rest)


@inner
def _add_uncertainty(work: Workspace, group: int, weight: Lanes, sums: Floats, k: int) -> None:
    """The factor's inverse goes, transposed, in its upper triangle."""
    factor, most, width = work.factor, work.groups[group, MOST], sums.shape[2]
    for a in range(most):
        scale = 0.0 - _entry(factor, a * most + a)
        for b in range(a):
            entry = _dot(factor, a * most + b, b * most + b, a - b)
            _put(factor, b * most + a, entry * scale)
    for a in range(most):
        first = (_slot(work, a, group)[1] + k * sums.shape[1]) * width
        for b in range(a + 1):
            used, column = _slot(work, b, group)
            entry = _dot(factor, a * most + a, b * most + a, most - a)
            add_at(sums, first + column, where(used * weight == 0.0, 0.0, weight * entry))
