"""What `plot()` does."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likely.core.model import Model
from likely.core.schema import Schema
from likely.data.table import open_table
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.empirical.samples import Samples
from likely.distributions.joint import Joint
from likely.distributions.univariate import Univariate
from likely.errors import DataError, unknown
from likely.plots.canvas import Panel, figure_of
from likely.plots.choosing import KINDS, Views, subject_panels
from likely.plots.posteriors import MOST_PANELS, scalar_panel, scalars
from likely.plots.reading import (
    distribution_subject,
    listed_columns,
    read_for,
    read_sample,
    refuse_without_data,
)

_NEEDS = {
    "fit": "data, since the model has no distribution of its own",
    "qq": "data with exact values, and a density for them",
    "posterior": "a prior, or method='bayes'",
    "likelihood": "parameters that are single numbers with standard errors",
    "groups": "by=, and parameters that are numbers",
}


def model_figure(
    model: Model,
    data: Any,
    ax: Any,
    columns: Any,
    kind: str | None,
    weights: Any,
    side: Mapping[str, Any],
) -> Any:
    if kind not in (None, *KINDS):
        raise unknown("kind of plot called", kind, KINDS)
    if columns is not None and kind in KINDS[2:]:
        raise DataError(f"kind={kind!r} shows parameters, so it takes no columns.")
    chosen = _positions(model._schema, columns)
    reading = read_for(model, data, weights, side)
    views = Views(model, reading and reading.sample)
    if kind is None:
        return _figure(views.usual_panels(chosen), ax)
    if not (panels := views.panels(kind, chosen)):
        raise DataError(f"There is no {kind!r} plot here. That needs {_NEEDS[kind]}.")
    return _figure(panels, ax)


def distribution_figure(distribution: Any, data: Any, ax: Any, columns: Any, weights: Any) -> Any:
    if data is None:
        refuse_without_data(weights=weights)
    if drawing := distribution._drawing:
        predictor, rows = drawing.predictor_of(distribution), None
        schema = Schema(predictor.names, True, len(predictor.names), {})
        if data is not None:
            table = open_table(data)
            rows = read_sample(table, schema.found_in(table)[0], predictor.labels, weights)
        drawn = drawing(predictor, rows)
        return _figure(drawn.panels(_positions(schema, columns)) + drawn.residual_panel(), ax)
    if isinstance(distribution, Samples) and np.ndim(distribution.values) == 1:
        distribution = next(scalars(distribution))[1]
    if not _is_of_rows(distribution):
        return _figure(_scalar_panels(distribution, data, columns), ax)
    subject = distribution_subject(distribution, data, columns, weights)
    schema = Schema(tuple(subject.names), True, len(subject.names), {})
    chosen = _positions(schema, columns) if len(subject.names) > 1 or data is None else None
    panels = subject_panels(subject, "fit", chosen)
    if len(chosen or subject.names) == 1:
        panels += subject_panels(subject, "qq", chosen)
    return _figure(panels, ax)


def _is_of_rows(one: Any) -> bool:
    """Whether a draw is a row of cells, and not a matrix or a set of named parameters."""
    if isinstance(one, Mixture):
        return all(map(_is_of_rows, one.components))
    if isinstance(one, Univariate):
        return not one._shape and not (
            isinstance(one, Delta) and not isinstance(one.value, int | float)
        )
    return isinstance(one, Joint | Labelled)


def _scalar_panels(distribution: Any, data: Any, columns: Any) -> list[Panel]:
    if data is not None:
        raise DataError(
            f"A draw from this {distribution._kind} is not a row, so it cannot be shown over data. "
            "Leave them out, or plot one marginal."
        )
    if columns is None:
        each: Any = scalars(distribution)
    else:
        named = (scalars(distribution.marginal(key), str(key)) for key in listed_columns(columns))
        each = itertools.chain.from_iterable(named)
    if not (panels := [scalar_panel(*pair) for pair in itertools.islice(each, MOST_PANELS + 1)]):
        raise DataError(f"This {distribution._kind} holds no numbers to draw.")
    return panels


def _positions(schema: Schema, columns: Any) -> list[int] | None:
    if columns is None:
        return None
    return list(dict.fromkeys(schema.position(column) for column in listed_columns(columns)))


def _figure(panels: Sequence[Panel], ax: Any) -> Any:
    note = f"Only the first {MOST_PANELS} panels are shown. Choose others with columns=."
    return figure_of(panels[:MOST_PANELS], ax, note * (len(panels) > MOST_PANELS))
