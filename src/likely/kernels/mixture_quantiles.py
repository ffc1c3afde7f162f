"""Quantiles of mixtures of normals or Student t, where every row has a mixture of its own."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrices, Matrix, OutMatrix, Vector, inline, inner, kernel
from likely.kernels.elementary import log
from likely.kernels.lanes import LANES, Lanes, load, look_up, repeat, store, total, where
from likely.kernels.tails import normal_tail, student_steps, student_tail
from likely.kernels.tiles import TILE, new_tile

# What `forms` tells of each component, for each number of observed cells.
REACH, DF, PEAK = range(3)
# Rows of the working tile. The last is followed by one for each further component.
_POINT, _LOW, _HIGH, _SMALL, _MOVING, _INVERSES = range(6)
_MOST_STEPS = 200
_NO_SAY = 1e-12  # a fraction of the tail


@kernel
def mixture_interval(
    weights: Matrix,
    centres: Matrix,
    scales: Matrix,
    forms: Matrices,
    observed: Vector,
    rows: int,
    tail: float,
    out: OutMatrix,
) -> None:
    """The points with `tail` of each row's mixture below and above.

    `forms` has each component's own standard quantile, and for a Student t, its df and peak.
    Halley's method runs on the log of the tail, kept inside a bracket by bisection. Each round goes
    over a whole tile, so that the processor can overlap one row's step with the next's.
    """
    work = new_tile(_INVERSES + len(weights))
    for first in range(0, rows, TILE):
        size = min(TILE, rows - first)
        for k in range(len(weights)):
            for i in range(0, size, LANES):
                store(work, (_INVERSES + k, i), 1.0 / load(scales, (k, first + i)))
        for end in range(2):
            sign = 1.0 - 2 * end  # the upper end is the lower one of the mirror image
            for i in range(0, size, LANES):
                _bracket(weights, centres, scales, forms, observed, first, i, tail, sign, work)
            for _ in range(_MOST_STEPS):
                moved = False
                for i in range(0, size, LANES):
                    if total(load(work, (_MOVING, i))):
                        _step(weights, centres, forms, observed, first, i, tail, sign, work)
                        moved = True
                if not moved:
                    break
            for i in range(0, size, LANES):
                store(out, (end, first + i), sign * load(work, (_POINT, i)))


@inline
def _form(forms: Floats, field: int, k: int, observed: Floats, row: int) -> Lanes:
    if not len(observed):
        return repeat(forms[field, k, 0])
    return look_up(forms, (field * forms.shape[1] + k) * forms.shape[2] + load(observed, (row,)))


@inline
def _bracket(
    weights: Floats,
    centres: Floats,
    scales: Floats,
    forms: Floats,
    observed: Floats,
    first: int,
    i: int,
    tail: float,
    sign: float,
    work: Floats,
) -> None:
    """The answer lies among the components' own, and is near their weighted mean."""
    low, high, narrowest = repeat(np.inf), repeat(-np.inf), repeat(np.inf)
    x = repeat(0.0)
    for k in range(len(weights)):
        weight, scale = load(weights, (k, first + i)), load(scales, (k, first + i))
        end = (
            sign * load(centres, (k, first + i))
            + _form(forms, REACH, k, observed, first + i) * scale
        )
        counts = weight > _NO_SAY * tail
        low = where(counts, where(end < low, end, low), low)
        high = where(counts, where(end > high, end, high), high)
        narrowest = where(counts, where(scale < narrowest, scale, narrowest), narrowest)
        x += where(counts, weight * end, 0.0)
    store(work, (_POINT, i), where(high > low, x, low))
    store(work, (_LOW, i), low)
    store(work, (_HIGH, i), high)
    store(work, (_SMALL, i), 1e-3 * narrowest)
    store(work, (_MOVING, i), where(high > low, 1.0, 0.0))


@inner
def _step(
    weights: Floats,
    centres: Floats,
    forms: Floats,
    observed: Floats,
    first: int,
    i: int,
    tail: float,
    sign: float,
    work: Floats,
) -> None:
    x, moving = load(work, (_POINT, i)), load(work, (_MOVING, i))
    cdf = density = slope = repeat(0.0)
    for k in range(len(weights)):
        weight, inverse = load(weights, (k, first + i)), load(work, (_INVERSES + k, i))
        if not total(where(weight > _NO_SAY * tail, moving, 0.0)):
            continue
        weight = where(weight > _NO_SAY * tail, weight, 0.0)
        z = (x - sign * load(centres, (k, first + i))) * inverse
        size = where(z < 0.0, 0.0 - z, z)
        if len(forms) == 1:
            (beyond, height), steepness = normal_tail(size), z
        else:
            df, peak = (
                _form(forms, DF, k, observed, first + i),
                _form(forms, PEAK, k, observed, first + i),
            )
            beyond, height = student_tail(size, df, peak, student_steps(forms[DF, k, 0]))
            steepness = z * (df + 1.0) / (df + z * z)
        height = height * weight * inverse
        cdf, density = cdf + weight * where(z < 0.0, beyond, 1.0 - beyond), density + height
        slope -= height * steepness * inverse
    low = where(cdf < tail, x, load(work, (_LOW, i)))
    high = where(cdf < tail, load(work, (_HIGH, i)), x)
    gap, inverse = log(where(cdf > 1e-300, cdf, 1e-300) * (1 / tail)), 1.0 / density
    bend = 1.0 - gap * (slope * cdf * inverse * inverse - 1.0) * 0.5
    step = gap * cdf * inverse / where(bend > 0.5, where(bend < 2.0, bend, 1.0), 1.0)
    middle, proposed = low + (high - low) * 0.5, x - step
    # The error after a step is about its cube, so a small one is the last.
    last = where(step < 0.0, 0.0 - step, step) < load(work, (_SMALL, i))
    inside = where(proposed > low, where(proposed < high, proposed, middle), middle)
    moved = where(last, proposed, inside)
    store(work, (_POINT, i), where(moving > 0.0, moved, x))
    store(work, (_LOW, i), low)
    store(work, (_HIGH, i), high)
    store(
        work, (_MOVING, i), where(moving > 0.0, where(last, 0.0, where(moved == x, 0.0, 1.0)), 0.0)
    )
