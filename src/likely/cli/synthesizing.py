"""The command that makes a synthetic copy of a table."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import likely
from likely.cli import options, parsing
from likely.cli.sparing import spare
from likely.errors import DataError, printable
from likely.outlines import counted


@options.reads_data
def synthesize(
    data: options.Data,
    count: Annotated[
        int | None, typer.Option("--rows", "-n", min=1, help="Default: as many as DATA has.")
    ] = None,
    output: options.Output = None,
    report: Annotated[Path | None, typer.Option(help="An .html page about the check.")] = None,
    types: Annotated[
        list[str] | None, typer.Option(help="column=identifier, label and so on. Repeatable.")
    ] = None,
    gaps: Annotated[bool, typer.Option(help="Leave cells empty as DATA does.")] = True,
    seed: options.Seed = None,
    **reading: Any,
) -> None:
    """Fit a table, write synthetic rows, and check them against rows that were kept aside."""
    from likely.api.fidelity.trial import Trial
    from likely.data.writers.writing import output_format
    from likely.distributions.base import generator

    output_format(output)
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise DataError(
            f"--report is a web page, but {report} is not named like one. Try page.html."
        )
    for path in filter(None, (output, report)):
        spare(path, data)
        if not path.expanduser().parent.is_dir():
            raise DataError(f"Cannot write {path}: there is no folder {path.parent}.")
    rng, table = generator(seed), likely.read(data, **reading)
    trial = Trial.of(table, parsing.pairs_in(types, "--types", table.names) if types else None, rng)
    found = trial.written(count := count or len(trial.aside), rng, output, gaps)
    if report is not None:
        found.report(report)
    lines = [
        f"Drew {counted(count, 'row')} from a model of {trial.model.rows:,}, and kept "
        f"{trial.aside.sum():,} aside for the check.",
        *map(printable, trial.model._schema.form_notes),
        repr(found),
        "This is not differential privacy.",
    ]
    print(*lines, sep="\n", file=sys.stdout if output and str(output) != "-" else sys.stderr)
