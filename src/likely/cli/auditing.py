"""The command that lists a table's suspect cells."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import likely
from likely.cli import options, parsing
from likely.cli.sparing import spare
from likely.errors import DataError, DataWarning
from likely.muting import quietly
from likely.outlines import as_text, counted, shortened

if TYPE_CHECKING:
    from likely.core.audit.auditing import Audit

_OUTPUT = "An .html page, or a .csv, .tsv, .jsonl or .parquet file. - is CSV out."
_MOST_GROUPS, _EXAMPLES = 30, 2


@options.reads_data
def audit(
    data: options.Data,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=_OUTPUT)] = None,
    model: Annotated[
        Path | None, typer.Option(help="Check DATA against this model, and fit none.")
    ] = None,
    level: Annotated[float, typer.Option(help="The tail probability of a finding.")] = 0.001,
    fail_on: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Exit with 1 on N or more findings.")
    ] = None,
    columns: options.Columns = None,
    types: Annotated[
        list[str] | None, typer.Option(help="column=number, label, date or ignore. Repeatable.")
    ] = None,
    **reading: Any,
) -> None:
    """List the cells that look wrong, and say why."""
    from likely.core.asking import checked_level
    from likely.core.audit.findings import as_columns
    from likely.data.writers.writing import output_format, write_table

    spare(output, data, model)
    checked_level(level)
    page = output if output and output.suffix.lower() in (".html", ".htm") else None
    if not page:
        output_format(output)
    if model and (columns or types):
        raise DataError("--columns and --types are for a new fit, and --model has its own.")
    table = likely.read(data, **reading)
    if model:
        fitted = likely.load(model)
    else:
        family = likely.table(types=parsing.pairs_in(types, "--types") if types else None)
        with quietly(DataWarning):  # each stray is a finding
            fitted = likely.fit(table, family, columns=parsing.names_in(columns, table.names))
    found = fitted._audit(table, level, {})
    if page:
        from likely.plots.report.audit_page import write_audit_page

        write_audit_page(found, page, None if data == "-" else f"Audit of {Path(data).name}")
    elif output:
        write_table([as_columns(found.findings)], output)
    if str(output) != "-":
        print(as_text(_summary(found)))
    if fail_on and len(found.findings) >= fail_on:
        raise typer.Exit(1)


def _summary(found: "Audit") -> list[str]:
    """The findings by column and kind, with the worst of each."""
    from likely.core.audit.findings import grouped

    rows, groups = counted(found.rows, "row"), list(grouped(found.findings).items())
    if not groups:
        return [f"No findings in {rows}."]
    suspect = len({one.row for one in found.findings})
    lines = [f"{counted(len(found.findings), 'finding')} in {suspect:,} of {rows}, counted from 0."]
    for (column, kind), alike in groups[:_MOST_GROUPS]:
        place = "" if column is None else f"{shortened(column, 60)}: "
        lines += ["", f"{place}{kind} ({len(alike):,})"]
        lines += [f"  row {one.row}: {one.note}" for one in alike[:_EXAMPLES]]
    if rest := sum(len(alike) for _, alike in groups[_MOST_GROUPS:]):
        lines += ["", f"{rest:,} more are in other columns or of other kinds. -o writes them all."]
    return lines
