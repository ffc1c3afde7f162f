"""The Nelder-Mead simplex method, for objectives with kinks or walls."""

from collections.abc import Callable

import numpy as np
import scipy

from likely.arrays import Floats


def nelder_mead(
    objective: Callable[[Floats], float],
    start: Floats,
    reach: float,
    least: list[float] | None = None,
    **options: float,
) -> tuple[Floats, float, int]:
    """A minimum's point and value, and the evaluations spent. `options` are SciPy's.

    The first simplex extends `reach` along each axis. No coordinate goes below `least`.
    """
    simplex = start + reach * np.eye(len(start) + 1, len(start), k=-1)
    with np.errstate(all="ignore"):
        found = scipy.optimize.minimize(
            objective,
            start,
            method="Nelder-Mead",
            bounds=[(bound, None) for bound in least] if least else None,
            options={"initial_simplex": simplex, **options},
        )
    return found.x, float(found.fun), found.nfev
