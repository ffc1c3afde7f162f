"""`fit`: the one place where arguments are checked against what a family supports."""

from collections.abc import Mapping
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any

import numpy as np

from likely import progress as progress_bars
from likely.arrays import Floats, Label
from likely.data.block import Block
from likely.data.noise import noise_side
from likely.data.table import Table, open_table
from likely.errors import DataError, listed, unknown
from likely.families.base import Family, Settings, checked_family
from likely.families.exact import ExactFit
from likely.families.options import require_computable
from likely.families.support import OutsideError
from likely.model.model import Model, require_suited, warned
from likely.model.schema import Schema, chosen
from likely.model.special import own_model

_METHODS = ("ml", "map", "bayes", "bhattacharyya")
_ONE_COLUMN = Schema(("x0",), False, 1, {}, any_case=False)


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
        prior: the family's conjugate distribution, or {parameter: distribution}.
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
        from likely.families.table.family import table as table_model

        family = table_model()
    side = checked_family(family).side
    require_computable(family)
    if own := own_model(family):
        unused = {"prior": prior, "by": by, "noise": noise, "start": start}
        unused |= {"max_iterations": max_iterations, "tolerance": tolerance}
        return own.fitted(data, family, columns, weights, method, **unused)
    with nullcontext() if progress is None else progress_bars.shown(progress):
        table = open_table(data)
        by = None if by is None else Table(table.source).find([by])[0]  # censored or not
        schema = chosen(table, family, columns, [weights, by, *side.values(), *_named(noise)])
        if side:  # arrays belong to these rows alone, so later calls look for columns instead
            names = {key: value if isinstance(value, str) else key for key, value in side.items()}
            family = family.with_side(**names)
        if by in schema.names:
            schema = schema._replace(names=tuple(name for name in schema.names if name != by))
            if not schema.names:
                raise DataError(f"by={by!r} is the only column to fit. Group by another one.")
        schema = schema.for_family(family)
        table = table.read_with(schema.leniency(schema.names))
        outcomes: dict[int, tuple[Label, Label]] = {}
        if family.name in ("bernoulli", "mixture"):
            from likely.families.two_labels import TwoLabels, with_outcomes

            family, outcomes = with_outcomes(family, table, schema.names, weights)
        worker, left_out = family.reading(table, schema.names, weights)
        schema = schema.without(left_out, family)
        worker = _wrapped(family, worker, method, prior, noise)
        settings = _settings(
            worker, Settings(method, prior, seed, start, max_iterations, tolerance)
        )
        if settings.method != "ml":
            worker, prior = worker.given(prior)
            settings = settings._replace(prior=prior)
        if outcomes:
            worker = TwoLabels(worker, outcomes)
        if noise is not None:
            side = side | noise_side(noise, schema.names)
        if by is not None:
            from likely.families.grouped import ByGroup

            worker, schema = ByGroup(worker), schema._replace(names=(*schema.names, by), by=by)
        labels = worker.known_labels(schema.names)
        rows = table.rows(schema.names, labels=labels, weights=weights, side=side)
        found = worker.fit(require_suited(worker, rows), settings)
        if labels and (merged := rows.merged_labels):
            schema = schema._replace(merged=merged)
    return Model(family, schema, warned(found, expected=tolerance == 0))


def _at_once(values: Floats, family: Any) -> Model | None:
    """The fit of a short column with no options, where opening it would cost more than fitting."""
    if values.ndim != 1 or values.dtype != np.float64 or not 0 < len(values) <= 4096:
        return None
    worker = getattr(family, "_of_one_column", None)
    if worker is None:
        return None
    if worker.fixed:
        require_computable(family)
    try:
        seen = worker.summarise(Block(values[:, None]))
    except OutsideError:  # the usual way names the row
        return None
    return Model(family, _ONE_COLUMN, ExactFit(worker, _ONE_COLUMN.names, seen, False))


def _wrapped(given: Family, worker: Family, method: Any, prior: Any, noise: Any) -> Family:
    """The family that fits in this way. `worker` is what the `given` one is on these columns."""
    if method == "bhattacharyya":
        from likely.families.empirical.closest import Closest

        return Closest(worker)
    if noise is not None and given.name == "normal":
        if method in ("map", "bayes") or prior is not None:
            from likely.families.normals.noisy import noisy_priors

            return noisy_priors(worker)
        from likely.families.mixtures.family import Lone

        return Lone(given)
    if isinstance(prior, Mapping):
        return worker.with_priors(prior)
    return worker


def _named(noise: Any) -> list[Any]:
    return list(noise.values()) if isinstance(noise, Mapping) else [noise]


def _settings(family: Family, given: Settings) -> Settings:
    """The settings with their defaults, once they are known to mean something for `family`."""
    name, methods = f"lk.{family.name}()", family.methods
    method = given.method or (methods[0] if given.prior is None else "bayes")
    if method not in methods:
        if method not in _METHODS:
            raise unknown("method", method, _METHODS)
        asked = f"method={method!r}" if given.method else "a prior"
        if free := getattr(family, "free", None):
            shown = ", ".join(f"{parameter!r}: ..." for parameter in free)
            raise DataError(
                f"{name} cannot take {asked} like this, since it has no conjugate or reference "
                f"prior. Give prior={{{shown}}}."
            )
        raise DataError(f"{name} cannot take {asked}. Its methods are {listed(methods)}.")
    if method == "ml" and given.prior is not None and "ml_prior" not in family.takes:
        raise DataError("method='ml' uses no prior. Leave out one of them.")
    if method != "ml" and getattr(family, "unbiased", False):
        raise DataError("unbiased=True is for method='ml'.")
    for option in ("start", "max_iterations", "tolerance"):
        if getattr(given, option) is not None and option not in family.takes:
            raise DataError(f"{name} takes no {option} here, since it {_why(family)}.")
    _require("seed", given.seed, Integral, 0)
    if given.max_iterations is not None:
        _require("max_iterations", given.max_iterations, Integral, 1)
    if given.tolerance is not None:
        _require("tolerance", given.tolerance, Real, 0)
    return given._replace(method=method)


def _why(family: Family) -> str:
    return "finds its own" if "tolerance" in family.takes else "is fitted without a search"


def _require(name: str, value: Any, kind: Any, least: int) -> None:
    if not ((type(value) is int or isinstance(value, kind)) and value >= least):
        number = "a whole number" if kind is Integral else "a number"
        raise DataError(f"{name} must be {number} of {least} or more, not {value!r}.")
