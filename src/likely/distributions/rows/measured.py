"""Normals and Student t distributions, ready for rows that were measured with noise."""

import weakref
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.composite.mixture import Mixture
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.gaussian import GaussianStack
from likely.distributions.rows.noisy import NoisyStack
from likely.distributions.rows.student import StudentStack
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.errors import DataError

_WIDTHS = 48
_RAREST = 1e-12
_as_normals: "weakref.WeakKeyDictionary[RowWise, RowWise]" = weakref.WeakKeyDictionary()


def measured(rows: RowWise, noise: Floats) -> RowWise:
    """`rows` for one block, in which `noise` is each cell's standard deviation."""
    widths = 1
    if isinstance(rows.stack, StudentStack):
        if rows not in _as_normals:
            _as_normals[rows] = RowWise(_widths_of(rows.distribution))
        rows, widths = _as_normals[rows], _WIDTHS
    if not isinstance(rows.stack, GaussianStack):
        raise DataError("noise= needs a normal or a Student t, or a mixture of them.")
    return RowWise(rows.distribution, NoisyStack(rows.stack, noise, rows.weights, widths))


def _widths_of(one: Any) -> Any:
    """A Student t is a normal whose precision is gamma distributed, here on a log grid."""
    if isinstance(one, Mixture):
        return Mixture(one.weights, [_widths_of(part) for part in one.components])
    half = min(max(one.df, 0.5), 1e8) / 2
    ends = scipy.special.gammaincinv(half, _RAREST), scipy.special.gammainccinv(half, _RAREST)
    precisions = np.geomspace(*ends, _WIDTHS) / half
    weights = scipy.special.softmax(half * (np.log(precisions) - precisions))
    if isinstance(one, StudentT):
        return Mixture(weights, [Normal(one.location, one.scale / p**0.5) for p in precisions])
    return Mixture(weights, [MultivariateNormal(one.location, one.scale / p) for p in precisions])
