"""The commands that put a question about each row to a model."""

from typing import Annotated, Any, cast

import typer

import likely
from likely.cli import options

_SAMPLED_AT_ONCE = 2**17


@options.reads_data
def score(
    model: options.ModelFile,
    data: options.Data,
    output: options.Output = None,
    noise: options.Noise = None,
    level: Annotated[float, typer.Option(help="The tail probability of an outlier.")] = 0.001,
) -> None:
    """Say how unusual each row is, and why."""
    loaded, side = likely.load(model), {"noise": options.noise_in(noise)}
    loaded._asking.score(data, level, side).write(output)


@options.reads_data
def assign(
    model: options.ModelFile,
    data: options.Data,
    output: options.Output = None,
    noise: options.Noise = None,
    probabilities: options.Probabilities = False,
) -> None:
    """Give each row its likeliest component."""
    loaded, side = likely.load(model), {"noise": options.noise_in(noise)}
    loaded._asking.assign(data, probabilities, side).write(output)


@options.reads_data
def predict(
    model: options.ModelFile,
    data: options.Data,
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="The column to predict.")],
    output: options.Output = None,
    noise: options.Noise = None,
    level: Annotated[float, typer.Option(help="The probability inside the interval.")] = 0.9,
    probabilities: options.Probabilities = False,
) -> None:
    """Predict one column from each row's other cells."""
    loaded, side = likely.load(model), {"noise": options.noise_in(noise)}
    loaded._asking.predict(data, column, level, probabilities, side).write(output)


@options.reads_data
def impute(
    model: options.ModelFile,
    data: options.Data,
    output: options.Output = None,
    noise: options.Noise = None,
    draw: Annotated[bool, typer.Option("--draw", help="Draw at random, not the expected.")] = False,
    seed: options.Seed = None,
) -> None:
    """Fill the empty cells."""
    loaded, side = likely.load(model), {"noise": options.noise_in(noise)}
    loaded._asking.impute(data, draw, seed, side).write_filled(output)


def sample(
    model: options.ModelFile,
    count: Annotated[int, typer.Option("--rows", "-n", min=0, help="How many rows.")],
    given: options.Given = None,
    output: options.Output = None,
    seed: options.Seed = None,
) -> None:
    """Make new rows."""
    import numpy as np

    from likely.data.writing import write_table

    loaded, rng = likely.load(model), np.random.default_rng(seed)
    values = options.given_values(given, loaded)
    if loaded.family.reads == "shapes":
        cast(Any, loaded).write(loaded.sample(count, values, rng), output)
        return
    sizes = (
        min(count - first, _SAMPLED_AT_ONCE) for first in range(0, count or 1, _SAMPLED_AT_ONCE)
    )
    write_table((loaded.sample(size, values, rng) for size in sizes), output)
