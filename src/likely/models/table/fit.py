"""A fitted table model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.checks import Verdicts
from likely.core.estimator import Fit, Record
from likely.core.support import COLUMN_BLOCK
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.fold import NoRowsError
from likely.data.rows import Rows
from likely.data.survey import grouped
from likely.distributions.composite.log_scaled import LogScaled
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.rows.answers import RowWise
from likely.errors import DataError
from likely.inference.em.em import EM
from likely.inference.em.search import Search
from likely.models.mixture.fitted_mixture import Member
from likely.models.mixture.posterior import MixturePosterior, drawn_table
from likely.models.table import description
from likely.models.table.beliefs import TableBeliefs
from likely.models.table.predictor import TablePredictor
from likely.registry import saveable

# A cluster of fewer rows is likelier to be a few faulty ones than a kind of its own.
_FEWEST_ROWS = 6


@saveable
@dataclass(frozen=True)
class TableFit(Fit):
    """The average of several mixtures. The first is the best, and its clusters are the groups."""

    estimator: Any
    members: tuple[Member, ...]
    log_likelihood: float
    record: Record

    method = "bayes"

    @cached_property
    def scaled(self) -> Mixture:
        """The distribution with columns on their own scales: for each group, a mixture.

        Each cluster of the other members joins the group that its rows would mostly be in.
        """
        best, *others = self.members
        leaders = self._products(best)
        groups = [[pair] for pair in zip(_cluster_weights(best), leaders, strict=False)]
        if others:
            judge = RowWise(Mixture(_cluster_weights(best), leaders[: best.count]))
            rng = np.random.default_rng(0)
            for member in others:
                for pair in zip(_cluster_weights(member), self._products(member), strict=False):
                    if pair[0] * member.weight < _FEWEST_ROWS:
                        continue
                    shares = judge.responsibilities(pair[1]._draw_cells(32, rng))
                    groups[shares.sum(axis=0).argmax()].append(pair)
        totals = np.array([sum(weight for weight, _ in group) for group in groups])
        mixed = [
            Mixture([weight / total for weight, _ in group], [part for _, part in group])
            if group[1:]
            else group[0][1]
            for group, total in zip(groups, totals, strict=True)
        ]
        return Mixture(totals / totals.sum(), mixed)

    @cached_property
    def distribution(self) -> Mixture:
        shifts, scaled = self.estimator.shifts, self.scaled
        ceilings = {at: self.estimator.columns[at].reach[1] for at in shifts}
        groups = [
            LogScaled(group, shifts, ceilings) if shifts else group for group in scaled.components
        ]
        if len(self.estimator.names) == 1:
            groups = [group.marginal(0) for group in groups]
        return Mixture(scaled.weights, groups)

    @cached_property
    def grouping(self) -> Mixture:
        """The best member alone, on the columns' own scales, with its background last."""
        best = self.members[0]
        parts = self._products(best)
        if best.junk:  # its tails must outlast the clusters', or the wildest rows would be theirs
            vast, *labels = parts[-1].parts
            vast = type(vast)(1, vast.location, vast.scale)
            parts[-1] = Product([vast, *labels], parts[-1].names, parts[-1].positions)
        return Mixture(best.weights, parts)

    @property
    def component_numbers(self) -> Integers:
        best = self.members[0]
        return np.r_[: best.count, [-1][: best.junk]].astype(np.int64)

    @cached_property
    def drawn_components(self) -> Mixture:
        """Those that the model prints and assigns rows to. `distribution` averages several sets."""
        count, shifts = self.members[0].count, self.estimator.shifts
        weights, groups = self.grouping.weights[:count], self.grouping.components[:count]
        scaled = [LogScaled(own, shifts, dict.fromkeys(shifts, np.inf)) for own in groups]
        return Mixture(weights / weights.sum(), scaled if shifts else groups)

    @property
    def free_parameters(self) -> int:
        best = self.members[0]
        return best.kind.free_parameters(best.count) + len(best.table) - 1

    @property
    def posterior(self) -> MixturePosterior:
        return MixturePosterior(self.members[0])

    @property
    def uncertainty(self) -> Uncertainty:
        raise DataError(
            "The table model averages several mixtures, so it has no standard errors. Its "
            "predictions carry its uncertainty. For fixed parameters, fit lk.mixture()."
        )

    def merge(self, other: Any) -> Fit:
        raise DataError(
            "Table models cannot be merged, since each has its own scales and groups. "
            "Update one with the other's rows, or fit all the rows."
        )

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        return {at: own.labels for at, own in enumerate(self.estimator.columns) if own.labels}

    @property
    def width(self) -> int:
        return self.scaled.dimension

    def predictor(self, names: tuple[str, ...]) -> TablePredictor:
        return TablePredictor(self, names)

    def described(self, names: tuple[str, ...]) -> list[list[str]]:
        return description.described(self)

    @property
    def notes(self) -> tuple[str, ...]:
        return description.notes(self)

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        member = self.members[rng.integers(len(self.members))]
        table = drawn_table(member, rng)
        # So much weight leaves no doubt about the parameters but what the draw has added.
        return replace(self, members=(replace(member, table=table, weight=1e12),))

    def faded(self, forget: float) -> "TableFit":
        members = tuple(member.faded(forget) for member in self.members)
        record = self.record._replace(weight=members[0].weight)
        return replace(
            self, members=members, log_likelihood=self.log_likelihood * forget, record=record
        )

    def update(self, rows: Rows, forget: float) -> Fit:
        earlier, count, family = self.faded(forget), 0, self.estimator
        members = earlier.members
        for block in rows.blocks(COLUMN_BLOCK):
            block = block.counted().informative()
            family, members = _widened(family, members, block)
            arranged = family.arranged(block)
            members, count = (
                tuple(_grown(member, arranged) for member in members),
                count + len(block),
            )
        if not count:
            raise NoRowsError("There are no rows to update with.")
        record = Record(self.record.rows + count, members[0].weight)
        return TableFit(family, members, 0.0, record).with_rows(rows, earlier.log_likelihood)

    def with_rows(self, rows: Rows, earlier: float) -> "TableFit":
        """The fit with the log-likelihood of these rows, on top of `earlier`."""
        self.__dict__["log_likelihood"] = earlier + self.predictor(rows.names).log_likelihood(rows)
        return self

    def checks(self) -> Verdicts:
        columns = self.estimator.columns
        labels = tuple(column.labels for column in columns if column.labels)
        return {
            "members": self.members
            and all(
                isinstance(kind, TableBeliefs)
                and kind.width == len(columns)
                and labels == (kind.labels.labels if kind.labels else ())
                for kind in (member.kind for member in self.members)
            )
        }

    def _products(self, member: Member) -> list[Product]:
        """A member's components, with their variables in the order of the columns."""
        order, cut = self.estimator.order, _beliefs(member).cut[0]
        positions = [order[:cut]] * bool(cut) + [[at] for at in order[cut:]]
        return [Product(part.parts, self.estimator.names, positions) for part in member.parts]


