"""The page about a model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from likely.core import summary
from likely.core.model import Model
from likely.errors import DataError
from likely.outlines import counted, shortened
from likely.plots.canvas import Panel
from likely.plots.choosing import Views, telling_pairs
from likely.plots.columns import column_panel
from likely.plots.pairs import pair_panel
from likely.plots.posteriors import MOST_PANELS
from likely.plots.reading import Reading, is_censored, read_for
from likely.plots.relations import matrix_panel, matrix_size, relations
from likely.plots.report.agreement import Agreement, agreement, usual
from likely.plots.report.oddest import oddest_rows
from likely.plots.report.page import gallery, page
from likely.plots.subject import Subject

_MOST_LISTED, _MOST_DRAWN, _MOST_PAIRS = 300, 24, 6
_WORTH_SHOWING, _TELLS = 0.2, 0.02
_NOTHING = dict.fromkeys(
    (
        "columns",
        "groups",
        "read",
        "sampled",
        "censored",
        "line",
        "relations",
        "parameters",
        "odd",
        "telling",
    )
)


class Column(NamedTuple):
    name: str
    reading: str
    empty: float | None
    usual: str
    fit: Agreement | None


def write_model_page(
    model: Model,
    path: str | os.PathLike[str],
    data: Any,
    title: str | None,
    level: float,
    weights: Any,
    side: Mapping[str, Any],
) -> None:
    with page(path, "model.html") as shown:
        shown |= common_fields(model, title or _title(model), level, "row")
        shown |= _of_rows(model, read_for(model, data, weights, side), level)


def common_fields(model: Model, title: str, level: float, noun: str) -> dict[str, Any]:
    """What the page of every model shows, with its optional sections empty."""
    left_out, fit = model._schema.left_out, model._fit
    return _NOTHING | {
        "model": model,
        "title": title,
        "level": level,
        "noun": noun,
        "left_out": {
            why: summary.few([name for name in left_out if left_out[name] == why], 100)
            for why in left_out.values()
        },
        "notes": fit.notes,
        "warnings": fit.warnings(False),
        "figures": summary.figures(fit),
    }


def _title(model: Model) -> str:
    *first, last = names = [shortened(name, 40) for name in model.columns[:3]]
    if not model._schema.named:
        return f"A model of {counted(len(model.columns), 'column')}"
    if len(model.columns) > 3:
        first, last = names[:2], counted(len(model.columns) - 2, "more column")
    return f"A model of {', '.join(first)}{' and ' * bool(first)}{last}"


def _of_rows(model: Model, reading: Reading | None, level: float) -> dict[str, Any]:
    views = Views(model, reading and reading.sample, level)
    subject, censored = views.subject, is_censored(views.rows)
    columns = _columns(views, reading)
    scored = not censored and not (views.groups and views.is_likelihood)
    found = {
        "heading": summary.heading(model.family, model._schema, model._fit),
        "body": list(summary.body(model._schema, model._fit)),
        "columns": columns,
        "groups": [part for part in subject.parts if not part.background],
        "line": views.draws_itself,
        "censored": censored,
        "read": reading and reading.rows.count,
        "sampled": reading and not reading.whole and len(reading.sample),
        "odd": reading and scored and oddest_rows(model, reading.rows, level),
        "parameters": gallery(views.parameter_panels()[:MOST_PANELS]),
    }
    if not subject.parts or censored or len(subject.names) == 1 or subject.is_tally:
        panels = views.panels("fit")[:_MOST_DRAWN] + views.panels("qq")[:MOST_PANELS]
        return found | {"fit": gallery(panels)}
    # Where there is no room for all, the columns that fit worst matter most.
    gaps = [-column.fit.gap if column.fit else 0 for column in columns[: len(subject.names)]]
    drawn = sorted(np.argsort(gaps, kind="stable")[:_MOST_DRAWN].tolist())
    fit = gallery(column_panel(subject, at) for at in drawn)
    return found | {"fit": fit, "relations": _relations(subject), "telling": _telling(model)}


def _telling(model: Model) -> list[tuple[str, float, list[tuple[str, float]]]]:
    """For each column, the share of it that the others account for, and the foremost of those."""
    try:
        every = {name: model.importance(name) for name in model.columns}
    except DataError:  # it is no table model
        return []
    return [
        (name, sum(shares.values()), [pair for pair in shares.items() if pair[1] >= _TELLS][:3])
        for name, shares in every.items()
    ]


def _columns(views: Views, reading: Reading | None) -> list[Column]:
    model, subject = views.model, views.subject
    if is_censored(subject.rows):  # its cells are only bounds
        subject, reading = replace(subject, rows=None), None
    found, types = [], model.types
    for at, name in enumerate(model.columns[:_MOST_LISTED]):
        labels = model._fit.labels.get(at)
        kind = counted(len(labels), "label") if labels and labels[1:] else f"{types[name]}s"
        empty = reading and reading.empty[at]
        if at < len(subject.names):
            judged = None if subject.is_tally else agreement(subject, at)
            found.append(Column(name, kind, empty, usual(subject, at), judged))
        else:
            found.append(Column(name, counted(len(model.groups), "group"), empty, "", None))
    return found


def _relations(subject: Subject) -> dict[str, Any]:
    names = subject.names
    found = relations(subject.examples, range(len(names)), subject.labels)
    pairs = telling_pairs(subject, found, _MOST_PAIRS)
    pairs[1:] = [pair for pair in pairs[1:] if abs(found.strengths[pair]) >= _WORTH_SHOWING]
    captions = [_in_words(subject, x, y, found.strengths[x, y]) for x, y in pairs]
    few = found.among_few()
    matrix: list[Panel] = [matrix_panel(few, names, "How strongly each two columns are related")]
    return {
        "pairs": gallery((pair_panel(subject, *pair) for pair in pairs), captions),
        "matrix": gallery(matrix * (len(names) > 2), size=matrix_size(len(names))),
        "shown": len(few.columns),
        "searched": len(found.columns),
    }


def _in_words(subject: Subject, x: int, y: int, strength: float) -> str:
    first, second = subject.names[x], subject.names[y]
    if abs(strength) < 0.1:
        return f"{first} and {second} show little steady relation"
    how = "strongly" if abs(strength) > 0.6 else "moderately" if abs(strength) > 0.3 else "weakly"
    if x in subject.labels or y in subject.labels:
        return f"{first} and {second} are {how} related ({strength:.2f})"
    way = "rises" if strength > 0 else "falls"
    return f"{second} {way} {how} with {first} " + f"({strength:.2f})".replace("-", "−")
