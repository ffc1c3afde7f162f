"""Columns of labels."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.checks import Verdicts, are_labels
from likely.distributions.label_codes import decoded
from likely.models.table.columns.base import ColumnType, Encoded
from likely.models.table.columns.counts import unseen_probability
from likely.outlines import shortened
from likely.registry import saveable

MOST_STATES = 256
_FEW_LABELS, _RARE = 20, 5  # among more labels than this, one with fewer rows than that is pooled


@saveable
@dataclass(frozen=True)
class Labels(ColumnType):
    """Each label is a state of one latent label, which the rare ones share.

    Attributes:
        weights: each label's weight, by which those of one state divide its probability.
        pooling: each label's state.
        novelty: the chance of a new label.
    """

    labels: tuple[Label, ...]
    weights: tuple[float, ...]
    pooling: tuple[int, ...]
    novelty: float

    body, clock, piles, sentinels = None, False, (), ()

    @classmethod
    def of(cls, labels: tuple[Label, ...], counts: Floats) -> Self:
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        common = (ranks < MOST_STATES - 1) & ((counts >= _RARE) | (len(labels) <= _FEW_LABELS))
        states = np.where(common, common.cumsum() - 1, common.sum())
        novelty = unseen_probability(counts) if labels[1:] else change_probability(counts.sum())
        return cls(labels, tuple(counts.tolist()), tuple(states.tolist()), novelty)

    def checks(self) -> Verdicts:
        count, states = len(self.labels), set(self.pooling)
        return {
            "labels": count and are_labels(self.labels),
            "weights": len(self.weights) == count and all(0 < w < math.inf for w in self.weights),
            "pooling": len(self.pooling) == count and states == set(range(len(states))),
            "novelty": 0 < self.novelty <= 1,
        }

    @cached_property
    def counts(self) -> Floats:
        return np.array(self.weights, float)

    @cached_property
    def states(self) -> Integers:
        return np.array(self.pooling, np.int64)

    @property
    def kind(self) -> str:
        return "label" if self.labels[1:] else "constant"

    @cached_property
    def state_counts(self) -> tuple[int, ...]:
        return (int(self.states.max()) + 1,) if self.labels[1:] else ()

    @cached_property
    def shares(self) -> Floats:
        """Each label's probability, given its state."""
        return self.counts / np.bincount(self.states, self.counts)[self.states]

    @cached_property
    def pooled(self) -> Any:
        """Which labels share their state."""
        return np.bincount(self.states)[self.states] > 1

    def encode(self, cells: Floats) -> Encoded:
        states = (self._looked_up(cells, self.states, np.nan, np.nan) for _ in self.state_counts)
        return Encoded(None, list(states))

    def log_factors(self, cells: Floats) -> Floats:
        return self._looked_up(cells, np.log(self.shares), math.log(self.novelty), 0)

    def novelties(self, cells: Floats) -> Floats:
        return np.where(cells >= len(self.labels), self.novelty, 1)

    def decode(
        self, latent: Encoded, count: int, rng: np.random.Generator, centres: Floats | None
    ) -> Floats:
        if not latent.states:
            return np.zeros(count)
        order = np.argsort(self.states, kind="stable")
        if not self.pooled.any():
            return order[latent.states[0].astype(np.intp)].astype(float)
        # The shares of each state add up to 1, so state k has the stretch from k to k + 1.
        places = self.shares[order].cumsum()[:-1].searchsorted(latent.states[0] + rng.random(count))
        return order[places].astype(float)

    def probabilities(self, of_states: Floats) -> Floats:
        """The labels' probabilities from the states', along the last axis."""
        return of_states[..., self.states] * self.shares

    def updated(self, cells: Floats, weights: Floats, labels: tuple[Label, ...]) -> Self:
        seen, added = cells == cells, len(labels) - len(self.labels)
        arrived = np.bincount(cells[seen].astype(np.intp), weights[seen], len(labels))
        counts = np.maximum(arrived + np.pad(self.counts, (0, added)), 1e-9)
        new = self.states.max() + 1 + np.arange(added)
        rarest = self.states[self.counts.argmin()]
        states = np.r_[self.states, np.where(new < MOST_STATES, new, rarest)]
        return replace(self.of(labels, counts), pooling=tuple(states.tolist()))

    def faded(self, forget: float) -> Self:
        return self.reweighted(forget)

    def reweighted(self, factors: Floats | float) -> Self:
        """With each label's weight multiplied by its factor."""
        return replace(self, weights=tuple(np.maximum(self.counts * factors, 1e-100).tolist()))

    def written(self, cells: Floats) -> Any:
        if not (empty := ~(cells < len(self.labels))).any():  # a new label has no code here
            return decoded(cells, self.labels)
        return np.where(empty, None, decoded(np.where(empty, 0, cells), self.labels).astype(object))

    def shown(self, cell: float) -> str:
        return shortened(self.labels[int(cell)], 24)

    def described(self) -> str:
        if self.kind == "constant":
            return f"always {self.shown(0)}"
        pooled = np.count_nonzero(self.pooled)
        return f"{len(self.labels):,} labels" + f", {pooled:,} of them rare" * bool(pooled)

    def _looked_up(self, cells: Floats, values: Any, new: float, empty: float) -> Floats:
        places = np.minimum(np.fmax(cells, -1), len(self.labels)).astype(np.intp)
        return np.append(values, [new, empty])[places]


def change_probability(weight: float) -> float:
    """The chance given to a change in a column that was constant."""
    return min(1 / (weight + 1) ** 2, 1e-4)
