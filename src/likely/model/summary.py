"""The summary that a model prints."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.distributions.describing import MOST_ROWS, by_variable
from likely.distributions.joint import Joint
from likely.distributions.mixture import Mixture
from likely.errors import DataError
from likely.outlines import Outline, Sheet, as_text, counted

if TYPE_CHECKING:
    from likely.model.model import Model

_METHODS = {
    "ml": "maximum likelihood",
    "map": "MAP",
    "bayes": "Bayes",
    "bhattacharyya": "least distance",
}
_LABELS = "A label is shown as the commonest in its group, with its share of the group."
_ESTIMATES = (
    "The standard error is how far off an estimate may well be. The true value is between the "
    "last two figures, with 95% confidence."
)


def summary(model: "Model") -> Outline:
    fit, left_out = model._fit, model._schema.left_out
    lines = [heading(model)]
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name, why in left_out.items() if why == reason]
        lines.append(f"Left out ({reason}): {few(names)}")
    if merged := model._schema.merged:
        pairs = [f"{text!r} as {label!r}" for text, label in merged]
        lines.append(f"Read in another case: {few(pairs, 5)}")
    return [*lines, "", *body(model), "", figures(model), *fit.notes, *fit.warnings(False)]


def heading(model: "Model") -> str:
    fit, schema = model._fit, model._schema
    record, count = fit.record, len(schema.names)
    weight = f" of total weight {record.weight:,.6g}" * (record.weight != record.rows)
    columns = f"{count} columns" if count > 1 else schema.names[0] if schema.named else "1 column"
    method = _METHODS.get(fit.method, fit.method)
    return f"{model.family} by {method}: {counted(record.rows, 'row')}{weight}, {columns}"


def body(model: "Model") -> Iterator[str | Sheet]:
    if (own := model._fit.described(model._schema.names)) is not None:
        yield Sheet(own, meaning=_LABELS * bool(model._fit.labels))
        return
    if model._schema.by:
        for label, group in list(model.groups.items())[:MOST_ROWS]:
            yield from (f"{model._schema.by} = {label}: {group.rows:,} rows", *body(group), "")
        yield f"{len(model.groups):,} groups"
        return
    if not model._fit.lists_parameters and isinstance(model.distribution, Mixture | Joint):
        yield from by_variable(model.distribution, model.columns, model._fit.clusters is not None)
        return
    columns = {"estimate": model.parameters}
    try:
        low, high = zip(*model.intervals().values(), strict=True)
        columns["std. error"] = model.standard_errors
        columns["2.5%"], columns["97.5%"] = (
            dict(zip(model.parameters, e, strict=True)) for e in (low, high)
        )
    except DataError:
        pass
    flat = [dict(_entries(values)) for values in columns.values()]
    table = [
        [name, *(format(own[name], ".6g" * isinstance(own[name], Real)) for own in flat)]
        for name in list(flat[0])[:MOST_ROWS]
    ]
    if table:
        yield Sheet([["", *columns], *table], meaning=_ESTIMATES * (len(columns) > 1))
    else:
        yield from by_variable(model.distribution, model.columns)
    if len(flat[0]) > MOST_ROWS:
        yield f"and {len(flat[0]) - MOST_ROWS:,} more"


def described(distribution: Any, names: Sequence[str], apart: bool = True) -> list[str]:
    """The lines of a table with a row for each variable."""
    return as_text(by_variable(distribution, names, apart=apart)).splitlines()


def figures(model: "Model") -> str:
    found = [f"Log-likelihood {model.log_likelihood:,.2f}", f"BIC {model.bic:,.2f}"]
    if model.log_evidence is not None:
        found.append(f"log evidence {model.log_evidence:,.2f}")
    if model.iterations > 1 and model.converged:
        found.append(f"converged in {model.iterations} passes")
    return ", ".join(found) + "."


def few(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _entries(values: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from ((f"P({label})", number) for label, number in value.items())
        elif np.ndim(value):
            yield from ((f"{name}[{at}]", number) for at, number in enumerate(np.ravel(value)))
        else:
            yield name, value
