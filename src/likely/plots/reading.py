"""Turning a model or a distribution, and any data, into the subject of pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.asking import read_rows
from likely.core.model import Model
from likely.core.schema import Schema
from likely.data.block import Block
from likely.data.fold import Changed, NoRowsError
from likely.data.holding import subsample
from likely.data.rows import Rows
from likely.data.survey import survey
from likely.data.table import open_table
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.joint import Joint
from likely.errors import DataError
from likely.plots.canvas import COLOURS, GREY
from likely.plots.subject import Part, Subject

_KEPT_ROWS, _KEPT_CELLS = 30_000, 2**21
_ANSWERS = "yes", "true", "false", "high", "low", "none", "other"  # which need their question
_SIDE_VALUES = 48  # rows whose trials or exposure stand for those of all


class Reading(NamedTuple):
    """One pass over some data.

    Attributes:
        sample: all the rows, or some that are weighted to stand for all.
        whole: whether they are all.
        empty: the share of each column's cells that are empty.
    """

    rows: Rows
    sample: Block
    whole: bool
    empty: Sequence[float]


def read(rows: Rows) -> Reading:
    width = len(rows.names)
    room = min(_KEPT_ROWS, max(_KEPT_CELLS // width, 2000))
    try:
        found = survey(Changed(rows, _never_empty), width + 1, room, 0)
    except NoRowsError:
        found = None
    if found is None or not (rows.censored or any(c.weight for c in found.columns.each[:-1])):
        raise DataError("There are no values to show in these data. Leave them out.")
    sample = found.sample(room)
    sample = replace(sample, cells=sample.cells[:, :width], labels=rows.labels)
    empty = [max(round(1 - column.weight / found.weight, 12), 0) for column in found.columns.each]
    return Reading(rows, sample, found.rows <= room, empty)


def read_for(model: Model, data: Any, weights: Any, side: Mapping[str, Any]) -> Reading | None:
    if data is None:
        refuse_without_data(weights=weights, **side)
        return None
    rows = read_rows(model._schema, model._fit, open_table(data), dict(side), weights)
    several = len(model.columns) > 1 + bool(model._schema.by)
    if rows.censored and several and not model.family.conditional:
        raise DataError("Censored data are of one column, and this model has several.")
    return read(rows)


def refuse_without_data(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise DataError(f"{name} describes the rows of some data, and none were given.")


def is_censored(rows: Block | None) -> bool:
    return rows is not None and bool(rows.side.keys() & {"upper", "observed"})


def row_distribution(model: Model) -> Any:
    """None for a likelihood, which has none."""
    try:
        return model.distribution
    except DataError:
        return None


def model_subject(model: Model, rows: Block | None, level: float) -> Subject:
    """With `by`, the groups are the parts, and their column is not among the names."""
    fit, names, given = model._fit, model.columns, rows
    if rows is not None and len(names) - len(fit.labels) > 1:  # a scatter marks them
        rows = with_outliers(rows, model, level)
    if rows is not None and not is_censored(rows) and row_distribution(model):
        rows = model._asking.predictor.observed(rows)
    labels, averaged = dict(fit.labels if rows is None else rows.labels), None
    if model._schema.by:
        del labels[len(names) - 1]
        names, groups = names[:-1], model.groups
        mixing_weights = [group.total_weight / model.total_weight for group in groups.values()]
        parts = [
            Part(w, g.distribution) for w, g in zip(mixing_weights, groups.values(), strict=True)
        ]
        parts = _named(parts, [_spoken(model._schema.by, label) for label in groups])
        rows = rows and _with_side(replace(rows, cells=rows.cells[:, :-1]), rows.cells[:, -1])
    elif isinstance(whole := row_distribution(model), Mixture) and not fit.lists_parameters:
        parts = _components(whole, "group", fit.clusters is not None)
        if fit.drawn_components is not None:
            parts, averaged = _components(fit.drawn_components, "group"), whole
        if rows and given and len(parts) > 1 and not is_censored(rows):
            rows = _with_side(rows, model._asking.predictor.responsibilities(given).argmax(axis=1))
    else:
        parts = [] if whole is None else [Part(1.0, whole)]
    if rows is not None and fit.estimator.side:
        parts = [_for_rows(part, fit.estimator, rows) for part in parts]
    subject = Subject(names, labels, parts, rows, averaged, date_columns(model))
    return _told_apart(subject, bool(model._schema.by))


def date_columns(model: Model) -> list[int]:
    return [model.columns.index(name) for name, _ in model._schema.dates]


def with_outliers(rows: Block, model: Model, level: float) -> Block:
    predictor = model._asking.predictor
    flags = [
        predictor.tail(block).probability < level for block in rows.blocks(predictor.block_rows)
    ]
    return replace(rows, side={**rows.side, "outlier": np.concatenate(flags).astype(float)})


def distribution_subject(distribution: Any, data: Any, columns: Any, weights: Any) -> Subject:
    """For a distribution of rows. With one variable, `columns` is its column of the data."""
    one, labels, width = distribution._leaves[0][1], distribution._labels, distribution._width
    names: Any = one.names if isinstance(one, Joint) else None
    if isinstance(one, Labelled) and not labels:
        names = one.labels
    named = bool(names) and all(isinstance(name, str) for name in names)
    names = tuple(names) if named else tuple(f"x{at}" for at in range(width))
    if one._over and width == 1:  # the posterior of one parameter
        names = one._over[:1]
    rows = None
    if data is not None:
        table = open_table(data)
        found = [name for name in table.names if not isinstance(weights, str) or name != weights]
        if width == 1 and columns is not None:
            found = list(table.find(listed_columns(columns)))
        if named or len(found) != width:
            found = Schema(names, named, width, {}).found_in(table)[0]
        names = tuple(found) if table.named else names
        rows = read_sample(table, found, labels, weights)
    parts = _components(distribution) if one is not distribution else [Part(1.0, distribution)]
    return _told_apart(Subject(names, labels if rows is None else rows.labels, parts, rows))


def read_sample(table: Any, names: Sequence[str], labels: Mapping[int, Any], weights: Any) -> Block:
    known = {names[at]: given for at, given in labels.items()}
    return read(table.rows(names, labels=known, weights=weights)).sample


def listed_columns(columns: Any) -> list[Any]:
    given = [columns] if np.ndim(columns) == 0 else list(columns)
    if not given:
        raise DataError("Choose one or more columns, or leave out columns=.")
    return given


def _components(whole: Any, noun: str = "component", background: bool = False) -> list[Part]:
    parts = [Part(*pair) for pair in zip(whole.weights.tolist(), whole.components, strict=True)]
    if len(parts) == 1:
        return parts
    clusters = parts[: len(parts) - background]
    named = _named(clusters, [f"{noun} {at}" for at in range(len(clusters))])
    return named + [parts[-1]._replace(colour=GREY, background=True)] * background


def _named(parts: list[Part], names: list[str]) -> list[Part]:
    """Only as many as there are colours are drawn on their own: the largest."""
    shown = sorted(sorted(range(len(parts)), key=lambda at: -parts[at].weight)[: len(COLOURS)])
    return [
        part._replace(name=name, colour=COLOURS[shown.index(at)])
        if at in shown
        else part._replace(colour=GREY)
        for at, (part, name) in enumerate(zip(parts, names, strict=True))
    ]


def _told_apart(subject: Subject, already: bool = False) -> Subject:
    """With each part's name followed by the labels that mark it out, as in "group 1: Gentoo"."""
    if already or len(subject.parts) < 2:
        return subject
    # For each column of labels, the one that marks out each part, if any does.
    columns = [_marks(subject, at) for at in list(subject.labels)[:20]]
    chosen = [[""] * len(subject.parts)]
    for _ in range(2 * bool(columns)):
        best = max(
            [chosen[0], *columns], key=lambda marks: len(set(zip(marks, *chosen, strict=True)))
        )
        chosen.append(best)
    words = (", ".join(filter(None, marks)) for marks in zip(*chosen, strict=True))
    parts = [
        part._replace(name=f"{part.name}: {marks}") if marks and part.name else part
        for part, marks in zip(subject.parts, words, strict=True)
    ]
    return replace(subject, parts=parts)


