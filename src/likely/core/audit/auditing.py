"""Auditing a table with a model."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from likely.core.answers import Columns
from likely.core.asking import checked_level, open_asked, read_rows
from likely.core.audit.findings import Finding, Kind, as_columns
from likely.core.audit.outliers import outlier_findings
from likely.core.audit.written import written_findings
from likely.core.estimator import Fit
from likely.core.predictor import Predictor
from likely.core.schema import Schema
from likely.data.block import Block
from likely.data.fold import each
from likely.data.rows import Rows
from likely.data.table import Table
from likely.errors import DataError, DataWarning
from likely.muting import quietly

_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Audit:
    """The findings in a table of `rows` rows, worst first, and then its repeated rows."""

    source: Table
    rows: int
    level: float
    findings: list[Finding]

    def table(self) -> Any:
        return self.source.source.wrap_summary(as_columns(self.findings))


def audit(
    schema: Schema, fit: Fit, predictor: Predictor, data: Any, level: float, side: Columns
) -> Audit:
    table, level = open_asked(schema, fit, data, side), checked_level(level)
    if table.source.remote:
        raise DataError(
            "An audit is one list for the whole table, so it does not run on Dask. Give it the "
            "files, which are streamed, or one partition at a time."
        )
    with quietly(DataWarning):  # each stray is a finding
        rows = read_rows(schema, fit, table, side)
        if rows.censored:
            raise DataError("Censored rows can be fitted, but an audit needs exact values.")
        found = _judged(predictor, rows, level)
    names = schema.found_in(table)[0]
    own_names = dict(zip(schema.names, names, strict=True))
    found = [one._replace(column=own_names[str(one.column)]) for one in found]
    labels = {names[at] for at in fit.labels}
    leniency = schema.leniency(names).quietened()
    found += written_findings(table.source, set(names) - labels, labels, leniency, level)
    return Audit(table, rows.count or 0, level, _in_order(found, level))


def _judged(predictor: Predictor, rows: Rows, level: float) -> list[Finding]:
    own = predictor.auditor(rows, level)
    auditor = own or partial(outlier_findings, predictor, level=level)
    size = max(_BLOCK_CELLS // len(rows.names), 256) if own else predictor.block_rows

    def of_block(block: Block) -> list[Finding]:
        return [one._replace(row=one.row + block.offset) for one in auditor(block)]

    return [one for some in each(rows, of_block, size) for one in some]


def _in_order(found: list[Finding], level: float) -> list[Finding]:
    cells: dict[tuple[int, str | None], Finding] = {}
    for one in sorted(found, key=lambda one: (one.tail_probability, one.row)):
        if one.tail_probability < level and one.kind != Kind.REPEATED:
            cells.setdefault((one.row, one.column), one)
    # A repeat has no wrong cell, so it goes last. Its tail probability is only a bound anyway.
    least = max((one.tail_probability for one in cells.values()), default=0)
    return [*cells.values()] + [
        one._replace(tail_probability=max(one.tail_probability, least))
        for one in found
        if one.kind == Kind.REPEATED
    ]
