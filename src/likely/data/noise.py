"""Known measurement noise, which travels with the rows as a side value for each column."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.aligning import by_number, index_of, with_index
from likely.data.block import Block
from likely.data.cells.spelling import folded
from likely.data.sources.source import position_of
from likely.data.table import open_table
from likely.distributions.base import Distribution
from likely.errors import DataError


def noise_names(width: int) -> list[str]:
    return [f"noise {at}" for at in range(width)]


def is_noisy(side_names: Collection[str]) -> bool:
    return "noise 0" in side_names


def noise_side(noise: Any, columns: Sequence[str]) -> dict[str, Any]:
    """`noise=` as side values: one for each column, by position."""
    if hasattr(noise, "columns") or hasattr(noise, "column_names"):
        noise = _by_column(noise, columns)
    index = index_of(noise) if len(columns) > 1 else None
    if index is not None and not np.array_equal(index, range(len(index))):
        noise = dict(noise.items())  # a series such as frame.std()
    if isinstance(noise, Mapping):
        given = {position_of(column, tuple(columns)): value for column, value in noise.items()}
        values = [given.get(at, 0) for at in range(len(columns))]
    elif isinstance(noise, str | Distribution):
        if isinstance(noise, Distribution) or len(columns) > 1:
            raise DataError(
                "For rows, noise is each cell's own standard deviation: an array like the data, "
                "or {column: a number, or the name of a column}."
            )
        values = [noise]
    elif np.ndim(noise) == 0 or (np.ndim(noise) == 1 and len(columns) == 1):
        values = [noise] * len(columns)
    elif np.shape(noise)[-1] == len(columns) and np.ndim(noise) <= 2:
        values = list(np.transpose(noise))
    else:
        raise DataError(f"noise has shape {np.shape(noise)}, but there are {len(columns)} columns.")
    return dict(zip(noise_names(len(values)), values, strict=True))


def _by_column(frame: Any, columns: Sequence[str]) -> dict[str, Any]:
    """A frame's columns by name, or in order if they have other names. Each keeps the index."""
    table = open_table(frame)
    names, keys = table.names, list(map(folded, columns))
    moved = (
        folded(name) in keys and name != own for name, own in zip(names, columns, strict=False)
    )
    if numbered := by_number(columns, table.source.headings):
        names = tuple(names[at] for at in numbered)
    elif len(names) != len(columns) or any(moved):
        names = table.find(columns)
    cells = np.vstack([block.cells for block in table.rows(names).blocks(2**20)]).T
    return {
        name: with_index(own, index_of(frame)) for name, own in zip(columns, cells, strict=True)
    }


def noise_of(block: Block) -> Floats:
    """(rows, columns), with 0 beside empty cells."""
    noise = np.column_stack([block.side[name] for name in noise_names(block.cells.shape[1])])
    noise[np.isnan(block.cells)] = 0
    if not noise.min(initial=0) >= 0:
        raise DataError(
            f"The noise of an observed cell is {noise[~(noise >= 0)][0]:g}. It is a standard "
            "deviation, so give 0 or more, with 0 for an exact value."
        )
    return noise
