"""A fit's answers for one block of rows, as named columns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.joint import Joint
from likely.distributions.label_codes import decoded, encoded
from likely.distributions.mixture import Mixture
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.independent import NumberStack
from likely.distributions.rows.measured import measured
from likely.distributions.rows.tail_probability import TailProbability
from likely.errors import DataError, unknown
from likely.families.mixtures.noise import noise_of
from likely.kernels.finishing import likeliest

if TYPE_CHECKING:
    from likely.families.base import Fit

Columns = dict[str, Any]


class Questions:
    """The answers of a fit whose rows come from its `distribution`, with these columns' names."""

    def __init__(self, fit: "Fit", names: tuple[str, ...]) -> None:
        self.fit, self.names, self.labels = fit, names, fit.labels

    @cached_property
    def rows(self) -> RowWise:
        return RowWise(self.fit.distribution)

    @cached_property
    def clusters(self) -> RowWise:
        """What rows are judged against: the distribution without any background."""
        return self.rows if self.fit.clusters is None else RowWise(self.fit.clusters)

    @cached_property
    def tail(self) -> TailProbability:
        return TailProbability(self.clusters)

    @property
    def block_rows(self) -> int:
        return min(self.rows.block_rows(len(self.names)), 2**15)

    def rows_for(self, block: Block, usual: RowWise | None = None) -> RowWise:
        """The distribution of these very rows, which may depend on their side values."""
        usual = usual or self.rows
        if "noise 0" in block.side:
            return measured(usual, noise_of(block))
        parts: list[Any] = [self.fit.family.for_rows(part, block) for part in usual.parts]
        return usual if parts[0] is None else RowWise(usual.distribution, NumberStack(parts))

    def log_density(self, block: Block) -> Floats:
        return self.rows_for(block).log_density(self.cells(block))

    def cells(self, block: Block, ignored: int | None = None) -> Floats:
        """The block's cells, unless one outside column `ignored` is a label that is not known."""
        for at, known in self.labels.items():
            if at != ignored and len(block.labels[at]) > len(known):
                for code in block.cells[block.cells[:, at] >= len(known), at][:1]:
                    label = block.labels[at][int(code)]
                    raise unknown(f"label of {self.names[at]!r} called", label, known)
        return block.cells

    def score(self, block: Block, level: float) -> Columns:
        clusters, cells = self.rows_for(block, self.clusters), self.cells(block)
        log_density = clusters.log_density(cells)
        tails = self.tail if clusters is self.clusters else TailProbability(clusters)
        tail = tails(cells, log_density)
        if self.clusters is not self.rows:
            log_density = self.log_density(block)
        return self.scores(block, cells, log_density, tail, level)

    def scores(
        self, block: Block, cells: Floats, log_density: Floats, tail: Floats, level: float
    ) -> Columns:
        """The columns of `score`, with a reason for each row whose tail is below `level`.

        At level 0 there are none, and those columns take no memory.
        """
        outlier = tail < level
        blank = np.full if level else _repeated
        reason, expected = (
            blank(len(block), None),
            blank(len(block), None if self.labels else np.nan),
        )
        odd = np.flatnonzero(outlier)
        if len(odd) and len(odd := odd[(cells[odd] == cells[odd]).any(axis=1)]):
            columns, values = self.rows_for(block.take(odd), self.clusters).oddest(cells[odd])
            reason[odd] = np.array(self.names, dtype=object)[columns]
            for at in np.unique(columns).tolist():
                expected[odd[columns == at]] = self.written(values[columns == at], at)
        return {
            "log_density": log_density,
            "tail_probability": tail,
            "outlier": outlier,
            "reason": reason,
            "expected": expected,
        }

    def responsibilities(self, block: Block) -> Floats:
        if not isinstance(self.fit.distribution, Mixture):
            raise DataError(
                f"assign needs a model with components, and lk.{self.fit.family.name}() has none. "
                "Fit lk.mixture() instead."
            )
        return self.rows_for(block).responsibilities(self.cells(block))

    def assign(self, block: Block, probabilities: bool) -> Columns:
        shares = self.responsibilities(block)
        numbers = self.fit.component_numbers
        best, share = likeliest(shares)
        answers = {"component": numbers[best], "probability": share}
        if probabilities:
            answers |= {f"component_{k}": shares[:, at] for at, k in enumerate(numbers.tolist())}
        return answers

    def predict(self, block: Block, column: int, level: float, probabilities: bool) -> Columns:
        rows, cells = self.rows_for(block), self.cells(block, ignored=column)
        if column in self.labels:
            table = rows.about(cells, column, lambda given, shares: given.probabilities(shares))
            return self.predicted_labels(table, column, probabilities)
        if probabilities:
            raise DataError(f"probabilities is for labels, and {self.names[column]!r} is a number.")

        def ask(given: Any, shares: Floats) -> Floats:
            return np.array(
                [self.expected(given, shares, column), *given.interval(shares, (1 - level) / 2)]
            ).T

        prediction, lower, upper = rows.about(cells, column, ask).T
        return {"prediction": prediction, "lower": lower, "upper": upper}

    def expected(self, given: Any, shares: Floats, column: int) -> Floats:
        return given.expected(shares)

    def predicted_labels(self, table: Floats, column: int, probabilities: bool) -> Columns:
        """The columns of `predict`, from (rows, labels) of probabilities."""
        best, share = likeliest(table)
        answers = {"prediction": self.written(best, column), "probability": share}
        if probabilities:
            for label, own in zip(self.labels[column], table.T, strict=True):
                answers[f"probability_{label}" if str(label) in answers else str(label)] = own
        return answers

    def impute(self, block: Block, rng: np.random.Generator | None) -> Columns:
        return self.columns(self.rows_for(block).filled(self.cells(block), rng))

    def sample(self, n: int, given: dict[int, Any], rng: np.random.Generator) -> Columns:
        whole = self.fit.distribution
        if not given:
            if isinstance(whole, Joint):
                return self.columns(whole._draw_cells(n, rng))
            draws = whole.sample(n, rng)
            return dict(zip(self.names, draws.T if draws.ndim > 1 else [draws], strict=True))
        if not isinstance(whole, Joint):
            raise DataError("given= needs a model of several columns, which depend on each other.")
        free = [at for at in range(whole.dimension) if at not in given or is_soft(given[at])]
        cells = np.empty((n, whole.dimension))
        cells[:, free] = whole.condition(self.named(given))._draw_cells(n, rng)
        for at in given.keys() - free:
            labels = self.labels.get(at)
            cells[:, at] = encoded(given[at], labels, self.names[at]) if labels else given[at]
        return self.columns(cells)

    def named(self, given: dict[int, Any]) -> dict[Any, Any]:
        """Evidence by name where the distribution has names, so that its errors use them."""
        names = getattr(self.fit.distribution, "names", None)
        return {names[at]: value for at, value in given.items()} if names else given

    def columns(self, cells: Floats) -> Columns:
        return {name: self.written(cells[:, at], at) for at, name in enumerate(self.names)}

    def written(self, values: Any, column: int) -> Any:
        """One column's cells as the user sees them."""
        return decoded(values, self.labels[column]) if column in self.labels else values


def _repeated(count: int, value: Any) -> Any:
    return np.broadcast_to(np.array(value), count)


def is_soft(value: object) -> bool:
    """Whether evidence leaves its label open: a list of labels, or their likelihoods."""
    return isinstance(value, dict | list | set)
