"""The array types that every layer passes around, and two steps that NumPy takes slowly."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Label: TypeAlias = Hashable
Seed: TypeAlias = int | np.random.Generator | None


def or_else(values: Floats, fills: Any) -> Floats:
    """`values`, with `fills` in place of NaN. It has no branch to mispredict, as `np.where` has."""
    return np.fmin(values, np.fmax(values, fills))


def taken_rows(cells: Floats, rows: Integers) -> Floats:
    """`cells[rows]`, read along whichever axis is contiguous."""
    if not cells.flags.forc:  # `take` would copy them all first
        return cells[rows]
    return cells.T.take(rows, axis=-1).T if cells.flags.f_contiguous else cells.take(rows, axis=0)
