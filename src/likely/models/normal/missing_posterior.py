"""The posterior of a normal when some cells were empty.

Rows completed by EM give a normal-inverse-Wishart that is in the right place, but as sure as if
every cell had been seen. Its draws are stretched, in each direction, by what the empty cells hide.
That is exact with none empty, and in the limit of many rows.
"""

from collections.abc import Callable

import numpy as np

from likely.arrays import Floats
from likely.distributions.empirical.samples import Samples
from likely.distributions.gaussian.covariance import Dense
from likely.distributions.gaussian.inverse_wishart import NormalInverseWishart
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.models.normal.errors import NormalErrors
from likely.summaries.scatter import Scatter

_DRAWS = 4000


def central(belief: NormalInverseWishart) -> MultivariateNormal:
    """The normal at the expected precision, about which draws of either sign are alike."""
    return MultivariateNormal(belief.location, Dense(belief.scale / belief.df))


def incomplete_posterior(belief: NormalInverseWishart, seen: Scatter) -> Samples:
    at, width = central(belief), belief.dimension
    spread = at._spread
    draws = belief.sample(_DRAWS, np.random.default_rng(0))
    whitener = spread.whiten(np.eye(width)).T
    logs = _of_eigenvalues(np.log, whitener @ draws["covariance"] @ whitener.T)
    changes = (spread.root @ logs @ spread.root.T).reshape(_DRAWS, -1)
    shifts = draws["mean"] - draws["mean"].mean(axis=0)

    def stretched(moves: Floats, weight: float, part: slice) -> Floats:
        """The first `width` directions move the mean alone, and the others the covariance."""
        weight = max(weight, seen.weight)
        whole, lacking = (
            NormalErrors(at, weight, gaps).directions()[part, part] for gaps in ({}, seen.gaps)
        )
        units = np.hypot.reduce(whole, axis=0)
        return moves / units @ np.linalg.pinv(whole / units) @ lacking

    shifts = stretched(shifts, belief.count, slice(width))
    moved = stretched(changes, belief.df, slice(width, None)).reshape(-1, width, width)
    roots = spread.root @ _of_eigenvalues(lambda x: np.exp(x / 2), whitener @ moved @ whitener.T)
    return Samples({"mean": at.mean + shifts, "covariance": roots @ roots.mT})


def _of_eigenvalues(function: Callable[[Floats], Floats], matrices: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * function(values)[:, None] @ vectors.mT
