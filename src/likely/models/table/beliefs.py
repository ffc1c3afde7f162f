"""Label columns under Dirichlet priors that the data scale, alone or beside number columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.composite.product import Product
from likely.errors import DataError
from likely.inference.em.components import Components, Current, Each, Sums
from likely.kernels.labels import add_label_terms
from likely.kernels.tiles import room_for
from likely.models.labels.components import CurrentLabels, LabelComponents
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.normal.low_rank_components import LowRankComponents
from likely.models.normal.variational import NormalBeliefs
from likely.registry import saveable

_MOST_MARKS = 32
_DECIDED = 2.0  # a prior worth fewer rows than this
_WORTHS = np.geomspace(0.1, 1000, 17)


@saveable
@dataclass(frozen=True)
class TableBeliefs(Components):
    """A product of `numbers` (the first columns, if any) and `labels` (the rest, if any).

    Attributes:
        overall: each label's share of its column, toward which each component's is drawn.
        worths: in the place of each label, how many rows its column's prior is worth.
        filled: likewise, the share of its column's cells that are not empty.
        doubt: the fourth power of the count at which a label may as well be a slip as not.
    """

    numbers: NormalBeliefs | LowRankComponents | None
    labels: LabelComponents | None
    overall: Floats
    worths: Floats
    filled: Floats
    doubt: float = 8.0

    groups_patterns, least_rows, variational = True, 0, True

    def __post_init__(self) -> None:
        parts = [part for part in (self.numbers, self.labels) if part]
        self.__dict__.update(width=sum(p.width for p in parts), size=sum(p.size for p in parts))

    @property
    def wide(self) -> bool:
        return isinstance(self.numbers, LowRankComponents)

    def resized(self, block: Block, responsibilities: Floats) -> "TableBeliefs":
        numbers = self.numbers and self.numbers.resized(self.split(block)[0], responsibilities)
        return self if numbers is self.numbers else replace(self, numbers=numbers)

    @property
    def cut(self) -> tuple[int, int]:
        """Where the labels begin, among the columns and among the parameters."""
        return (self.numbers.width, self.numbers.size) if self.numbers else (0, 0)

    @property
    def layout(self) -> tuple[int, tuple[int, ...]]:
        """How many numbers there are, and how many states each label has."""
        return self.cut[0], tuple(map(len, self.labels.labels)) if self.labels else ()

    def split(self, block: Block) -> tuple[Block, Block]:
        at = self.cut[0]
        return Block(block.cells[:, :at], block.weights), Block(block.cells[:, at:], block.weights)

    def empirical_bayes(self, parameters: Floats, sizes: Floats) -> "TableBeliefs":
        numbers = self.numbers and self.numbers.empirical_bayes(parameters[:, : self.cut[1]], sizes)
        if not self.labels:
            return replace(self, numbers=numbers)
        rows, counts = self.label_counts(self.labels, parameters, sizes)
        options, log_gamma = _WORTHS[:, None, None], scipy.special.gammaln
        by_label = log_gamma(options * self.overall + counts) - log_gamma(options * self.overall)
        evidence = self.labels.totals(by_label.sum(axis=1))
        evidence += (log_gamma(options) - log_gamma(options + rows)).sum(axis=1)
        # With one state alone, as in a group of `by=`, the rows cannot show the others impossible.
        lone = self.labels.totals(1.0 * (counts.sum(axis=0, keepdims=True) > 0.1))[0] < 2
        return replace(
            self, numbers=numbers, worths=_WORTHS[np.where(lone, -1, evidence.argmax(axis=0))]
        )

    def checks(self) -> Verdicts:
        size = self.labels.size if self.labels else 0
        arrays = {"overall": self.overall, "worths": self.worths, "filled": self.filled}
        verdicts = {name: are_amounts(array, size) for name, array in arrays.items()}
        return verdicts | {"doubt": 0 < self.doubt < np.inf}

    def posteriors(self, parameters: Floats, sizes: Floats) -> Sequence[Distribution]:
        return self.numbers.posteriors(parameters, sizes) if self.numbers else []

    def allows(self, parameters: Floats) -> bool:
        return not self.numbers or self.numbers.allows(parameters)

    def label_counts(
        self, labels: LabelComponents, parameters: Floats, sizes: Floats
    ) -> tuple[Floats, Floats]:
        """The rows behind each component's probabilities, and how many had each label."""
        rows = sizes[:, None] * self.filled
        shares = CurrentLabels(labels, parameters[:, self.cut[1] :]).probabilities
        return rows, np.maximum(shares * (rows + self.worths) - self.worths * self.overall, 0)

    def label_probabilities(self, parameters: Floats, sizes: Floats) -> Floats:
        """(components, states): the probabilities to predict with.

        Where components all but decide a column, a label that one or two rows of a large component
        have is likelier a slip than a kind, and must not vouch for itself.
        """
        if not self.labels:
            return np.empty((len(sizes), 0))
        rows, counts = self.label_counts(self.labels, parameters, sizes)
        doubted = (self.worths < _DECIDED) & (rows > 20)
        counts = np.where(doubted, counts * counts**4 / (counts**4 + self.doubt), counts)
        counts += self.worths * self.overall
        return counts / self.labels.totals(counts)

    def loosened(self) -> "TableBeliefs":
        numbers = self.numbers and self.numbers.loosened()
        return replace(self, numbers=numbers, worths=np.minimum(self.worths, 3))

    def free_parameters(self, count: int) -> int:
        return sum(part.free_parameters(count) for part in (self.numbers, self.labels) if part)

    def at(self, parameters: Floats, sizes: Floats) -> Current:
        return _CurrentTable(self, parameters, sizes)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        parts = zip((self.numbers, self.labels), self.split(block), strict=True)
        return np.hstack(
            [part.initialise(own, responsibilities, counts) for part, own in parts if part]
        )

    def coordinates(self, block: Block) -> Floats:
        numbers, labels = self.split(block)
        views = [self.numbers.coordinates(numbers)] if self.numbers else []
        if self.labels and self.labels.size > 2 * _MOST_MARKS:
            views.append(_projected(self.labels, labels.cells))
        elif self.labels:
            views.append(self.labels.coordinates(labels))
        if len(views) == 2:  # one view lets the numbers lead, and the other the labels
            views[1] *= np.array([0.3, 2])[:, None, None]
        return np.concatenate(views, axis=1)

    def broad(self, means: Floats, variances: Floats) -> Floats:
        labels = np.tile(np.log(self.overall), (len(means), 1))
        return np.hstack([self.numbers.broad(means, variances), labels]) if self.numbers else labels

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        at = self.cut[1]
        parts: list[list[Any]] = [[] for _ in sizes]
        if self.numbers:
            parts = [[one] for one in self.numbers.distributions(parameters[:, :at], sizes)]
        if self.labels:
            logs_of_each = np.log(self.label_probabilities(parameters, sizes))
            for own, logs in zip(parts, logs_of_each, strict=True):
                own += self.labels.parts(logs)
        return [Product(own) for own in parts]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        raise DataError("The table model finds its own start.")


