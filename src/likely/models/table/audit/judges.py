"""Trees that weigh each cell against the rest of its row, and have not learnt from that row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers
from likely.models.table.audit.evidence import (
    Evidence,
    label_evidence,
    number_evidence,
    standardised,
)
from likely.models.table.audit.noise import Noise
from likely.models.table.audit.usual import Usual, UsualLabels, UsualNumbers
from likely.models.table.boosted import NO_TREES, Boosted
from likely.models.table.columns.labels import Labels
from likely.models.table.tree_cells import tree_cells, variables_of
from likely.models.trees import Answer, Sample, fit_conditionals
from likely.models.trees.column import ColumnTrees
from likely.models.trees.shapes import SCORES, STRATA

_CALIBRATION_ROWS = 4096
_FEWEST_ERRORS = 20
_FEWEST_ROWS = 40  # that a fold's trees learn from
_NORMAL_LEVELS = Noise.levels(0)
_PLAIN_NOISE = Noise.of(_NORMAL_LEVELS, scipy.special.stdtrit(3, _NORMAL_LEVELS) * 2)


@dataclass(frozen=True)
class Judges:
    """The trees for each fold of the rows, and the noise of each column.

    Attributes:
        seldom_empty: the columns whose gaps the trees have not learnt to do without.
    """

    usual: Sequence[Usual]
    folds: Sequence[Boosted]
    noises: Sequence[Noise]
    seldom_empty: Flags
    of_new_rows: bool = False

    @classmethod
    def of_model(cls, usual: Sequence[Usual], trees: Boosted, of_new_rows: bool) -> "Judges":
        """By the model's own trees, which have learnt from rows with gaps too."""
        noises = [_PLAIN_NOISE] * len(usual)
        for at, own in _grown(trees).items():
            if own.body:
                levels, shape = (
                    Noise.levels(own.weight),
                    own.body.shapes[: STRATA // 2].mean(axis=0),
                )
                noises[at] = Noise.of(levels, np.interp(scipy.special.ndtri(levels), SCORES, shape))
        return cls(usual, [trees], noises, np.zeros(len(usual), bool), of_new_rows)

    @classmethod
    def cross_fitted(
        cls, usual: Sequence[Usual], cells: Floats, folds: Integers, count: int
    ) -> "Judges":
        """For these rows themselves, in random order: each fold has trees from the other folds."""
        rng, columns = np.random.default_rng(0), tuple(one.column for one in usual)
        variables, learnt, fitted = variables_of(columns), tree_cells(columns, cells), []
        if np.bincount(folds, minlength=count).max() + _FEWEST_ROWS > len(folds):
            return cls.of_model(usual, NO_TREES, False)
        for fold in range(count):
            sample = Sample.of(learnt[folds != fold], None, rng)
            fitted.append(
                Boosted(columns, fit_conditionals(sample, variables, rng, hides=False).conditionals)
            )
        errors: list[list[float]] = [[] for _ in columns]
        for fold, trees in enumerate(fitted):
            own = np.flatnonzero(folds[:_CALIBRATION_ROWS] == fold)
            for at, answer in _answers(trees, cells[own], numbers_only=True):
                if body := answer.numbers().body:
                    x = learnt[own, at]
                    in_body = ~np.isin(x, variables[at].piles) & (x == x)
                    errors[at] += standardised(body, x)[in_body].tolist()
        return cls(usual, fitted, list(map(_noise_of, errors)), np.isnan(cells).mean(axis=0) < 0.05)

    def weigh(self, cells: Floats, folds: Integers) -> Evidence:
        found = Evidence.blank(*cells.shape)
        for fold, trees in enumerate(self.folds):
            rows = np.flatnonzero(folds == fold)
            own = np.asfortranarray(cells[rows])
            for at, answer in _answers(trees, own):
                usual, learnt = self.usual[at], trees.columns[at]
                if isinstance(usual, UsualNumbers):
                    evidence = number_evidence(usual, own[:, at], answer.numbers(), self.noises[at])
                    evidence.odds[self._are_baseless(usual, at, own[:, at], evidence)] = 0
                else:
                    assert isinstance(learnt, Labels)
                    table = learnt.probabilities(answer.probabilities())
                    evidence = label_evidence(usual, own[:, at], table)
                for whole, part in zip(found, evidence, strict=True):
                    whole[rows, at] = part
        for at, usual in enumerate(self.usual):
            if isinstance(usual, UsualLabels) and (rare := usual.are_rare(cells[:, at])).any():
                # What such a label means for the rest of its row cannot have been learnt.
                found.odds[np.ix_(rare, np.array([at in told for told in self.telling]))] = 0
        return found

    @cached_property
    def telling(self) -> list[list[int]]:
        """For each column, those that tell most about it."""
        return [self._telling(column) for column in range(len(self.usual))]

    def _are_baseless(self, usual: UsualNumbers, at: int, x: Floats, evidence: Evidence) -> Flags:
        """Common values that look odd only by a guess that rests on nothing, or is a wild one."""
        (low, high), expected = usual.ends, evidence.expected
        wild = (expected < low - (high - low) / 2) | (expected > high + (high - low) / 2)
        return (low <= x) & (x <= high) & ((wild & (not self.of_new_rows)) | (not self.telling[at]))

    def _telling(self, column: int) -> list[int]:
        shares = np.zeros(len(self.usual))
        for trees in self.folds:
            if trees.conditionals and (own := trees.conditionals.columns[column]):
                shares += own.importance[: len(shares)] / len(self.folds)
        order = np.argsort(-shares, kind="stable")[:3]
        return [int(at) for at in order if shares[at] > max(0.01, shares.max() / 10)]


def _noise_of(errors: list[float]) -> Noise:
    if len(errors) < _FEWEST_ERRORS:
        return _PLAIN_NOISE
    levels = Noise.levels(len(errors))
    return Noise.of(levels, np.quantile(errors, levels))


def _grown(trees: Boosted) -> dict[int, ColumnTrees]:
    columns = trees.conditionals.columns if trees.conditionals else ()
    return {at: own for at, own in enumerate(columns) if own}


def _answers(
    trees: Boosted, cells: Floats, numbers_only: bool = False
) -> Iterator[tuple[int, Answer]]:
    if trees.conditionals and len(cells):
        reading = trees.read(cells)
        for at, own in _grown(trees).items():
            if own.body or not numbers_only:
                yield at, trees.conditionals.given(reading, at)
