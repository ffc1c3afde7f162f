"""What the distributions on 0, 1, 2, ... share."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import scipy

from likely.distributions.numerics.pointwise import pointwise
from likely.distributions.numerics.quantiles import forgiving
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate

_WORTH_A_TABLE = 200


class CountDistribution(Univariate):
    """A distribution of whole numbers, whose formulas need only hold inside the support."""

    @abstractmethod
    def _log_mass(self, k: Real) -> Real:
        """log P(X = k)."""

    @abstractmethod
    def _log_count_tail(self, k: Real, upper: bool) -> Real:
        """log P(X > k) if `upper`, else log P(X ≤ k), for k short of the greatest count."""

    discrete = True

    @pointwise
    def logpdf(self, x: Real) -> Real:
        def inside(k: Real) -> Real:
            impossible = (k < 0) | (k > self.support[1]) | (k == np.inf)
            return np.where(impossible, -np.inf, self._log_mass(k))

        k = np.floor(x)
        return np.where(k < x, -np.inf, self._tabulated(inside, k))

    def _log_tail(self, x: Real, upper: bool) -> Real:
        before, after = (0, -np.inf) if upper else (-np.inf, 0)

        def inside(k: Real) -> Real:
            logs = self._log_count_tail(k, upper)
            return np.where(k < 0, before, np.where(k >= self.support[1], after, logs))

        return self._tabulated(inside, np.floor(x))

    def _invert(self, p: Real, upper: bool) -> Real:
        """Look up the bulk in a table of the tail, and leave the rest to the search."""
        if self._shape:
            return self._near_normal(p, upper)
        if not 20 * self.std < 3000 + 10 * np.size(p):
            return super()._invert(p, upper)
        reach = 10 * self.std + 10
        first, last = np.floor(self.mean - reach), min(self.mean + reach, self.support[1] + 1)
        k = np.arange(max(first, -1), last)
        sign = -1 if upper else 1
        place = np.searchsorted(sign * self._log_tail(k, upper), sign * np.log(forgiving(p, upper)))
        return np.r_[np.nan, k[1:], np.nan][place]

    def _near_normal(self, p: Real, upper: bool) -> Real:
        """Cornish and Fisher's guess or a neighbour, wherever the tails beside it prove that."""
        sign, z = -1 if upper else 1, scipy.special.ndtri(p)
        guess = np.rint(self.mean + self.std * (sign * z + self.skewness * (z * z - 1) / 6))
        first = np.maximum(np.where(abs(guess) < 2**50, guess, 0) - 2, -1)
        goal = sign * np.log(forgiving(p, upper))
        short = sum(sign * self._log_tail(first + k, upper) < goal for k in range(4))
        return np.where((short > 0) & (short < 4), first + short, np.nan)

    def _tabulated(self, formula: Callable[[Real], Real], k: Real) -> Real:
        """`formula(k)`, computed once for each count when many points share a few."""
        if k.size > _WORTH_A_TABLE and not self._shape:
            least, most = k.min(), k.max()
            if most - least < k.size / 2:
                return formula(least + np.arange(most - least + 1))[(k - least).astype(np.intp)]
        return formula(k)
