"""The background of a mixture: broad, fixed components that take the outliers."""

import numpy as np
from numpy.typing import ArrayLike

from likely.arrays import Floats
from likely.data.survey import Survey
from likely.inference.em.components import Components


def background_of(
    kind: Components, found: Survey, width: int, least: ArrayLike = (1, 1.4, 2)
) -> Floats:
    """Three components, for outliers near the data, scattered about them, and furthest out.

    Only the first `width` columns are numbers. Each component is at `least` so many times as wide
    as a normal that spans the data.
    """
    sample = found.sample(found.room)
    means, variances = np.empty((2, 3, width))
    for at, moments in enumerate(found.columns.each[:width]):
        values, levels = sample.cells[:, at], [0.005, 0.1, 0.5, 0.9, 0.995]
        seen, marks = values == values, np.full(5, moments.mean)
        if seen.any():
            weights = sample.row_weights[seen]
            marks = np.quantile(values[seen], levels, weights=weights, method="inverted_cdf")
        far_low, low, middle, high, far_high = marks
        near = max((high - low) / 1.7, moments.variance**0.5 * (high == low))
        means[:, at] = middle, (far_low + far_high) / 2, (moments.low + moments.high) / 2
        # The other two have the spread of outliers that are uniform over their range.
        spreads = near, (far_high - far_low) / 12**0.5, (moments.high - moments.low) / 12**0.5
        variances[:, at] = np.maximum(spreads, near * np.array(least)) ** 2
    return kind.broad(means, variances)
