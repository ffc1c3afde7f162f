"""A fitted robust normal."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.checks import Verdicts, are_names, finite
from likely.core.estimator import Fit, Record
from likely.core.predictor import (
    ONE_COLUMN_GIVEN,
    Conditional,
    Given,
    NamedArrays,
    Predictor,
    Symmetric,
    Tail,
)
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.distributions.discrete.delta import Delta
from likely.distributions.gaussian.covariance import from_root
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError
from likely.models.robust.errors import robust_errors
from likely.models.robust.options import ESTIMATORS, RobustOptions
from likely.registry import saveable


@saveable
@dataclass(frozen=True)
class RobustFit(Fit):
    """`root` times its transpose is the covariance.

    `raw_log_determinant` is what the MCD minimised: that of the closest half's covariance.
    """

    estimator: RobustOptions
    mean: Floats
    root: Floats
    names: tuple[str, ...] | None
    record: Record
    log_likelihood: float
    has_empty: bool = False
    raw_log_determinant: float | None = None

    @cached_property
    def method(self) -> Any:
        return ESTIMATORS[self.estimator.estimator]

    @cached_property
    def distribution(self) -> Any:
        if len(self.mean) > 1:
            return MultivariateNormal(self.mean, from_root(self.root), self.names)
        mean, std = self.parameters.values()
        return Normal(mean, std) if std else Delta(mean)

    @property
    def parameters(self) -> dict[str, Any]:
        if len(self.mean) > 1:
            return super().parameters
        return {"mean": float(self.mean[0]), "std": float(self.root[0, 0])}

    @property
    def free_parameters(self) -> int:
        return len(self.mean) * (len(self.mean) + 3) // 2

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.has_empty or not self.root.any():
            cause = "of rows with empty cells" if self.has_empty else "whose scale is 0"
            raise DataError(f"A robust fit {cause} has no standard errors.")
        return robust_errors(self.estimator, self.distribution, self.record.weight)

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        return super().predictor(names) if self.root.any() else _Tied(float(self.mean[0]), names)

    @property
    def width(self) -> int:
        return len(self.mean)

    def checks(self) -> Verdicts:
        width = len(self.mean)
        return {
            "mean": finite(self.mean, width),
            "root": finite(self.root, width, width) and (width == 1 or self.root.any()),
            "names": are_names(self.names, width),
        }


class _Tied(Predictor):
    """Where the scale is 0, every other value is an outlier."""

    def __init__(self, value: float, names: tuple[str, ...]) -> None:
        super().__init__(names, {})
        self.value = value

    def log_density(self, block: Block) -> Floats:
        return self.tail(block).log_density

    def tail(self, block: Block) -> Tail:
        other = abs(block.cells[:, 0] - self.value) > 0
        return Tail(np.where(other, -math.inf, 0), np.where(other, 0.0, 1.0))

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        return np.zeros(len(block), np.int64), np.full(len(block), self.value)

    def conditional(self, block: Block, column: int) -> Conditional:
        return Symmetric(np.full(len(block), self.value), np.zeros(len(block)), Normal(0, 1))

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        return np.nan_to_num(block.cells, nan=self.value)

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        if given:
            raise DataError(ONE_COLUMN_GIVEN)
        return {self.names[0]: np.full(n, self.value)}
