"""Reading the tables as the table model reads the real one, and measuring them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likely.api.comparing.evidence import Layout
from likely.api.comparing.sides import paired
from likely.api.fidelity.copying import copies, nearest_distances
from likely.api.fidelity.detection import detected
from likely.api.fidelity.distances import column_distances, pair_distances
from likely.api.fidelity.result import Evidence, Fidelity
from likely.arrays import Label
from likely.core.model import Model
from likely.core.request import ChosenColumns, Request
from likely.data.block import Block
from likely.data.cells.labels import label_key
from likely.data.cells.leniency import Leniency
from likely.data.fold import Changed, NoRowsError
from likely.data.rows import Rows
from likely.data.survey import EVENLY, survey
from likely.data.table import Table, open_table
from likely.errors import DataError, listed
from likely.models.shapes.refusal import refuse_shapes
from likely.models.table.family import table as table_family
from likely.models.table.fit import ReadTable

SAMPLED_ROWS = 20_000
_MOST_IDENTIFIERS = 2**18  # rows of each table in which they are compared


def fidelity(
    real: Any,
    synthetic: Any,
    unseen: Any = None,
    *,
    types: Any = None,
    report: str | os.PathLike[str] | None = None,
) -> Fidelity:
    """How alike a synthetic table and the real one are, and whether rows were copied.

    Args:
        real: the rows that the synthetic ones were made from.
        unseen: other real rows, which show how near to those a row comes by chance.
        types: as for `lk.table`, to overrule how a column is read.
        report: where to write the result as one self-contained HTML page.

    >>> rows = {"size": [1.5, 2.5, 3.5, 4.5]}
    >>> fidelity(rows, {"size": [1.5, 2.0]}).copies
    0.5
    """
    refuse_shapes("fidelity", real, synthetic, unseen)
    if any(isinstance(side, Model) for side in (real, synthetic, unseen)):
        raise DataError("fidelity takes tables, not a model. Give it model.sample(n, gaps=True).")
    others = None if unseen is None else (open_table(unseen), None)
    found = measured((open_table(real), None), open_table(synthetic), others, types)
    if report is not None:
        found.report(report)
    return found


def measured(
    real: tuple[Table, Any], synthetic: Table, unseen: tuple[Table, Any] | None, types: Any
) -> Fidelity:
    """The real tables each come with their rows' weights, which are 0 or 1, or None."""
    table = real[0].read_with(Leniency(True))
    read = table_family(types=types).bind(ChosenColumns(table, table.names, real[1]), Request())
    if not (names := read.names):
        raise DataError("The real table has no column of numbers, labels or dates to compare.")
    known = {at: column.labels for at, column in enumerate(read.columns) if column.labels}
    every = _rows(read, real, known, "real")
    samples = [_sample(read, every, "real")]
    for side, place in ((synthetic, None), "synthetic"), (unseen, "unseen"):
        if side is not None:
            samples.append(_sample(read, _rows(read, side, samples[-1].labels, place), place))
    old, new, *others = (sample.cells for sample in samples)
    labels, rules = samples[-1].labels, read.rules
    old_breaks, new_breaks = (rules.broken(read.encoding.rule_values(x)) for x in (old, new))
    copied = copies(
        Changed(every, lambda b: Block(read.encoding.known(b.cells), b.weights)), [new, *others]
    )
    nearest = nearest_distances(new, old, others[0], labels) if others else None
    counts = [len(labels.get(at, ())) for at in range(len(names))]
    dates = {at: read.dates[name] for at, name in enumerate(names) if name in read.dates}
    return Fidelity(
        column_distances(old, new, names, labels),
        pair_distances(old, new, names, labels),
        detected(others[0] if others else old, new, counts),
        {
            "rule": np.array([rule.statement for rule in rules], object),
            "real": old_breaks.mean(axis=0),
            "synthetic": new_breaks.mean(axis=0),
        },
        float(new_breaks.any(axis=1).mean()),
        copied[0],
        copied[1] if others else None,
        None
        if nearest is None
        else float(np.sign((nearest[1] - nearest[0]).round(12)).mean() + 1) / 2,
        _shown_identifiers(read, real[0], synthetic),
        Evidence(samples[:2], Layout(names, labels, dates, ()), nearest),
        len(others[0]) if others else 0,
    )


def _rows(
    read: ReadTable, side: tuple[Table, Any], labels: Mapping[int, Sequence[Label]], place: str
) -> Rows:
    table, weights = side
    twins = paired(read.names, table.names)
    if lacking := [name for name in read.names if name not in twins]:
        raise DataError(
            f"The {place} table lacks {listed(lacking)}. Give it the real table's columns, or pass "
            f"one over with types={{{lacking[0]!r}: 'ignore'}}."
        )
    names = [twins[name] for name in read.names]
    table = table.read_with(Leniency(True, dates={twins[n]: d for n, d in read.dates.items()}))
    return table.rows(names, labels={names[at]: own for at, own in labels.items()}, weights=weights)


def _sample(read: ReadTable, rows: Rows, place: str) -> Block:
    """Some of the rows, in random order, with the codes for unknown values made empty."""
    try:
        kept = survey(rows, len(read.names), SAMPLED_ROWS, 0, reference=EVENLY).kept
    except NoRowsError:
        kept = Block(np.empty((0, len(read.names))))
    if not len(kept):
        raise DataError(f"The {place} table has no rows with a filled cell. Give it some.")
    cells = np.random.default_rng(len(place)).permutation(read.encoding.known(kept.cells))
    return Block(cells, labels=rows.labels)


def _shown_identifiers(read: ReadTable, real: Table, synthetic: Table) -> dict[str, int]:
    made_up = [name for name, form in read.forms.items() if form.kind in ("counter", "empty")]
    names = [name for name in made_up if name in synthetic.names]
    old, new = (table.first_cells(names, _MOST_IDENTIFIERS) for table in (real, synthetic))
    return {n: len({*map(label_key, old[n])} & {*map(label_key, new[n])}) for n in names if old[n]}
