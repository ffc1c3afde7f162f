"""The evidence of both sides, with the columns read in one way."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from likely.api.comparing.comparison import few_rows
from likely.api.comparing.evidence import Evidence, Layout, of_profile, of_rows
from likely.api.comparing.sides import ModelSide, Side
from likely.data.block import Block
from likely.summaries.ordered import ordered


class Gathered(NamedTuple):
    """`pictured` gives a few rows of each side, and the labels of those."""

    sides: Sequence[Evidence]
    layout: Layout
    pictured: Callable[[], tuple[Sequence[Block], Layout]]


def gathered(
    sides: Sequence[Side | ModelSide], names: Sequence[Sequence[str]], shown: Sequence[str]
) -> Gathered:
    """`names` are each side's own for the columns `shown`.

    A table model decides how they are read, or else the first table does.
    """
    found: dict[int, Evidence] = {}
    layout = None
    for at, side in enumerate(sides):
        if isinstance(side, ModelSide) and (profile := side.model._fit.profile):
            places = [side.names.index(name) for name in names[at]]
            own = side.layout(names[at], shown, profile)
            if layout is None or layout.labels.keys() == own.labels.keys():
                found[at], layout = of_profile(
                    profile, side.model._fit.labels, places, layout or own
                )
                layout = layout._replace(spans=list(found[at].spans))
    tables = {at: _table(side) for at, side in enumerate(sides) if at not in found}
    blocks: dict[int, Block] = {}
    for at in sorted(tables, key=lambda at: isinstance(sides[at], ModelSide)):
        kinds = [table.kinds(names[place]) for place, table in tables.items()]
        reading = layout or tables[at].layout(names[at], shown, kinds)
        blocks[at], layout = tables[at].rows(names[at], reading, spanning=layout is None)
    assert layout is not None
    if len(blocks) == 2 and isinstance(sides[0], Side) != isinstance(sides[1], Side):
        _round_draws(*reversed(blocks.values()))
    found |= {
        at: of_rows(rows, layout, isinstance(sides[at], ModelSide)) for at, rows in blocks.items()
    }
    samples = {at: few_rows(block) for at, block in blocks.items()}
    profiled = {at: side for at, side in enumerate(sides) if at not in samples}

    def pictured(layout: Layout = layout) -> tuple[Sequence[Block], Layout]:
        every = dict(samples)
        for at, side in profiled.items():
            block, layout = _table(side).rows(names[at], layout)
            every[at] = few_rows(block)
        return (every[0], every[1]), layout

    return Gathered((found[0], found[1]), layout, pictured)


def _table(side: Side | ModelSide) -> Side:
    return side if isinstance(side, Side) else side.draws


def _round_draws(draws: Block, table: Block) -> None:
    """Round a model's draws as the table's values are rounded, which is no change of theirs."""
    for at in set(range(table.cells.shape[1])) - table.labels.keys():
        column, x = ordered(table.cells[:, at], table.weights), draws.cells[:, at]
        if column.step and not ordered(x).step:
            steps = np.rint((x - column.values[0]) / column.step)
            own = np.rint((column.values - column.values[0]) / column.step)
            nearest = np.searchsorted(own, steps).clip(max=len(own) - 1)
            rounded = column.values[0] + steps * column.step
            x[:] = np.where(own[nearest] == steps, column.values[nearest], rounded)
