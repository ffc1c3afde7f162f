"""The options that several commands share, and the small languages that some are typed in."""

import ast
import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely.errors import DataError, unknown
from likely.muting import quietly

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A table's path, or - for standard input.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `likely fit -o`.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .csv, .tsv, .jsonl or .parquet file. Default: CSV out."),
]
Columns = Annotated[str | None, typer.Option(help="The columns to use, as a,b,c.")]
Weights = Annotated[str | None, typer.Option(help="The column of each row's frequency.")]
Given = Annotated[
    list[str] | None, typer.Option(help="A known value, as column=value. Repeatable.")
]
Noise = Annotated[
    list[str] | None,
    typer.Option(help="A column's measurement error, as x=0.5 or x=x_error. Repeatable."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Makes the random draws repeatable.")]
Probabilities = Annotated[bool, typer.Option("--probabilities", help="Add a column for each.")]

_READING: dict[str, tuple[Any, str]] = {
    "separator": (str, "The character between cells, or 'tab'."),
    "decimal": (str, "The mark that starts a fraction."),
    "thousands": (str, "The mark that groups digits."),
    "header": (bool, "Whether the first row holds the columns' names."),
    "skip": (int, "How many lines come above the table."),
    "drop": (list[str], "A line to leave out, by number or first cell. Repeatable."),
    "ragged": (bool, "Whether a row with too few cells ends in empty ones."),
    "quotes": (bool, "Whether quotes enclose cells, or are only text."),
    "encoding": (str, "The text's encoding, if it is not UTF-8."),
    "missing": (list[str], "Another way that an empty cell is written. Repeatable."),
    "keep": (list[str], "A label to take as it stands, such as NA. Repeatable."),
    "units": (list[str], "Text to remove from either end of a number. Repeatable."),
    "sheet": (str, "A workbook's sheet, by name."),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `lk.read`. It gets those that were given as keywords."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        command(**{k: v for k, v in arguments.items() if v is not None or k not in _READING})

    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=text, rich_help_panel="Reading")],
        )
        for name, (kind, text) in _READING.items()
    ]
    own = inspect.signature(command)
    kept = [p for p in own.parameters.values() if p.kind != p.VAR_KEYWORD]
    with_options.__signature__ = own.replace(parameters=[*kept, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = command.__annotations__ | {p.name: p.annotation for p in added}
    return with_options


def opened(path: str, reading: dict[str, Any]) -> Any:
    """The table at `path`, or the path itself if it is of shapes."""
    from likely.cli import shapes

    return shapes.opened(path, reading) or likely.read(path, **reading)


def names_in(text: str | None, known: tuple[str, ...] = ()) -> list[str] | None:
    """The names in "a,b", unless that is itself one of the `known` names."""
    if text is None:
        return None
    return [text] if text in known else [name.strip() for name in text.split(",")]


def pairs_in(given: list[str], option: str, known: Collection[str] = ()) -> dict[str, str]:
    """The pairs in ["column=value", ...]. A `known` column may have "=" in its name."""
    pairs: dict[str, str] = {}
    for pair in given:
        if "=" not in pair:
            raise DataError(f"Write {option} as column=value, not {pair!r}.")
        named = (name for name in known if pair.startswith(f"{name}="))
        column = max(named, key=len, default=pair.partition("=")[0])
        if column in pairs:
            raise DataError(f"{option} names {column!r} twice. Give it once.")
        pairs[column] = pair[len(column) + 1 :]
    return pairs


def number_in(value: Any) -> Any:
    """The number that `value` spells, or else `value` itself."""
    for kind in (int, float) if isinstance(value, str) else ():
        try:
            return kind(value)
        except ValueError:
            continue
    return value


def noise_in(given: list[str] | None) -> Any:
    """One number for every column, or {column: a number or a column's name}."""
    if not given or (len(given) == 1 and "=" not in given[0]):
        return number_in(given[0]) if given else None
    return {column: number_in(value) for column, value in pairs_in(given, "--noise").items()}


def given_values(given: list[str] | None, model: Any) -> dict[str, Any]:
    """The values in ["column=value", ...], as numbers where the model's column is one."""
    if model.family.reads == "shapes":
        from likely.cli.shapes import given_points

        return given_points(given, model)
    values: dict[str, Any] = {}
    for column, text in pairs_in(given or [], "--given", model.columns).items():
        at = model._schema.position(column)
        if (name := model.columns[at]) in values:
            raise DataError(f"--given names {name!r} twice. Give it once.")
        if at in model._fit.labels:  # a date or an interval is typed as it is printed
            values[name] = {str(label): label for label in model._fit.labels[at]}.get(text, text)
        else:
            values[name] = _finite_in(text, name)
    return values


def _finite_in(text: str, column: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise DataError(f"Column {column!r} holds numbers, and {text!r:.80} is not one.")


def constructed(text: str, what: str) -> Any:
    """The object that `text`, such as "Beta(2, 2)", spells. It is parsed, and never evaluated."""
    try:
        if len(text) > 100_000:
            raise ValueError("it is too long")
        with quietly():  # of Python's own style
            tree = ast.parse(text.strip(), mode="eval")
        return _built(tree.body)
    except DataError:
        raise
    except (
        SyntaxError,
        ValueError,
        TypeError,
        OverflowError,
        RecursionError,
        MemoryError,
    ) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise DataError(f"Cannot read the {what} {text!r:.80}: {cause}.") from None


def constructor(name: str) -> Any:
    """The family or distribution of this name. Nothing else can be called from a command line."""
    if name not in (*likely.FAMILIES, *likely.DISTRIBUTIONS):
        kind = "distribution" if name[:1].isupper() else "family"
        raise unknown(kind, name, likely.DISTRIBUTIONS if name[:1].isupper() else likely.FAMILIES)
    return getattr(likely, name)


def _keyed(keys: list[Any], values: Iterable[ast.expr]) -> dict[Any, Any]:
    if len(set(keys)) < len(keys):
        raise ValueError("a name is given twice")
    return dict(zip(keys, map(_built, values), strict=True))


def _built(node: ast.expr | None) -> Any:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("lk"), name), arguments, keywords):
            named = _keyed([own.arg for own in keywords], (own.value for own in keywords))
            return constructor(name)(*map(_built, arguments), **named)
        case ast.List(items) | ast.Tuple(items):
            return tuple(map(_built, items))
        case ast.Dict(keys, values):
            return _keyed([_built(key) for key in keys], values)
        case ast.Name("inf"):
            return float("inf")
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(ast.UAdd(), operand):
            return +_built(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return -_built(operand)
    raise ValueError(
        "it may hold only numbers, quoted text, lists, dicts and calls like Beta(2, 2)"
    )
