"""The summary that a model prints."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.distributions.joint import Joint
from likely.distributions.mixture import Mixture
from likely.distributions.univariate import Univariate
from likely.errors import DataError, printable

if TYPE_CHECKING:
    from likely.model.model import Model

_METHODS = {
    "ml": "maximum likelihood",
    "map": "MAP",
    "bayes": "Bayes",
    "bhattacharyya": "least distance",
}
_MOST_ROWS = 40
_WIDTH = 100


def summary(model: "Model") -> str:
    fit, schema = model._fit, model._schema
    record, count = fit.record, len(schema.names)
    weight = f" of total weight {record.weight:,.6g}" * (record.weight != record.rows)
    columns = f"{count} columns" if count > 1 else schema.names[0] if schema.named else "1 column"
    rows = f"{record.rows:,} row{'s' * (record.rows != 1)}"
    lines = [f"{model.family} by {_METHODS.get(fit.method, fit.method)}: {rows}{weight}, {columns}"]
    for reason in dict.fromkeys(schema.left_out.values()):
        names = [name for name, why in schema.left_out.items() if why == reason]
        lines.append(f"Left out ({reason}): {_few(names)}")
    lines += ["", *_body(model), "", _figures(model), *fit.notes, *fit.warnings(False)]
    return "\n".join(map(printable, lines))


def described(
    distribution: Any, names: Sequence[str], junk: bool = False, apart: bool = True
) -> Iterator[str]:
    """A table with a row for each variable, and if `apart`, a column for each component."""
    mixed = apart and isinstance(distribution, Mixture)
    parts = distribution.components if mixed else [distribution]
    table = [["component", *map(str, range(len(parts)))]] if mixed else []
    if junk:
        table[0][-1] = "background"
    if mixed:
        table.append(["share", *(f"{weight:.1%}" for weight in distribution.weights)])
    for at, name in enumerate(names[:_MOST_ROWS]):
        table.append([name, *(_brief(_variable(part, at)) for part in parts)])
    yield from aligned(table)
    if len(names) > _MOST_ROWS:
        yield f"and {len(names) - _MOST_ROWS:,} more columns"


def aligned(table: list[list[str]]) -> Iterator[str]:
    """Cells in columns. A table too wide for a terminal goes on underneath."""
    table = [[printable(cell) for cell in row] for row in table]
    widths = [max(len(row[at]) for row in table) for at in range(len(table[0]))]
    first = 1
    while first < len(widths):
        stop = first + 1
        while (
            stop < len(widths)
            and widths[0] + sum(w + 3 for w in widths[first : stop + 1]) <= _WIDTH
        ):
            stop += 1
        if first > 1:
            yield ""
        for row in table:
            cells = (row[at].rjust(widths[at]) for at in range(first, stop))
            yield "   ".join([row[0].ljust(widths[0]), *cells]).rstrip()
        first = stop


def _body(model: "Model") -> Iterator[str]:
    if (own := model._fit.described(model._schema.names)) is not None:
        yield from aligned(own)
        return
    if model._schema.by:
        for label, group in list(model.groups.items())[:_MOST_ROWS]:
            yield from (f"{model._schema.by} = {label}: {group.rows:,} rows", *_body(group), "")
        yield f"{len(model.groups):,} groups"
        return
    if not model._fit.lists_parameters and isinstance(model.distribution, Mixture | Joint):
        yield from described(model.distribution, model.columns, model._fit.clusters is not None)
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
        for name in list(flat[0])[:_MOST_ROWS]
    ]
    if table:
        yield from aligned([["", *columns], *table])
    else:
        yield from described(model.distribution, model.columns)
    if len(flat[0]) > _MOST_ROWS:
        yield f"and {len(flat[0]) - _MOST_ROWS:,} more"


def _entries(values: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from ((f"P({label})", number) for label, number in value.items())
        elif np.ndim(value):
            yield from ((f"{name}[{at}]", number) for at, number in enumerate(np.ravel(value)))
        else:
            yield name, value


def _figures(model: "Model") -> str:
    figures = [f"Log-likelihood {model.log_likelihood:,.2f}", f"BIC {model.bic:,.2f}"]
    if model.log_evidence is not None:
        figures.append(f"log evidence {model.log_evidence:,.2f}")
    if model.iterations > 1 and model.converged:
        figures.append(f"converged in {model.iterations} passes")
    return ", ".join(figures) + "."


def _variable(part: Any, at: int) -> Any:
    if isinstance(part, Joint):
        return part.marginal(at)
    return (
        part.marginal(part.labels[at])
        if hasattr(part, "trials") and hasattr(part, "labels")
        else part
    )


def _brief(variable: Any) -> str:
    """A number's mean ± standard deviation, or the likeliest label with its probability."""
    if not isinstance(variable, Univariate):
        return f"{variable.mode!s:.24} {variable.pdf(variable.mode):.0%}"
    centre, spread = variable.mean, variable.std
    if not np.isfinite(spread):
        centre, spread = variable.median, float(np.ptp(variable.interval(0.6827))) / 2
    if not 1e-4 < spread < 1e7 or abs(centre) > 1e12:
        return f"{centre:.6g} ± {spread:.2g}"
    decimals = max(1 - int(np.floor(np.log10(spread))), 0)
    return f"{centre:z.{decimals}f} ± {spread:.{decimals}f}"


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + f" and {len(names) - 12:,} more" * (len(names) > 12)
