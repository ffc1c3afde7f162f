"""Rounds of gradient boosting, and the scores that a forest gives.

Scores are (outputs, rows), and rows come in whole words. One tree serves all the outputs: it is
grown on a projection of their gradients, and each leaf takes a Newton step in every one.
"""

import math

import numpy as np

from likely.arrays import Bytes, Floats
from likely.kernels.compiling import (
    ByteMatrix,
    IndexMatrix,
    Indices,
    Matrix,
    OutIndexMatrix,
    OutMatrix,
    inline,
    inner,
    kernel,
    variable,
)
from likely.kernels.elementary import exp
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, total, where
from likely.kernels.row_sets import WORD, move_rows
from likely.kernels.tiles import aligned, unset
from likely.kernels.tree_growth import (
    BINS,
    FEATURE,
    GAPPY,
    GRADIENT_TOTAL,
    GROUP,
    HURDLE,
    LEAF,
    LEAST_ROWS,
    LEAST_WEIGHT,
    MASK,
    NOISE,
    RIDGE,
    WEIGHT_ROOM,
    WEIGHT_TOTAL,
    grow,
)

SQUARED, SCALE, LOGISTIC, SOFTMAX = range(4)  # the losses. SCALE's score is a positive mean's log
TARGET, FITTED, WATCHED = range(3)  # the rows of `data`: the last two are weights
ORDERED, SIZE, HAS_GAPS = range(3)  # the rows of `about`, which has a column for each feature
# What is recorded of each round. From GAINS on are its splits'; CHANCE is a split's by luck.
SPLITS, LOSS, CHANCE, GAINS = range(4)
_WHOLE = 1.5 * 2.0**52  # adding this rounds to a whole number
_LONGEST_STEP = 4.0  # in logs or log odds
_LEAST_CURVATURE = 0.02  # that a label's rows are taken to have, in the search for a split
_RUN = 2048  # rows that go through a whole forest together, while their bins are in the cache


@inline
def _tamed_exp(x: Lanes) -> Lanes:
    return exp(where(x > 50.0, 50.0, where(x < -50.0, -50.0, x)))


@inner
def _differentiate(loss: int, data: Floats, scores: Floats, slopes: Floats) -> float:
    """Set `slopes` to each output's residuals and then its curvatures, and return the watched loss.

    That of labels is the Brier score.
    """
    outputs, watched = len(scores), repeat(0.0)
    for i in range(0, scores.shape[1], LANES):
        target, odds, error = load(data, (TARGET, i)), repeat(loss == LOGISTIC), repeat(0.0)
        for k in range(outputs if loss != SQUARED else 0):
            own = _tamed_exp(load(scores, (k, i)))
            store(slopes, (k, i), own)
            odds += own
        share = 1.0 / odds
        for k in range(outputs):
            if loss == SQUARED:
                residual, curvature = target - load(scores, (k, i)), repeat(1.0)
            elif loss == SCALE:
                residual, curvature = target * share - 1.0, target * share * 0.5 + 0.5
            else:
                chance = load(slopes, (k, i)) * share
                residual = where(target == k + (loss == LOGISTIC), 1.0, 0.0) - chance
                curvature = chance * (1.0 - chance)
            error += residual + load(scores, (k, i)) if loss == SCALE else residual * residual
            store(slopes, (k, i), residual * load(data, (FITTED, i)))
            store(slopes, (outputs + k, i), curvature * load(data, (FITTED, i)))
        watched += error * load(data, (WATCHED, i))
    return total(watched)


@inner
def _pack(slopes: Floats, direction: Floats, packed: Floats) -> tuple[float, float, float]:
    """Pack the projected gradients and curvatures into `packed[0]`.

    It returns the factor on each, and the gain that a split would have by chance.
    """
    outputs = len(direction)
    size = squares = whole = repeat(0.0)
    for i in range(0, packed.shape[1], LANES):
        slope = curvature = repeat(0.0)
        for k in range(outputs):
            along = spread(direction, (k,))
            slope += load(slopes, (k, i)) * along
            curvature += load(slopes, (outputs + k, i)) * along * along
        store(packed, (0, i), slope)
        store(packed, (1, i), curvature)
        size += where(slope < 0.0, 0.0 - slope, slope)
        squares, whole = squares + slope * slope, whole + curvature
    factor = math.ldexp(GRADIENT_TOTAL, -math.frexp(total(size) + 1e-100)[1])
    per_weight = math.ldexp(WEIGHT_TOTAL, -math.frexp(total(whole) + 1e-100)[1])
    for i in range(0, packed.shape[1], LANES):
        slope = (load(packed, (0, i)) * factor + _WHOLE) - _WHOLE
        weight = (load(packed, (1, i)) * per_weight + _WHOLE) - _WHOLE
        store(packed, (0, i), slope * WEIGHT_ROOM + weight)
    return factor * WEIGHT_ROOM, per_weight, total(squares) / (total(whole) + 1e-100)


