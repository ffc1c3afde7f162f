"""The predictor of a fit for each group: Bayes' rule over the groups' own predictors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers, Label
from likely.core.distribution_predictor import DistributionPredictor
from likely.core.predictor import Conditional, Given, NamedArrays, Predictor, Tail
from likely.data.block import Block
from likely.distributions.composite.mixture import Mixture
from likely.distributions.label_codes import encoded
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.stack import chosen
from likely.errors import unknown
from likely.models.grouped.blending import blended_fill, blended_interval

_SURE = 1 - 1e-9


class GroupedPredictor(Predictor):
    """The last column is the group. A row that lacks it may belong to any, by their `weights`."""

    def __init__(
        self,
        groups: Sequence[Predictor],
        weights: Floats,
        names: tuple[str, ...],
        labels: Mapping[int, tuple[Label, ...]],
    ) -> None:
        super().__init__(names, labels)
        self.groups, self.weights, self.by = groups, weights, len(names) - 1
        least = min(group.block_rows for group in groups)
        self.block_rows = max(least // (1 + len(groups) // 64), 256)

    def log_density(self, block: Block) -> Floats:
        return scipy.special.logsumexp(self._log_joint(block), axis=0)

    def tail(self, block: Block) -> Tail:
        """A row is judged within its own group, or else its likeliest."""
        logs = self._log_joint(block)
        tails = self._tails_within(block, self._posterior(block, logs).argmax(axis=0))
        return Tail(scipy.special.logsumexp(logs, axis=0), tails.pop("probability"), tails)

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        columns, expected = np.empty(len(block), np.int64), np.empty(len(block))
        for group, rows in self._members(self._posterior(block).argmax(axis=0)):
            part, foreign = self.seen_by(group, block.take(rows))
            blamed, cells = group.oddest(part, level)
            for at in group.labels:
                cells[blamed == at] = self._shared_codes(part, cells[blamed == at], at)
            impossible = foreign.any(axis=1)
            columns[rows] = np.where(impossible, foreign.argmax(axis=1), blamed)
            expected[rows] = np.where(impossible, np.nan, cells)
        unlabelled = _blanked(block, self.by)  # the group's label itself may be what is wrong
        likeliest = self._posterior(unlabelled).argmax(axis=0)
        misplaced = self._tails_within(unlabelled, likeliest)["probability"] >= level
        return np.where(misplaced, self.by, columns), np.where(misplaced, likeliest, expected)

    def conditional(self, block: Block, column: int) -> Conditional:
        block = _blanked(block, column)
        return _Blend(self, block, column, self._posterior(block))

    def probabilities(self, block: Block, column: int) -> Floats:
        block = _blanked(block, column)
        posterior = self._posterior(block)
        if column == self.by:
            return posterior.T
        table = np.zeros((len(block), len(self.labels[column])))
        for group, weights in zip(self.groups, posterior, strict=True):
            if len(rows := np.flatnonzero(weights)):
                found = group.probabilities(self.seen_by(group, block.take(rows))[0], column)
                places = [self.labels[column].index(label) for label in group.labels[column]]
                table[rows[:, None], places] += weights[rows, None] * found
        return table

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        return self._filled(block, self._posterior(block), rng)

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        row = np.full((1, len(self.names)), np.nan)
        for at, value in given.items():
            labels = self.labels.get(at)
            row[0, at] = encoded(value, labels, self.names[at]) if labels else value
        codes = chosen(self._posterior(Block(row, labels=self.labels)).repeat(n, axis=1), rng)
        rest = {at: value for at, value in given.items() if at != self.by}
        drawn = self.routed(codes, lambda group, rows: group.draw(len(rows), rest, rng))
        return drawn | {self.names[-1]: self.written(codes, self.by)}

    def responsibilities(self, block: Block) -> Floats:
        return self._posterior(block).T

    @property
    def component_numbers(self) -> Integers:
        return np.arange(len(self.groups))

    @property
    def reasons(self) -> Sequence[int]:
        within = self.groups[0].reasons
        return [*within, self.by] if within else ()

    @property
    def draw_rows(self) -> int:
        return 256 * len(self.groups)

    def written(self, cells: Any, column: int) -> Any:
        if column in self.labels:
            return super().written(cells, column)
        return self.groups[0].written(cells, column)

    def routed(
        self, codes: Integers, ask: Callable[[Predictor, Integers], NamedArrays]
    ) -> NamedArrays:
        """Each row's answers, from `ask(its group, the positions of that group's rows)`."""
        parts = [ask(group, rows) for group, rows in self._members(codes)]
        places = np.argsort(np.argsort(codes, kind="stable"))
        return {name: np.concatenate([part[name] for part in parts])[places] for name in parts[0]}

    def for_group(self, code: int, block: Block) -> Block:
        return self.seen_by(self.groups[code], block)[0]

    def seen_by(self, group: Predictor, block: Block) -> tuple[Block, Flags]:
        """The block as one group reads it, and the cells whose labels only other groups have.

        Those are emptied, unless the group scores new labels itself.
        """
        part = _recoded(without_group(block), group.labels)
        foreign = np.zeros(part.cells.shape, dtype=bool)
        if not group.scores_new_labels:
            for at, known in group.labels.items():
                elsewhere = block.cells[:, at] < len(self.labels[at])
                foreign[:, at] = elsewhere & (part.cells[:, at] >= len(known))
        if foreign.any():
            part = replace(part, cells=np.where(foreign, np.nan, part.cells))
        return part, foreign

    def _members(self, codes: Integers) -> Iterator[tuple[Predictor, Integers]]:
        """Each group that has rows, with their positions. With no rows, the first has them all."""
        for code in np.unique(codes).tolist() or [0]:
            yield self.groups[code], np.flatnonzero(codes == code)

    def _log_joint(self, block: Block) -> Floats:
        """(groups, rows)."""
        codes, known = block.cells[:, -1], self.labels[self.by]
        if len(new := codes[codes >= len(known)]):
            label = block.labels[self.by][int(new[0])]
            raise unknown(f"group of {self.names[-1]!r} called", label, known)
        logs = np.full((len(self.groups), len(block)), -np.inf)
        for code, (group, weight) in enumerate(zip(self.groups, self.weights, strict=True)):
            if len(rows := np.flatnonzero((codes == code) | np.isnan(codes))):
                part, foreign = self.seen_by(group, block.take(rows))
                found = np.log(weight) + group.log_density(part)
                logs[code, rows] = np.where(foreign.any(axis=1), -np.inf, found)
        return logs

    def _posterior(self, block: Block, log_joint: Floats | None = None) -> Floats:
        """(groups, rows). A row that is impossible in them all keeps the prior."""
        logs = self._log_joint(block) if log_joint is None else log_joint
        codes = block.cells[:, -1]
        allowed = np.isnan(codes) | (codes == np.arange(len(logs))[:, None])
        prior = np.where(allowed, np.log(self.weights)[:, None], -np.inf)
        return scipy.special.softmax(np.where(logs.max(axis=0) > -np.inf, logs, prior), axis=0)

    def _tails_within(self, block: Block, codes: Integers) -> NamedArrays:
        """A label that a row's group never had makes the row impossible."""

        def tails(group: Predictor, rows: Integers) -> NamedArrays:
            part, foreign = self.seen_by(group, block.take(rows))
            tail = group.tail(part)
            return {"probability": np.where(foreign.any(axis=1), 0, tail.probability), **tail.more}

        return self.routed(codes, tails)

    def _filled(self, block: Block, posterior: Floats, rng: np.random.Generator | None) -> Floats:
        codes = posterior.argmax(axis=0) if rng is None else chosen(posterior, rng)
        cells = np.column_stack([block.cells[:, :-1], codes])
        for group, rows in self._members(codes):
            cells[rows, :-1] = self._filled_by(group, block.take(rows), rng)
        empty = np.isnan(block.cells[:, :-1])
        unsure = (posterior.max(axis=0) < _SURE) & empty.any(axis=1)
        if rng is None and unsure.any():
            fills = np.array(
                [self._filled_by(one, block.take(unsure), None) for one in self.groups]
            )
            for at in range(self.by):
                if at not in self.labels:
                    blend = blended_fill(fills[:, :, at], posterior[:, unsure])
                    cells[unsure, at] = np.where(empty[unsure, at], blend, cells[unsure, at])
        return cells

    def _filled_by(self, group: Predictor, block: Block, rng: np.random.Generator | None) -> Floats:
        part = self.seen_by(group, block)[0]
        cells = group.fill(part, rng)
        for at in group.labels:
            cells[:, at] = self._shared_codes(part, cells[:, at], at)
        return cells

    def _shared_codes(self, part: Block, codes: Floats, column: int) -> Floats:
        """One group's codes, as those of the whole model."""
        return _translated(codes, part.labels[column], self.labels[column])


class ExactGroups(GroupedPredictor):
    """Groups that mix exactly, so that one mixture answers for rows whose group is in doubt.

    `mixtures` makes that of all the columns, and that of all but the group's. Both can be large.
    """

    def __init__(
        self,
        groups: Sequence[Predictor],
        weights: Floats,
        names: tuple[str, ...],
        labels: Mapping[int, tuple[Label, ...]],
        mixtures: Callable[[], tuple[Mixture, Mixture]],
    ) -> None:
        super().__init__(groups, weights, names, labels)
        self._mixtures = mixtures

    def conditional(self, block: Block, column: int) -> Conditional:
        if np.isnan(block.cells[:, -1]).any() and not block.side and self._joint:
            return self._joint.conditional(block, column)
        return super().conditional(block, column)

    def probabilities(self, block: Block, column: int) -> Floats:
        if not block.side and self._joint:
            return self._unlabelled.responsibilities(block.cells[:, :-1])
        return super().probabilities(block, column)

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        posterior = self._posterior(block)
        if (posterior.max(axis=0) < _SURE).any() and not block.side and self._joint:
            return self._joint.fill(block, rng)
        return self._filled(block, posterior, rng)

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        return self._joint.draw(n, given, rng) if self._joint else super().draw(n, given, rng)

    @cached_property
    def _joint(self) -> DistributionPredictor | None:
        joint = DistributionPredictor(self._mixtures()[0], self.names, self.labels)
        return joint if joint.rows.stackable else None

    @cached_property
    def _unlabelled(self) -> RowWise:
        return RowWise(self._mixtures()[1])


@dataclass(frozen=True)
class _Blend:
    """A column's distribution in each row's own group, or if that is in doubt, over them all."""

    whole: GroupedPredictor
    block: Block
    column: int
    posterior: Floats

    def mean(self) -> Floats:
        means = self._within(lambda one: {"mean": one.mean()})["mean"].astype(float)
        if self._unsure.any():
            each = np.array([one.mean() for one in self._of_unsure()])
            means[self._unsure] = (self.posterior[:, self._unsure] * each).sum(axis=0)
        return means

    def interval(self, level: float) -> tuple[Floats, Floats]:
        ends = self._within(lambda one: {"ends": np.column_stack(one.interval(level))})["ends"]
        ends = ends.T.astype(float)
        if self._unsure.any():
            weights = self.posterior[:, self._unsure]
            ends[:, self._unsure] = blended_interval(self._of_unsure(), weights, level)
        return ends[0], ends[1]

    @cached_property
    def _unsure(self) -> Flags:
        return self.posterior.max(axis=0) < _SURE

    def _of(self, group: Predictor, rows: Integers | Flags) -> Conditional:
        return group.conditional(self.whole.seen_by(group, self.block.take(rows))[0], self.column)

    def _within(self, ask: Callable[[Conditional], NamedArrays]) -> NamedArrays:
        codes = self.posterior.argmax(axis=0)
        return self.whole.routed(codes, lambda group, rows: ask(self._of(group, rows)))

    def _of_unsure(self) -> Iterator[Conditional]:
        return (self._of(group, self._unsure) for group in self.whole.groups)


def without_group(block: Block) -> Block:
    last = block.cells.shape[1] - 1
    labels = {at: known for at, known in block.labels.items() if at != last}
    return replace(block, cells=block.cells[:, :last], labels=labels)


def _recoded(block: Block, labels: Mapping[int, tuple[Label, ...]]) -> Block:
    """The block in the codes of one group, whose labels may be fewer and in another order."""
    for at, known in labels.items():
        if block.labels[at][: len(known)] != known:
            every = (*known, *(label for label in block.labels[at] if label not in known))
            cells = block.cells.copy()
            cells[:, at] = _translated(cells[:, at], block.labels[at], every)
            block = replace(block, cells=cells, labels={**block.labels, at: every})
    return block


def _translated(codes: Floats, old: Sequence[Label], new: Sequence[Label]) -> Floats:
    """Positions among `old` labels as positions among `new` ones, and empty where there is none."""
    places = {label: place for place, label in enumerate(new)}
    table = np.array([*(places.get(label, np.nan) for label in old), np.nan])
    return table[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def _blanked(block: Block, column: int) -> Block:
    cells = block.cells.copy()
    cells[:, column] = np.nan
    return replace(block, cells=cells)