def _beliefs(member: Member) -> Any:
    return member.kind


def _cluster_weights(member: Member) -> Floats:
    weights = member.weights[: member.count]
    return weights / weights.sum()


def _grown(member: Member, block: Block) -> Member:
    """The member after these rows, with new clusters if many of them belong to none that it has."""
    explained = member.em(block).responsibilities(member.table.ravel(), block).sum(axis=0)
    strays = explained < block.row_weights / 2
    new = block.take(strays)
    if not member.junk or new.total_weight < max(2 * _FEWEST_ROWS, 0.05 * block.total_weight):
        return member.updated(block)
    new = grouped(new.take(slice(None, None, 1 + len(new) // 4096)))
    em = EM(member.kind, new, new.total_weight, member.table[member.count :, 1:])
    search = Search(em, new, np.random.default_rng(0), 4)
    best = max(
        (search.best(count) for count in range(1, min(4, len(new)) + 1)),
        key=lambda run: run.objectives[0],
    )
    found = Member.of(em, best.next_points[0])
    # The new clusters enter with a token weight, and earn the rest as the rows come in.
    sizes = found.weight * found.weights[: found.count]
    added = found.table[: found.count][sizes >= _FEWEST_ROWS]
    added[:, 0] = np.log(2 / member.weight)
    old = np.column_stack([np.log(member.weights), member.table[:, 1:]])
    alive = old[: member.count][member.weights[: member.count] * member.weight > 0.01]
    return replace(member, table=np.vstack([alive, added, old[member.count :]])).updated(block)


def _widened(
    family: Any, members: tuple[Member, ...], block: Any
) -> tuple[Any, tuple[Member, ...]]:
    """The model with room for a block's new labels, and for its range of numbers."""
    columns = list(family.columns)
    for at, (own, x) in enumerate(zip(columns, block.cells.T, strict=True)):
        if own.labels:
            columns[at] = own._replace(labels=block.labels[at])
        elif len(x := x[x == x]):
            low = min(own.low, float(x.min())) if own.shift is None else own.low
            whole = own.whole and bool((np.floor(x) == x).all())
            columns[at] = own._replace(whole=whole, low=low, high=max(own.high, float(x.max())))
    labels = tuple(own.labels for own in columns if own.labels)
    if labels and labels != _beliefs(members[0]).labels.labels:
        members = tuple(_with_labels(member, labels) for member in members)
    return replace(family, columns=tuple(columns)), members


def _with_labels(member: Member, labels: tuple[tuple[Label, ...], ...]) -> Member:
    kind = _beliefs(member)
    added = [len(new) - len(old) for new, old in zip(labels, kind.labels.labels, strict=True)]
    places, rare = np.repeat(kind.labels.starts[1:], added), 0.5 / (member.weight + 1)
    wider = replace(kind.labels, labels=labels)
    overall = np.insert(kind.overall, places, rare)[None]
    worths, filled = (np.insert(own, places, own[places - 1]) for own in (kind.worths, kind.filled))
    kind = replace(
        kind,
        labels=wider,
        overall=(overall / wider.totals(overall))[0],
        worths=worths,
        filled=filled,
    )
    return replace(
        member,
        kind=kind,
        table=np.insert(member.table, 1 + kind.cut[1] + places, np.log(rare), axis=1),
    )
