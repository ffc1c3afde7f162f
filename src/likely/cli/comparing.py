"""The command that looks for drift."""

import itertools
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely.cli import options, parsing
from likely.cli.facts import print_json
from likely.cli.sparing import spare
from likely.errors import DataError

_SIDE = "A table's path, a model's, or - for standard input."
_OUTPUT = "An .html page, or a .csv, .tsv, .jsonl or .parquet file. Default: CSV out."
_IGNORE = "The columns to leave out, as a,b,c. Repeatable."
_OVER = "In place of NEW, the column of time. Each period is compared with those before it."
_EVERY = "A period's length: hour, day, week, month, quarter, year, or a number."


@options.reads_data
def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help=_SIDE)],
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help=_SIDE)] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=_OUTPUT)] = None,
    columns: options.Columns = None,
    ignore: Annotated[list[str] | None, typer.Option(help=_IGNORE)] = None,
    over: Annotated[str | None, typer.Option(help=_OVER)] = None,
    every: Annotated[str | None, typer.Option(help=_EVERY)] = None,
    weights: options.Weights = None,
    level: Annotated[float, typer.Option(help="The most chance of any false alarm.")] = 0.05,
    min_distance: Annotated[float, typer.Option(help="The least change that is drift.")] = 0.03,
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help="Exit with 1 if anything has drifted.")
    ] = False,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Say which columns differ between two tables, a model and a table, or periods."""
    from likely.core.commands import number_in
    from likely.data.writers.writing import output_format, write_table

    spare(output, old, new)
    page = output if output and output.suffix.lower() in (".html", ".htm") else None
    if not page:
        output_format(output)
    if old == new == "-":
        raise DataError("Standard input can be only one of the two sides.")
    if (new is None) == (over is None) or (every and not over):
        raise DataError(
            "Give OLD and NEW, or else one table with --over COLUMN and --every LENGTH."
        )
    paths = [old] if new is None else [old, new]
    if reading and all(map(_is_model, paths)):
        raise DataError(f"--{next(iter(reading))} is for reading a table, and these are models.")
    sides = [likely.load(p) if _is_model(p) else likely.read(p, **reading) for p in paths]
    each = (side.columns if isinstance(side, likely.Model) else side.names for side in sides)
    known = tuple(itertools.chain(*each))
    table = likely.compare(
        sides[0],
        None if new is None else sides[1],
        level,
        min_distance,
        columns=parsing.names_in(columns, known),
        ignore=[name for text in ignore or () for name in parsing.names_in(text, known) or ()],
        over=over,
        every=number_in(every),
        weights=weights,
        report=page,
    )
    drift = bool(table["drift"].any())
    if as_json:
        print_json({"drift": drift, "comparison": table})
    if not page and (output or not as_json):
        write_table([table], output)
    if drift and fail_on_drift:
        raise typer.Exit(1)


def _is_model(path: str) -> bool:
    """Whether the path is a model's file. Anything else is read as a table."""
    from likely.data.sources.formats import is_table_name

    whole = Path(path).expanduser()
    if whole.suffix == ".likely":
        return True
    return not is_table_name(whole) and whole.is_file() and zipfile.is_zipfile(whole)