def _projected(labels: LabelComponents, codes: Floats) -> Floats:
    """Two views of a random projection of the states' 0/1 marks, which keeps rows' distances."""
    signs = (
        np.random.default_rng(0).choice([-1, 1], (_MOST_MARKS, labels.size + 1)) / _MOST_MARKS**0.5
    )
    signs[:, -1], points = 0, np.zeros((_MOST_MARKS, room_for(len(codes))))
    add_label_terms(codes, labels.starts, signs, points)
    return points[None, :, : len(codes)].repeat(2, axis=0)


def beliefs_of(member: FittedMixture) -> TableBeliefs:
    assert isinstance(member.kind, TableBeliefs)
    return member.kind


class _CurrentTable(Current):
    def __init__(self, kind: TableBeliefs, parameters: Floats, sizes: Floats) -> None:
        self.kind, at = kind, kind.cut[1]
        self.numbers = kind.numbers and kind.numbers.at(parameters[:, :at], sizes)
        self.collapsed = np.zeros(len(sizes), dtype=bool)
        self.offsets, self.penalties = np.zeros((2, len(sizes)))
        if self.numbers:
            self.collapsed = self.numbers.collapsed
            if len(self.numbers.penalties):
                self.offsets, self.penalties = self.numbers.offsets, self.numbers.penalties
        self.labels = kind.labels and CurrentLabels(kind.labels, parameters[:, at:])
        if self.labels and kind.labels:
            self.prior, totals = (
                kind.worths * kind.overall,
                kind.worths + sizes[:, None] * kind.filled,
            )
            self.counts, log_gamma = self.labels.probabilities * totals, scipy.special.gammaln
            expected = scipy.special.psi(self.counts) - scipy.special.psi(totals)
            # Where a label's count is tiny its expected log is absurdly low, and no row could join.
            self.labels.logs[:, :-1] = expected = np.maximum(expected, self.labels.logs[:, :-1] - 2)
            by_label = (
                log_gamma(self.counts)
                - log_gamma(self.prior)
                - (self.counts - self.prior) * expected
            )
            by_column = (log_gamma(kind.worths) - log_gamma(totals))[:, kind.labels.starts[:-1]]
            self.penalties = self.penalties + by_label.sum(axis=1) + by_column.sum(axis=1)

    def log_densities(self, block: Block, out: Floats) -> None:
        numbers, labels = self.kind.split(block)
        if self.numbers:
            self.numbers.log_densities(numbers, out)
        else:
            out[:] = 0
        if self.labels:
            add_label_terms(labels.cells, self.labels.kind.starts, self.labels.logs, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Each:
        currents: list[Any] = [self.numbers, self.labels]
        parts = zip(currents, self.kind.split(block), strict=True)
        return Each(part.summarise(own, responsibilities) for part, own in parts if part)

    def m_step(self, summary: Each, counts: Floats, step: Floats, gradient: Floats) -> None:
        at = self.kind.cut[1]
        if self.numbers:
            self.numbers.m_step(summary[0], counts, step[:, :at], gradient[:, :at])
        if self.labels:
            with_prior = Sums(summary[-1].values + self.prior)
            self.labels.m_step(with_prior, counts, step[:, at:], gradient[:, at:])

    def recalled(self, sizes: Floats) -> Each:
        numbers = [self.numbers.recalled(sizes)] if self.numbers else []
        return Each([*numbers, *([Sums(self.counts - self.prior)] if self.labels else [])])
