"""Finding a column that the others determine, for which no density over all of them exists."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from likely.arrays import Floats
from likely.errors import DataError, listed

_DETERMINED = 1e-13  # the share of a column's variance that rounding alone may leave unexplained


def determined(covariance: Floats) -> tuple[int, list[int]] | None:
    """The first column that is a linear function of earlier ones, and which those are."""
    scales = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    correlations = covariance / scales / scales[:, None]
    with suppress(np.linalg.LinAlgError):  # the usual case, in one call
        if np.linalg.cholesky(correlations).diagonal().min() > 1e-4:
            return None
    left = correlations.copy()
    for at in range(len(left)):
        if not left[at, at] > _DETERMINED * len(left):
            slopes = np.linalg.solve(correlations[:at, :at], correlations[:at, at])
            return at, np.flatnonzero(abs(slopes) > 1e-4).tolist()
        left[at:, at:] -= left[at:, at, None] * (left[at, at:] / left[at, at])
    return None


def require_independent(covariance: Floats, rows: float, columns: Sequence[str]) -> None:
    """Refuse a singular covariance, naming the columns at fault."""
    if rows <= len(columns):
        raise DataError(
            f"A full covariance of {len(columns)} columns needs more rows than that, and there "
            f"are {rows:.0f}. Use lk.normal('diagonal'), fewer columns, or a prior."
        )
    if found := determined(covariance):
        at, others = found
        relation = "is constant"
        if others:
            how = "duplicates" if len(others) == 1 else "is a linear function of"
            relation = f"{how} {listed(columns[other] for other in others)}"
        raise DataError(
            f"Column {columns[at]!r} {relation}, so the covariance is singular and the rows have "
            "no density. Leave that column out with columns=, or give a prior."
        )
