"""Refusing rows that a family cannot fit, with the place named."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from likely.arrays import Flags, Floats
from likely.core.estimator import Estimator
from likely.data.block import Block, joined
from likely.data.fold import Summary, fold
from likely.data.holding import held
from likely.data.rows import Rows
from likely.errors import DataError
from likely.summaries.moments import Moments

Result = TypeVar("Result")

COLUMN_BLOCK = 2**17  # rows at a time, for the light work of summing one column
_LEAST_VARIANCE = 1e-300


class OutsideError(Exception):
    """A cell is outside the support. Which one is found afterwards, off the hot path."""


class SupportError(DataError):
    """The same, once it can be told to the user."""


def guard(estimator: Estimator, block: Block) -> Block:
    """The block, if the estimator can give every cell of it. For use within `placing_errors`."""
    outside = estimator.outside(block)
    if outside is not None and np.count_nonzero(outside):
        raise OutsideError
    return block


def placing_errors(estimator: Estimator, rows: Rows, work: Callable[[], Result]) -> Result:
    """`work()`, with an error that names the row and the column if `guard` refuses a block."""
    try:
        return work()
    except OutsideError:
        rows.unchecked = True
        for block in rows.blocks(COLUMN_BLOCK):
            outside = np.asarray(estimator.outside(block), bool) & (block.row_weights > 0)[:, None]
            if outside.any():
                row, column = np.argwhere(outside)[0].tolist()
                value = block.cells[row, column]
                labels = block.labels.get(column)
                shown = repr(labels[int(value)]) if labels else f"{value:.10g}"
                beside = "".join(f" ({k} {v[row]:.10g})" for k, v in block.side.items())
                raise SupportError(
                    f"Column {rows.names[column]!r} has {shown}{beside} in "
                    f"{rows.place(block.offset + row)}, but lk.{estimator.name}() needs "
                    f"{estimator.needs}. Correct the value, or choose another family."
                ) from None
        raise


def checked_fold(
    estimator: Estimator, rows: Rows, summarise: Callable[[Block], Summary], size: int
) -> Summary:
    """`fold`, refusing any cell outside the family's support."""
    if estimator.vets_itself and not rows.censored:
        rows.unchecked = False
        return placing_errors(estimator, rows, lambda: fold(rows, summarise, size))
    return placing_errors(
        estimator, rows, lambda: fold(rows, lambda block: summarise(guard(estimator, block)), size)
    )


def held_rows(estimator: Estimator, rows: Rows) -> Block:
    """A copy of the rows with any weight and any value, if the estimator can give them all."""
    block = placing_errors(estimator, rows, lambda: guard(estimator, held(rows)))
    if not rows.censored and np.isnan(block.cells).any():
        return block.informative()
    return joined([block])


def require_values(moments: Moments, column: str) -> None:
    if not moments.weight:
        raise DataError(f"There are no usable rows: every cell of column {column!r} is empty.")
    if not math.isfinite(moments.scatter):
        raise DataError(
            f"The values of column {column!r} are too far apart to square: they reach "
            f"{max(moments.high, -moments.low):.3g}. Change the units, or take logarithms."
        )


def has_spread(moments: Moments) -> bool:
    return moments.low < moments.high and moments.variance >= _LEAST_VARIANCE


def require_spread(moments: Moments, column: str, remedy: str) -> None:
    """Refuse a column that has no spread to estimate."""
    require_values(moments, column)
    if moments.low == moments.high:
        cause = "There is only one value" if moments.cells == 1 else "All values are equal"
        raise DataError(
            f"{cause} in column {column!r} ({moments.low:.10g}), and a constant column has no "
            f"maximum likelihood fit. {remedy}"
        )
    if moments.variance < _LEAST_VARIANCE:
        raise DataError(
            f"The values of column {column!r} are too close to square. Change the units."
        )


def not_counts(cells: Floats) -> Flags:
    return (cells < 0) | (np.floor(cells) < cells)


def require_range(whole: Moments, column: str, remedy: str) -> None:
    """Refuse a column whose values have no range to cut up or to smooth over."""
    require_values(whole._replace(scatter=0.0), column)
    if whole.low == whole.high:
        raise DataError(
            f"All values are equal in column {column!r} ({whole.low:.10g}), so there is no spread "
            f"to choose a width by. {remedy}"
        )
    if whole.high - whole.low == math.inf:
        raise DataError(f"The values of column {column!r} are too far apart. Change the units.")


def require_frequencies(weight: float, column: str, remedy: str) -> None:
    """Refuse to choose a width from the weight of fewer than two rows."""
    if weight < 2:
        raise DataError(
            f"The weights of column {column!r} add up to {weight:.3g}, and they are frequencies: "
            f"that is too few rows to choose a width by. Scale them up, or {remedy}."
        )
