"""The summary that a model prints."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from likely.core.estimator import Fit
from likely.core.family import Family
from likely.core.schema import Schema
from likely.core.uncertainty import Intervals
from likely.distributions.composite.mixture import Mixture
from likely.distributions.describing import MOST_ROWS, by_variable
from likely.distributions.joint import Joint
from likely.errors import DataError
from likely.outlines import Outline, Sheet, counted

_METHODS = {
    "ml": "maximum likelihood",
    "map": "MAP",
    "bayes": "Bayes",
    "bhattacharyya": "least distance",
}
_RATIOS = (
    "A ratio is the factor that goes with one unit more of a number, or with a label in place of "
    "its baseline, where the other predictors are the same."
)
_ESTIMATES = (
    "The standard error is how far off an estimate may well be. The true value is between the "
    "last two figures, with 95% confidence."
)


def summary(family: Family, schema: Schema, fit: Fit) -> Outline:
    left_out = schema.left_out
    lines = [heading(family, schema, fit)]
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name, why in left_out.items() if why == reason]
        lines.append(f"Left out ({reason}): {few(names)}")
    lines += schema.form_notes
    if merged := schema.merged:
        pairs = [f"{text!r} as {label!r}" for text, label in merged]
        lines.append(f"Read in another case: {few(pairs, 5)}")
    return [*lines, "", *body(schema, fit), "", figures(fit), *fit.notes, *fit.warnings(False)]


def heading(family: Family, schema: Schema, fit: Fit) -> str:
    record, count = fit.record, len(schema.names)
    weight = "" if record.weight == record.rows else f" of total weight {record.weight:,.6g}"
    columns = f"{count} columns" if count > 1 else schema.names[0] if schema.named else "1 column"
    method = _METHODS.get(fit.method, fit.method)
    return f"{family} by {method}: {counted(record.rows, 'row')}{weight}, {columns}"


def body(schema: Schema, fit: Fit) -> Iterator[str | Sheet]:
    if (outline := fit.described(schema.names)) is not None:
        yield from outline
        return
    if schema.by:
        within = schema._replace(names=schema.names[:-1], by=None)
        for label, group in itertools.islice(fit.groups.items(), MOST_ROWS):
            yield from (
                f"{schema.by} = {label}: {group.record.rows:,} rows",
                *body(within, group),
                "",
            )
        yield f"{len(fit.groups):,} groups"
        return
    if not fit.lists_parameters and isinstance(fit.distribution, Mixture | Joint):
        yield from by_variable(fit.distribution, schema.names, fit.clusters is not None)
        return
    try:
        intervals = fit.uncertainty.intervals(0.95)
        columns = with_errors(fit.parameters, fit.uncertainty.standard_errors(), intervals)
    except DataError:
        columns = {"estimate": fit.parameters}
    yield from estimates(columns, fit.estimator.ratios) or by_variable(
        fit.distribution, schema.names
    )


def with_errors(
    parameters: Mapping[str, Any], errors: Mapping[str, Any], intervals: Intervals
) -> dict[str, Mapping[str, Any]]:
    """The columns of a table of estimates. The intervals are of 95%."""
    low, high = (
        dict(zip(parameters, ends, strict=True)) for ends in zip(*intervals.values(), strict=True)
    )
    return {"estimate": parameters, "std. error": errors, "2.5%": low, "97.5%": high}


def estimates(columns: Mapping[str, Mapping[str, Any]], ratios: Mapping[str, str]) -> Outline:
    """A table with a row for each parameter, if there are any, and then those of the ratios."""
    flat = [dict(entries(values)) for values in columns.values()]
    table = [
        [name, *(format(column[name], ".6g" * isinstance(column[name], Real)) for column in flat)]
        for name in list(flat[0])[:MOST_ROWS]
    ]
    if not table:
        return []
    lines: Outline = [Sheet([["", *columns], *table], meaning=_ESTIMATES * (len(columns) > 1))]
    if len(flat[0]) > MOST_ROWS:
        lines.append(f"and {len(flat[0]) - MOST_ROWS:,} more")
    return [*lines, *_ratios(ratios, columns)]


def _ratios(
    ratios: Mapping[str, str], columns: Mapping[str, Mapping[str, Any]]
) -> Iterator[str | Sheet]:
    """The exponentials of the estimates and of their intervals, in a table for each kind."""
    shown = [heading for heading in columns if heading != "std. error"]
    for kind in dict.fromkeys(ratios.values()):
        names = [name for name, own in ratios.items() if own == kind][:MOST_ROWS]
        with np.errstate(over="ignore"):
            table = [[name, *(f"{np.exp(columns[c][name]):.4g}" for c in shown)] for name in names]
        yield from ("", Sheet([["", kind, *shown[1:]], *table], meaning=_RATIOS))


def figures(fit: Fit) -> str:
    found = [f"Log-likelihood {fit.log_likelihood:,.2f}", f"BIC {fit.bic:,.2f}"]
    if fit.log_evidence is not None:
        found.append(f"log evidence {fit.log_evidence:,.2f}")
    if fit.record.iterations > 1 and fit.record.converged:
        found.append(f"converged in {fit.record.iterations} passes")
    return ", ".join(found) + "."


def few(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def entries(values: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from ((f"P({label})", number) for label, number in value.items())
        elif np.ndim(value):
            yield from ((f"{name}[{at}]", number) for at, number in enumerate(np.ravel(value)))
        else:
            yield name, value
