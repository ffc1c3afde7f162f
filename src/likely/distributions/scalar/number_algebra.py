"""The Gaussian algebra for one number, which is that of a vector of length 1."""

from typing import Any

import numpy as np

from likely.distributions import late
from likely.distributions.numerics.pointwise import plain, points
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate


class NumberAlgebra(Univariate):
    """What a Normal, or a mixture of them, shares with the multivariate normal."""

    def fuse(self, other: Any) -> Any:
        """The normalised product of the two densities: what both say together."""
        other = late.as_vector(other) if isinstance(other, Univariate) else other
        return late.as_vector(self).fuse(other).marginal(0)

    def observe(self, matrix: Any, values: Any, noise: Any) -> Any:
        """The posterior after measuring `matrix * x` as `values`: one of each, or several.

        `noise` is a standard deviation, one for each value, or a `MultivariateNormal` of errors.
        """
        gains = points(matrix)
        gains = np.full(np.size(values), gains) if gains.ndim == 0 else gains
        return late.as_vector(self).observe(_column(gains), values, noise).marginal(0)

    def affine(self, matrix: Any, offset: Any = 0, names: Any = None) -> Any:
        """The distribution of `matrix * x + offset`. Several factors give a joint one."""
        if np.ndim(matrix) == 0 and names is None:
            return self * matrix + offset
        return late.as_vector(self).affine(_column(points(matrix)), offset, names)

    def whiten(self, x: Any) -> Real:
        """`x` less the mean, in standard deviations."""
        return plain((points(x) - self.mean) / self.std)

    def mahalanobis(self, x: Any, y: Any = None) -> Real:
        """The distance of `x` from `y`, or from the mean, in standard deviations."""
        return plain(abs(points(x) - (self.mean if y is None else points(y))) / self.std)


def _column(factors: Real) -> Real:
    return factors if factors.ndim > 1 else factors.reshape(-1, 1)
