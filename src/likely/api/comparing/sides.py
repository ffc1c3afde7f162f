"""The two sides of a comparison, read so that their columns and labels correspond."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.api.comparing.evidence import Layout
from likely.arrays import Label
from likely.core.estimator import IDENTIFIERS
from likely.core.model import Model
from likely.core.profile.profile import Profile
from likely.data.aligning import by_number
from likely.data.block import Block
from likely.data.cells.dates import DateSpelling, spelling_of
from likely.data.cells.leniency import Leniency
from likely.data.cells.spelling import folded
from likely.data.fold import NoRowsError
from likely.data.holding import held
from likely.data.table import Table, open_table
from likely.distributions.base import Distribution
from likely.errors import DataError, listed
from likely.models.table.columns.date import Date
from likely.models.table.profile.margins import spans_of, without_placeholders
from likely.models.table.reading.columns import FREE_TEXT, read_columns

_FEWEST_DRAWS, _MOST_DRAWS, _MOST_CELLS = 2**14, 2**18, 2**24
_GLANCED_ROWS = 500


class Side(NamedTuple):
    """A table, or draws from a model that stand for `evidence` rows."""

    table: Table
    weights: Any = None
    evidence: float | None = None

    @property
    def names(self) -> list[str]:
        used = self.table.find([self.weights]) if isinstance(self.weights, str) else ()
        return [name for name in self.table.names if name not in used]

    @property
    def named(self) -> bool:
        return self.table.named

    def read(self, names: Sequence[str], labels: Mapping[int, Sequence[Label]]) -> Block:
        """These columns, with those at the positions in `labels` as codes that follow on."""
        known = {names[at]: own for at, own in labels.items()}
        with _needing_rows():
            block = held(self.table.rows(names, labels=known, weights=self.weights))
        if self.evidence is None:
            return block
        return block.weighted(np.full(len(block), self.evidence / len(block)))

    def kinds(self, names: Sequence[str]) -> list[str]:
        return list(map(self.table.kinds().__getitem__, names))

    def layout(
        self, names: Sequence[str], shown: Sequence[str], kinds: Sequence[Sequence[str]]
    ) -> Layout:
        """As the table model would read these columns. Text on any side, by `kinds`, is labels."""
        with _needing_rows():
            read = read_columns(self.table, names, {}, self.weights)
        types = {at: read.columns[name] for at, name in enumerate(names) if name in read.columns}
        dates = {at: own.spelling for at, own in types.items() if isinstance(own, Date)}
        labels: dict[int, Sequence[Label]] = {
            at: ()
            for at, own in enumerate(zip(*kinds, strict=True))
            if at not in dates
            # Two whole numbers are quicker to read as numbers, and are compared just the same.
            and ({"label", "other"} & set(own) or (at in types and len(types[at].labels) > 2))
        }
        identifiers = [
            at
            for at, name in enumerate(names)
            if read.left_out.get(name) in (IDENTIFIERS, FREE_TEXT)
        ]
        clocks = {at for at, column in types.items() if column.clock}
        return Layout(shown, labels, dates, clocks, identifiers)

    def rows(
        self, names: Sequence[str], layout: Layout, spanning: bool = False
    ) -> tuple[Block, Layout]:
        """The layout gains any new labels, and if `spanning`, the spans that these rows suggest."""
        dates = {names[at]: self._spelling(names[at], own) for at, own in layout.dates.items()}
        block = self._replace(table=self.table.with_dates(dates)).read(names, layout.labels)
        block = without_placeholders(block, layout.dates)
        spans = spans_of(block, list(layout.dates)) if spanning else layout.spans
        return block, layout._replace(labels=block.labels, spans=spans)

    def _spelling(self, name: str, expected: DateSpelling) -> DateSpelling:
        """The other side's, unless this column has its own."""
        if self.table.kinds()[name] == "number":
            return expected
        cells = list(self.table.first_cells([name], _GLANCED_ROWS)[name])
        if all(expected.read(cell) is not None for cell in cells):
            return expected
        return spelling_of(cells) or expected


@dataclass(frozen=True)
class ModelSide:
    model: Model
    seed: int

    named = True

    @property
    def names(self) -> list[str]:
        return self.model.columns

    def layout(self, names: Sequence[str], shown: Sequence[str], profile: Profile) -> Layout:
        """As the model has read these columns."""
        places, labels = list(map(self.names.index, names)), self.model._fit.labels
        dates = dict(self.model._schema.dates)
        return Layout(
            shown,
            {at: labels[place] for at, place in enumerate(places) if place in labels},
            {at: dates[name] for at, name in enumerate(names) if name in dates},
            {at for at, place in enumerate(places) if place in profile.clocks},
        )

    @cached_property
    def draws(self) -> Side:
        """A model is no surer than its rows, and the draws add their own noise."""
        rows = self.model.total_weight
        count = min(max(int(8 * rows), _FEWEST_DRAWS), _MOST_DRAWS, _MOST_CELLS // len(self.names))
        table = open_table(self.model.sample(count, seed=self.seed))
        return Side(table, None, 1 / (1 / rows + 1 / count))


def side_of(given: Any, weights: Any, seed: int, strays: bool) -> Side | ModelSide:
    """`strays` is whether a table's stray cells are unknown, and not an error."""
    if isinstance(given, Distribution):
        raise DataError(
            "compare takes tables and models. For a distribution, use lk.match(data, "
            "[distribution]), or compare with its sample()."
        )
    if isinstance(given, Model):
        return ModelSide(given, seed)
    return Side(open_table(given).read_with(Leniency(strays)), weights)


@contextmanager
def _needing_rows() -> Iterator[None]:
    try:
        yield
    except NoRowsError:
        raise DataError("One side has no rows, or no weight. Give rows on both.") from None


def paired(a: Sequence[str], b: Sequence[str]) -> dict[str, str]:
    """For each of the columns `a` that has a twin among `b`, that twin."""
    spellings = {folded(name): name for name in b if name not in a}
    pairs = {name: name if name in b else spellings.get(folded(name)) for name in a}
    found = {name: twin for name, twin in pairs.items() if twin is not None}
    unnamed = any(all(re.fullmatch(r"x\d+", name) for name in own) for own in (a, b))
    if found or not unnamed:
        return found
    if len(a) == len(b) and (places := by_number(a, b)):
        return {name: b[at] for name, at in zip(a, places, strict=True)}
    if len(a) == len(b) and (places := by_number(b, a)):
        return {a[at]: name for name, at in zip(b, places, strict=True)}
    if len(a) != len(b):
        raise DataError(
            f"Columns without names are matched by position, but there are {len(a)} on one side "
            f"({listed(a)}) and {len(b)} on the other ({listed(b)}). Choose some with columns=."
        )
    return dict(zip(a, b, strict=True))
