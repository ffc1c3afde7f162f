"""What a picture is of: some columns, the parts of a distribution over them, and perhaps rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.data.block import Block
from likely.data.cells.labels import label_key
from likely.data.holding import subsample
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.multinomial import CountVector
from likely.distributions.joint import Joint
from likely.plots.canvas import GREY, INK, Key
from likely.plots.spans import Span, span_of
from likely.summaries.ordered import Ordered, ordered

_DRAWS, _DOTS = 4000, 2500


class Part(NamedTuple):
    """A group or a component. One without a name is not drawn on its own."""

    weight: float
    distribution: Any
    name: str = ""
    colour: str = INK
    background: bool = False

    @property
    def key(self) -> Key:
        return Key(self.name or "model", self.colour)


@dataclass(frozen=True)
class Subject:
    """`rows` stand for all the data, by their weights, and have the codes of `labels`.

    Their side value "part" is a position among `parts`, and "outlier" a flag, if those are known.
    `whole` is the distribution of a row, if the parts only come close to adding up to it.
    """

    names: Sequence[str]
    labels: Mapping[int, Sequence[Label]]
    parts: Sequence[Part]
    rows: Block | None = None
    whole: Any = None
    dates: Collection[int] = ()
    _variables: dict[int, list[Any]] = field(default_factory=dict, init=False)
    _draws: dict[int, list[Floats]] = field(default_factory=dict, init=False)

    @cached_property
    def weights(self) -> Floats:
        return np.array([part.weight for part in self.parts])

    def variables(self, at: int) -> list[Any]:
        """Each part's distribution of one column."""
        if at not in self._variables:
            self._variables[at] = [part.distribution._variable(at) for part in self.parts]
        return self._variables[at]

    def draws(self, at: int) -> list[Floats]:
        """Of a column of numbers, from each part that deserves room on an axis."""
        if at not in self._draws:
            count, least = 200 + _DRAWS // (len(self.parts) or 1), self.weights.max(initial=0) / 300
            self._draws[at] = [
                np.asarray(variable.sample(count, 0), float)
                for part, variable in zip(self.parts, self.variables(at), strict=True)
                if not part.background and part.weight > least
            ]
        return self._draws[at]

    @cached_property
    def total(self) -> "Subject":
        """One whose parts add up to the distribution of a row."""
        return (
            self
            if self.whole is None
            else Subject(self.names, self.labels, [Part(1.0, self.whole)])
        )

    @property
    def grouped(self) -> bool:
        return any(part.name for part in self.parts)

    @property
    def is_tally(self) -> bool:
        """Whether the columns count the outcomes of the same trials."""
        each = (part.distribution._leaves[0][1] for part in self.parts)
        return bool(self.parts) and all(
            isinstance(leaf, CountVector) and leaf.mean.any() for leaf in each
        )

    def as_proportions(self) -> "Subject":
        """A tally as one column of labels, since its rows may each have their own total."""
        weights: Any = self.weights
        if self.rows is not None and "part" in self.rows.side:
            known = self.rows.take(~np.isnan(self.rows.side["part"]))
            totals = known.row_weights * np.nansum(known.cells, axis=1)
            weights = np.bincount(known.side["part"].astype(int), totals, len(weights))
        means = (part.distribution.mean / part.distribution.mean.sum() for part in self.parts)
        proportions = (Categorical(dict(zip(self.names, mean, strict=True))) for mean in means)
        parts = [
            part._replace(weight=weight / (weights.sum() or 1), distribution=categorical)
            for part, weight, categorical in zip(self.parts, weights, proportions, strict=True)
        ]
        codes = np.arange(len(self.names), dtype=float)[:, None]
        rows = self.rows and Block(codes, self.rows.row_weights @ np.nan_to_num(self.rows.cells))
        return Subject(["share of all the counts"], {0: self.names}, parts, rows)

    def discrete(self, at: int) -> bool:
        return any(variable.discrete for variable in self.variables(at))

    def marginal(self, at: int) -> Any:
        """The distribution of a column of numbers."""
        each = self.total.variables(at)
        return Mixture(self.total.weights, each) if each[1:] else each[0]

    def piles(self, at: int) -> Floats:
        """The values of a column with a density that have a probability of their own."""
        parts = (part for whole in self.total.variables(at) for _, part in whole._leaves)
        return np.unique([pile for part in parts for pile in part._piles])

    def cdf(self, at: int, x: Floats) -> Floats:
        return self.total.weights @ [one.cdf(x) for one in self.total.variables(at)]

    def pdf(self, at: int, x: Floats) -> Floats:
        return self.total.weights @ [one.pdf(x) for one in self.total.variables(at)]

    def proportions(self, at: int) -> Floats:
        """The probability of each of a column's labels."""
        return self.total.weights @ self.total.chances(at)

    def chances(self, at: int) -> Floats:
        """(parts, labels): each part's own probabilities."""
        table = np.zeros((len(self.parts), len(self.labels[at])))
        for row, variable in zip(table, self.variables(at), strict=True):
            np.add.at(row, self.codes(at, variable.labels), variable.pdf(list(variable.labels)))
        return table

    def seen(self, at: int) -> Ordered | None:
        """A column's values, unless there are none."""
        if self.rows is None or np.isnan(self.rows.cells[:, at]).all():
            return None
        return ordered(self.rows.cells[:, at], self.rows.weights)

    def span(self, at: int, tolerance: float = 3) -> Span:
        dated = at in self.dates
        span = span_of(self.draws(at), self.seen(at), tolerance, linear=dated or self.discrete(at))
        return span._replace(dated=dated)

    @cached_property
    def examples(self) -> Block:
        """The rows, or without any, draws from the parts."""
        if self.rows is not None:
            return self.rows
        rng = np.random.default_rng(0)
        counts = rng.multinomial(_DRAWS, self.weights / self.weights.sum())
        pairs = zip(self.parts, counts.tolist(), strict=True)
        cells = np.vstack([self._drawn(part.distribution, n, rng) for part, n in pairs if n])
        return Block(cells, side={"part": np.repeat(np.arange(len(counts), dtype=float), counts)})

    @cached_property
    def dots(self) -> Block:
        """Few enough examples to draw one by one, in no order, so that no part hides another."""
        rng, rows = np.random.default_rng(0), self.examples
        few = subsample(rows, _DOTS, rng)
        return few.take(rng.permutation(len(few)))

    def colours(self, rows: Block) -> Any:
        if "part" not in rows.side:
            return np.full(len(rows), GREY)
        palette = np.array([*(part.colour if part.name else GREY for part in self.parts), GREY])
        return palette[np.fmin(rows.side["part"], len(self.parts)).astype(int)]

    def _drawn(self, distribution: Any, count: int, rng: np.random.Generator) -> Floats:
        if self.labels and not isinstance(distribution, Joint):
            return self.codes(0, distribution.sample(count, rng).tolist())[:, None].astype(float)
        if not isinstance(distribution, Joint):
            return np.reshape(distribution.sample(count, rng), (count, -1)).astype(float)
        cells = distribution._draw_cells(count, rng)
        for at, known in distribution._labels.items():
            cells[:, at] = self.codes(at, known)[cells[:, at].astype(int)]
        return cells

    def codes(self, at: int, labels: Sequence[Label]) -> Integers:
        """A group's labels may be fewer than the whole model's, and spelled otherwise."""
        exact = {label: code for code, label in enumerate(self.labels[at])}
        loose = {label_key(label): code for label, code in exact.items()}
        return np.array(
            [exact[label] if label in exact else loose[label_key(label)] for label in labels]
        )
