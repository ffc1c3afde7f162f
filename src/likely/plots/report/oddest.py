"""The rows that a model finds least likely, from one pass over any number of them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from likely.core import questions
from likely.core.model import Model
from likely.data.block import Block, joined
from likely.data.cells.dates import date_text
from likely.data.fold import each
from likely.data.rows import Rows
from likely.plots.reading import date_columns
from likely.plots.report.page import number

_MOST, _FEWEST, _MOST_CELLS = 20, 5, 12


class OddRow(NamedTuple):
    """`reason` is the column at odds, which holds `value` where `expected` would fit."""

    name: str
    tail: float
    outlier: bool
    reason: str | None = None
    value: str = ""
    expected: str = ""
    cells: tuple[tuple[str, str], ...] = ()


class Oddest(NamedTuple):
    """`outliers` is the weight of all such rows, and `total` that of every row."""

    rows: list[OddRow]
    outliers: float
    total: float


def oddest_rows(model: Model, rows: Rows, level: float) -> Oddest:
    predictor = model._asking.predictor

    def judged(block: Block) -> tuple[Block, float, float] | None:
        places = np.arange(len(block), dtype=float) + block.offset + 1
        block = replace(block, side={**block.side, "place": places}).counted().informative()
        if not len(block):
            return None
        scores = questions.score(predictor, _plain(block), level)
        side = {**block.side, "tail": scores["tail_probability"], "log": scores["log_density"]}
        flagged = float(block.row_weights @ scores["outlier"])
        return _least(replace(block, side=side)), flagged, block.total_weight

    kept: list[Block] = []
    outliers = total = 0.0
    for block, flagged, weight in filter(None, each(rows, judged, predictor.block_rows)):
        kept, outliers, total = [_least(joined([*kept, block]))], outliers + flagged, total + weight
    count = shown_count(kept[0].side["tail"], level)
    told = [_explained(model, kept[0].take(slice(at, at + 1)), level) for at in range(count)]
    return Oddest(told, outliers, total)


def shown_count(tails: Any, level: float) -> int:
    """The outliers, up to a pageful, or if they are few, the next oddest too."""
    return min(max(int(np.count_nonzero(tails < level)), _FEWEST), len(tails), _MOST)


def _least(block: Block) -> Block:
    return block.take(np.lexsort([block.side["log"], block.side["tail"]])[:_MOST])


def _plain(block: Block) -> Block:
    side = {name: x for name, x in block.side.items() if name not in ("place", "tail", "log")}
    return replace(block, side=side)


def _explained(model: Model, row: Block, level: float) -> OddRow:
    tail, names = float(row.side["tail"][0]), model.columns
    # Only an outlier is given a reason, so a row that is none is asked about as if it were.
    scores = questions.score(
        model._asking.predictor, _plain(row), level if tail < level else 1.05 * tail
    )
    cells = {
        name: "empty" if x != x else number(row.labels[at][int(x)] if at in row.labels else x)
        for at, (name, x) in enumerate(zip(names, row.cells[0].tolist(), strict=True))
    }
    dates = [at for at in date_columns(model) if cells[names[at]] != "empty"]
    cells |= {names[at]: date_text(row.cells[0, at]) for at in dates}
    found = OddRow(f"Row {row.side['place'][0]:,.0f}", tail, tail < level)
    if (reason := scores.get("reason", [None])[0]) is not None:
        expected, at = scores["expected"].tolist()[0], names.index(reason)
        if at in dates and expected is not None:
            expected = date_text(dict(model._schema.dates)[reason].read(expected) or 0)
        elif at not in row.labels and expected is not None:
            expected = _rounded(expected, row.cells[0, at])
        known = "" if expected is None or expected != expected else number(expected)
        found = found._replace(reason=reason, value=cells.pop(reason), expected=known)
    return found._replace(cells=tuple(cells.items())[:_MOST_CELLS])


def _rounded(expected: float, value: float) -> float:
    """To three figures, or to as many as tell it from `value`."""
    gap = abs(expected - value)
    digits = np.log10(abs(expected) / gap) + 2 if gap and expected and np.isfinite(gap) else 3
    return float(f"{expected:.{int(np.clip(digits, 3, 10))}g}")
