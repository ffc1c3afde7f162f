"""The command that writes a page about a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely.cli import options, parsing
from likely.cli.sparing import spare
from likely.errors import DataError


@options.reads_data
def report(
    model: options.ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .html file to write.")],
    table: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="Rows to show the model against.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    weights: options.Weights = None,
    noise: options.Noise = None,
    level: Annotated[float, typer.Option(help="The tail probability of an outlier.")] = 0.001,
    **reading: Any,
) -> None:
    """Write one self-contained HTML page about a model, and how it suits some data."""
    if table is None and reading:
        raise DataError(f"--{next(iter(reading))} is for reading a table, and none was given.")
    spare(output, model, table)
    loaded = likely.load(model)
    data = table and options.opened(table, reading)
    errors = parsing.noise_in(noise)
    loaded.report(output, data, title=title, level=level, weights=weights, noise=errors)
