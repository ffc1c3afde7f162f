"""The algebra of Gaussians and of their mixtures: sums, products and linear observation."""

from abc import abstractmethod
from typing import Any

import numpy as np

from likely.distributions.joint import Conditioned, Joint
from likely.distributions.parameters import FINITE, checked
from likely.errors import DataError


class Linear(Joint):
    """A joint distribution that linear maps and Gaussian measurements keep in closed form."""

    __array_ufunc__ = None  # so that NumPy leaves `array + distribution` to the methods here

    @abstractmethod
    def affine(self, matrix: Any, offset: Any = 0, names: Any = None) -> Any:
        """The distribution of `matrix @ x + offset`."""

    @abstractmethod
    def _observe(self, matrix: Any, values: Any, noise: Any) -> Conditioned: ...

    @abstractmethod
    def _plus(self, other: Any) -> Any:
        """The sum with an independent Gaussian of the same variables."""

    def observe(self, matrix: Any, values: Any, noise: Any) -> Any:
        """The posterior after measuring `matrix @ x` as `values`.

        `noise` is a standard deviation, one for each value, or a `MultivariateNormal` of errors.
        """
        posterior = self._observe(matrix, values, noise).distribution
        if posterior is None:
            raise DataError("The measurement is impossible: it has probability 0.")
        return posterior

    def fuse(self, other: "Linear") -> Any:
        """The normalised product of the two densities: what both say together."""
        posterior = self._aligned(other)._times(self).distribution
        if posterior is None:
            raise DataError("The two distributions have no point in common.")
        return posterior

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Joint):
            return self._aligned(other)._added_to(self)
        return self.affine(np.eye(self.dimension), other, self.names)

    def __mul__(self, factor: Any) -> Any:
        factors = checked("A factor", factor, FINITE)
        if np.shape(factors) not in ((), (self.dimension,)):
            raise DataError(f"Give one factor, or {self.dimension}, not {np.shape(factors)}.")
        return self.affine(np.eye(self.dimension) * factors, 0, self.names)

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + (-other if isinstance(other, Linear) else np.negative(other))

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    # With a mixture on the right, these two are where the work splits over its components.

    def _added_to(self, other: "Linear") -> Any:
        return other._plus(self)

    def _times(self, other: "Linear") -> Conditioned:
        """Multiplying by a Gaussian's density is seeing its mean, with its spread as noise."""
        return other._observe(np.eye(self.dimension), self.mean, self - self.mean)

    def _aligned(self, other: Any) -> "Linear":
        """`other` with its variables in this one's order."""
        if not isinstance(other, Linear):
            raise DataError(
                f"This needs a MultivariateNormal or a mixture of them, not {type(other).__name__}."
            )
        return self._in_order(other)
