"""The table model's family."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from likely.core.family import Family
from likely.core.request import ChosenColumns, Request
from likely.data.survey import EVENLY
from likely.data.table import Table
from likely.errors import DataError
from likely.models.mixture.family import checked_count
from likely.models.table.chain.forms import forms_of
from likely.models.table.encoding import Encoding
from likely.models.table.fit import ReadTable
from likely.models.table.reading.columns import checked_types, read_columns
from likely.models.table.ruled import rules_of
from likely.models.table.rules import NO_RULES
from likely.models.table.wide import require_width
from likely.registry import saveable
from likely.summaries.moments import Columns, column_moments


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class table(Family):
    """One joint model of a table's numbers, labels and dates, with its empty cells and junk.

    Args:
        components: how many groups, or "auto" to let the data choose.
        types: {column: "number", "label", "date", "identifier", "constant" or "ignore"}, to
            overrule how a column is read. A date's pattern, such as "%d/%m/%Y", will also do.
        rules: whether to look for relations that hold in all rows but a few.

    >>> from likely import fit
    >>> fit("examples/penguins.csv", table(types={"year": "ignore"})).types["year"]
    'ignore'
    """

    components: Any = "auto"
    types: Any = None
    rules: bool = True

    reads, lenient = "both", True

    def __post_init__(self) -> None:
        self.__dict__["components"] = checked_count(self.components)
        checked_types(self.types)
        if self.rules not in (True, False):
            raise DataError(f"rules must be True or False, not {self.rules!r}.")

    def passed_over(self, table: Table, names: Sequence[str]) -> dict[str, str]:
        return {}

    def bind(self, columns: ChosenColumns, request: Request) -> ReadTable:
        require_width(len(columns.names))
        read = read_columns(columns.table, columns.names, self.types or {}, columns.weights)
        names, encoding = tuple(read.columns), Encoding(list(read.columns.values()))
        left_out, rules = read.left_out, NO_RULES
        if not encoding.width:
            left_out = dict.fromkeys(names, "constant") | left_out
        elif self.rules:
            rules = rules_of(read.sample, encoding, names)
        latent = encoding.encode_block(read.sample)
        moments = (
            Columns(column_moments(latent.cells, latent.kernel_weights))
            if encoding.width
            else EVENLY
        )
        options = self.components, rules, bool(self.rules)
        forms = forms_of(columns.table, read)
        return ReadTable(names, encoding.columns, *options, moments, left_out, forms)
