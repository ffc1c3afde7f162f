"""Boosted trees, and how they are grown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from likely.arrays import Bytes, Flags, Floats, Integers
from likely.checks import are_positions, typed
from likely.kernels.boosting import (
    CHANCE,
    FITTED,
    GAINS,
    LOSS,
    SCALE,
    SPLITS,
    WATCHED,
    add_trees,
    boost,
)
from likely.kernels.tree_growth import FEATURE, GROUP, LEAF, MASK
from likely.registry import saveable

_ROUNDS = 8  # trees that are grown between two looks at the held-out rows
_MOST_FEATURES, _FEATURE_SHARE = 16, 0.7  # that one tree may split on
_BYTES_PER_SPLIT = 11
_LUCKIEST = 10  # what the best of a tree's many possible splits gains by chance, over any one


@saveable
@dataclass(frozen=True)
class Forest:
    """Trees whose leaves each hold a value for every output. See `kernels.tree_growth`.

    Attributes:
        sizes: each tree's number of splits, which is one less than that of its leaves.
        leaves, features, masks: for each split, the leaf that it parts, and by which bins.
        values: (outputs, leaves).
    """

    sizes: Integers
    leaves: Bytes
    features: NDArray[np.uint16]
    masks: Integers
    values: NDArray[np.float16]

    @classmethod
    def of(cls, sizes: Integers, splits: Integers, values: Floats) -> Self:
        leaves, features = splits[:, LEAF].astype(np.uint8), splits[:, FEATURE].astype(np.uint16)
        halves = np.clip(values, -6e4, 6e4).astype(np.float16, order="C")
        return cls(sizes, leaves, features, splits[:, MASK].copy(), halves)

    @classmethod
    def bare(cls, outputs: int) -> Self:
        return cls.of(np.zeros(0, np.int64), np.zeros((0, 3), np.int64), np.zeros((outputs, 0)))

    def checks(self) -> dict[str, bool]:
        trees, splits = self.sizes.size, self.masks.size
        return {
            "sizes": are_positions(self.sizes, 256, trees) and self.sizes.sum() == splits,
            "leaves": typed(self.leaves, np.uint8, splits),
            "features": typed(self.features, np.uint16, splits),
            "masks": typed(self.masks, np.int64, splits),
            "values": typed(self.values, np.float16, *self.values.shape[:1], splits + trees)
            and bool(np.isfinite(self.values).all()),
        }

    def fits(self, features: int, outputs: int) -> bool:
        return len(self.values) == outputs and bool((self.features < features).all())

    @property
    def bytes(self) -> int:
        return self.values.nbytes + _BYTES_PER_SPLIT * len(self.masks)

    def joined(self, other: "Forest", share: float = 1.0) -> "Forest":
        """These trees, and then `share` of the other's."""
        sizes, splits = np.r_[self.sizes, other.sizes], np.r_[self._splits, other._splits]
        return Forest.of(sizes, splits, np.c_[self._values, share * other._values])

    def added_to(self, start: Floats, bins: Bytes) -> Floats:
        """The scores (outputs, rows) of these rows, from their `start`."""
        scores = np.array(start, order="C")
        add_trees(bins, self.sizes, self._splits, self._values, scores)
        return scores

    @cached_property
    def _splits(self) -> Integers:
        return np.column_stack([self.leaves, self.features, self.masks]).astype(np.int64)

    @cached_property
    def _values(self) -> Floats:
        return self.values.astype(float)


class Settings(NamedTuple):
    """How to boost. See `kernels.boosting.boost`.

    Growth stops when the last `patience` trees took less than `tolerance` off the held-out rows'
    root mean square error, or when the trees fill `room` bytes.
    """

    rate: float
    leaves: int
    least: int
    ridge: float
    hurdle: float
    patience: int
    tolerance: float
    room: float


