"""Climbing the marginal likelihood, whose gradient is exact and whose Hessian is only rough."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from likely.arrays import Floats
from likely.inference.optimisation.newton import Derivatives, Optimum, maximise

_MEMORY = 6
_STEP = 1e-3  # in standard errors


def quasi_newton(
    evaluate: Callable[[Floats], Derivatives],
    start: Floats,
    least: Floats,
    tolerance: float,
    most_passes: int | None,
) -> Optimum:
    """At each point, the rough Hessian is corrected by BFGS for the last few steps."""
    seen: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY + 1)

    def corrected(point: Floats) -> Derivatives:
        found = evaluate(point)
        if not np.isfinite(found.value + found.gradient.sum()):
            return found._replace(value=-np.inf)
        seen.append((point, found.gradient))
        information = -found.hessian
        for (before, earlier), (after, later) in zip(seen, list(seen)[1:], strict=False):
            step, fall = after - before, earlier - later
            expected = information @ step
            if step @ fall > 0 and step @ expected > 0:
                information += np.outer(fall, fall) / (step @ fall)
                information -= np.outer(expected, expected) / (step @ expected)
        return found._replace(hessian=-information)

    return maximise(corrected, start, least, tolerance, most_passes)


def differenced(
    gradient_at: Callable[[Floats], Floats], point: Floats, here: Derivatives, slots: Iterable[int]
) -> Floats:
    """The Hessian of `here`, with these rows and columns taken from differences of the gradient."""
    hessian = here.hessian.copy()
    for slot in slots:
        moved = point.copy()
        moved[slot] += _STEP / np.sqrt(abs(here.hessian[slot, slot]))
        change = (gradient_at(moved) - here.gradient) / (moved[slot] - point[slot])
        hessian[slot] = hessian[:, slot] = change
    return hessian
