"""A one-number distribution cut down to an interval."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likely.distributions.numerics.pointwise import pointwise, smaller_side
from likely.distributions.parameters import FINITE_OR_INFINITE, Real, check_single
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Truncated(Univariate):
    """`base`, given that low ≤ X ≤ high. It stays accurate however unlikely that is.

    >>> from likely.distributions.scalar.normal import Normal
    >>> round(Normal(0, 1).truncate(50).mean, 4)
    50.02
    """

    base: Univariate
    low: float
    high: float

    def __post_init__(self) -> None:
        check_operand("Truncated's base", self.base)
        check_single(self, low=FINITE_OR_INFINITE, high=FINITE_OR_INFINITE)
        if self.low > self.high or self._log_mass == -np.inf:
            raise DataError(
                f"{self.base} has no probability from low={self.low} to high={self.high}. "
                f"Choose an interval that overlaps its support, {self.base.support}."
            )

    @property
    def discrete(self) -> bool:
        return self.base.discrete

    @cached_property
    def support(self) -> tuple[Real, Real]:
        low, high = self.base.support
        low, high = max(low, self.low), min(high, self.high)
        if self.discrete:  # move in to the nearest possible counts
            low, high = (
                float(whole)
                if self.base.logpdf(edge) == -np.inf < self.base.logpdf(whole)
                else edge
                for edge, whole in ((low, np.ceil(low)), (high, np.floor(high)))
            )
        return low, high

    @cached_property
    def _log_mass(self) -> float:
        with np.errstate(all="ignore"):
            return float(self._log_up_to(np.float64(self.high)))

    @pointwise
    def logpdf(self, x: Real) -> Real:
        outside = (x < self.low) | (x > self.high)
        return np.where(outside, -np.inf, self.base.logpdf(x) - self._log_mass)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        inside = np.clip(x, self.low, self.high)
        below = np.where(x < self.low, -np.inf, self._log_up_to(inside) - self._log_mass)
        above = np.where(
            x < self.low, 0, self.base._log_between(inside, self.high) - self._log_mass
        )
        return smaller_side(above, below) if upper else smaller_side(below, above)

    def _invert(self, p: Real, upper: bool) -> Real:
        mass = np.exp(self._log_mass)
        below = self.base._log_before(np.float64(self.low), upper=False)
        above = self.base.logsf(self.high)
        # The base's own quantiles serve, where its tail holds enough of the digits of p.
        from_above = above < below
        fraction = p if upper == from_above else 1 - p
        tail = np.exp(min(above, below)) + fraction * mass
        x = np.clip(self.base._invert(tail, from_above), *self.support)
        return np.where((np.minimum(p, 1 - p) * mass > 1e-6 * tail) & (tail > 1e-290), x, np.nan)

    def _log_up_to(self, x: Real) -> Real:
        """log P(low ≤ X ≤ x) under the base."""
        return np.logaddexp(self.base._log_at(self.low), self.base._log_between(self.low, x))
