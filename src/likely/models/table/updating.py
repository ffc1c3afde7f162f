"""Updating a table model, which keeps none of its rows.

A few rows are taken in by online EM, in which a row that fits no cluster starts one. Once enough
have come, or a column has outgrown its type, the model is searched for afresh by rehearsal: rows
drawn from it stand for the old ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.support import COLUMN_BLOCK
from likely.data.block import Block
from likely.data.fold import Blocks, NoRowsError
from likely.data.survey import EVENLY, grouped, survey
from likely.models.labels.components import CurrentLabels
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.trimming import subsample
from likely.models.normal.variational import NormalBeliefs
from likely.models.table.beliefs import beliefs_of
from likely.models.table.columns.counts import ValueCounts
from likely.models.table.columns.date import Date
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.encoding import Encoding
from likely.models.table.ensemble import FEWEST_ROWS, Ensemble
from likely.models.table.reading.association import LazyFeatures
from likely.models.table.reading.dates import read_date
from likely.models.table.reading.numbers import read_number, sentinels_of
from likely.models.table.ruled import Ruled, rules_of
from likely.models.table.search import SEARCHED_ROWS
from likely.models.table.sketch import observed, sketch_of
from likely.registry import saveable

_DUE, _MISFITS_DUE = 1 / 3, 0.002  # shares of all the weight
_FEWEST_DRAWS, _MOST_DRAWS = 1500, 2**15
_MOST_NEWBORN, _MOST_CLUSTERS = 6, 64
_SEED_ROWS = 0.5  # the weight that a new cluster starts with


class Arrivals(NamedTuple):
    """Some new rows: the types and rules after them, and the weight of those that fit no type."""

    ruled: Ruled
    rows: int
    weight: float
    misfits: float


@saveable
class Backlog(NamedTuple):
    """The weight of the rows that came since the last search, and of the misfits among them."""

    weight: float = 0.0
    misfits: float = 0.0

    def checks(self) -> dict[str, bool]:
        return {"weight": 0 <= self.weight < np.inf, "misfits": 0 <= self.misfits < np.inf}

    def after(self, new: Arrivals) -> "Backlog":
        return Backlog(self.weight + new.weight, self.misfits + new.misfits)

    def faded(self, forget: float) -> "Backlog":
        return Backlog(self.weight * forget, self.misfits * forget)

    def is_due(self, weight: float) -> bool:
        return self.weight > _DUE * weight or self.misfits > _MISFITS_DUE * weight


NO_BACKLOG = Backlog()


def read_in(rows: Blocks, ruled: Ruled) -> Arrivals:
    (rules, encoding), count, weight, misfits = ruled, 0, 0.0, 0.0
    for block in _usable(rows):
        columns, weights = [], block.row_weights
        unfit = np.zeros(len(block), bool)
        for at, (column, cells) in enumerate(zip(encoding.columns, block.cells.T, strict=True)):
            columns.append(column := column.updated(cells, weights, block.labels.get(at, ())))
            unfit |= column.misfits(cells)
        encoding = Encoding(columns)
        if rules:
            rules = rules.updated(encoding.rule_values(block.cells), block.weights)
        count, weight = count + len(block), weight + block.total_weight
        misfits += float(weights[unfit].sum())
    if not count:
        raise NoRowsError("There are no rows to update with.")
    return Arrivals(Ruled(rules, encoding), count, weight, misfits)


def _usable(rows: Blocks) -> Iterator[Block]:
    blocks = (block.counted().informative() for block in rows.blocks(COLUMN_BLOCK))
    return (block for block in blocks if len(block))


@dataclass(frozen=True)
class Rehearsal:
    """Rows drawn from a model, which have its weight between them, and then new rows."""

    drawn: Block
    new: Blocks
    count: int

    remote = False

    @classmethod
    def of(cls, ruled: Ruled, ensemble: Ensemble, new: Blocks, new_count: int) -> "Rehearsal":
        encoding, rng = ruled.encoding, np.random.default_rng(0)
        latent = _drawn(ensemble, SEARCHED_ROWS - new_count, rng)
        empty = np.full((len(latent), len(encoding.columns)), np.nan)
        cells = encoding.decode(latent.cells, empty, rng)
        for column, x in zip(encoding.columns, cells.T, strict=True):
            if isinstance(column, Number) and (body := column.body):  # so that no range creeps
                strayed = np.flatnonzero(((x < body.low) | (x > body.high)) & ~column.piled(x))
                reflected = 2 * np.clip(x[strayed], body.low, body.high) - x[strayed]
                x[strayed] = body.nearest(np.clip(reflected, body.low, body.high))
        cells = ruled.repaired(cells, np.isnan(empty), rng)
        return cls(Block(cells, latent.weights), new, len(cells) + new_count)

    def blocks(self, size: int) -> Iterator[Block]:
        yield from self.drawn.blocks(size)
        for block in self.new.blocks(size):
            yield Block(block.cells, block.row_weights, len(self.drawn) + block.offset)


def _drawn(ensemble: Ensemble, room: int, rng: np.random.Generator) -> Block:
    """Latent rows that stand for the model's. A few for each, if there is `room`, are steadier."""
    weight = ensemble.best.weight
    count = int(np.clip(min(3 * weight, max(room, weight)), _FEWEST_DRAWS, _MOST_DRAWS))
    finest = ensemble.sketch or max(ensemble.members, key=lambda member: member.count)
    cells = observed(finest).distribution._draw_cells(count, rng)
    return Block(cells, np.full(count, weight / count))


