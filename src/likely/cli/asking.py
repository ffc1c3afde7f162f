"""The commands that put a question about each row to a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely.cli import options, parsing
from likely.cli.sparing import spare, spare_unless_copied
from likely.core.commands import number_in

_DRAWS = "Write M drawn imputations in turn, numbered in a column 'imputation'."


@options.reads_data
def score(
    model: options.ModelFile,
    data: options.Data,
    output: options.Output = None,
    noise: options.Noise = None,
    level: Annotated[float, typer.Option(help="The tail probability of an outlier.")] = 0.001,
    **reading: Any,
) -> None:
    """Say how unusual each row is, and why."""
    loaded, table, side = _opened(model, data, output, noise, reading)
    loaded._asking.score(table, level, side).write(output)


@options.reads_data
def assign(
    model: options.ModelFile,
    data: options.Data,
    output: options.Output = None,
    noise: options.Noise = None,
    probabilities: options.Probabilities = False,
    **reading: Any,
) -> None:
    """Give each row its likeliest component."""
    loaded, table, side = _opened(model, data, output, noise, reading)
    loaded._asking.assign(table, probabilities, side).write(output)


@options.reads_data
def predict(
    model: options.ModelFile,
    data: options.Data,
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="The column to predict.")],
    output: options.Output = None,
    noise: options.Noise = None,
    level: Annotated[float, typer.Option(help="The probability inside the interval.")] = 0.9,
    probabilities: options.Probabilities = False,
    after: Annotated[
        str | None, typer.Option(help="The time survived so far: a number or a column.")
    ] = None,
    **reading: Any,
) -> None:
    """Predict one column from each row's other cells."""
    loaded, table, side = _opened(model, data, output, noise, reading)
    side |= {} if after is None else {"after": number_in(after)}
    loaded._asking.predict(table, column, level, probabilities, side).write(output)


@options.reads_data
def impute(
    model: options.ModelFile,
    data: options.Data,
    output: options.Output = None,
    noise: options.Noise = None,
    draw: Annotated[bool, typer.Option("--draw", help="Draw at random, not the expected.")] = False,
    draws: Annotated[int | None, typer.Option(min=1, metavar="M", help=_DRAWS)] = None,
    columns: Annotated[str | None, typer.Option(help="The columns to fill, as a,b,c.")] = None,
    seed: options.Seed = None,
    **reading: Any,
) -> None:
    """Fill the empty cells."""
    from likely.distributions.base import generator

    if draws:
        spare(output, data)
    loaded, table, side = _opened(model, data, output, noise, reading, fills=True)
    chosen = parsing.names_in(columns, table.names)
    if draws:
        loaded._commands.write_imputations(table, draws, side, generator(seed), output, chosen)
    else:
        loaded._asking.impute(table, draw, seed, side, chosen).write_filled(output)


def _opened(
    model: Path,
    data: str,
    output: Path | None,
    noise: list[str] | None,
    reading: dict[str, Any],
    fills: bool = False,
) -> tuple[Any, Any, dict[str, Any]]:
    """The model, the data and their side values, once the output is known to spare both."""
    spare(output, model)
    loaded = likely.load(model)
    if fills or loaded._commands.copies_data:
        spare_unless_copied(output, data)
    else:
        spare(output, data)
    return loaded, options.opened(data, reading), {"noise": parsing.noise_in(noise)}


def sample(
    model: options.ModelFile,
    count: Annotated[int, typer.Option("--rows", "-n", min=0, help="How many rows.")],
    given: options.Given = None,
    output: options.Output = None,
    seed: options.Seed = None,
    gaps: Annotated[
        bool, typer.Option("--gaps", help="Leave cells empty as the data did.")
    ] = False,
) -> None:
    """Make new rows. A number that is given may be a range, as in age=30..40."""
    from likely.distributions.base import generator

    spare(output, model)
    loaded, rng = likely.load(model), generator(seed)
    loaded._commands.write_sample(count, parsing.given_in(given, loaded), rng, output, gaps)
