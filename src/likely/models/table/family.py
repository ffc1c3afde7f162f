"""The table model's family, and how it is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Label
from likely.checks import Verdicts, are_names
from likely.core.estimator import Estimator, Fit, Record
from likely.core.family import Family
from likely.core.request import ChosenColumns, Request
from likely.data.block import Block
from likely.data.fold import Blocks, Changed
from likely.data.rows import Rows
from likely.data.survey import Survey, survey
from likely.data.table import Table
from likely.distributions.composite.log_scaled import logged
from likely.errors import DataError
from likely.inference.em.em import EM, NO_BACKGROUND
from likely.inference.em.evidence import Candidate, by_evidence, candidate, of_size
from likely.inference.optimisation.ascent import Ascent, finished
from likely.kernels.tiles import scratch
from likely.models.labels.components import LabelComponents
from likely.models.mixture.background import background_of
from likely.models.mixture.family import checked_count
from likely.models.mixture.fitted_mixture import Member
from likely.models.mixture.scales import scales_of
from likely.models.mixture.trimming import subsample, tamed
from likely.models.normal.variational import NormalBeliefs
from likely.models.table.beliefs import TableBeliefs
from likely.models.table.fit import TableFit
from likely.models.table.reading import Column, readings
from likely.registry import saveable
from likely.summaries.moments import Columns

_SEARCHED_ROWS = 8192
_FEWEST_WITH_JUNK = 20
_TOLERANCE, _LARGE_TOLERANCE = 1e-4, 3e-3
_MOST_AVERAGED_SIZE = 4000  # parameters of a component, which is about 60 columns
_TILING = 20  # so many clusters are no distinct kinds, but tile a shape that is not normal
_MOST_POOLED = 64  # components, between all the mixtures that are averaged


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class table(Family):
    """One joint model of a table's numbers and labels, with its empty cells and junk.

    Args:
        components: how many groups, or "auto" to let the data choose.
        types: {column: "number", "label" or "ignore"}, to overrule how a column is read.

    >>> from likely import fit
    >>> fit("examples/penguins.csv", table(types={"year": "ignore"})).types["year"]
    'ignore'
    """

    components: Any = "auto"
    types: Any = None

    reads, lenient = "both", True

    def __post_init__(self) -> None:
        self.__dict__["components"] = checked_count(self.components)
        if not isinstance(self.types or {}, Mapping):
            raise DataError(
                f"types must be a dict such as {{'year': 'number'}}, not {self.types!r}."
            )

    def passed_over(self, table: Table, names: Sequence[str]) -> dict[str, str]:
        return {}

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        found = readings(columns.table, columns.names, self.types or {}, columns.weights)
        read = {name: own for name, own in found.items() if isinstance(own, Column)}
        left_out = {name: why for name, why in found.items() if isinstance(why, str)}
        return ReadTable(tuple(read), tuple(read.values()), self.components, left_out)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ReadTable(Estimator):
    """What `lk.table` is once its columns have been read."""

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    components: Any
    left_out: dict[str, str] = field(default_factory=dict, metadata={"saved": False})

    name, methods = "table", ("bayes",)
    takes = frozenset({"max_iterations", "tolerance"})

    @cached_property
    def order(self) -> list[int]:
        """The columns as components take them: numbers, then labels."""
        return sorted(range(len(self.columns)), key=lambda at: bool(self.columns[at].labels))

    @cached_property
    def shifts(self) -> dict[int, float]:
        return {at: own.shift for at, own in enumerate(self.columns) if own.shift is not None}

    def checked_prior(self, prior: Any) -> None:
        if prior is not None:
            raise DataError("The table model scales its own prior to the data, and takes no other.")

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {
            name: own.labels for name, own in zip(columns, self.columns, strict=True) if own.labels
        }

    def arranged(self, block: Block) -> Block:
        """The block as components take it."""
        cells = logged(block.cells, self.shifts)[0]
        if self.order != sorted(self.order):
            cells = cells.T[self.order].T
        return Block(cells, block.weights, block.offset)

    def fit(self, rows: Rows, request: Request) -> Fit:
        arranged, rng = Changed(rows, self.arranged), np.random.default_rng(request.seed)
        found = survey(arranged, len(self.names), _SEARCHED_ROWS, request.seed)
        numbers, whole = sum(not own.labels for own in self.columns), found.rows <= _SEARCHED_ROWS
        found, flat = self._with_spread(found)
        bulk = tamed(found, numbers, request.seed) if found.rows >= _FEWEST_WITH_JUNK else found
        sample = subsample(bulk, _SEARCHED_ROWS)
        kind = self._first_beliefs(bulk, sample, flat)
        backed = kind.numbers and found.rows >= _FEWEST_WITH_JUNK
        junk = background_of(kind, found, kind.cut[0]) if backed else NO_BACKGROUND
        trial, plenty = EM(kind, sample, sample.total_weight, junk), found.rows > 10 * len(sample)
        best, *others = self._candidates(trial, sample, plenty, rng)
        everything: Blocks = found.sample(found.room) if whole else arranged
        em = replace(best.em, rows=everything, weight=found.weight, regroup=found.has_empty)
        start = Member.of(best.em, best.point).ready_for(found.kept).table.reshape(1, -1)
        tolerance = request.tolerance
        if tolerance is None:
            tolerance = _TOLERANCE if whole else _LARGE_TOLERANCE
        peak = finished(Ascent(start, em.weight), em, tolerance, request.max_iterations)
        members = (
            Member.of(em, peak.point),
            *(Member.of(one.em, one.point) for one in others if whole),
        )
        record = Record(found.rows, found.weight, peak.passes, peak.converged)
        return TableFit(self, members, 0.0, record).with_rows(rows, 0.0)

    def spans(self, width: int) -> bool:
        return are_names(self.names, width)

    def checks(self) -> Verdicts:
        return {"names": are_names(self.names, len(self.columns))}

    def _candidates(
        self, em: EM, sample: Block, plenty: bool, rng: np.random.Generator
    ) -> list[Candidate]:
        """The best mixture, and then others that are worth averaging with it."""
        most = max(min(len(sample), int(em.weight / 5)), 1)
        if self.components == "auto":
            tried = by_evidence(em, sample, most, rng)
        elif self.components > len(sample):
            raise DataError(f"{self.components} groups need as many rows, not {len(sample)}.")
        else:
            tried = [of_size(em, sample, self.components, rng)]
        best = max(tried, key=lambda one: one.evidence)
        if plenty and best.clusters >= _TILING:  # all the rows support more than the sample does
            best = tried[-1]
        count = best.clusters
        chosen = [best, *(one for one in tried if one is not best and 2 * one.clusters >= count)]
        if len(sample) < _SEARCHED_ROWS / 2 and em.components.size < _MOST_AVERAGED_SIZE:
            for extra in (count, count + 1, 2 * count, 2 * count + 1):
                if extra <= most:
                    chosen.append(candidate(best.em, sample, extra, rng, None, 4))
        sizes = np.cumsum([one.clusters for one in chosen])
        return chosen[: max(int(np.count_nonzero(sizes <= _MOST_POOLED)), 1)]

    def _with_spread(self, found: Survey) -> tuple[Survey, list[int]]:
        """A number that is constant or empty in one group of `by=` borrows the table's spread.

        The positions of such columns come second.
        """
        each, flat = list(found.columns.each), []
        for at, (place, own) in enumerate(zip(self.order, each, strict=True)):
            whole = self.columns[place]
            if not (whole.labels or own.low < own.high):
                ends = np.array([whole.low, whole.high])
                low, high = ends if whole.shift is None else np.log(ends + whole.shift)
                mean = own.mean if own.weight else (low + high) / 2
                weight = own.weight or 1.0
                scatter = weight * ((high - low) / 4) ** 2
                each[at] = own._replace(
                    weight=weight, mean=mean, scatter=scatter, low=low, high=high
                )
                flat.append(at)
        return replace(found, columns=Columns(tuple(each))), flat

    def _first_beliefs(self, found: Survey, sample: Block, flat: list[int]) -> TableBeliefs:
        names = tuple(self.names[at] for at in self.order)
        labels = tuple(own.labels for own in self.columns if own.labels)
        cut, numbers, overall = len(names) - len(labels), None, np.zeros(0)
        if cut:
            scales = scales_of(found.of_columns(cut), names[:cut])
            ties = np.array([_largest_pile(column) for column in sample.cells.T[:cut]])
            blur = np.maximum(scales.floor, np.where(ties > 0.1, 1e-3, 1e-10) * scales.local**2)
            seen = sample.row_weights @ (sample.cells[:, flat] == sample.cells[:, flat])
            blur[flat] = scales.variance[flat] / (seen + 1)  # the borrowed spread is worth one row
            middles = [
                scales.mean[at] if at in flat else _median(column, sample.row_weights)
                for at, column in enumerate(sample.cells.T[:cut])
            ]
            numbers = replace(NormalBeliefs.first(scales, None, blur), centre=np.array(middles))
        kind = LabelComponents(names[cut:], labels) if labels else None
        filled = np.repeat(
            found.columns.array("weight")[cut:] / found.weight, list(map(len, labels))
        )
        if kind:
            shares = scratch(1, len(sample))
            shares[0, : len(sample)] = sample.row_weights
            counts = kind.counted(Block(sample.cells[:, cut:]), shares) + 0.5
            overall = (counts / kind.totals(counts))[0]
        return TableBeliefs(numbers, kind, overall, np.ones(len(overall)), filled)


def _median(values: Any, weights: Any) -> float:
    seen = values == values
    return np.quantile(values[seen], 0.5, weights=weights[seen], method="inverted_cdf")


def _largest_pile(values: Any) -> float:
    """The share of the commonest value."""
    counts = np.unique(values[values == values], return_counts=True)[1]
    return counts.max(initial=0) / max(counts.sum(), 1)