@inner
def _add_leaves(leaves: Bytes, values: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        scores[row] += values[leaves[row]]


@kernel
def boost(
    bins: ByteMatrix,
    about: Matrix,
    data: Matrix,
    loss: int,
    rate: float,
    least: int,
    ridge: float,
    hurdle: float,
    features: IndexMatrix,
    bags: IndexMatrix,
    directions: Matrix,
    scores: OutMatrix,
    splits: OutIndexMatrix,
    values: OutMatrix,
    record: OutMatrix,
) -> None:
    """Grow a tree for each row of `features`, `bags` and `directions`, and add it to `scores`.

    Round r writes its splits from row r * most of `splits`, and its leaves from that column of
    `values`, where `most` is the limit on leaves. Its loss is that from before its tree.

    A leaf has at least `least` rows, and `ridge` is added to its curvature. A split must gain
    `hurdle` times the gradients' variance.
    """
    (outputs, count), width, most = scores.shape, features.shape[1], len(splits) // len(features)
    slopes, packed = unset(2 * outputs, count), unset(variable(2), count)
    sums, best = unset(most, width * BINS), aligned(most, variable(5))
    slots, limits = aligned(variable(4), width), aligned(variable(1), variable(6))[0]
    steps = aligned(most, variable(8))
    rows, leaves = np.empty(count + WORD, np.int64), np.empty(count, np.uint8)
    for turn in range(len(features)):
        record[turn, LOSS] = _differentiate(loss, data, scores, slopes)
        factor, per_weight, noise = _pack(slopes, directions[turn], packed)
        unit = factor * factor / per_weight
        limits[LEAST_WEIGHT] = least * per_weight * (_LEAST_CURVATURE if loss >= LOGISTIC else 0.5)
        limits[LEAST_ROWS], limits[RIDGE] = least, ridge * per_weight
        limits[NOISE], limits[GAPPY] = noise * unit, 0.0
        limits[HURDLE] = hurdle * limits[NOISE]
        for slot in range(width):
            feature, head = features[turn, slot], slot // GROUP * GROUP
            slots[0, slot], slots[1, slot] = about[ORDERED, feature], 0.0
            limits[GAPPY] = max(limits[GAPPY], about[HAS_GAPS, feature] * slots[0, slot])
            for other in range(head, slot + 1):
                slots[1, other] = max(slots[1, head], about[SIZE, feature])
        first, gains = turn * most, record[turn][GAINS:]
        found = grow(
            bins,
            features[turn],
            slots,
            packed[0],
            bags[turn],
            limits,
            sums,
            best,
            rows,
            leaves,
            splits[first:],
            gains,
        )
        record[turn, SPLITS], record[turn, CHANCE] = found, noise
        for at in range(found):
            gains[at] /= unit
        for k in range(outputs):
            _take_steps(leaves, slopes[k], slopes[outputs + k], found + 1, steps)
            for leaf in range(found + 1):
                step = steps[leaf, 0] / (steps[leaf, 1] + ridge)
                if loss != SQUARED:
                    step = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
                values[k, first + leaf] = rate * step
            _add_leaves(leaves, values[k][first:], scores[k])


@inner
def _take_steps(
    leaves: Bytes, residuals: Floats, curvatures: Floats, count: int, sums: Floats
) -> None:
    """Each leaf's total residual and curvature. Rows take turns at four sums, so none waits."""
    for leaf in range(count):
        for at in range(8):
            sums[leaf, at] = 0.0
    for first in range(len(leaves) // 4):
        for at in range(4):
            row = 4 * first + at & 0xFFFFFFFF
            leaf, residual, curvature = leaves[row], residuals[row], curvatures[row]
            sums[leaf, 2 * at] += residual
            sums[leaf, 2 * at + 1] += curvature
    for leaf in range(count):
        for at in range(2, 8):
            sums[leaf, at % 2] += sums[leaf, at]


@kernel
def add_trees(
    bins: ByteMatrix, sizes: Indices, splits: IndexMatrix, values: Matrix, scores: OutMatrix
) -> None:
    """Add to `scores` the leaves that the rows reach, in trees of `sizes` splits."""
    leaves = np.empty(_RUN, np.uint8)
    for start in range(0, scores.shape[1], _RUN):
        end, first = min(start + _RUN, scores.shape[1]), 0
        for tree in range(len(sizes)):
            for row in range(end - start):
                leaves[row] = 0
            for at in range(sizes[tree]):
                own = splits[first + at]
                cells, mask, old = bins[own[FEATURE]][start:], own[MASK], own[LEAF]
                for row in range(0, end - start, WORD):
                    move_rows(leaves, cells, row, mask, old, at + 1)
            for k in range(len(scores)):
                _add_leaves(leaves, values[k][first + tree :], scores[k][start:end])
            first += sizes[tree]
