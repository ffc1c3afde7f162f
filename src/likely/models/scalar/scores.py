"""A distribution's scores and Fisher information, by differences of its log density."""

from collections.abc import Mapping

import numpy as np

from likely.arrays import Floats
from likely.distributions.gaussian.elliptical import tail_strata
from likely.distributions.univariate import Univariate
from likely.inference.transforms import Transform

_CHANGE = 1e-4  # of a typical row's log density, over one step


def row_scores(at: Univariate, transforms: Mapping[str, Transform], x: Floats) -> Floats:
    """(parameters, values): the slope of each log density in each transformed coordinate."""
    scores = [_score(at, name, transform, x) for name, transform in transforms.items()]
    return np.reshape(scores, (len(transforms), len(x)))


def numerical_information(at: Univariate, transforms: Mapping[str, Transform]) -> Floats:
    """One row's, in the transformed coordinates: the expected outer product of its scores."""
    tails, masses = tail_strata(4096)
    scores = row_scores(at, transforms, np.r_[at.quantile(tails / 2), at.isf(tails / 2)])
    return scores * np.r_[masses, masses] / 2 @ scores.T


def _score(at: Univariate, name: str, transform: Transform, x: Floats) -> Floats:
    """A location has the data's units, so the step is found by trial."""
    centre = transform.to_coordinate(at.parameters[name])

    def moved(step: float) -> Floats:
        return type(at)(**at.parameters | {name: transform.to_parameter(centre + step)}).logpdf(x)

    step = _CHANGE
    for _ in range(60):
        with np.errstate(all="ignore"):
            changes = (moved(step) - moved(-step)) / 2
        factor = _CHANGE / max(float(np.median(np.fmin(abs(changes), 1e300))), 1e-300)
        if 0.01 < factor < 100:
            break
        step *= min(max(factor, 1e-6), 1e6)
    return np.where(np.isfinite(changes), changes, 0) / step
