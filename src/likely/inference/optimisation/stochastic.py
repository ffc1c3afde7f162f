"""Stochastic approximation: the root of a function that is seen only through noise."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.numerics.pointwise import plain
from likely.distributions.parameters import FINITE, checked
from likely.errors import DataError

_DECAY = 0.7
_PROBES = 8


def robbins_monro(
    function: Callable[[Any], Any],
    start: Any,
    steps: int = 10_000,
    *,
    gain: float | None = None,
    target: Any = 0.0,
) -> Any:
    """The x at which the average of `function(x)` is `target`.

    Each step moves x against one noisy value, by less and less. The answer is the average of the
    later steps, which is as accurate as the best choice of gain would have been.

    Args:
        function: gives one noisy value at x, or a vector of them for a vector x. Its average
            must rise or fall steadily, each entry mainly with its own entry of x.
        start: a first guess.
        steps: how many steps to take.
        gain: the first step per unit of the function: above 0 if it rises, and below if it
            falls. Without one, a few more calls on either side of `start` find it.

    >>> rng = np.random.default_rng(0)
    >>> round(robbins_monro(lambda x: x**3 - 8 + rng.normal(), 0), 2)
    2.0
    """
    x = np.array(checked("start", start, FINITE))
    if not isinstance(steps, Integral) or steps < 1:
        raise DataError(f"steps must be a whole number above 0, not {steps!r}.")

    def observe(at: Floats) -> Floats:
        value = np.asarray(function(plain(at)), dtype=float) - target
        if value.shape != x.shape or not np.isfinite(value).all():
            raise DataError(
                f"At {at} the function gave {value}, not finite and of shape {x.shape}."
            )
        return value

    if gain is None:
        gains, reach = np.array([_probed(observe, x, at) for at in np.ndindex(x.shape)]).T
        gains, reach = gains.reshape(x.shape), reach.reshape(x.shape)
    else:
        gains, reach = checked("gain", gain, FINITE), math.inf
    turns, previous, total = np.zeros(x.shape), np.zeros(x.shape), np.zeros(x.shape)
    for step in range(steps):
        value = observe(x)
        # Kesten's rule: steps shrink only as the sign changes, so a far root is still reached.
        turns += (value > 0) != (previous > 0)
        x, previous = x - np.clip(gains * value / (1 + turns) ** _DECAY, -reach, reach), value
        total += x * (step >= steps // 5)
    return plain(total / (steps - steps // 5))


def _probed(
    observe: Callable[[Floats], Floats], x: Floats, at: tuple[int, ...]
) -> tuple[float, float]:
    """One over the slope across a span that holds the root, and that span's half width."""
    move = np.zeros(x.shape)
    reach = abs(x[at]) / 8 or 2.0**-10
    for _ in range(80):
        move[at] = reach
        pairs = np.array([(observe(x - move)[at], observe(x + move)[at]) for _ in range(_PROBES)])
        (below, above), noise = pairs.mean(axis=0), pairs.std(axis=0).sum() / math.sqrt(_PROBES)
        if below * above <= 0 and abs(above - below) > 4 * noise:
            return 2 * reach / (above - below), reach
        reach *= 2
    raise DataError("The function's average does not cross the target on either side of start.")