def reread(both: Rehearsal, ruled: Ruled, names: Sequence[str], finds_rules: bool) -> Ruled:
    """The types of all the rows. Rules are sought again if most of the rows are real ones."""
    old = ruled.encoding.columns
    sample = subsample(survey(both, len(old), SEARCHED_ROWS, 0, reference=EVENLY), SEARCHED_ROWS)
    weights, columns = sample.row_weights, list(old)
    pairs = list(zip(old, ruled.encoding.known(sample.cells).T, strict=True))
    others = LazyFeatures(
        [(x, bool(c.labels)) for c, x in pairs if not isinstance(c, Date)], weights
    )
    for at, (column, cells) in enumerate(pairs):
        if isinstance(column, Labels):
            columns[at] = Labels.of(column.labels, column.counts)
        elif np.isnan(cells).all():
            continue
        elif isinstance(column, Date):
            columns[at] = read_date(cells, weights, column.spelling, others, column.trend.sentinels)
        elif isinstance(column, Number):
            seen = ValueCounts.of(cells, weights)
            found = () if column.literal else sentinels_of(seen)
            sentinels = tuple(sorted({*column.sentinels, *found}))
            number = read_number(seen.where(~np.isin(seen.values, found)), sentinels, column.clock)
            columns[at] = replace(number, literal=column.literal)
    encoding, rules = Encoding(columns), ruled.rules
    if finds_rules and both.count - len(both.drawn) > both.drawn.total_weight:
        new = subsample(
            survey(both.new, len(old), SEARCHED_ROWS, 0, reference=EVENLY), SEARCHED_ROWS
        )
        rules = rules_of(new, encoding, names)
        old_rows = both.drawn.take(slice(max(int(both.drawn.total_weight), 1)))
        rules = rules.updated(encoding.rule_values(old_rows.cells))
    return Ruled(rules, encoding) if encoding.width else ruled


def grown(ensemble: Ensemble, encoding: Encoding, rows: Blocks) -> Ensemble:
    """The ensemble after steps of online EM. The encoding may have more states than it knows."""
    members = [_with_states(member, encoding.state_counts) for member in ensemble.members]
    groups, sketch = ensemble.group_count, ensemble.sketch
    sketch = sketch or sketch_of(_drawn(ensemble, 0, np.random.default_rng(0)), ensemble.best)
    sketch = _with_states(sketch, encoding.state_counts)
    for block in _usable(rows):
        latent = grouped(encoding.encode_block(block))
        best, *others = (_recentred(_seeded(one, latent).updated(latent)) for one in members)
        best, groups = _pruned(best, groups)
        members = [best, *(_pruned(member, 1)[0] for member in others)]
        sketch = _seeded(sketch, latent).updated(latent)
    uncounted = members[0].count - groups
    return replace(ensemble, members=tuple(members), uncounted=uncounted, sketch=sketch)


