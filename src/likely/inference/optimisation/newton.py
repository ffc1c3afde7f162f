"""Newton's method, from a start that may be poor."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, is_amount, shaped
from likely.registry import saveable

DEFAULT_PASSES = 200
DEFAULT_TOLERANCE = 1e-16  # of the gain still to come, per unit of weight
_FEW = 30  # parameters
_LONGEST_STEP = 2.0  # in units of one row's own uncertainty


@saveable
class Derivatives(NamedTuple):
    """Some rows' log-likelihood at one point, with its first and second derivatives."""

    weight: float
    cells: float
    value: float
    gradient: Floats
    hessian: Floats

    def merge(self, other: "Derivatives") -> "Derivatives":
        return Derivatives(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]

    def less(self, other: "Derivatives") -> "Derivatives":
        return self.merge(other.scaled(-1)._replace(cells=-other.cells))

    def scaled(self, factor: float) -> "Derivatives":
        weight, cells, value, gradient, hessian = self
        return Derivatives(
            weight * factor, cells, value * factor, gradient * factor, hessian * factor
        )

    def moved(self, step: Floats) -> "Derivatives":
        """The derivatives `step` further on, by the quadratic approximation."""
        weight, cells, value, gradient, hessian = self
        change = hessian @ step
        rise = float(step @ (gradient + change / 2))
        return Derivatives(weight, cells, value + rise, gradient + change, hessian)

    def checks(self) -> Verdicts:
        count = len(self.gradient)
        return {
            "weight": is_amount(self.weight),
            "cells": is_amount(self.cells),
            "gradient": shaped(self.gradient, count),
            "hessian": shaped(self.hessian, count, count),
        }


class Optimum(NamedTuple):
    point: Floats
    derivatives: Derivatives
    passes: int
    converged: bool


def newton_step(derivatives: Derivatives, room: Floats, longest: float = _LONGEST_STEP) -> Floats:
    """An uphill step of limited length, which lowers no coordinate by more than its `room`."""
    gradient = derivatives.gradient
    free = (room > 0) | (gradient > 0)
    if len(gradient) > _FEW and (step := concave_step(derivatives, free)) is not None:
        length = math.sqrt(abs(gradient @ step) / derivatives.weight)
        return np.maximum(step / max(length / longest, 1), -room)
    curvature = -derivatives.hessian if free.all() else -derivatives.hessian * np.outer(free, free)
    scales = np.sqrt(abs(derivatives.hessian.diagonal()) + 1e-300)
    values, vectors = np.linalg.eigh(curvature / scales / scales[:, None])
    # Where the surface curves upward, the size of the curvature still tells how far to go.
    values = np.maximum(abs(values), 1e-14)
    along = (gradient * free / scales) @ vectors / values
    length = math.hypot(*along * np.sqrt(values)) / math.sqrt(derivatives.weight)
    return np.maximum(vectors @ along * free / (scales * max(length / longest, 1)), -room)


def concave_step(derivatives: Derivatives, free: Flags) -> Floats | None:
    """Newton's own step, if the surface curves downward. Cholesky is far quicker than `eigh`."""
    hessian = derivatives.hessian if free.all() else derivatives.hessian[np.ix_(free, free)]
    _, solved, failed = scipy.linalg.lapack.dposv(
        -hessian.T, derivatives.gradient[free], lower=True, overwrite_a=True
    )
    step = np.zeros(len(free))
    step[free] = solved
    return None if failed else step


def maximise(
    evaluate: Callable[[Floats], Derivatives],
    start: Floats,
    least: Floats,
    tolerance: float | None = None,
    most_passes: int | None = None,
    is_close: Callable[[Derivatives, Floats], bool] | None = None,
    stepping: Callable[[Derivatives, Floats], Floats] | None = None,
) -> Optimum:
    """Climb from `start`, keeping each coordinate at or above `least`.

    `evaluate` gives a value that is not finite at a point that is not allowed. `is_close` may end
    the climb early, from the derivatives and the next step. `stepping` may choose that step, from
    the derivatives and the point.
    """
    point, here, passes = start, evaluate(start), 1
    enough = (DEFAULT_TOLERANCE if tolerance is None else tolerance) * here.weight
    most_passes = most_passes or DEFAULT_PASSES
    while len(point) and _usable(here):
        step = stepping(here, point) if stepping else newton_step(here, point - least)
        if not here.gradient @ step > 0:  # a bound turned the step downhill
            step = np.maximum(here.gradient / abs(here.hessian.diagonal()), least - point)
        gain = float(here.gradient @ step)
        rounding = 1e-13 * (abs(here.value) + here.weight)
        if gain < enough or (is_close is not None and is_close(here, step)):
            break
        while passes < most_passes:
            there, passes = evaluate(point + step), passes + 1
            if _usable(there) and there.value >= here.value - rounding:
                break
            step = step / 4
        else:
            return Optimum(point, here, passes, False)
        risen, point, here = there.value - here.value, point + step, there
        if enough and risen <= rounding:  # no more digits are to be had
            return Optimum(point, here, passes, gain < 1e-7 * here.weight)
    return Optimum(point, here, passes, _usable(here))


def positive_root(falling: Callable[[float], tuple[float, float]], start: float) -> float:
    """The x > 0 at which a function passes from above 0 to below. It gives its value and slope."""
    x, low, high = start, 0.0, math.inf
    for _ in range(DEFAULT_PASSES):
        value, slope = falling(x)
        low, high = (x, high) if value > 0 else (low, x)
        step = -value / (slope * x) if slope < 0 else math.copysign(2, value)
        proposed = x * math.exp(min(max(step, -2), 2))
        if abs(step) < 1e-8 or high - low < 1e-14 * low:
            return proposed
        x = proposed if low < proposed < high else math.sqrt(low * high)
    return x


def _usable(derivatives: Derivatives) -> bool:
    return math.isfinite(derivatives.value) and bool(np.isfinite(derivatives.hessian).all())
