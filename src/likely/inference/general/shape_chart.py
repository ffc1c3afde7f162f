"""A distribution of shapes as a prior."""

import math
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.inference.general.charts import Chart


class Modes(Chart):
    """The coefficients of the modes. The residual, a coordinate for each number, is left out."""

    def __init__(self, prior: Any) -> None:
        super().__init__(prior, np.zeros(len(prior.modes)), False)
        flat = prior.modes.reshape(len(prior.modes), prior.mean.size)
        self._dual = flat.T / (flat**2).sum(axis=1)

    def read(self, coordinates: Floats) -> tuple[Any, Any]:
        return self.prior.mean + np.tensordot(coordinates, self.prior.modes, 1), 0.0

    def locate(self, values: Any) -> Floats:
        return (values - self.prior.mean).reshape(len(values), -1) @ self._dual

    def draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.read(rng.standard_normal((n, len(self.whole))))[0]

    def log_density(self, values: Any) -> Floats:
        return -(self.locate(values) ** 2 + math.log(math.tau)).sum(axis=1) / 2
