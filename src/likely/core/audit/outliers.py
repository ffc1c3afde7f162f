"""The audit that any predictor can give: the oddest cell of each outlier."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from likely.arrays import Floats, Integers
from likely.core.audit.findings import Finding, Kind, plain, spoken
from likely.core.predictor import Predictor
from likely.data.block import Block


def outlier_findings(predictor: Predictor, block: Block, level: float) -> list[Finding]:
    found, cells = list[Finding](), block.cells.copy()
    for at, known in predictor.labels.items():
        for row in np.flatnonzero(cells[:, at] >= len(known)).tolist():
            value = block.labels[at][int(cells[row, at])]
            note = f"{spoken(value)} is a label that the model has not seen"
            found.append(Finding(row, predictor.names[at], value, None, 0, Kind.OUT_OF_RANGE, note))
            cells[row, at] = np.nan
    block = replace(block, cells=cells, labels=predictor.labels)
    tails = predictor.tail(block).probability
    rows = np.flatnonzero((tails < level) & ~np.isnan(cells).all(axis=1))
    if len(rows):
        found += _blamed(predictor, block, rows, tails, level)
    return found


def _blamed(
    predictor: Predictor, block: Block, rows: Integers, tails: Floats, level: float
) -> Iterator[Finding]:
    alone = len(predictor.names) == 1
    if predictor.reasons:
        columns, expected = predictor.oddest(block.take(rows), level)
    else:  # the model judges one column, given any others
        columns, expected = np.zeros_like(rows), np.full(len(rows), np.nan)
    for row, at, usual in zip(rows.tolist(), columns.tolist(), expected, strict=True):
        value, usual = (written(predictor, cell, at) for cell in (block.cells[row, at], usual))
        note = f"{spoken(value)} is further out than the model allows"
        if usual is not None:
            expecting = "the model expects" if alone else "the rest of the row suggests"
            note = f"{spoken(value)}, where {expecting} {spoken(usual, 4)}"
        kind = Kind.OUT_OF_RANGE if alone else Kind.AT_ODDS
        yield Finding(row, predictor.names[at], value, usual, float(tails[row]), kind, note)


def written(predictor: Predictor, cell: float, column: int) -> object:
    return plain(predictor.written(np.array([cell]), column)[0]) if cell == cell else None
