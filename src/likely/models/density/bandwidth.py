"""Choosing a kernel's width from the data."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from likely.arrays import Floats
from likely.core.support import require_frequencies, require_range, require_values
from likely.errors import DataError
from likely.kernels.binning import count_lags
from likely.summaries.ordered import Ordered, ordered

RULES = ("auto", "sheather_jones", "silverman", "scott")
_REACH = 9  # pilot widths in the longest lag
_HERMITE = {4: [1, -6, 3], 6: [1, -15, 45, -15]}  # in the square of their argument


def one_bandwidth(rule: str, column: Ordered, name: str) -> float:
    """The kernel's standard deviation for one column."""
    moments, n = column.moments, column.moments.weight
    require_values(moments, name)
    require_range(moments, name, "Give one with bandwidth=, or leave the column out.")
    require_frequencies(n, name, "give bandwidth=")
    if not (std := math.sqrt(moments.scatter / (n - 1))) > 1e-150:
        raise DataError(f"The values of column {name!r} are too close to square. Change the units.")
    if rule == "scott":
        return std * n**-0.2
    if rule == "silverman":
        return 0.9 * (min(std, column.quartile_range / 1.34) or std) * n**-0.2
    if rule == "auto" and (rest := _without_spikes(column)) is not None:
        return one_bandwidth(rule, rest, name)
    width = _sheather_jones(column, min(std, column.quartile_range / 1.349) or std)
    # Many ties look like spikes, which a kernel narrower than the gaps between them would keep.
    if rule == "auto" and n >= 4 * len(column.values):
        return max(width, float(np.median(np.diff(column.values))) / 2)
    return width


def matrix_bandwidth(
    rule: str, cells: Floats, weights: Floats, names: Sequence[str], bounded: Sequence[int]
) -> Floats:
    """The kernel's covariance: each column's own width, and the columns' correlations."""
    width, alike = len(names), (weights == 1).all()
    stds, gaps = np.empty(width), np.empty((width, len(cells)))
    for at, name in enumerate(names):
        x = cells[:, at]
        # Scott's rule needs only the moments, and so no sorting.
        column = Ordered(x, weights) if rule == "scott" else ordered(x, None if alike else weights)
        n = column.moments.weight
        # A width for several columns is larger, by as much as it would be for a normal.
        growth = n ** (0.2 - 1 / (width + 4))
        if rule != "scott":
            growth *= (4 / (width + 2)) ** (1 / (width + 4)) / (4 / 3) ** 0.2
        stds[at] = one_bandwidth(rule, column, name) * growth
        # One outlier would otherwise flatten the kernel along the line to it.
        fence = 0 if rule == "scott" else 4 * column.quartile_range
        gaps[at] = (x - column.quantile(0.5)).clip(-fence, fence) if fence else x
    correlations = _correlations(gaps, weights)
    correlations[list(bounded)] = correlations[:, list(bounded)] = 0
    np.fill_diagonal(correlations, 1)
    if np.linalg.eigvalsh(correlations)[0] < 1e-12:
        raise DataError(
            f"The columns {', '.join(map(repr, names))} lie on a line or a plane, where they have "
            "no density. Leave out one that the others determine, add rows, or give bandwidth=."
        )
    return correlations * np.outer(stds, stds)


def _without_spikes(column: Ordered) -> Ordered | None:
    """The values but those, such as a pile of zeros, that would narrow the kernel for all."""
    weights, least = column.weights, column.weight / 50
    if len(weights) < 20 or weights.max() < least or column.step:
        return None
    others = weights < max(least, 20 * np.median(weights))
    if others.all() or weights[others].sum() < 20:
        return None
    return Ordered(column.values[others], weights[others])


def _correlations(columns: Floats, weights: Floats) -> Floats:
    """Of the complete rows."""
    if not (complete := ~np.isnan(columns).any(axis=0)).all():
        columns, weights = columns[:, complete], weights[complete]
    columns = columns - np.einsum("ar,r->a", columns, weights)[:, None] / weights.sum()
    scatter = (columns * weights) @ columns.T
    scales = np.sqrt(scatter.diagonal())
    scales = np.where(scales > 0, scales, 1)
    return (scatter + scatter.T) / 2 / np.outer(scales, scales)


def _sheather_jones(column: Ordered, scale: float) -> float:
    """The solve-the-equation plug-in of Sheather and Jones (1991). Widths here are in `scale`s."""
    n = column.weight
    first, second = 1.24 * n ** (-1 / 7), 1.23 * n ** (-1 / 9)
    # Grid steps in the narrowest pilot width. The errors of many values cancel, and few are cheap.
    steps = 24 if len(column.values) > 2000 else 192

    @cache
    def lags(level: int) -> tuple[Floats, Floats]:
        """Squared distances, and the share of the pairs at each, for widths near 4**level."""
        step, counts = second * 4.0**level / 2 / steps, np.zeros(4 * steps * _REACH)
        count_lags(column.values, column.weights, step * scale, counts)
        return (step * np.arange(len(counts))) ** 2, counts / (n * (n - 1))

    def roughness(order: int, pilot: float) -> float:
        """The integral of the square of the density's derivative of half this order."""
        squares, fractions = lags(math.ceil(math.log(pilot / second, 4) - 0.25))
        variance = pilot**2 - squares[1] / 3  # sharing between nodes has added the rest
        terms = np.polyval(_HERMITE[order], squares / variance) * np.exp(-squares / variance / 2)
        return abs(fractions @ terms) / variance ** ((order + 1) / 2) / math.sqrt(math.tau)

    factor = 1.357 * (roughness(4, first) / roughness(6, second)) ** (1 / 7)

    def excess(log_width: float) -> float:
        curvature = roughness(4, factor * math.exp(log_width * 5 / 7))
        return -math.log(2 * math.sqrt(math.pi) * n * curvature) / 5 - log_width

    # Steps from the widest sensible kernel reach the widest root, not one that is made by ties.
    x = math.log(1.144 * n**-0.2)
    gap, stride = excess(x), 1.0
    for _ in range(200):
        if abs(gap) < 1e-11:
            break
        move = max(min(stride * gap, 0.5), -0.5)
        before, gap = gap, excess(x := x + move)
        stride = min(move / (before - gap), 50) if (before - gap) * move > 0 else 2 * stride
    return scale * math.exp(x)
