"""The S-estimate: the line whose residuals have the least biweight scale.

Many lines through a few random rows each are improved together on a subsample. The best are
reweighted to the end, and the best of those on all the rows.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.data.holding import random_subsets, subsample
from likely.inference.optimisation.irls import Settled, reweight
from likely.inference.optimisation.losses import biweight_room
from likely.models.regression.held import HeldRows, LineProblem
from likely.models.regression.scales import QUARTILE, S_CUTOFF, SScale
from likely.summaries.ranks import reached
from likely.summaries.triangle import factor_of, stacked

_FINALISTS = 5
_CLOSE = 0.1  # scales, between two lines at a usual row
_CELLS_AT_ONCE = 2**22


def s_estimate(rows: HeldRows, seed: int) -> tuple[Settled, LineProblem]:
    rng, count = np.random.default_rng(seed), len(rows.columns)
    share = (1 - count / rows.weight) / 2

    def some(size: int) -> HeldRows:
        block = subsample(rows.block, size, rng)
        return rows if block is rows.block else HeldRows(rows.terms, block, rows.origin)

    few, more = some(max(600, 12 * count)), some(max(4000, 40 * count))
    trial, found = LineProblem(more, SScale(share)), []
    for start in _promising(few, share, rng):
        point = reweight(trial, _regrouped(trial, start), 1e-3, 50).point
        if trial.sizes(point) is None:
            found = [(0.0, point)]
            break
        found.append((trial.scale, point))
    problem = LineProblem(rows, SScale(share))
    best = min(found, key=lambda pair: pair[0])[1]
    return reweight(problem, _regrouped(problem, best)), problem


def _promising(rows: HeldRows, share: float, rng: np.random.Generator) -> Floats:
    """The best few of many starts, after two steps each."""
    count, size = rows.columns.shape
    own, units = rows.block.row_weights, rows.units
    standard = np.clip(rows.expanded / units[:, None], -1e12, 1e12)
    # In terms that are orthonormal over the usual rows, normal equations are good enough.
    bounded = own * rows.bounding_weights
    factor = factor_of(standard[:-1], standard[-1], bounded / bounded.sum())
    factor = stacked(factor, 1e-12 * np.eye(count + 1))
    inverse = np.linalg.inv(factor[:-1, :-1])
    terms = inverse.T @ standard[:-1]
    target = standard[-1] - factor[:-1, -1] @ terms
    both = np.vstack([terms, target])

    def solved(products: Floats) -> Any:
        square, diagonal = products[..., :-1], np.arange(count)
        square[:, diagonal, diagonal] *= 1 + 1e-12
        square[:, diagonal, diagonal] += 1e-9  # what the rows leave open follows least squares
        return np.linalg.solve(square, products[..., -1:])[..., 0]

    def scaled(points: Floats, steps: int) -> tuple[Floats, Floats]:
        sizes = abs(target - points @ terms)
        scales = reached(sizes, rows.weights, (1 - share) * rows.weight) / QUARTILE + 1e-100
        for _ in range(steps):
            room = biweight_room(sizes, S_CUTOFF * scales[:, None])
            mean_loss = 1 - (room * room * room) @ own / rows.weight
            scales *= np.sqrt(np.maximum(mean_loss / share, 1e-6))
        return sizes, scales

    # Enough starts for a clean one among 40% of bad rows, up to about ten terms.
    starts = int(np.clip(7 / 0.6 ** min(count, 20), 200, 1500 if count < 20 else 300))
    starts = max(starts, min(40_000 // size, 1000))  # few rows have many local minima
    picked = both.T[random_subsets(rows.block, starts, min(count, size), rng)]
    points = solved(picked[..., :-1].transpose(0, 2, 1) @ picked)
    points[0] = 0
    for kept in (starts // 4, starts // 8, 40, 20):
        sizes, scales = scaled(points, 1 if len(points) * size > 50_000 else 3)
        best = _distinct(points, scales, kept)
        weights = biweight_room(sizes[best], S_CUTOFF * scales[best, None]) ** 2 * own
        pieces = np.array_split(weights, math.ceil(weights.size * count / _CELLS_AT_ONCE))
        points = solved(np.concatenate([terms * piece[:, None] @ both.T for piece in pieces]))
    best = _distinct(points, scaled(points, 6)[1], _FINALISTS)
    return (points[best] + factor[:-1, -1]) @ inverse.T * units[-1] / units[:-1]


def _distinct(points: Floats, scales: Floats, count: int) -> Integers:
    """Those with the least scales, without any that is close to a better one."""
    order = scales.argsort(kind="stable")[:256]
    near = points[order] - points[order[0]]
    products = np.einsum("at,bt->ab", near, near)
    squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
    repeats = np.triu(squares < (_CLOSE * scales[order]) ** 2, 1).any(axis=0)
    return order[~repeats][:count]


def _regrouped(problem: LineProblem, point: Floats) -> Floats:
    """The line moved to the median of each group of rows, where that lowers the loss.

    A random start can miss a rare label, or meet it only in a bad row, and reweighting would then
    reject the rest of its rows.
    """
    rows = problem.rows
    directions = list(_group_directions(rows))
    if not directions:
        return point
    problem.sizes(point)
    residuals, reach = problem.residuals, S_CUTOFF * max(problem.scale, rows.rounding(point))
    for direction in directions:
        change = direction[direction != 0] @ rows.columns[direction != 0]
        inside = np.flatnonzero(change)
        if not len(inside):
            continue
        own, before = rows.block.row_weights[inside], residuals[inside]
        move = reached(before / change[inside], own, own.sum() / 2)
        after = before - move * change[inside]
        if (
            own @ (biweight_room(abs(after), reach) ** 3 - biweight_room(abs(before), reach) ** 3)
            > 0
        ):
            point, residuals[inside] = point + move * direction, after
    return point


def _group_directions(rows: HeldRows) -> Iterator[Floats]:
    """Moves of the coefficients that shift only the rows of one label, or of a rare flag."""
    positions = np.array([at for at, _ in rows.terms.keys()[:-1]])
    each = np.eye(len(positions))
    for at in rows.terms.labels:
        yield each[0] - (positions == at)
    for term, at in enumerate(positions[1:], 1):
        if at in rows.terms.labels or 2 * np.count_nonzero(rows.columns[term]) < len(rows.target):
            yield each[term]
