"""What the distributions that are defined by a cumulative hazard share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import log_complement
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate


class Lifetime(Univariate):
    """A distribution from 0 upward with P(X > x) = exp(-H(x)), so that H(X) is exponential."""

    @abstractmethod
    def _cumulative_hazard(self, x: Real) -> Real:
        """H(x), for x ≥ 0."""

    @abstractmethod
    def _age(self, cumulative_hazard: Real) -> Real:
        """The inverse of H."""

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    def _tail(self, x: Real, upper: bool) -> Real:
        log_sf = -self._cumulative_hazard(np.maximum(x, 0))
        return np.exp(log_sf) if upper else -np.expm1(log_sf)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        log_sf = -self._cumulative_hazard(np.maximum(x, 0))
        return log_sf if upper else log_complement(log_sf)

    def _invert(self, p: Real, upper: bool) -> Real:
        return self._age(-(np.log(p) if upper else np.log1p(-p)))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        with np.errstate(all="ignore"):
            return self._age(rng.standard_exponential((n, *self._shape)))
