"""Columns of labels as the components of a mixture: independent within each component."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.checks import Verdicts, are_labels, are_names
from likely.core.starts import start_parts
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.composite.product import Product
from likely.distributions.discrete.categorical import Categorical
from likely.inference.em.components import Components, Current, Sums
from likely.kernels.labels import add_label_counts, add_label_terms
from likely.models.labels.probabilities import keyed
from likely.registry import saveable

LEAST_PROBABILITY = 1e-12


@saveable
@dataclass(frozen=True)
class LabelComponents(Components):
    """The parameters are the log probabilities of each column's `labels`, one after another."""

    names: tuple[str, ...]
    labels: tuple[tuple[Label, ...], ...]

    least_rows = 2

    def __post_init__(self) -> None:
        self.__dict__.update(width=len(self.names), size=sum(map(len, self.labels)))

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum([0, *map(len, self.labels)], dtype=np.int64)

    def free_parameters(self, count: int) -> int:
        return count * (self.size - self.width)

    def at(self, parameters: Floats, sizes: Floats) -> "CurrentLabels":
        return CurrentLabels(self, parameters)

    def totals(self, values: Floats) -> Floats:
        """In the place of each label, the sum over its column's labels."""
        return np.add.reduceat(values, self.starts[:-1], axis=1).repeat(
            np.diff(self.starts), axis=1
        )

    def counted(self, block: Block, responsibilities: Floats) -> Floats:
        """(components, labels)."""
        counts = np.zeros((self.size + 1, len(responsibilities)))
        add_label_counts(block.cells, self.starts, responsibilities, counts)
        return counts[:-1].T

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        assigned = self.counted(block, responsibilities)
        overall = assigned.sum(axis=0, keepdims=True) + LEAST_PROBABILITY
        # A label that a start's group happens to lack could never be gained by EM.
        return np.log(
            assigned
            + 0.2 * overall / self.totals(overall) * (self.totals(assigned) + LEAST_PROBABILITY)
        )

    def coordinates(self, block: Block) -> Floats:
        marks = [
            block.cells[:, at] == np.arange(min(len(labels), 32))[:, None]
            for at, labels in enumerate(self.labels)
        ]
        return np.vstack(marks, dtype=float)[None].repeat(2, axis=0)

    def parts(self, parameters: Floats) -> list[Categorical]:
        """One component's distribution of each column."""
        probabilities = np.exp(parameters - parameters.max())[None]
        columns = np.split((probabilities / self.totals(probabilities))[0], self.starts[1:-1])
        return [Categorical(given) for given in map(keyed, self.labels, columns)]

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        parts = map(self.parts, parameters)
        return [part[0] if self.width == 1 else Product(part, self.names) for part in parts]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        parts = start_parts(distributions, Categorical, self.width)
        probabilities = [
            np.concatenate(
                [p.pdf(list(labels)) for p, labels in zip(columns, self.labels, strict=True)]
            )
            for columns in parts
        ]
        return np.log(np.maximum(probabilities, LEAST_PROBABILITY))

    @property
    def column_labels(self) -> tuple[tuple[Label, ...], ...]:
        return self.labels

    def checks(self) -> Verdicts:
        return {
            "names": self.names and are_names(self.names, len(self.labels)),
            "labels": all(labels and are_labels(labels) for labels in self.labels),
        }


class CurrentLabels(Current):
    def __init__(self, kind: LabelComponents, parameters: Floats) -> None:
        self.kind = kind
        probabilities = np.exp(np.clip(parameters, -300, 300))
        self.probabilities = probabilities / kind.totals(probabilities)
        self.logs = np.zeros((len(parameters), kind.size + 1))
        self.logs[:, :-1] = np.log(self.probabilities)
        self.collapsed = np.zeros(len(parameters), dtype=bool)

    def log_densities(self, block: Block, out: Floats) -> None:
        out[:] = 0
        add_label_terms(block.cells, self.kind.starts, self.logs, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Sums:
        return Sums(self.kind.counted(block, responsibilities))

    def recalled(self, sizes: Floats) -> Sums:
        return Sums(sizes[:, None] * self.probabilities)

    def m_step(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        totals = self.kind.totals(summary.values)
        following = np.divide(
            summary.values, totals, out=self.probabilities.copy(), where=totals > 0
        )
        step[:] = np.log(np.maximum(following, LEAST_PROBABILITY) / self.probabilities)
        gradient[:] = summary.values - totals * self.probabilities
