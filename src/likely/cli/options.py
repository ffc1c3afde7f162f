"""The options that several commands share, and the opening of DATA by them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely.errors import DataError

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


class ShapeFiles(str):
    """The path of a TPS file or of meshes, which stands where a table would, with no columns."""

    names = ()


def opened(path: str, reading: dict[str, Any]) -> Any:
    """The table at `path`, or the path itself if it is of shapes."""
    from likely.models.shapes.data.files import is_shape_file

    if not is_shape_file(path):
        return likely.read(path, **reading)
    if reading:
        raise DataError(f"--{next(iter(reading))} is for reading a table, and {path} is not one.")
    return ShapeFiles(path)
