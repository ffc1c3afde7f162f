"""The negative binomial family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.core.estimator import Estimator
from likely.core.link import Link
from likely.core.request import ChosenColumns, Request
from likely.core.support import not_counts
from likely.data.block import Block
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.newton import positive_root
from likely.inference.transforms import BEND, INVERSE, LOG
from likely.models.scalar.estimator import counts_in
from likely.models.scalar.family import ExactNumber
from likely.models.scalar.poisson import poisson
from likely.models.scalar.rates import per_row
from likely.registry import saveable
from likely.summaries.frequencies import Frequencies


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class negative_binomial(ExactNumber):
    """A `NegativeBinomial`, for counts that vary more than a Poisson's.

    The model keeps the tally of each count. A keyword fixes that parameter. `exposure` is as in
    `poisson`, and is for a regression.

    >>> from likely import fit
    >>> fit([3, 4, 5], negative_binomial()).distribution
    NegativeBinomial(size=inf, mean=4)
    """

    size: float | None = None
    mean: float | None = None
    exposure: Any = 1

    kind = NegativeBinomial
    transforms: ClassVar = {"size": INVERSE, "mean": LOG}
    takes: ClassVar = frozenset()
    ranked_as = "mass"
    whole, needs = True, "whole counts of 0 or more"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.__dict__["exposure"] = poisson(self.exposure).exposure

    @property
    def side(self) -> dict[str, Any]:
        return per_row("exposure", self.exposure)

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        if self.side or self.exposure != 1:
            raise DataError(
                "The exposure of lk.negative_binomial() is for a regression. For one rate, fit "
                f"lk.regression({columns.names[0]!r}, [], family=...), whose intercept is its log."
            )
        return super().bind(columns, request)

    @property
    def link(self) -> Link:
        from likely.models.scalar.links import NegativeBinomialLink

        rates = poisson(self.exposure).link
        return NegativeBinomialLink(self, rates, 1 if self.side else self.exposure)

    def outside(self, block: Block) -> Flags:
        return not_counts(block.cells)

    def summarise(self, block: Block) -> Frequencies:
        return counts_in(block)

    def maximum(self, seen: Frequencies, columns: tuple[str, ...]) -> Univariate:
        if not seen.values.any():
            raise DataError(
                f"All values are equal to 0 in column {columns[0]!r}, which gives no size or mean. "
                "Use lk.poisson()."
            )
        mean = self.mean or float(seen.values @ seen.weights) / seen.weight
        excess = float(((seen.values - mean) ** 2 - seen.values) @ seen.weights) / seen.weight
        if self.size or excess <= 1e-12 * mean:
            return self.build(size=math.inf, mean=mean)
        size = positive_root(lambda size: _by_size(seen, size, mean), mean * mean / excess)
        return self.build(size=size, mean=mean)

    def log_likelihood(self, seen: Frequencies, at: NegativeBinomial) -> float:
        return at.logpdf(seen.values) @ seen.weights

    def transformed_information(self, seen: Frequencies, at: NegativeBinomial) -> Floats:
        size, mean = at.size, at.mean
        by_mean = seen.weight * mean / (1 + mean / size)
        if size > 1e4 * (1 + mean):  # as at the Poisson limit
            return np.diag([seen.weight * (mean / BEND) ** 2 / 2, by_mean])
        stretch = size * (1 + size / BEND)
        return np.diag([-_by_size(seen, size, mean)[1] * stretch * stretch, by_mean])

    def remarks(self, at: Any) -> tuple[str, ...]:
        if self.size is None and at.size == math.inf:
            return ("The counts vary no more than a Poisson's, so this is the Poisson limit.",)
        return ()


def _by_size(seen: Frequencies, size: float, mean: float) -> tuple[float, float]:
    """The first two derivatives of the log-likelihood in the size.

    The first is Σ ψ(x + size) - ψ(size) - log(1 + mean / size) - (x - mean) / (size + mean), whose
    terms nearly cancel for a large size. Written about log(size), what is left of each does not.
    """
    x, u = seen.values, (seen.values - mean) / (size + mean)
    if size < 30:
        gap = scipy.special.psi(x + size) - scipy.special.psi(size) - np.log1p(x / size)
        bend = scipy.special.zeta(2, x + size) - scipy.special.zeta(2, size) + x / size / (x + size)
    else:
        a, b = 1 / size, 1 / (x + size)
        apart = x * a * b  # a - b
        gap = apart * (1 / 2 + (a + b) / 12) - (a**4 - b**4) / 120 + (a**6 - b**6) / 252
        bend = -apart * ((a + b) / 2 + (a * a + a * b + b * b) / 6) + (a**5 - b**5) / 30
    rest = np.where(abs(u) < 1e-4, u * u * (u * (1 / 3 - u / 4) - 1 / 2), np.log1p(u) - u)
    return float((gap + rest) @ seen.weights), float((bend + u * u / (x + size)) @ seen.weights)
