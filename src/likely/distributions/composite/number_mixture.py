"""Mixtures of distributions of one number."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.composite.mixture import Mixture
from likely.distributions.numerics import quantiles
from likely.distributions.numerics.pointwise import points
from likely.distributions.parameters import Real
from likely.distributions.scalar.number_algebra import NumberAlgebra
from likely.distributions.univariate import Univariate
from likely.errors import DataError

_WORTH_COMPILING = 50_000  # points


class NumberMixture(Mixture, NumberAlgebra):
    """What `Mixture` gives when its components are of one number."""

    @property
    def discrete(self) -> bool:
        return self.components[0].discrete

    @property
    def support(self) -> tuple[Real, Real]:
        lows, highs = zip(*(component.support for _, component in self._live), strict=True)
        return min(lows), max(highs)

    @property
    def variance(self) -> Real:
        return self._central_moment(2, 1.0)

    @property
    def mode(self) -> Real:
        modes = [component.mode for _, component in self._live]
        return max([quantiles.highest_point(self), *modes], key=self.logpdf)

    def logpdf(self, x: Any) -> Real:
        x = points(x)
        if x.size < _WORTH_COMPILING or not np.isfinite(x).all():
            return super().logpdf(x)
        return self._rows.log_density(x.reshape(-1, 1)).reshape(x.shape)

    def region(self, level: float = 0.95) -> None:
        """Refused, since the likeliest values may lie in several stretches."""
        raise DataError("A mixture's likeliest values may be in several pieces. Use interval.")

    def _tail(self, x: Real, upper: bool) -> Real:
        return np.minimum(self._averaged(lambda component: component._tail(x, upper)), 1)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        direct = self._log_averaged(lambda component: component._log_tail(x, upper))
        # Near 1, the other tail holds the digits.
        return np.where(direct > -0.1, np.log1p(-self._tail(x, not upper)), direct)

    def _bracket(self, p: Floats) -> tuple[Real, Real]:
        low = np.min([component.quantile(p) for _, component in self._live], axis=0)
        high = np.max([component.isf(p) for _, component in self._live], axis=0)
        return np.nextafter(low, -np.inf), high

    @cached_property
    def _landmarks(self) -> Floats:
        return np.unique(np.concatenate([component._landmarks for _, component in self._live]))

    def _central_moment(self, order: int, unit: float) -> float:
        """From each component's own moments, by the binomial theorem."""
        centre = self.mean
        if not (math.isfinite(centre) and math.isfinite(unit)):
            return math.inf

        def about_centre(component: Univariate) -> float:
            shift, spread = (component.mean - centre) / unit, component.std / unit
            standard = [1, 0, 1] if spread else [1]
            if spread and order > 2:
                standard += [component.skewness, component.kurtosis + 3]
            terms = list(enumerate(standard[: order + 1]))
            if not all(math.isfinite(moment * spread) for _, moment in terms):
                return math.inf
            return sum(math.comb(order, i) * m * spread**i * shift ** (order - i) for i, m in terms)

        return self._averaged(about_centre)
