"""The answers of a model with a fit for each group: Bayes' rule over the groups' own answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers
from likely.data.block import Block
from likely.distributions.label_codes import encoded
from likely.distributions.mixture import Mixture
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.stack import chosen
from likely.errors import unknown
from likely.families.grouped_blend import blended_fill, blended_interval
from likely.families.questions import Columns, Questions


class GroupedQuestions(Questions):
    """The last column is the group. A row that lacks it may belong to any."""

    fit: Any

    @cached_property
    def each(self) -> list[Questions]:
        return [fit.questions(self.names[:-1]) for fit in self.fit.groups.values()]

    @property
    def block_rows(self) -> int:
        return max(min(own.block_rows for own in self.each) // (1 + len(self.each) // 64), 256)

    def log_density(self, block: Block) -> Floats:
        return scipy.special.logsumexp(self._log_joint(block), axis=0)

    def responsibilities(self, block: Block) -> Floats:
        return self._shares(block).T

    def score(self, block: Block, level: float) -> Columns:
        """A row is judged within its own group, or else its likeliest."""
        groups = self._shares(block).argmax(axis=0)
        scores = self._routed(block, groups, lambda own, rows: own.score(rows, level))
        if "reason" not in scores:  # a likelihood of the user's own gives none
            return scores | {"log_density": self.log_density(block)}
        scores["expected"] = np.where(scores["outlier"], scores["expected"].astype(object), None)
        self._flag_foreign(scores, block, groups)
        if len(odd := np.flatnonzero(scores["outlier"])):  # the label itself may be what is wrong
            unlabelled = _blanked(block.take(odd), -1)
            likeliest = self._shares(unlabelled).argmax(axis=0)
            again = self._routed(unlabelled, likeliest, lambda own, rows: own.score(rows, level))
            self._flag_foreign(again, unlabelled, likeliest)
            wrong = ~again["outlier"]
            scores["reason"][odd[wrong]] = self.names[-1]
            scores["expected"][odd[wrong]] = self.written(likeliest[wrong], len(self.names) - 1)
        return scores | {"log_density": self.log_density(block)}

    def predict(self, block: Block, column: int, level: float, probabilities: bool) -> Columns:
        if column == len(self.names) - 1 and self._pooled and not block.side:
            table = self._pooled.responsibilities(block.cells[:, :-1])
            return self.predicted_labels(table, column, probabilities)
        block = _blanked(block, column)
        shares = self._shares(block)
        if column == len(self.names) - 1:
            return self.predicted_labels(shares.T, column, probabilities)
        if column in self.labels:
            return self.predicted_labels(
                self._label_table(block, column, shares), column, probabilities
            )
        unsure = shares.max(axis=0) < 1 - 1e-9
        if unsure.any() and self._joint and not block.side:
            return super().predict(block, column, level, probabilities)
        answers = self._routed(
            block,
            shares.argmax(axis=0),
            lambda own, rows: own.predict(rows, column, level, probabilities),
        )
        if unsure.any():

            def ask(own: Questions, rows: Block, level: float) -> Floats:
                told = own.predict(rows, column, level, False)
                return np.array([told["lower"], told["upper"], told["prediction"]], dtype=float)

            asks = [partial(ask, own, self._for(own, block.take(unsure))[0]) for own in self.each]
            means, shares = np.array([one(level)[2] for one in asks]), shares[:, unsure]
            blend = *blended_interval(asks, shares, level), (shares * means).sum(axis=0)
            for name, values in zip(("lower", "upper", "prediction"), blend, strict=True):
                answers[name] = answers[name].astype(float)
                answers[name][unsure] = values
        return answers

    def impute(self, block: Block, rng: np.random.Generator | None) -> Columns:
        shares = self._shares(block)
        unsure = shares.max(axis=0) < 1 - 1e-9
        if unsure.any() and self._joint and not block.side:
            return super().impute(block, rng)
        groups = shares.argmax(axis=0) if rng is None else chosen(shares, rng)
        filled = self._routed(block, groups, lambda own, rows: own.impute(rows, rng))
        unsure &= np.isnan(block.cells[:, :-1]).any(axis=1)
        if rng is None and unsure.any():
            rows, shares = block.take(unsure), shares[:, unsure]
            fills = [own.impute(self._for(own, rows)[0], None) for own in self.each]
            for at, name in enumerate(self.names[:-1]):
                if at not in self.labels:
                    blend = blended_fill(np.array([own[name] for own in fills], float), shares)
                    filled[name][unsure] = np.where(
                        np.isnan(rows.cells[:, at]), blend, rows.cells[:, at]
                    )
        return filled | {self.names[-1]: self.written(groups, len(self.names) - 1)}

    def sample(self, n: int, given: dict[int, Any], rng: np.random.Generator) -> Columns:
        if self._joint:
            return super().sample(n, given, rng)
        row = np.full((1, len(self.names)), np.nan)
        for at, value in given.items():
            row[0, at] = (
                encoded(value, self.labels[at], self.names[at]) if at in self.labels else value
            )
        groups = chosen(self._shares(Block(row, labels=self.labels)).repeat(n, axis=1), rng)
        rest = {at: value for at, value in given.items() if at < len(self.names) - 1}
        blank = Block(row.repeat(n, axis=0), labels=self.labels)
        drawn = self._routed(blank, groups, lambda own, rows: own.sample(len(rows), rest, rng))
        return drawn | {self.names[-1]: self.written(groups, len(self.names) - 1)}

    @cached_property
    def _joint(self) -> bool:
        """Whether the groups' plain distributions answer for them, so that they mix exactly."""
        plain = all(type(own) is Questions and not own.labels for own in self.each)
        return plain and not self.fit.family.side and self.rows.stackable

    @cached_property
    def _pooled(self) -> RowWise | None:
        """The groups as one mixture of the other columns, if that is exact."""
        parts = [fit.distribution for fit in self.fit.groups.values()]
        return RowWise(Mixture(self.fit.shares, parts)) if self._joint else None

    def _log_joint(self, block: Block) -> Floats:
        """(groups, rows)."""
        codes, known = block.cells[:, -1], self.labels[len(self.names) - 1]
        for code in codes[codes >= len(known)][:1]:
            raise unknown(
                f"group of {self.names[-1]!r} called",
                block.labels[len(self.names) - 1][int(code)],
                known,
            )
        logs = np.full((len(self.each), len(block)), -np.inf)
        for code, (own, share) in enumerate(zip(self.each, self.fit.shares, strict=True)):
            if len(rows := np.flatnonzero((codes == code) | np.isnan(codes))):
                part, foreign = self._for(own, block.take(rows))
                found = own.log_density(part)
                logs[code, rows] = np.where(foreign.any(axis=1), -np.inf, np.log(share) + found)
        return logs

    def _shares(self, block: Block) -> Floats:
        logs, codes = self._log_joint(block), block.cells[:, -1]
        allowed = np.isnan(codes) | (codes == np.arange(len(logs))[:, None])
        before = np.where(allowed, np.log(self.fit.shares)[:, None], -np.inf)
        return scipy.special.softmax(np.where(logs.max(axis=0) > -np.inf, logs, before), axis=0)

    def _routed(
        self, block: Block, groups: Integers, ask: Callable[[Questions, Block], Columns]
    ) -> Columns:
        """Each row's answers, from its own group."""
        present = np.unique(groups).tolist() or [0]
        parts = [
            ask(self.each[g], self._for(self.each[g], block.take(groups == g))[0]) for g in present
        ]
        places = np.argsort(np.argsort(groups, kind="stable"))
        return {name: np.concatenate([part[name] for part in parts])[places] for name in parts[0]}

    def _for(self, own: Questions, block: Block) -> tuple[Block, Flags]:
        """The block as one group reads it, and the cells whose labels only other groups have.

        Those are emptied, unless the group has its own way with a new label.
        """
        mine = _recoded(own, block)
        foreign = np.zeros(mine.cells.shape, dtype=bool)
        if getattr(type(own), "cells", None) is Questions.cells:
            for at, known in own.labels.items():
                elsewhere = block.cells[:, at] < len(self.labels[at])
                foreign[:, at] = elsewhere & (mine.cells[:, at] >= len(known))
        if foreign.any():
            mine = replace(mine, cells=np.where(foreign, np.nan, mine.cells))
        return mine, foreign

    def _flag_foreign(self, scores: Columns, block: Block, groups: Integers) -> None:
        """A label that a row's group never had makes the row impossible."""
        for group in np.unique(groups).tolist() if len(self.labels) > 1 else ():
            rows = np.flatnonzero(groups == group)
            foreign = self._for(self.each[group], block.take(rows))[1]
            odd = foreign.any(axis=1)
            scores["tail_probability"][rows[odd]], scores["outlier"][rows[odd]] = 0, True
            scores["reason"][rows[odd]] = np.array(self.names, object)[foreign[odd].argmax(axis=1)]

    def _label_table(self, block: Block, column: int, shares: Floats) -> Floats:
        """(rows, labels): the probabilities for a column of labels, averaged over the groups."""
        table = np.zeros((len(block), len(self.labels[column])))
        for own, share in zip(self.each, shares, strict=True):
            if len(rows := np.flatnonzero(share)):
                told = own.predict(self._for(own, block.take(rows))[0], column, 0.5, True)
                for label, values in zip(own.labels[column], list(told.values())[2:], strict=True):
                    table[rows, self.labels[column].index(label)] += share[rows] * values
        return table


def without_group(block: Block) -> Block:
    last = block.cells.shape[1] - 1
    labels = {at: own for at, own in block.labels.items() if at != last}
    return replace(block, cells=block.cells[:, :last], labels=labels)


def _recoded(own: Questions, block: Block) -> Block:
    """The block in the codes of one group, whose labels may be fewer and in another order."""
    block = without_group(block)
    for at, known in own.labels.items():
        if block.labels[at][: len(known)] != known:
            labels = (*known, *(label for label in block.labels[at] if label not in known))
            codes = np.array([*map(labels.index, block.labels[at]), np.nan])
            cells = block.cells.copy()
            cells[:, at] = codes[np.nan_to_num(cells[:, at], nan=-1).astype(np.intp)]
            block = replace(block, cells=cells, labels={**block.labels, at: labels})
    return block


def _blanked(block: Block, column: int) -> Block:
    cells = block.cells.copy()
    cells[:, column] = np.nan
    return replace(block, cells=cells)
