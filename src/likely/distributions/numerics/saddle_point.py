"""Log masses that keep their digits at huge counts, where the textbook terms cancel.

This is Loader's saddle-point form. Counts need not be whole, so the gamma and beta densities are
built from these too.
"""

import numpy as np
import scipy

from likely.distributions.numerics.pointwise import recomputed, times_log
from likely.distributions.parameters import Real

LARGE = 500  # up to here the textbook formulas lose less than 1e-12


def log_poisson(count: Real, mean: Real, gap: Real = None) -> Real:
    """log(mean^count e^-mean / count!). Give `gap`, count - mean, if it is known more exactly."""
    textbook = times_log(count, mean) - mean - scipy.special.gammaln(count + 1)
    if not np.count_nonzero(large := count > LARGE):
        return textbook
    return recomputed(textbook, large, _stirling, count, mean, count - mean if gap is None else gap)


def log_gamma_density(shape: Real, x: Real) -> Real:
    """The log density of Gamma(shape, 1) at x ≥ 0."""
    textbook = times_log(shape - 1, x) - x - scipy.special.gammaln(shape)
    return recomputed(
        textbook, shape > LARGE, lambda a, x: _stirling(a - 1, x, a - x - 1), shape, x
    )


def log_gamma_ratio(a: Real, step: Real) -> Real:
    """log(Γ(a + step) / (Γ(a) a^step)), which tends to 0 as `a` grows."""
    return log_gamma_density(a, a) - log_gamma_density(a + step, a)


def log_binomial(successes: Real, failures: Real, p: Real, q: Real) -> Real:
    """The binomial log mass, where q = 1 - p: two Poisson counts, given their total."""
    total, gap = successes + failures, successes * q - failures * p
    both = log_poisson(successes, total * p, gap) + log_poisson(failures, total * q, -gap)
    return both - log_poisson(total, total)


def log_negative_binomial(count: Real, size: Real, mean: Real) -> Real:
    """The negative binomial log mass, for a finite size."""
    p, q = mean / (size + mean), size / (size + mean)
    return log_binomial(count, size, p, q) - np.log1p(count / size)


def _stirling(count: Real, mean: Real, gap: Real) -> Real:
    """Stirling's series, less the deviance count log(count / mean) - gap."""
    v = gap / count / (1 + mean / count)
    near = gap * v + v * v * v * count * np.polyval(2 / np.arange(17, 1, -2), v * v)
    deviance = np.where(np.abs(v) < 0.1, near, count * (np.log(count) - np.log(mean)) - gap)
    correction = (1 - 1 / (30 * count * count)) / (12 * count)
    return -deviance - (np.log(2 * np.pi) + np.log(count)) / 2 - correction