def _seeded(member: FittedMixture, block: Block) -> FittedMixture:
    """With a new cluster at each of a few rows that the background would otherwise take."""
    kind, rng = beliefs_of(member), np.random.default_rng(len(member.table))
    if kind.wide:  # one row cannot tell so many means
        return member
    for _ in range(min(_MOST_NEWBORN, _MOST_CLUSTERS - member.count)):
        member = member.ready_for(block)
        explained = member.em(block).responsibilities(member.table.ravel(), block).sum(axis=0)
        if not len(block := block.take(explained < block.row_weights / 2)):
            break
        row, parameters = block.cells[rng.integers(len(block))], list[Floats]()
        if isinstance(numbers := kind.numbers, NormalBeliefs):
            # The cluster starts a little way off, so that it does not hold the row itself.
            offset = np.linalg.cholesky(numbers.spread) @ rng.standard_normal(numbers.width) / 2
            mean = row[: numbers.width] + offset
            parameters += [np.where(mean == mean, mean, numbers.centre), numbers.spread.ravel()]
        if labels := kind.labels:
            states = labels.starts[:-1] + row[kind.cut[0] :]
            counts = kind.worths * kind.overall + _SEED_ROWS * np.isin(
                np.arange(labels.size), states
            )
            parameters.append(np.log(counts))
        newborn = np.concatenate([[np.log(_SEED_ROWS / member.weight)], *parameters])
        table = np.column_stack([np.log(member.weights), member.table[:, 1:]])
        member = replace(member, table=np.insert(table, member.count, newborn, axis=0))
    return member


def _recentred(member: FittedMixture) -> FittedMixture:
    """With the labels' prior at their present shares, or it would hold them at the old ones."""
    kind, table = beliefs_of(member), member.table.copy()
    if not (labels := kind.labels):
        return member
    sizes = member.weight * member.weights[: member.count]
    rows, counts = kind.label_counts(labels, table[: member.count, 1:], sizes)
    totals = counts.sum(axis=0, keepdims=True) + 0.5
    overall = (totals / labels.totals(totals))[0]
    shares = (counts + kind.worths * overall) / (rows + kind.worths)
    table[: member.count, 1 + kind.cut[1] :] = np.log(shares)
    return replace(member, kind=replace(kind, overall=overall), table=table)


def _pruned(member: FittedMixture, groups: int) -> tuple[FittedMixture, int]:
    """Without all but the heaviest few of the small clusters after the first `groups`.

    The number of groups comes second, with any of those that have grown large enough.
    """
    sizes = member.weight * member.weights[groups : member.count]
    order, large = np.argsort(-sizes, kind="stable"), int(np.count_nonzero(sizes >= FEWEST_ROWS))
    kept = np.r_[:groups, groups + order[: large + _MOST_NEWBORN], member.count : len(member.table)]
    return replace(member, table=member.table[kept]), groups + large


def _with_states(member: FittedMixture, state_counts: list[int]) -> FittedMixture:
    """The member with room for the states of new labels."""
    kind = beliefs_of(member)
    added = np.subtract(state_counts, kind.layout[1]).astype(np.intp)
    if not (kind.labels and added.any()):
        return member
    places, rare = np.repeat(kind.labels.starts[1:], added), 0.5 / (member.weight + 1)
    narrower, wider = (
        kind.labels,
        replace(kind.labels, labels=tuple(tuple(range(count)) for count in state_counts)),
    )
    overall = np.insert(kind.overall, places, rare)[None]
    worths, filled = (np.insert(x, places, x[places - 1]) for x in (kind.worths, kind.filled))
    overall = (overall / wider.totals(overall))[0]
    kind = replace(kind, labels=wider, overall=overall, worths=worths, filled=filled)
    # Each component has the new state from the prior alone.
    sizes = member.weight * member.weights[:, None] * filled[places + np.arange(len(places))]
    prior = (worths * overall)[places + np.arange(len(places))]
    logs = np.log(prior / (sizes + worths[places + np.arange(len(places))]))
    parameters = member.table[:, 1 + kind.cut[1] :]
    shares = np.log(CurrentLabels(narrower, parameters).probabilities)
    table = np.hstack([member.table[:, : 1 + kind.cut[1]], np.insert(shares, places, logs, axis=1)])
    return replace(member, kind=kind, table=table)