def _marks(subject: Subject, at: int) -> list[str]:
    chances, name, labels = subject.chances(at), subject.names[at], subject.labels[at]
    telling = (chances > 0.85) & (subject.weights @ chances < 0.7)
    return [_spoken(name, labels[row.argmax()]) if row.any() else "" for row in telling]


def _spoken(column: str, label: Any) -> str:
    """A label, after its column's name if it would mean nothing alone."""
    alone = isinstance(label, str) and len(label) > 2 and not label[0].isdigit()
    return label if alone and label.lower() not in _ANSWERS else f"{column} = {label}"


def _for_rows(part: Part, estimator: Any, rows: Block) -> Part:
    """The part averaged over the trials or exposure that these rows have."""
    sizes = rows.side[next(iter(estimator.side))]
    kept = np.flatnonzero(sizes > 0)
    few = subsample(rows.take(kept[sizes[kept].argsort()]), _SIDE_VALUES, np.random.default_rng(0))
    pairs = [
        (weight * fraction, each._take((at,)))
        for weight, leaf in part.distribution._leaves
        if len(few) and (each := estimator.for_rows(leaf, few)) is not None
        for at, fraction in enumerate(few.row_weights / few.total_weight)
    ]
    return part._replace(distribution=Mixture(*zip(*pairs, strict=True))) if pairs else part


def _with_side(rows: Block, parts: Floats) -> Block:
    return replace(rows, side={**rows.side, "part": parts.astype(float)})


def _never_empty(block: Block) -> Block:
    """With a column of ones, so that a row with no cell, or only an upper bound, still counts."""
    return replace(block, cells=np.column_stack([block.cells, np.ones(len(block))]))
