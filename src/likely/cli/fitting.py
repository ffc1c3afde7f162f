"""The commands that make, change and describe models."""

import inspect
import os
from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely import progress
from likely.cli import options, parsing
from likely.cli.facts import model_facts, print_json
from likely.cli.sparing import spare
from likely.core.commands import number_in
from likely.errors import DataError

ModelOutput = Annotated[Path | None, typer.Option("--output", "-o", help="Save the model here.")]
KeepRows = Annotated[
    bool, typer.Option("--keep-rows", help="Save the fitted rows too, if an update needs them.")
]


def _text(description: str, panel: str | None = None) -> Any:
    return typer.Option(help=description, rich_help_panel=panel)


Upper = Annotated[str | None, _text("The column of upper bounds.", "Censoring")]
Observed = Annotated[str | None, _text("The column of event flags.", "Censoring")]
Truncation = Annotated[str | None, _text("A number or a column.", "Censoring")]


@options.reads_data
def fit(
    context: typer.Context,
    data: options.Data,
    output: ModelOutput = None,
    family: Annotated[str | None, _text('Such as weibull, or "normal(std=2)".')] = None,
    components: Annotated[str | None, _text("Fit a mixture of this many, or of auto.")] = None,
    columns: options.Columns = None,
    weights: options.Weights = None,
    by: Annotated[str | None, _text("A label column: fit each group on its own.")] = None,
    noise: options.Noise = None,
    method: Annotated[str | None, _text("ml, map, bayes or bhattacharyya.")] = None,
    prior: Annotated[
        str | None, _text('"Beta(2, 2)", "{\'shape\': Gamma(2, 1)}", or with --by, pooled.')
    ] = None,
    covariance: Annotated[
        str | None, _text("full, diagonal, isotropic or low_rank.", "Family")
    ] = None,
    rank: Annotated[str | None, _text("low_rank: how many factors, or auto.", "Family")] = None,
    shared_covariance: Annotated[bool, _text("One covariance for all.", "Family")] = False,
    background: Annotated[bool, _text("A broad component takes the junk.", "Family")] = False,
    types: Annotated[
        list[str] | None, _text("column=number, label or ignore. Repeatable.", "Family")
    ] = None,
    bins: Annotated[str | None, _text("A histogram's: a number, or auto.", "Family")] = None,
    bandwidth: Annotated[str | None, _text("A kernel density's.", "Family")] = None,
    unbiased: Annotated[bool, _text("Divide a normal's scatter by n - 1.", "Family")] = False,
    trials: Annotated[str | None, _text("A binomial's: a number or a column.", "Family")] = None,
    exposure: Annotated[str | None, _text("Of a count: a number or a column.", "Family")] = None,
    target: Annotated[str | None, _text("Fit a regression of it, by --family.", "Family")] = None,
    predictors: Annotated[str | None, _text("A regression's, as a,b,c.", "Family")] = None,
    pooled: Annotated[str | None, _text("Its columns of pooled intercepts.", "Family")] = None,
    loss: Annotated[str | None, _text("squared, huber, tukey or student_t.", "Family")] = None,
    estimator: Annotated[
        str | None, _text("A robust fit's: mcd, huber or tukey.", "Family")
    ] = None,
    cutoff: Annotated[str | None, _text("Of huber or tukey, in scales.", "Family")] = None,
    df: Annotated[str | None, _text("Fixes a Student t's degrees of freedom.", "Family")] = None,
    attributes: Annotated[str | None, _text("A table of each shape's measures.", "Family")] = None,
    keep_size: Annotated[bool, _text("Align shapes without scaling them.", "Family")] = False,
    upper: Upper = None,
    observed: Observed = None,
    truncated_below: Truncation = None,
    truncated_above: Truncation = None,
    seed: Annotated[int, _text("Of the search for a start.", "Search")] = 0,
    start: Annotated[Path | None, _text("A model to begin from.", "Search")] = None,
    max_iterations: Annotated[int | None, _text("The most passes.", "Search")] = None,
    tolerance: Annotated[float | None, _text("The least gain per row.", "Search")] = None,
    scheduler: Annotated[str | None, _text("A Dask scheduler, whose workers read DATA.")] = None,
    keep_rows: KeepRows = False,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Fit a model to a table, and print what was found."""
    _require_writable(output, data)
    if keep_rows and output is None:
        raise DataError("--keep-rows is for the saved model. Give -o too.")
    table = options.opened(data, reading)
    if scheduler is not None:
        from likely.data.cluster.files import on_cluster

        table = context.with_resource(on_cluster(table, scheduler))
    names = parsing.names_in(columns, table.names)
    own = _typed(covariance=covariance, rank=rank, unbiased=unbiased)
    own |= _typed(trials=trials, exposure=exposure)
    own |= _typed(
        loss=loss, estimator=estimator, cutoff=cutoff, df=df, bins=bins, bandwidth=bandwidth
    )
    own |= {"types": parsing.pairs_in(types, "--types")} if types else {}
    own |= _typed(attributes=attributes) | ({"scale": False} if keep_size else {})
    if keep_size and family not in (None, "shapes"):
        raise DataError("--keep-size is for --family shapes.")
    if family is None and (isinstance(table, str) or own.keys() & {"attributes", "scale"}):
        family = "shapes"  # a path is left unopened only if it is of shapes
    named = {"target": target, "predictors": parsing.names_in(predictors, table.names)}
    named["pooled"] = parsing.names_in(pooled, table.names)
    own |= {option: value for option, value in named.items() if value is not None}
    mixed = _typed(
        components=components, shared_covariance=shared_covariance, background=background
    )
    bounds = upper, observed, truncated_below, truncated_above
    table = _censored(table, names if target is None else [target], *bounds)
    chosen = _family(family, own, mixed)
    if chosen is not None:
        spare(output, *chosen.paths)
    model = likely.fit(
        table,
        chosen,
        method=method,
        prior=prior if prior in (None, "pooled") else parsing.constructed(prior, "prior"),
        columns=names,
        by=by,
        weights=weights,
        noise=parsing.noise_in(noise),
        seed=seed,
        start=None if start is None else likely.load(start).distribution,
        max_iterations=max_iterations,
        tolerance=tolerance,
    )
    _finish(model, output, as_json, keep_rows)


@options.reads_data
def update(
    model: options.ModelFile,
    data: options.Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="Save the new model here.")],
    weights: options.Weights = None,
    noise: options.Noise = None,
    forget: Annotated[float, _text("Multiplies the weight of the earlier rows.")] = 1.0,
    upper: Upper = None,
    observed: Observed = None,
    truncated_below: Truncation = None,
    truncated_above: Truncation = None,
    keep_rows: KeepRows = False,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Add rows to a model."""
    _require_writable(output, data)
    table, loaded = options.opened(data, reading), likely.load(model)
    bounds = upper, observed, truncated_below, truncated_above
    updated = loaded.update(
        _censored(table, loaded.columns[:1], *bounds),
        weights,
        forget,
        noise=parsing.noise_in(noise),
    )
    _finish(updated, output, as_json, keep_rows)


def show(
    model: options.ModelFile,
    given: options.Given = None,
    groups: Annotated[bool, _text("List every group's estimates.", "Groups")] = False,
    level: Annotated[float | None, _text("Of their intervals: 0.95.", "Groups")] = None,
    best: Annotated[bool, _text("Each group's chance of the highest mean.", "Groups")] = False,
    parameter: Annotated[str | None, _text("Compare this, and not the mean.", "Groups")] = None,
    lowest: Annotated[bool, _text("The lowest is the best.", "Groups")] = False,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Describe a model, its groups, or what it expects given some values."""
    if sum(map(bool, (given, groups, best))) > 1:
        raise DataError("Give only one of --given, --groups and --best.")
    if (level is not None and not groups) or ((parameter or lowest) and not best):
        raise DataError("--level is for --groups, and --parameter and --lowest are for --best.")
    if output and not (groups or best):
        raise DataError("-o is for the table of --groups or --best.")
    loaded = likely.load(model)
    if groups or best:
        from likely.data.writers.writing import write_table

        spare(output, str(model))
        each = loaded.groups
        table = (
            each.best(parameter, lowest) if best else each.table(0.95 if level is None else level)
        )
        if as_json:
            print_json(table)
        if output or not as_json:
            write_table([table], output)
    elif not (values := parsing.given_in(given, loaded)):
        _finish(loaded, None, as_json)
    elif as_json:
        expected = loaded._commands.expected(values)
        print_json(model_facts(loaded) | {"given": values} | expected)
    else:
        loaded._commands.print_expected(values, ", ".join(given or ()))


@options.reads_data
def rank(
    data: options.Data,
    columns: options.Columns = None,
    families: Annotated[str | None, _text("The families to try, as gamma,weibull.")] = None,
    weights: options.Weights = None,
    output: options.Output = None,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Fit every family that suits a column, and list them, best first."""
    from likely.data.writers.writing import write_table

    spare(output, data)
    table = options.opened(data, reading)
    tried = families and [_family(name, {}, {}) for name in parsing.names_in(families) or ()]
    ranking = likely.rank(table, tried or None, parsing.names_in(columns, table.names), weights)
    for note in ranking.notes:
        progress.notice(note)
    if as_json:
        print_json(model_facts(ranking[0]) | {"ranking": ranking.table})
    if output or not as_json:
        write_table([ranking.table], output)


def _censored(table: Any, names: list[str] | None, *bounds: str | None) -> Any:
    """The table, with its one named column censored if any option says so."""
    kinds = "upper", "observed", "truncated_below", "truncated_above"
    if not (given := _typed(**dict(zip(kinds, bounds, strict=True)))):
        return table
    if len(names or ()) != 1:
        raise DataError("Name the one column of values or lower bounds with --columns.")
    return likely.censored(*names or (), data=table, **given)


def _family(text: str | None, own: dict[str, Any], mixed: dict[str, Any]) -> Any:
    """The family named by --family, with its own options, inside a mixture if any ask for one."""
    if text is None and not (own or mixed):
        return None
    if "target" in own and text and not text.strip().lower().startswith("regression"):
        outer = own.keys() & inspect.signature(likely.regression).parameters.keys() - {"df"}
        family = _family(text, {key: own[key] for key in own.keys() - outer}, mixed)
        return likely.regression(**{key: own[key] for key in outer}, family=family)
    if text is None and own.keys() & {"target", "predictors", "pooled", "loss", "estimator"}:
        text = "robust" if "estimator" in own else "regression"
    if text is None and own.keys() <= {"types"} and mixed.keys() <= {"components"}:
        text = "table"
    text = text or ("mixture" if mixed else "normal")
    if "(" in text:
        if own:
            raise DataError(f"Put {', '.join(own)} inside the brackets of --family.")
        family = parsing.constructed(text, "family")
    elif (name := text.strip().lower().replace("-", "_")) == "mixture":
        return likely.mixture(_family("normal", own, {}), **mixed)
    else:
        kind = parsing.constructor(name)
        accepted = inspect.signature(kind).parameters
        own |= {key: mixed.pop(key) for key in mixed.keys() & accepted.keys()}
        if unwanted := own.keys() - accepted.keys():
            raise DataError(f"The {name} family takes no --{min(unwanted).replace('_', '-')}.")
        for option, parameter in accepted.items():
            if parameter.default is parameter.empty and option not in own:
                raise DataError(f"The {name} family needs --{option}.")
        family = kind(**own)
    return likely.mixture(family, **mixed) if mixed else family


def _typed(**given: Any) -> dict[str, Any]:
    """The options that were given, with the text of a number as that number."""
    return {
        name: number_in(value)
        for name, value in given.items()
        if value is not None and value is not False
    }


def _require_writable(output: Path | None, data: str) -> None:
    """Refuse, before the work, to save where it cannot be done or would destroy a table."""
    from likely.data.sources.formats import is_table_name

    if output is not None and is_table_name(output):
        raise DataError(
            f"-o is for the model, but {output} is named like a table. Try model.likely."
        )
    spare(output, data)
    if output is not None and not os.path.isdir(output.expanduser().parent):
        raise DataError(f"Cannot write {output}: there is no folder {output.parent}.")


def _finish(model: Any, output: Path | None, as_json: bool, keep_rows: bool = False) -> None:
    if output is not None:
        model.save(output, rows=keep_rows)
    if as_json:
        print_json(model_facts(model))
    else:
        print(model)
