"""`fit`: the one place where arguments are checked against what a family supports."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from likely import progress as progress_bars
from likely.arrays import Floats
from likely.core.family import CELLS, Family, checked_family
from likely.core.model import Model, require_suited, warned
from likely.core.model_family import ModelFamily
from likely.core.option_limits import require_computable
from likely.core.request import ChosenColumns, Method, Request
from likely.core.schema import Schema, chosen
from likely.core.support import OutsideError
from likely.data.noise import noise_side
from likely.data.short import ShortColumn
from likely.data.table import Table, open_table
from likely.errors import DataError

_ONE_COLUMN = Schema(("x0",), False, 1, {}, any_case=False, units=())
_BARE_COLUMN, _PLAIN = ChosenColumns(open_table(np.zeros(1)), _ONE_COLUMN.names), Request()


def fit(
    data: Any,
    family: Family | None = None,
    *,
    method: Any = None,
    prior: Any = None,
    columns: Any = None,
    by: str | int | None = None,
    weights: Any = None,
    noise: Any = None,
    seed: int = 0,
    start: Any = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    progress: bool | None = None,
) -> Model:
    """Fit a family to data.

    Args:
        data: a list, an array, a dict of columns, a data frame, a path, or `lk.batches(f)`.
        family: such as `lk.normal()`. Without one, `lk.table()`.
        method: "ml", "map" or "bayes". It is "bayes" if there is a prior, and for the table
            model; otherwise "ml". "bhattacharyya" fits one column by the least distance.
        prior: the family's conjugate distribution, or {parameter: distribution}. With `by`,
            "pooled" learns one from all the groups.
        columns: the names or positions of those to fit.
        by: a label column. Each group gets its own fit, and together they are one model.
        weights: each row's frequency, as an array or a column's name.
        noise: each cell's measurement standard deviation: an array like the data, or
            {column: a number, or the name of a column}. The model is of the true values.
        seed: of the search for a start, and of the sampler.
        start: a distribution to begin from, in place of that search.
        max_iterations: the most passes over the data.
        tolerance: stop when less than this is left to gain in log-likelihood per row. With 0,
            all of `max_iterations` are run, as plain steps.
        progress: whether to show bars on a terminal. False also silences notices.

    >>> from likely import normal
    >>> fit([1, 2, 6], normal()).parameters["mean"]
    3.0
    """
    if (
        type(data) is np.ndarray
        and method is prior is columns is by is weights is noise is start is None
        and max_iterations is tolerance is None
        and seed == 0
        and (model := _at_once(data, family))
    ):
        return model
    if family is None:
        from likely.models.table.family import table as table_model

        family = table_model()
    side = checked_family(family).side
    require_computable(family)
    if isinstance(family, ModelFamily):
        others = {"prior": prior, "by": by, "noise": noise, "start": start}
        others |= {"max_iterations": max_iterations, "tolerance": tolerance}
        others["method"] = None if method == "ml" else method
        return family.fitted(data, columns, weights, others)
    if (whole := family.reads) not in CELLS:
        raise DataError(f"There is no {family.name} of {whole}. Give lk.{whole}() on its own.")
    usual: Method = "ml" if prior is None else "bayes"
    if pooled := isinstance(prior, str):
        from likely.models.grouped.estimator import require_poolable, require_pooling

        require_pooling(prior, by, method)
        method, prior = method or usual, None
    search = start, max_iterations, tolerance
    request = Request(method or usual, prior, seed, *search, bool(method), noise is not None)
    request.require_valid()
    with nullcontext() if progress is None else progress_bars.shown(progress):
        table = open_table(data).with_predictors() if family.conditional else open_table(data)
        by = None if by is None else Table(table.source).find([by])[0]  # censored or not
        schema = chosen(table, family, columns, [weights, by, *side.values(), *_named(noise)])
        schema = schema.apart_from(by)
        if side:  # arrays belong to these rows alone, so later calls look for columns instead
            names = {key: value if isinstance(value, str) else key for key, value in side.items()}
            family = family.with_side(**names)
        schema = schema.for_family(family)
        table = table.read_with(schema.leniency(schema.names))

        estimator = family.bind(ChosenColumns(table, schema.names, weights), request)
        schema = schema.as_read_by(estimator, family, by, table.names if columns is None else None)
        if estimator.dates:
            table = table.with_dates(estimator.dates)
        if pooled:
            require_poolable(estimator)
        request = estimator.accept(request)
        if options := estimator.found_options:
            family = replace(family, **options)
        if noise is not None:
            side = side | noise_side(noise, schema.names)
        if by is not None:
            from likely.models.grouped.estimator import ByGroup

            estimator = ByGroup(estimator, pooled)
            schema = schema._replace(names=(*schema.names, by), by=by)

        labels = estimator.known_labels(schema.names)
        rows = table.rows(schema.names, labels=labels, weights=weights, side=side)
        found = estimator.fit(require_suited(estimator, rows), request)
        if labels and (merged := rows.merged_labels):
            schema = schema._replace(merged=merged)
        if not rows.remote:
            schema = schema._replace(units=tuple(rows.units.items()))
    return Model(family, schema, warned(found, expected=tolerance == 0))


def _at_once(values: Floats, family: Any) -> Model | None:
    """The fit of a short column with no options, where opening it would cost more than fitting."""
    if values.ndim != 1 or values.dtype != np.float64 or not 0 < len(values) <= 4096:
        return None
    estimator = family.for_bare_column(_BARE_COLUMN, _PLAIN) if isinstance(family, Family) else None
    if estimator is None:
        return None
    if not estimator.vets_itself and not np.isfinite(values).all():
        return None
    require_computable(family)
    try:
        found = estimator.fit(ShortColumn(values), _PLAIN)
    except (DataError, OutsideError):  # the usual way names the row
        return None
    return Model(family, _ONE_COLUMN, warned(found))


def _named(noise: Any) -> list[Any]:
    return list(noise.values()) if isinstance(noise, Mapping) else [noise]
