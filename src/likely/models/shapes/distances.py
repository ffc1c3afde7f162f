"""The distribution of one more squared distance, from a few tens of them."""

from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats

_POWERS = np.array([1e-3, 0.1, 0.2, 1 / 3])  # from the log to what makes a chi-squared normal
_FAR = 0.2  # the share of the distances that shape the far tail


class Bulk(NamedTuple):
    """Student's prediction of a power of the distance."""

    power: float
    mean: float
    std: float
    df: float

    def tail(self, distance: float) -> float:
        return float(scipy.special.stdtr(self.df, (self.mean - distance**self.power) / self.std))


class Predicted(NamedTuple):
    """Beyond `start`, a sum of squares dies away no faster than an exponential.

    Its rate is estimated from `excesses` distances, which exceed `start` by `excess` on average.
    """

    bulk: Bulk
    start: float
    excess: float
    excesses: float

    def tail(self, distance: float) -> float:
        beyond = max(distance - self.start, 0) / (self.excess * self.excesses)
        far = self.bulk.tail(self.start) * (1 + beyond) ** -self.excesses
        return max(self.bulk.tail(distance), far)


def predicted(distances: Floats, weights: Floats, terms: int) -> Predicted:
    """From sums of so many squared `terms`, less any gross outliers, which would hide others."""
    order = distances.argsort()
    distances, weights, count = distances[order], weights[order], len(order)
    for kept in range(count - min(count // 10, 5), count):
        if _bulk(distances[:kept], weights[:kept], _POWERS[:1], terms).tail(distances[kept]) < 1e-9:
            count = kept
            break
    bulk = _bulk(distances[:count], weights[:count], _POWERS, terms)
    first = count - max(int(_FAR * count), 1)
    start = distances[first - 1]
    excess = np.average(distances[first:count] - start, weights=weights[first:count])
    return Predicted(bulk, start, excess + 1e-12 * start, max(count - first, 4))


def _bulk(distances: Floats, weights: Floats, powers: Floats, terms: int) -> Bulk:
    """On Box and Cox's choice among `powers`."""
    fractions, values = weights / weights.sum(), distances ** powers[:, None]
    means, count = values @ fractions, max(1 / (fractions @ fractions), 2)
    stds = np.sqrt((values - means[:, None]) ** 2 @ fractions) + 1e-16 * means
    best = (np.log(stds / powers) - powers * (np.log(distances) @ fractions)).argmin()
    least = means[best] * powers[best] * np.sqrt(2 / terms)  # that of a chi-squared
    predictive_std = max(stds[best], least) * np.sqrt((count + 1) / (count - 1))
    return Bulk(powers[best], means[best], predictive_std, count - 1)
