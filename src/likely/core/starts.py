"""Checking a start that the user gave."""

from collections.abc import Sequence
from typing import Any

from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.joint import Joint
from likely.errors import DataError, listed


def aligned_start(start: Any, kind: type[Distribution], rows: Rows) -> Any:
    """`start` with its variables in the order of the columns, if it is of the right kind."""
    if not isinstance(start, kind):
        raise DataError(f"start must be a {kind.__name__} here, not a {type(start).__name__}.")
    if not isinstance(start, Joint):
        return start
    if start.names and rows.named:
        if sorted(start.names) != sorted(rows.names):
            raise DataError(
                f"start is of {listed(start.names)}, but the columns are {listed(rows.names)}."
            )
        return start if start.names == rows.names else start.marginal(rows.names)
    if start.dimension != len(rows.names):
        raise DataError(
            f"start has {start.dimension} variables, but there are {len(rows.names)} columns."
        )
    return start


def start_parts(components: Sequence[Any], kind: type, width: int) -> list[list[Any]]:
    """Each component's distribution of each column, if all are of this kind."""
    parts = [
        [one.marginal(at) for at in range(one.dimension)] if isinstance(one, Joint) else [one]
        for one in components
    ]
    for given in parts:
        if len(given) != width or not all(isinstance(part, kind) for part in given):
            raise DataError(f"start must be a mixture of {kind.__name__}, not of {given[0]}.")
    return parts
