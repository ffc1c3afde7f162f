"""The Dirichlet distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Label
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.labelled import Labelled, multinomial_covariance
from likely.distributions.numerics.pointwise import plain
from likely.distributions.numerics.saddle_point import log_gamma_density
from likely.distributions.parameters import POSITIVE, Real, checked_list
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.gamma import gamma_entropy
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Dirichlet(Labelled):
    """Probabilities that sum to 1: density ∝ Π x_i^(counts_i - 1).

    `counts` is a list or {label: count}. Arrays in and out follow the order of `labels`.

    >>> Dirichlet({"low": 4, "mid": 2, "high": 8}).marginal("mid")
    Beta(a=2, b=12)
    """

    counts: Any

    _field = "counts"

    def __post_init__(self) -> None:
        self._check_values(checked_counts)

    @property
    def mean(self) -> Floats:
        return self._values / self._values.sum()

    @property
    def covariance(self) -> Floats:
        return multinomial_covariance(self._values) / (self._values.sum() + 1)

    @property
    def std(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def mode(self) -> Floats:
        """The peak. A label whose count is 1 or less gets 0, unless all counts are that small."""
        excess = np.maximum(self._values - 1, 0)
        if not excess.any():
            excess = self._values == 1
        if not excess.any():
            excess = np.arange(len(excess)) == self._values.argmax()
        return excess / excess.sum()

    def marginal(self, label: Label) -> Any:
        """The distribution of one label's probability."""
        if (found := self._parameter(label)) is not None:
            return found
        count, others = self._split(label)
        return Beta(count, others) if others else Delta(1.0)

    def entropy(self) -> float:
        counts, total = self._values, self._values.sum()
        with np.errstate(all="ignore"):
            parts = gamma_entropy(counts).sum() - gamma_entropy(total)
        return float(parts - (len(counts) - 1) * scipy.special.digamma(total))

    def logpdf(self, x: Any) -> Real:
        x, total = self._vectors(x), self._values.sum()
        sums = x.sum(axis=-1)
        with np.errstate(all="ignore"):
            # Independent gammas, given their total: this form keeps its digits at huge counts.
            parts = log_gamma_density(self._values, x * (total / sums[..., None]))
            logs = parts.sum(axis=-1) - log_gamma_density(total, total)
        outside = (x < 0).any(axis=-1) | (np.abs(sums - 1) > 1e-6) | np.isneginf(parts).any(axis=-1)
        return plain(np.where(outside, -np.inf, logs + (x.shape[-1] - 1) * np.log(total)))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return dirichlet_draws(self._values, n, rng)


def checked_counts(name: str, value: object) -> Floats:
    """`value`, if it is a list of positive numbers."""
    return checked_list(name, value, POSITIVE)


def dirichlet_draws(counts: Floats, n: int, rng: np.random.Generator) -> Floats:
    """Normalised gammas, drawn as logarithms where tiny counts would make them all 0."""
    shape = (n, len(counts))
    if counts.max() >= 1:
        gammas = rng.standard_gamma(counts, shape)
    else:  # Gamma(a) = Gamma(a + 1) · Uniform^(1 / a)
        logs = np.log(rng.standard_gamma(counts + 1, shape)) - rng.exponential(1 / counts, shape)
        gammas = np.exp(logs - logs.max(axis=1, keepdims=True))
    return gammas / gammas.sum(axis=1, keepdims=True)
