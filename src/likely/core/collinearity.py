"""Finding a column that the others determine, for which no density over all of them exists."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from likely.arrays import Floats
from likely.errors import DataError, listed

_DETERMINED = 1e-13  # the share of a column's variance that rounding alone may leave unexplained
Dependence = tuple[int, tuple[int, ...]]  # a column, and the earlier ones that determine it


def dependences(covariance: Floats) -> Iterator[Dependence]:
    """Each column that is a linear function of earlier ones which are not."""
    scales = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    correlations = covariance / scales / scales[:, None]
    with suppress(np.linalg.LinAlgError):  # the usual case, in one call
        if np.linalg.cholesky(correlations).diagonal().min() > 1e-4:
            return
    left, free = correlations.copy(), np.zeros(len(correlations), bool)
    for at in range(len(left)):
        if left[at, at] > _DETERMINED * len(left):
            left[at:, at:] -= left[at:, at, None] * (left[at, at:] / left[at, at])
            free[at] = True
        else:
            slopes = np.linalg.solve(correlations[np.ix_(free, free)], correlations[free, at])
            yield at, tuple(np.flatnonzero(free)[abs(slopes) > 1e-4].tolist())


def determined(covariance: Floats) -> Dependence | None:
    return next(dependences(covariance), None)


def stated(dependence: Dependence, columns: Sequence[str]) -> str:
    at, others = dependence
    if not others:
        return f"{columns[at]!r} is constant"
    how = "duplicates" if len(others) == 1 else "is a linear function of"
    return f"{columns[at]!r} {how} {listed(columns[other] for other in others)}"


def singular(dependence: Dependence, columns: Sequence[str]) -> DataError:
    return DataError(
        f"Column {stated(dependence, columns)}, so the covariance is singular and the rows have "
        "no density. Leave that column out with columns=, or give a prior."
    )


def require_rows(rows: float, width: int) -> None:
    if rows <= width:
        raise DataError(
            f"A full covariance of {width} columns needs more rows than that, and there are "
            f"{rows:.0f}. Use lk.normal('low_rank') or 'diagonal', fewer columns, or a prior."
        )


def require_independent(covariance: Floats, rows: float, columns: Sequence[str]) -> None:
    """Refuse a singular covariance, naming the columns at fault."""
    require_rows(rows, len(columns))
    if found := determined(covariance):
        raise singular(found, columns)
