"""A distribution over ordered classes as a hierarchy of two-way choices: fitting, and drawing.

A node parts the classes from FIRST to before LAST at MIDDLE, and parents come before children. The
log odds of its upper side are a slope times the row's index on one of some lines, plus an intercept
from a tree of SIZE splits. Where no node parts them, classes keep their overall proportions.
"""

import math
from typing import Annotated, Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from likely.arrays import Bytes, Floats, Integers
from likely.kernels.compiling import (
    ByteMatrix,
    IndexMatrix,
    Indices,
    Matrix,
    OutIndexMatrix,
    OutMatrix,
    OutVector,
    Vector,
    inline,
    inner,
    kernel,
    variable,
)
from likely.kernels.row_sets import WORD
from likely.kernels.tiles import aligned, unset
from likely.kernels.tree_growth import (
    BINS,
    FEATURE,
    GAPPY,
    GRADIENT_TOTAL,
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

Classes = NDArray[np.uint16]
ClassMatrix = Annotated[Classes, types.Array(types.uint16, 2, "C", readonly=True)]
OutClasses = Annotated[Classes, types.uint16[::1]]

FIRST, MIDDLE, LAST, LINE, SIZE = range(5)  # the columns of a list of nodes
MOST_LEAVES = 200
NOISE_BITS = 12  # that pick one of the logistic distribution's quantiles

_CERTAIN = 1e4  # the log odds in a leaf whose rows all took one side
_SURPRISE = 2.0  # rows that the line alone would have put on that leaf's other side
_PULL, _SLOPE_PULL = 0.3, 1e-3  # prior precisions: of an intercept, and of a standardised slope
_LEAST_CURVATURE = 0.02
_LEAST_SLOPE_GAIN = 3.0  # a squared z score
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's


@inline
def _chance(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(min(-log_odds, 40.0))) if log_odds < 40.0 else 1.0


@inner
def _regress(
    x: Floats, lower: int, leaves: Bytes, fits: Floats, slope: float, pull: float
) -> tuple[float, float]:
    """Logistic regression by Newton's method, in which all but the first `lower` rows succeed.

    A row of `fits` has a leaf's intercept, then the centre of its prior, then scratch space. It
    returns the shared slope and its information.
    """
    information = 0.0
    for _ in range(20):
        for leaf in range(len(fits)):
            fits[leaf, 2] = _PULL * (fits[leaf, 1] - fits[leaf, 0])
            fits[leaf, 3], fits[leaf, 4] = _PULL, 0.0
        gradient, information = -pull * slope, pull
        for row in range(len(x)):
            leaf = leaves[row]
            chance = _chance(fits[leaf, 0] + slope * x[row])
            residual, curvature = (row >= lower) - chance, chance * (1.0 - chance)
            fits[leaf, 2] += residual
            fits[leaf, 3] += curvature
            fits[leaf, 4] += curvature * x[row]
            gradient += residual * x[row]
            information += curvature * x[row] * x[row]
        for leaf in range(len(fits)):
            gradient -= fits[leaf, 4] * fits[leaf, 2] / fits[leaf, 3]
            information -= fits[leaf, 4] * fits[leaf, 4] / fits[leaf, 3]
        longest = 2.0 + abs(slope) / 2
        step = min(max(gradient / information, -longest), longest)
        slope, gain = slope + step, step * gradient
        for leaf in range(len(fits)):
            move = (fits[leaf, 2] - fits[leaf, 4] * step) / fits[leaf, 3]
            fits[leaf, 0] += min(max(move, -longest), longest)
            gain += fits[leaf, 2] ** 2 / fits[leaf, 3]
        if gain < 0.3:
            break
    return slope, information


@inner
def _standardise(index: Floats, x: Floats) -> tuple[float, float]:
    """Return the mean, and the factor, which is 0 if the index is constant."""
    mean = squares = 0.0
    for value in index:
        mean += value / len(index)
    for value in index:
        squares += (value - mean) ** 2 / len(index)
    factor = 1.0 / math.sqrt(squares) if squares > 1e-12 else 0.0
    for row in range(len(index)):
        x[row] = (index[row] - mean) * factor
    return mean, factor


@kernel
def fit_choices(
    bins: ByteMatrix,
    features: Indices,
    slots: OutMatrix,
    indexes: Matrix,
    ends: Indices,
    least: int,
    hurdle: float,
    nodes: OutIndexMatrix,
    slopes: OutVector,
    splits: OutIndexMatrix,
    intercepts: OutVector,
) -> None:
    """Fit each node to its rows, which are in order of class. Class c starts at row `ends[c]`.

    `bins` is (features, rows in whole words), with a spare last feature, and `slots` is as `grow`
    takes it. A leaf has at least `least` rows, and a split needs a squared z score of `hurdle`.
    """
    room, flat = bins.shape[1], bins.ravel()
    sums, best = unset(variable(MOST_LEAVES), len(features) * BINS), aligned(MOST_LEAVES, 5)
    fits, limits, work = aligned(MOST_LEAVES, 5), aligned(1, 6)[0], aligned(4, room + MOST_LEAVES)
    x, chances, packed, gains = work[0], work[1], work[2], work[3]
    rows, bag = np.empty(room + WORD, np.int64), np.empty(room // WORD, np.int64)
    every_leaf, made = np.empty(room, np.uint8), 0
    for at in range(len(nodes)):
        start, end = ends[nodes[at, FIRST]], ends[nodes[at, LAST]]
        count, lower = end - start, ends[nodes[at, MIDDLE]] - start
        origin, skip = start // WORD * WORD, start % WORD
        words, leaves = (skip + count + WORD - 1) // WORD, every_leaf[skip:]
        mean, factor = _standardise(indexes[nodes[at, LINE]][start:end], x)
        for row in range(count):
            leaves[row] = 0
        fits[0, 0] = fits[0, 1] = math.log((count - lower) / lower)
        slope, information = _regress(x[:count], lower, leaves, fits[:1], 0.0, _SLOPE_PULL)
        if slope * slope * information < _LEAST_SLOPE_GAIN and abs(slope) < 5.0:
            fits[0, 0], slope = fits[0, 1], 0.0
        size, centre = 0, fits[0, 0]
        if count >= 2 * least and len(features):
            unit, per_weight = GRADIENT_TOTAL // count, WEIGHT_TOTAL // count
            for word in range(words):
                bag[word] = 0
            for row in range(count):
                chance = chances[row] = _chance(centre + slope * x[row])
                weight = np.rint(max(chance * (1.0 - chance), _LEAST_CURVATURE) * per_weight)
                gradient = np.rint(((row >= lower) - chance) * unit)
                packed[skip + row] = gradient * WEIGHT_ROOM + weight
                bag[(skip + row) // WORD] |= 1 << (skip + row) % WORD
            limits[LEAST_WEIGHT] = least * _LEAST_CURVATURE * per_weight
            limits[LEAST_ROWS], limits[RIDGE], limits[GAPPY] = least, 0.1 * per_weight, 1.0
            limits[NOISE] = (unit * WEIGHT_ROOM) ** 2 / per_weight
            limits[HURDLE] = hurdle * limits[NOISE]
            shifted = flat[origin : origin + (len(bins) - 1) * room].reshape((len(bins) - 1, room))
            size = grow(
                shifted,
                features,
                slots,
                packed,
                bag[:words],
                limits,
                sums,
                best,
                rows,
                every_leaf[: words * WORD],
                splits[made:],
                gains,
            )
        if size:
            _start_leaves(chances[:count], lower, leaves, centre, fits[: size + 1])
            pull = _SLOPE_PULL if slope else 1.0
            slope = _regress(x[:count], lower, leaves, fits[: size + 1], slope, pull)[0]
        nodes[at, SIZE], slopes[at] = size, slope * factor
        for leaf in range(size + 1):
            intercepts[made + at + leaf] = fits[leaf, 0] - slopes[at] * mean
        made += size


@inner
def _start_leaves(chances: Floats, lower: int, leaves: Bytes, centre: float, fits: Floats) -> None:
    """A leaf that is surprisingly pure stays so, as what never happened often cannot."""
    for leaf in range(len(fits)):
        fits[leaf, 2] = fits[leaf, 3] = fits[leaf, 4] = 0.0
    for row in range(len(chances)):
        fits[leaves[row], 2] += 1.0
        fits[leaves[row], 3] += row >= lower
        fits[leaves[row], 4] += chances[row]
    for leaf in range(len(fits)):
        rows, upper, expected = fits[leaf, 2], fits[leaf, 3], fits[leaf, 4]
        fits[leaf, 0] = fits[leaf, 1] = centre
        if (upper == 0 or upper == rows) and abs(upper - expected) > _SURPRISE:
            fits[leaf, 0] = fits[leaf, 1] = _CERTAIN if upper else -_CERTAIN


@inline
def _put(rows: Any, spare: Any, kept: int, moved: int, row: int, away: int) -> tuple[int, int]:
    """One step of a stable partition, without a branch."""
    rows[kept & 0xFFFFFFFF] = spare[moved & 0xFFFFFFFF] = row
    return kept + 1 - away, moved + away


@inline
def _append(rows: Any, spare: Any, moved: int) -> None:
    for at in range(moved):
        rows[at] = spare[at]


@inner
def _sum_index(
    classes: Classes, inputs: IndexMatrix, table: Floats, rows: Any, index: Floats
) -> None:
    for row in rows:
        index[row] = 0.0
    for at in range(len(inputs)):
        own, terms = classes[inputs[at, 0]], table[inputs[at, 1] :]
        for row in rows:
            index[row] += terms[own[row]]


@inner
def _sort_into_leaves(bins: Bytes, splits: Integers, rows: Any, spare: Any, spans: Any) -> None:
    """Put each leaf's rows side by side, from `spans[leaf, 0]` to before `spans[leaf, 1]`."""
    spans[0, 0], spans[0, 1] = 0, len(rows)
    for at in range(len(splits)):
        old, cells, mask = splits[at, LEAF], bins[splits[at, FEATURE]], splits[at, MASK]
        own, kept, moved = rows[spans[old, 0] : spans[old, 1]], 0, 0
        for row in own:
            kept, moved = _put(own, spare, kept, moved, row, mask >> (cells[row] & 63) & 1)
        _append(own[kept:], spare, moved)
        spans[at + 1, 0], spans[at + 1, 1] = spans[old, 0] + kept, spans[old, 1]
        spans[old, 1] = spans[at + 1, 0]


@inline
def _average(tilted: Floats, overall: Floats, first: int, last: int) -> float:
    return (tilted[last] - tilted[first]) / (overall[last] - overall[first])


@inline
def _uniform(state: Any) -> float:
    return np.int64(state >> np.uint64(11)) * 2.0**-53


@kernel
def draw_choices(
    bins: ByteMatrix,
    classes: ClassMatrix,
    inputs: IndexMatrix,
    tables: Matrix,
    nodes: IndexMatrix,
    slopes: Vector,
    splits: IndexMatrix,
    intercepts: Vector,
    overall: Vector,
    tilted: Vector,
    noise: Vector,
    seed: int,
    weights: OutVector,
    drawn: OutClasses,
) -> None:
    """Draw a class for each row. Rows are kept in groups, by the classes still open to them.

    A row of `inputs` has a row of `classes`, and where its terms start in each line's table.
    `overall` is the classes' cumulative proportions, and `tilted` is that with each multiplied by
    the likelihood of any evidence. Given `weights`, each choice leans towards the evidence, and
    they are multiplied by the importance ratio.
    """
    count, state = len(drawn), np.uint64(seed)
    rows, spare = np.empty(count, np.uint32), np.empty(count + 1, np.uint32)
    index, spans = np.empty(count, np.float64), np.empty((MOST_LEAVES, 2), np.int64)
    groups = np.empty((len(overall), 4), np.int64)  # by first class: rows' span, last class, line
    for first in range(len(groups)):
        groups[first, 0] = groups[first, 1] = 0
    for row in range(count):
        rows[row], drawn[row] = row, 0
    groups[0, 1], groups[0, 2], groups[0, 3], made = count, len(overall) - 1, -1, 0
    for at in range(len(nodes)):
        first, middle, last = nodes[at, FIRST], nodes[at, MIDDLE], nodes[at, LAST]
        own, size, slope = rows[groups[first, 0] : groups[first, 1]], nodes[at, SIZE], slopes[at]
        if groups[first, 3] != nodes[at, LINE]:
            _sum_index(classes, inputs, tables[nodes[at, LINE]], own, index)
        _sort_into_leaves(bins, splits[made : made + size], own, spare, spans)
        below = _average(tilted, overall, first, middle) / _average(tilted, overall, first, last)
        above = _average(tilted, overall, middle, last) / _average(tilted, overall, first, last)
        kept = moved = done = 0
        while done < len(own):
            leaf = 0
            while spans[leaf, 0] != done or spans[leaf, 1] == done:
                leaf += 1
            intercept = intercepts[made + at + leaf]
            for row in own[done : spans[leaf, 1]]:
                state, log_odds = state * _MULTIPLIER + _INCREMENT, intercept + slope * index[row]
                if len(weights):
                    up, down = above * _chance(log_odds), below * _chance(-log_odds)
                    weights[row] *= up + down
                    upper = below == 0 or _uniform(state) * (up + down) < up
                else:
                    upper = log_odds > noise[state >> np.uint64(64 - NOISE_BITS)]
                kept, moved = _put(own, spare, kept, moved, row, int(upper))
            done = spans[leaf, 1]
        _append(own[kept:], spare, moved)
        groups[middle, 0], groups[middle, 1] = groups[first, 0] + kept, groups[first, 1]
        groups[first, 1], groups[first, 2], groups[middle, 2] = groups[middle, 0], middle, last
        groups[first, 3] = groups[middle, 3] = nodes[at, LINE]
        made += size
    for first in range(len(groups)):
        for row in rows[groups[first, 0] : groups[first, 1]]:
            state, found, left = state * _MULTIPLIER + _INCREMENT, first, groups[first, 2] - first
            mark = tilted[first] + _uniform(state) * (tilted[first + left] - tilted[first])
            while left > 1:
                half = left // 2
                found += half * (tilted[(found + half) & 0xFFFF] <= mark)
                left -= half
            drawn[row] = found
