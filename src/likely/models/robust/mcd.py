"""The raw minimum covariance determinant: the normal of the most concentrated half of the rows.

A concentration step fits the half that is closest to the last fit, which never raises the
determinant (Rousseeuw and Van Driessen). Many starts take such steps together on a subsample,
and the best go on to more rows.
"""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.holding import random_subsets, subsample
from likely.data.survey import grouped
from likely.models.robust.standardised import StandardisedRows, normals
from likely.summaries.ranks import lowest

# A fall in the log determinant, times the rows, that is far below what sampling alone makes.
_NEGLIGIBLE = 0.05


class Halves(NamedTuple):
    """Some candidates: (count, columns), (count, columns, columns) and (count,)."""

    means: Floats
    covariances: Floats
    log_determinants: Floats

    def best(self, count: int) -> "Halves":
        """Those with the least determinants, each once."""
        order = np.unique(self.log_determinants.round(9), return_index=True)[1][:count]
        return Halves(*(values[order] for values in self))


def half_of(sample: StandardisedRows) -> float:
    """The weight of the half that withstands the most outliers."""
    return min(math.floor((sample.weight + sample.width + 1) / 2 + 1e-9), sample.weight)


def raw_mcd(sample: StandardisedRows, seed: int) -> Halves:
    if sample.width == 1:
        return _narrowest_window(sample)
    rng, fraction = np.random.default_rng(seed), half_of(sample) / sample.weight

    def some(size: int) -> StandardisedRows:
        block = subsample(sample.block, size, rng)
        return sample if block is sample.block else StandardisedRows(grouped(block))

    few, more = some(max(500, 10 * sample.width)), some(max(3000, 30 * sample.width))
    found = _concentrated(few, _starts(few, rng), fraction, 3)
    found = _concentrated(few, found.best(len(found.means) // 8), fraction, 4)
    found = _concentrated(more, found.best(10), fraction, 100 if more is sample else 6)
    if more is sample:
        return found.best(1)
    found = found.best(1 + 20_000 // len(sample.cells))
    return _concentrated(sample, found, fraction, 100, _NEGLIGIBLE).best(1)


def _starts(sample: StandardisedRows, rng: np.random.Generator) -> Halves:
    """Normals through a few random rows, and round ones about the median or a random row.

    In many columns a random set is seldom clean, but the neighbours of a clean row often are.
    """
    rows, width = sample.cells.shape
    count = int(np.clip(min(100_000 / rows, 1500), 400, None) * min(max(400 / width**2, 0.1), 1))
    picked = np.nan_to_num(sample.cells)[
        random_subsets(sample.block, count, min(width + 1, rows), rng)
    ]
    means = picked.mean(axis=1)
    deviations = picked - means[:, None]
    covariances = deviations.transpose(0, 2, 1) @ deviations / width
    covariances += np.eye(width) * (1e-2 if sample.has_empty else 1e-9)
    round_ones = count // (5 if width < 10 else 2)
    means[:round_ones], covariances[:round_ones] = picked[:round_ones, 0], np.eye(width)
    means[0] = 0
    return Halves(means, covariances, np.zeros(count))


def _concentrated(
    sample: StandardisedRows, found: Halves, fraction: float, steps: int, negligible: float = 1e-9
) -> Halves:
    means, covariances, _ = found
    row_weights, last = np.empty((len(means), len(sample.cells))), np.full(len(means), np.inf)
    # A hair's breadth lets a half that lies in a plane be factorised, and so be found. With
    # empty cells, any half that has few complete rows would flatten, so there it is more.
    hair = np.eye(sample.width)
    least = (sample.width / (fraction * len(sample.cells))) ** 2 if sample.has_empty else 1e-30
    stack = normals(means, covariances)
    for _ in range(min(steps, 20) if sample.has_empty else steps):
        distances = sample.squared_distances(stack)
        if sample.has_empty:
            distances /= sample.squared_radii(fraction)
        lowest(distances, sample.weights, round(fraction * sample.weight, 9), row_weights)
        shifts, products = sample.moments(stack, row_weights)
        means, covariances = means + shifts, products - shifts[:, :, None] * shifts[:, None]
        covariances += (1e-14 * covariances + least) * hair
        stack = normals(means, covariances)
        now = np.fmin(-2 * stack.log_peaks - sample.width * math.log(math.tau), np.inf)
        if not (abs(last - now) * len(sample.cells) > negligible).any():
            break
        last = now
    return Halves(means, covariances, now)


def _narrowest_window(sample: StandardisedRows) -> Halves:
    """In one column the half is a run of the sorted values, so every one can be tried."""
    values, weights, half = sample.cells[:, 0], sample.block.row_weights, half_of(sample)
    if sample.weights is None:
        values = np.sort(values)
    else:
        order = values.argsort()
        values, weights = values[order], weights[order]
    edges = np.append(0, weights.cumsum())
    middle = int(edges.searchsorted(sample.weight / 2)) - 1
    centre, firsts = values[middle], edges[edges <= sample.weight - half + 1e-9]
    if sample.weights is not None:  # a run may take part of the row at either end
        firsts = np.append(firsts, edges[edges >= half] - half)

    def means_of(terms: Floats) -> Floats:
        # Sums run outward from the middle, so that no outlier enters those of the other runs.
        sums = np.r_[-terms[:middle][::-1].cumsum()[::-1], 0, terms[middle:].cumsum()]
        return (np.interp(firsts + half, edges, sums) - np.interp(firsts, edges, sums)) / half

    means = means_of(weights * (values - centre))
    variances = np.maximum(means_of(weights * (values - centre) ** 2) - means**2, 0)
    tied = np.flatnonzero(variances <= variances.min() * (1 + 1e-10))
    tied = tied[np.unique(firsts[tied].round(9), return_index=True)[1]]
    best = tied[[(len(tied) - 1) // 2]]
    return Halves(centre + means[best, None], variances[best, None, None], np.log(variances[best]))


def small_sample_factor(rows: float, width: int, reweighted: bool) -> float:
    """What makes the covariance nearly unbiased in few rows (Pison, Van Aelst and Willems).

    It is 1 / (1 - shortfall). Their fitted shortfall is a power of the rows: given outright for
    one or two columns, and otherwise through its values at 2 and 3 times the columns squared.
    """
    if width <= 2:
        level, power = _FEW_COLUMNS[reweighted][width - 1]
        shortfall = math.exp(level) / rows**power
    else:
        at_two, at_three = (level / width**power for level, power in _MORE_COLUMNS[reweighted])
        shortfall = at_two * (at_three / at_two) ** math.log(rows / (2 * width**2), 1.5)
    return 1 / (1 - min(shortfall, 0.9))


_FEW_COLUMNS = {
    False: ((0.26202421, 0.60475668), (0.67329262, 0.69136586)),
    True: ((1.11098143, 1.51828903), (3.11101713, 1.91401057)),
}
_MORE_COLUMNS = {
    False: ((1.42764572, 1.26263337), (1.06141116, 1.28907991)),
    True: ((1.02842573, 1.67659883), (0.26800273, 1.35968563)),
}
