"""The likelihood with the intercepts integrated out, by Laplace's method, and its gradient.

The linear predictor is X β + Z Λ u, where u is standard normal. The method is exact for normal
noise. A point is the coefficients, the link's shared coordinates, and each factor's spread. The
likelihood is even in a spread, so one of 0 is an ordinary point, and no bound.
"""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.link import Link, RowDerivatives
from likely.data.block import Block
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives
from likely.models.regression.design import Design
from likely.models.regression.pooled.precision import Levels, Precision

_MOST_STEPS = 100
_STEP = 3e-3  # of the linear predictor's unit, for third derivatives
_LEAST_SPREAD = 1e-6  # of a level's own error, below which its slope would be only rounding


class Mode(NamedTuple):
    """The likeliest u, and what holds there."""

    intercepts: Floats
    linear: Floats
    rows: RowDerivatives
    precision: Precision
    value: float


class Marginal:
    """Called at a point, it gives the value and the gradient, with a rough Hessian.

    Attributes:
        mode: at the last point that had one. The next search starts there.
    """

    def __init__(self, link: Link, design: Design, levels: Levels, targets: Block) -> None:
        self.link, self.design, self.levels, self.targets = link, design, levels, targets
        self.count, self.weight = design.layout.count, targets.total_weight
        self.ends = [self.count, self.count + len(link.shared)]
        self.mode: Mode | None = None
        self._least = np.zeros(len(levels.places))

    def start(self, unpooled: Floats) -> Floats:
        """With each spread found by moments, from the scores of the fit without intercepts."""
        found = self._rows(self.design.linear(unpooled[: self.count]), unpooled[self.count :])
        scores = self.levels.sums(found.gradient[0])
        worth = self.levels.sums(np.maximum(found.information[0, 0], 0))
        excess, errors = self._by_factor(scores**2 - worth), self._by_factor(worth**2)
        noise = self._by_factor(worth) / errors  # the variance of a level's own estimate
        self._least = _LEAST_SPREAD * np.sqrt(noise)
        return np.r_[unpooled, np.sqrt(np.maximum(excess / errors, noise / 10))]

    def __call__(self, point: Floats, curved: bool = True) -> Derivatives:
        coefficients, coordinates, spreads = np.split(point, self.ends)
        spreads = np.copysign(np.maximum(abs(spreads), self._least), spreads)
        counts, hessian = (self.weight, len(self.targets)), np.zeros((len(point),) * 2)
        try:
            with np.errstate(all="ignore"):
                mode = self._mode(self.design.linear(coefficients), coordinates, spreads)
                gradient = self._gradient(mode, coordinates, spreads)
        except (DataError, np.linalg.LinAlgError):  # a step went too far
            return Derivatives(*counts, -np.inf, 0 * point, hessian)
        self.mode = mode
        if curved:
            hessian = -self._rough_information(mode, spreads)
        value = mode.value - mode.precision.log_determinant / 2
        return Derivatives(*counts, value, gradient, hessian)

    def _rough_information(self, mode: Mode, spreads: Floats) -> Floats:
        """A spread's is Fisher's, or where that vanishes near 0, the usual size of the observed."""
        fisher = 2 * self._by_factor((1 - mode.precision.variances) ** 2)
        slots = range(1, 1 + len(self.link.shared))
        shared = [abs(mode.rows.information[at, at].sum()) for at in slots]
        others = np.r_[shared, np.maximum(fisher, np.sqrt(fisher)) / spreads**2]
        information = np.diag(np.r_[np.zeros(self.count), others])
        information[: self.count, : self.count] = self._coefficient_information(mode.precision)
        return information

    def _coefficient_information(self, precision: Precision) -> Floats:
        """Xᵀ V⁻¹ X, which leaves out only how the coefficients change the weights."""
        design, levels, weights = self.design, self.levels, precision.weights
        crossed = np.zeros((levels.count, self.count + 1))  # Zᵀ W X, and the baselines
        for place, numbers in zip(design.places, design.numbers, strict=True):
            crossed[:, place] = levels.sums(weights * numbers[: len(weights)])
        for terms in design.codes:
            for own in levels.of_rows:
                np.add.at(crossed.ravel(), own * (self.count + 1) + terms, weights)
        crossed = precision.spreads[:, None] * crossed[:, :-1]
        return design.layout.matrix(design.products(weights)) - crossed.T @ precision.solve(crossed)

    def _mode(self, fixed: Floats, coordinates: Floats, by_factor: Floats) -> Mode:
        """By Newton's method, with halved steps."""
        levels, spreads = self.levels, by_factor[self.levels.factor_of]
        precision, here = None, np.zeros(levels.count)
        if self.mode is not None:  # the intercepts change less than the standardised ones do
            before = self.mode.precision.spreads
            here = self.mode.intercepts * np.clip(before / spreads, -1, 1)
        step, value, gain = 0 * here, -np.inf, np.inf
        for _ in range(_MOST_STEPS):
            trial = here + step
            rows = self._rows(linear := fixed + levels.spread(spreads * trial), coordinates)
            reached = float(rows.value.sum() - trial @ trial / 2)
            if not reached >= value - 1e-10 * (abs(value) + self.weight):
                step /= 2
                continue
            here, value, weights, exact = trial, reached, rows.information[0, 0], True
            if precision is None or not np.array_equal(weights, precision.weights):
                try:
                    precision = Precision(levels, spreads, weights)
                except np.linalg.LinAlgError:  # the log-likelihood is not concave here
                    precision, exact = Precision(levels, spreads, np.maximum(weights, 0)), False
            slope = spreads * levels.sums(rows.gradient[0]) - here
            step = precision.solve(slope[:, None])[:, 0]
            earlier, gain = gain, float(slope @ step)
            # The log determinant is only as exact as the mode, so this goes on nearly to rounding.
            if exact and (gain < 1e-15 * levels.count or earlier / 4 < gain < 1e-7):
                return Mode(here, linear, rows, precision, value)
        raise np.linalg.LinAlgError

    def _gradient(self, mode: Mode, coordinates: Floats, spreads: Floats) -> Floats:
        """The mode moves with the point, and so do the weights: one adjoint solve covers both."""
        levels, precision, rows = self.levels, mode.precision, mode.rows
        step = _STEP * self.link.units(mode.linear[None], coordinates)[0]
        ahead, behind = (
            self._rows(mode.linear + s, coordinates).information for s in (step, -step)
        )
        leverage = precision.row_variances() / (4 * step)

        def by_determinant(slot: int) -> Floats:
            return leverage * (behind.get((slot, 0), 0) - ahead.get((slot, 0), 0))

        pull = by_determinant(0)
        adjoint = precision.solve((precision.spreads * levels.sums(pull))[:, None])[:, 0]
        moves = levels.spread(precision.spreads * adjoint)
        scores = rows.gradient[0] + pull - precision.weights * moves
        shared = [
            np.sum(own + by_determinant(slot) - moves * rows.information.get((slot, 0), 0))
            for slot, own in enumerate(rows.gradient[1:], 1)
        ]
        of_levels = mode.intercepts * levels.sums(scores) + adjoint * levels.sums(rows.gradient[0])
        of_spreads = self._by_factor(of_levels) - self._by_factor(1 - precision.variances) / spreads
        return np.r_[self.design.sums(scores), shared, of_spreads]

    def _rows(self, linear: Floats, coordinates: Floats) -> RowDerivatives:
        """Each row's derivatives, times its weight."""
        found = self.link.derivatives(linear[None], coordinates, self.targets)
        if (weights := self.targets.weights) is None:
            return found
        information = {pair: own * weights for pair, own in found.information.items()}
        return RowDerivatives(
            found.value * weights, [g * weights for g in found.gradient], information
        )

    def _by_factor(self, values: Floats) -> Floats:
        return np.bincount(self.levels.factor_of, values).astype(float, copy=False)
