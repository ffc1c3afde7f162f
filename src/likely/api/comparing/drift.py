"""`compare`: whether today's table still looks like yesterday's, or like a model."""

import os
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from likely.api.comparing.column_drift import Finding, label_drift, number_drift
from likely.api.comparing.comparison import JOINT, Comparison, few_rows
from likely.api.comparing.relations import label_counts, relation_drift
from likely.api.comparing.sides import Side, paired, side_of
from likely.arrays import Flags, Floats
from likely.core.asking import checked_level
from likely.core.model import Model
from likely.data.block import Block
from likely.data.cells.spelling import folded
from likely.errors import DataError, listed, unknown
from likely.models.shapes.refusal import refuse_shapes
from likely.summaries.ordered import ordered
from likely.threads import ordered_map

_UNMODELLED = Finding(0.0, 1.0, "not in the model, so not compared")


def compare(
    a: Any,
    b: Any,
    level: float = 0.05,
    min_distance: float = 0.03,
    *,
    columns: Any = None,
    weights: Any = None,
    report: str | os.PathLike[str] | None = None,
) -> Any:
    """How each column differs between two tables, or between a model and a table.

    The table has `column`; `distance`, Hellinger's, from 0 to 1; that column's own `p_value`;
    `drift`; and a `note` of what changed. Its last row, "(joint)", is for the relations between
    columns.

    Args:
        level: the most chance of any false alarm, over all the rows together.
        min_distance: the least change that counts as drift, however sure it is.
        columns: the names or positions of those to compare.
        weights: the rows' frequencies: a column's name, or a pair with one entry for each side.
        report: where to write the comparison as one self-contained HTML page.

    >>> compare({"sky": ["sun"] * 40}, {"sky": ["sun", "fog"] * 20})["note"][0]
    "new labels 'fog'"
    """
    refuse_shapes("compare", a, b)
    level = checked_level(level)
    if not (isinstance(min_distance, Real) and 0 <= min_distance <= 1):
        raise DataError(f"min_distance must be a number from 0 to 1, not {min_distance!r}.")
    sides = [side_of(*given) for given in zip((a, b), _weights(a, b, weights), (0, 1), strict=True)]
    names = _chosen(sides, columns)
    pairs = paired(*names)
    # A side without names borrows those of the other.
    shown = list(pairs if sides[0].table.named else pairs.values())
    rows, joint, samples = _findings(sides, pairs, shown) if pairs else ([], [], [])
    for at, shared in enumerate((pairs.keys(), pairs.values())):
        lone = Finding(1.0, 0.0, f"only in the {('first', 'second')[at]}")
        lone = lone if sides[1 - at].evidence is None else _UNMODELLED
        rows += [(name, lone) for name in names[at] if name not in shared]
    labels, findings = zip(*rows, *joint, strict=True)
    distances, p_values, notes = zip(*findings, strict=True)
    tested = np.array([label in shown or label == JOINT for label in labels])
    surprising = np.array(p_values) == 0
    surprising[tested] = _holm(np.array(p_values)[tested], level)
    table = Comparison(samples, shown, [side.evidence is not None for side in sides])
    table |= {
        "column": np.array(labels, dtype=object),
        "distance": np.array(distances),
        "p_value": np.array(p_values),
        "drift": surprising & (np.array(distances) >= min_distance),
        "note": np.array(notes, dtype=object),
    }
    if report is not None:
        table.report(report)
    wrapped = (side.table.source.wrap_summary(table) for side in sides)
    return next((frame for frame in wrapped if frame is not table), table)


def _weights(a: Any, b: Any, weights: Any) -> Sequence[Any]:
    """Each side's."""
    models = [isinstance(side, Model) for side in (a, b)]
    if weights is None:
        return None, None
    pair = (
        isinstance(weights, tuple | list) and len(weights) == 2 and not isinstance(weights[0], Real)
    )
    if not pair and not all(models) and (isinstance(weights, str) or any(models)):
        return [None if model else weights for model in models]
    if not pair or any(
        model and own is not None for model, own in zip(models, weights, strict=True)
    ):
        raise DataError(
            "weights must be a column's name, or a pair (a's, b's) of names or arrays, with None "
            "for a side that has none. A model has none."
        )
    return weights


def _chosen(sides: Sequence[Side], columns: Any) -> list[list[str]]:
    """Each side's names for the columns that were asked for."""
    every = [side.names for side in sides]
    if columns is None:
        return every
    found: list[list[str]] = [[], []]
    for column in [columns] if isinstance(columns, str | Integral) else columns:
        if isinstance(column, Integral):
            column = sides[0].table.find([int(column)])[0]
        twins = [[name for name in own if folded(name) == folded(column)] for own in every]
        twins = [[column] if column in own else own for own in twins]
        if not any(twins):
            raise unknown("column", column, dict.fromkeys(every[0] + every[1]))
        for own, new in zip(found, twins, strict=True):
            own += [name for name in new if name not in own]
    if not any(found):
        raise DataError(f"Choose one or more columns, not [{listed(columns)}].")
    for at in (0, 1):  # a side without names has the same positions
        if not found[at] and not sides[at].table.named:
            twins_of = paired(every[1 - at], every[at])
            found[at] = [twins_of[name] for name in found[1 - at] if name in twins_of]
    return found


def _findings(
    sides: Sequence[Side], pairs: dict[str, str], names: list[str]
) -> tuple[list[tuple[str, Finding]], list[tuple[str, Finding]], list[Block]]:
    """Those of the columns that both sides have, that of their relations, and a few rows."""
    known = [side.table.kinds() for side in sides]
    kinds = [{known[0][mine], known[1][theirs]} for mine, theirs in pairs.items()]
    labels = {at: () for at, own in enumerate(kinds) if own & {"label", "other"}}
    a = sides[0].read(list(pairs), labels)
    b = sides[1].read(list(pairs.values()), a.labels)
    modelled = [side.evidence is not None for side in sides]
    if modelled[0] != modelled[1]:
        _round_draws(*((a, b) if modelled[0] else (b, a)))

    def finding(at: int) -> Finding:
        # A model says nothing of which cells are empty.
        empty = np.array([s.row_weights @ np.isnan(s.cells[:, at]) for s in (a, b)])
        empty *= not any(modelled)
        if kinds[at] == {"empty"}:
            return Finding(0.0, 1.0, "empty on both sides")
        if at in labels:
            counts = np.array([label_counts(s, at, len(b.labels[at]))[:-1] for s in (a, b)])
            return label_drift(counts, b.labels[at], empty)
        return number_drift(
            ordered(a.cells[:, at], a.weights), ordered(b.cells[:, at], b.weights), empty
        )

    run: Any = ordered_map if len(a) + len(b) > 20_000 else map
    found = list(zip(names, run(finding, range(len(names))), strict=True))
    joint = [(JOINT, relation_drift(a, b, names))] if len(names) > 1 else []
    return found, joint, [few_rows(a), few_rows(b)]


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


def _holm(p_values: Floats, level: float) -> Flags:
    """Which tests are rejected, with at most `level` chance that any of them is so wrongly."""
    order, rejected = p_values.argsort(), np.empty(len(p_values), bool)
    rejected[order] = np.logical_and.accumulate(
        p_values[order] * np.arange(len(order), 0, -1) < level
    )
    return rejected
