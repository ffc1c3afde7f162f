"""The answers of a model with a fit for each group: Bayes' rule over the groups' own answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.data.block import Block
from likely.distributions.label_codes import encoded
from likely.distributions.rows.stack import chosen
from likely.errors import unknown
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
        scores["expected"] = np.where(scores["outlier"], scores["expected"].astype(object), None)
        if len(odd := np.flatnonzero(scores["outlier"])):  # the label itself may be what is wrong
            unlabelled = _blanked(block.take(odd), -1)
            likeliest = self._shares(unlabelled).argmax(axis=0)
            again = self._routed(unlabelled, likeliest, lambda own, rows: own.score(rows, level))
            wrong = ~again["outlier"]
            scores["reason"][odd[wrong]] = self.names[-1]
            scores["expected"][odd[wrong]] = self.written(likeliest[wrong], len(self.names) - 1)
        return scores | {"log_density": self.log_density(block)}

    def predict(self, block: Block, column: int, level: float, probabilities: bool) -> Columns:
        block = _blanked(block, column)
        shares = self._shares(block)
        if column == len(self.names) - 1:
            return self.predicted_labels(shares.T, column, probabilities)
        if shares.max(axis=0).min() < 1 and self._joint:
            return super().predict(block, column, level, probabilities)
        groups = shares.argmax(axis=0)
        return self._routed(
            block, groups, lambda own, rows: own.predict(rows, column, level, probabilities)
        )

    def impute(self, block: Block, rng: np.random.Generator | None) -> Columns:
        shares = self._shares(block)
        if shares.max(axis=0).min() < 1 and self._joint:
            return super().impute(block, rng)
        groups = shares.argmax(axis=0) if rng is None else chosen(shares, rng)
        filled = self._routed(block, groups, lambda own, rows: own.impute(rows, rng))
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
                logs[code, rows] = np.log(share) + own.log_density(_for(own, block.take(rows)))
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
        parts = [ask(self.each[g], _for(self.each[g], block.take(groups == g))) for g in present]
        places = np.argsort(np.argsort(groups, kind="stable"))
        return {name: np.concatenate([part[name] for part in parts])[places] for name in parts[0]}


def without_group(block: Block) -> Block:
    last = block.cells.shape[1] - 1
    labels = {at: own for at, own in block.labels.items() if at != last}
    return replace(block, cells=block.cells[:, :last], labels=labels)


def _for(own: Questions, block: Block) -> Block:
    """The block as one group reads it, whose labels may be fewer and in another order."""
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
