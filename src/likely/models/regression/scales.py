"""The ways to find the scale of a line's residuals. Each gives it with the loss to apply."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.scalar.student_t import StudentT
from likely.inference.optimisation import losses
from likely.inference.optimisation.losses import FAR, Loss, biweight_room
from likely.inference.optimisation.newton import Optimum, maximise, positive_root
from likely.models.normal.student_t import student_t
from likely.summaries.ranks import median, reached, weight_of, weighted_sum

S_CUTOFF = 1.54764  # at which the biweight's mean is 1/2 at the normal
QUARTILE = 0.6745  # of the normal, as it is rounded by custom

# From the residuals' sizes and the rows' weights.
Rule = Callable[[Floats, Floats | None], tuple[float, Loss]]


def fixed(scale: float, loss: Loss) -> Rule:
    return lambda sizes, weights: (scale, loss)


def by_median(loss: Loss) -> Rule:
    return lambda sizes, weights: (median(sizes, weights) / QUARTILE, loss)


class SScale:
    """The scale at which the rows' biweight losses add up to `share` of their weight."""

    def __init__(self, share: float) -> None:
        self.share, self._last = share, 0.0

    def __call__(self, sizes: Floats, weights: Floats | None) -> tuple[float, Loss]:
        spared, loss = (1 - self.share) * weight_of(sizes, weights), losses.biweight(S_CUTOFF)

        def excess(scale: float) -> tuple[float, float]:
            room = biweight_room(sizes, S_CUTOFF * scale)
            squares = room * room
            cubes = weighted_sum(squares * room, weights)
            return spared - cubes, -6 * (weighted_sum(squares, weights) - cubes) / scale

        least = float(reached(sizes, weights, spared)) / S_CUTOFF
        near = least < self._last < 4 * least
        self._last = least and positive_root(excess, self._last if near else 2 * least)
        return self._last, loss


class StudentScale:
    """The likeliest scale and degrees of freedom, of which there are at least `least_df`."""

    family: student_t
    optimum: Optimum

    def __init__(self, df: float | None, least_df: float) -> None:
        self._df, self._least_df = df, least_df
        self.noise: Any = None

    def __call__(self, sizes: Floats, weights: Floats | None) -> tuple[float, Loss]:
        typical = median(sizes, weights)
        if not typical:
            return 0.0, losses.student(1)
        if self.noise is None or not 1e-3 < self.noise.scale / typical < 1e3:
            self.noise = StudentT(self._df or 4, 0, typical)
        block = Block(np.minimum(sizes, math.sqrt(FAR) * typical)[:, None], weights)
        self._climb(block, self._df)
        if self._df is None and self.noise.df < self._least_df:
            self._climb(block, self._least_df)
        return self.noise.scale, losses.student(self.noise.df)

    def _climb(self, block: Block, df: float | None) -> None:
        family = student_t(df=df, location=0.0)
        self.optimum = maximise(
            lambda at: family.summarise_at(block, family.located(at)),
            family.coordinates(self.noise),
            family.least,
            1e-22,
        )
        self.family, self.noise = family, family.located(self.optimum.point)