class Grower:
    """Grows trees for one target. Each tree sees half the rows, and the features that have paid.

    Its methods take `data`: the rows' targets, and their weights in the fit and the held-out loss.

    Args:
        bins: (features, rows), of which only those `allowed` are split on.
        ranked: whether the target's classes have an order.
    """

    def __init__(
        self,
        bins: Bytes,
        ordered: Flags,
        allowed: Integers,
        loss: int,
        rng: np.random.Generator,
        ranked: bool = False,
    ) -> None:
        self.bins, self.allowed, self.loss = bins, allowed, loss
        self.rng, self.ranked = rng, ranked
        self.about = np.array([ordered, bins.max(axis=1) + 1.0, bins.min(axis=1) == 0], float)
        self.gains = np.zeros(len(bins))  # of each feature's splits, beyond chance
        self._recent, self._offered = np.zeros(len(bins)), np.full(len(bins), 1e-3)

    def stopped_early(self, data: Floats, start: Floats, settings: Settings) -> Forest:
        """As many trees as help the held-out rows."""
        scores, weight = np.array(start, order="C"), data[WATCHED].sum()
        rounds, used = [], 0
        if not (weight and len(self.allowed)):
            return Forest.bare(len(start))
        while True:
            rounds.append(self._boost(data, scores, settings, _ROUNDS))
            losses = np.concatenate([record[:, LOSS] for record, _, _ in rounds]) / weight
            errors = losses if self.loss == SCALE else np.sqrt(losses)
            earlier = errors[: -settings.patience].min(initial=np.inf)
            used += (rounds[-1][0][:, SPLITS] + 1).sum() * (_BYTES_PER_SPLIT + 2 * len(start))
            if not (earlier - errors.min() > settings.tolerance and used < settings.room):
                return self._forest(rounds, int(errors.argmin()))

    def on_all_rows(self, data: Floats, scores: Floats, settings: Settings, count: int) -> Forest:
        """`count` trees, which are fitted to the held-out rows too, and added to `scores`."""
        if not count:
            return Forest.bare(len(scores))
        data = data.copy()
        data[FITTED] += data[WATCHED]
        sizes = np.diff(np.r_[: count : 4 * _ROUNDS, count]).tolist()
        return self._forest([self._boost(data, scores, settings, size) for size in sizes], count)

    def _boost(
        self, data: Floats, scores: Floats, settings: Settings, count: int
    ) -> tuple[Floats, Integers, Floats]:
        rate, leaves, least, ridge, hurdle, *_ = settings
        features, outputs = self._features(count), len(scores)
        fitted = np.packbits(data[FITTED] > 0, bitorder="little").view(np.int64)
        bags = fitted & self.rng.integers(-(2**63), 2**63, (count, len(fitted)))
        splits, record = np.zeros((count * leaves, 3), np.int64), np.zeros((count, leaves + GAINS))
        values, directions = np.zeros((outputs, count * leaves)), self._directions(count, outputs)
        limits = rate, least, ridge, hurdle
        choices = features, bags, directions
        boost(
            self.bins,
            self.about,
            data,
            self.loss,
            *limits,
            *choices,
            scores,
            splits,
            values,
            record,
        )
        gains = np.bincount(splits[:, FEATURE], record[:, GAINS:].ravel(), len(self.bins))
        self._recent = 0.8 * self._recent + gains
        self._offered = 0.8 * self._offered + np.bincount(features.ravel(), minlength=len(gains))
        return record, splits, values

    def _features(self, count: int) -> Integers:
        """For each tree, whole groups of them, with those of like size together."""
        allowed = self.allowed
        chances = self._recent[allowed] / self._offered[allowed] + 1e-30
        chances = chances / chances.sum() + 0.3 / len(allowed)
        width = min(_MOST_FEATURES, max(round(_FEATURE_SHARE * len(allowed)), 1))
        race = self.rng.exponential(size=(count, len(allowed))) / chances
        chosen = allowed[race.argsort(axis=1)[:, :width]]
        order = np.argsort(-self.about[1, chosen], axis=1, kind="stable")
        order = order[:, np.minimum(np.arange(width + -width % GROUP), width - 1)]
        return np.ascontiguousarray(np.take_along_axis(chosen, order, axis=1))

    def _directions(self, count: int, outputs: int) -> Floats:
        """For each tree, the two sides that the classes take."""
        if outputs == 1:
            return np.ones((count, 1))
        sides = np.arange(outputs) <= self.rng.integers(outputs - 1, size=(count, 1))
        shuffled = self.rng.permuted(np.tile(np.arange(outputs) % 2 == 0, (count, 1)), axis=1)
        in_order = self.ranked & (self.rng.random((count, 1)) < 0.7)
        return np.where(in_order, sides, shuffled) * 2.0 - 1

    def _forest(self, rounds: Sequence[tuple[Floats, Integers, Floats]], count: int) -> Forest:
        """The first `count` trees."""
        records, splits, values = zip(*rounds, strict=True)
        record = np.concatenate(records)[:count]
        places = np.arange(record.shape[1] - GAINS)
        sizes = record[:, SPLITS].astype(np.int64)
        made = np.flatnonzero(places < sizes[:, None])
        kept = np.concatenate(splits)[made]
        sure = np.maximum(record[:, GAINS:] - _LUCKIEST * record[:, [CHANCE]], 0)
        self.gains += np.bincount(kept[:, FEATURE], sure.ravel()[made], len(self.bins))
        leaves = np.hstack(values)[:, np.flatnonzero(places <= sizes[:, None])]
        return Forest.of(sizes, kept, leaves)
