"""The categorical family: one column of labels, or a table of several."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.checks import Verdicts, are_labels, are_names
from likely.core.estimator import Estimator
from likely.core.exact import Conjugate
from likely.core.family import Family
from likely.core.link import Link
from likely.core.mixable import Mixable
from likely.core.request import ChosenColumns, Method, Request
from likely.core.support import COLUMN_BLOCK, require_values
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.cells.labels import in_order
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.label_codes import check_cell_count
from likely.distributions.named import over_parameter
from likely.errors import DataError, listed, unknown
from likely.inference.em.components import Sums
from likely.inference.pooling.conjugate import Pooled, pooled_shares
from likely.models.labels.contingency import TableCounts
from likely.models.labels.probabilities import (
    REFERENCE_COUNT,
    ProbabilityErrors,
    keyed,
    prior_counts,
)
from likely.registry import saveable
from likely.summaries.outcomes import Outcomes, outcomes_of

if TYPE_CHECKING:
    from likely.data.survey import Survey
    from likely.inference.em.components import Components

_MOST_OUTCOMES = 100


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class categorical(Family):
    """A `Categorical` for one column of labels, or a `ProbabilityTable` for several.

    Args:
        labels: a list, or {column: list}. It gives the labels' order and those not yet seen, and
            any other label is then an error. Otherwise they are sorted, and updates may add more.

    >>> from likely import fit
    >>> fit(["sun", "rain", "sun", "sun"], categorical()).distribution
    Categorical(probabilities={'rain': 0.25, 'sun': 0.75})
    """

    labels: Any = None

    reads = "labels"

    def __post_init__(self) -> None:
        if isinstance(self.labels, Mapping):
            self.__dict__["labels"] = {
                name: _distinct(given) for name, given in self.labels.items()
            }
        elif self.labels is not None:
            self.__dict__["labels"] = _distinct(self.labels)

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        names = columns.names
        if isinstance(self.labels, Mapping):
            if absent := self.labels.keys() - set(names):
                raise unknown("column", absent.pop(), names)
            counts = LabelCounts(names, tuple(self.labels.get(name) for name in names))
        else:
            counts = LabelCounts(names, (self.labels,) * len(names))
        if request.component:  # components need every label from the start, so a pass lists them
            rows = columns.table.rows(names, labels=counts.known_labels(names))
            fold(rows, lambda _: Sums(np.zeros(0)), COLUMN_BLOCK)
            return counts.declaring(map(in_order, rows.labels.values()))
        if request.prior is None or None not in counts.declared:
            return counts
        return counts.declaring(_labels_of(counts.accept(request).prior, len(names)))

    def for_target(self, target: ChosenColumns) -> "categorical":
        (name,) = target.names
        labels = self.labels.get(name) if isinstance(self.labels, Mapping) else self.labels
        if labels is None:
            rows = target.table.rows([name], labels={name: ()}, weights=target.weights)
            counts = LabelCounts((name,), (None,))
            (labels,) = counts.labels_in(fold(rows, counts.summarise, COLUMN_BLOCK))
        if len(labels) < 2:
            raise DataError(f"The target {name!r} has only the label {labels[0]!r} to predict.")
        if len(labels) > _MOST_OUTCOMES:
            raise DataError(
                f"The target {name!r} has {len(labels):,} labels, and a regression gives a line to "
                f"each of at most {_MOST_OUTCOMES}. Join the rare ones, or use lk.table()."
            )
        return categorical(labels)

    @property
    def link(self) -> Link:
        from likely.models.labels.softmax import Softmax

        return Softmax(self.labels or (None,))

    def declares_labels(self, column: str) -> bool:
        return column in self.labels if isinstance(self.labels, Mapping) else bool(self.labels)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class LabelCounts(Conjugate, Mixable):
    """What `lk.categorical` is on known columns, each with its declared labels or None."""

    names: tuple[str, ...]
    declared: tuple[Any, ...]

    name = "categorical"
    needs = "one of the labels that were declared, by labels= or by the prior"
    prior_names = ("probabilities",)
    prior_kind = Dirichlet, "Dirichlet({'a': 1, 'b': 1})"

    def declaring(self, found: Iterable[tuple[Label, ...]]) -> "LabelCounts":
        """With these labels for each column that has none declared."""
        pairs = zip(self.declared, found, strict=True)
        return LabelCounts(self.names, tuple(declared or met for declared, met in pairs))

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {name: labels or () for name, labels in zip(columns, self.declared, strict=True)}

    def outside(self, block: Block) -> Flags | None:
        most = [len(labels) if labels else math.inf for labels in self.declared]
        if all(len(block.labels[at]) <= count for at, count in enumerate(most)):
            return None
        return block.cells >= most

    def summarise(self, block: Block) -> Outcomes:
        labels = list(block.labels.values())
        if len(labels) > 1:
            check_cell_count(dict(zip(self.names, labels, strict=True)))
        return outcomes_of(block.cells, block.weights, labels)

    def labels_in(self, seen: Outcomes) -> tuple[tuple[Label, ...], ...]:
        found = [
            given or in_order({outcome[at] for outcome in seen.counts} - {None})
            for at, given in enumerate(self.declared)
        ]
        for name, met in zip(self.names, found, strict=True):
            if not met:
                raise DataError(f"There are no usable rows: column {name!r} has no labels.")
        return tuple(found)

    def maximum(self, seen: Outcomes, columns: tuple[str, ...]) -> Distribution:
        return self.at(self._counts(seen).completed(0.0) / seen.weight, seen)

    def log_likelihood(self, seen: Outcomes, at: Any) -> float:
        return self._counts(seen).log_likelihood(self._probabilities(at))

    def curvature(self, seen: Outcomes, at: Any) -> Uncertainty:
        self._require_complete(seen, "there are no standard errors")
        build = partial(self.at, seen=seen)
        return ProbabilityErrors(
            at.probabilities, self._probabilities(at).ravel(), seen.weight, build
        )

    def free_parameters(self, seen: Outcomes) -> int:
        return math.prod(map(len, self.labels_in(seen))) - 1

    def proper_reference(self, seen: Outcomes) -> Dirichlet:
        return self.posterior(None, seen.scaled(0))

    def posterior(self, prior: Dirichlet | None, seen: Outcomes) -> Dirichlet:
        """With empty cells, only its mode is exact."""
        counts = self._counts(seen)
        keys: Sequence[Label] = counts.labels[0]
        if len(self.names) > 1:
            keys = list(itertools.product(*counts.labels))
        elif prior and prior.labels == keys and not isinstance(prior.counts, Mapping):
            keys = range(len(keys))
        before = prior_counts(prior, keys) if prior else np.full(len(keys), REFERENCE_COUNT)
        after = before + counts.completed(before.reshape(counts.shape) - 1).ravel()
        return over_parameter(Dirichlet(keyed(keys, after)), "probabilities")

    def pooled(
        self, summaries: Sequence[Outcomes], whole: Outcomes, columns: tuple[str, ...]
    ) -> Pooled:
        self.require_posterior(whole)
        labels = self._counts(whole).labels
        counts = [TableCounts(labels, seen).completed(0.0).ravel() for seen in summaries]
        return pooled_shares(np.array(counts))

    def pooled_posterior(self, row: Floats, seen: Outcomes) -> Dirichlet:
        return Dirichlet(keyed(self.proper_reference(seen).labels, row))

    def complete(self, seen: Outcomes) -> bool:
        return len(self.names) == 1 or not any(None in outcome for outcome in seen.counts)

    def require_posterior(self, seen: Outcomes) -> None:
        self._require_complete(seen, "the posterior has no closed form")

    def predictive(self, posterior: Dirichlet, seen: Outcomes) -> Distribution:
        return self.at(posterior.mean, seen)

    def at(self, point: Floats, seen: Outcomes) -> Distribution:
        labels = self.labels_in(seen)
        if len(labels) == 1:
            return Categorical(keyed(labels[0], point))
        variables = dict(zip(self.names, labels, strict=True))
        return ProbabilityTable(variables, point.reshape([len(known) for known in labels]))

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> "Components":
        from likely.models.labels.components import LabelComponents

        for moments, name in zip(found.columns.each, rows.names, strict=True):
            require_values(moments, name)
        return LabelComponents(rows.names, self.declared)

    def spans(self, width: int) -> bool:
        return are_names(self.names, width)

    def could_give(self, seen: Outcomes, width: int) -> bool:
        columns = zip(zip(*seen.counts, strict=True), self.declared, strict=bool(seen.counts))
        return all(not known or {None, *known} >= set(met) for met, known in columns)

    def checks(self) -> Verdicts:
        declared = all(labels is None or are_labels(labels) for labels in self.declared)
        return {"declared": declared and self.spans(len(self.declared))}

    def _counts(self, seen: Outcomes) -> TableCounts:
        labels = self.labels_in(seen)
        if len(labels) > 1:
            check_cell_count(dict(zip(self.names, labels, strict=True)))
        return TableCounts(labels, seen)

    def _probabilities(self, at: Any) -> Floats:
        return at._values if isinstance(at, Categorical) else at.probabilities

    def _require_complete(self, seen: Outcomes, consequence: str) -> None:
        if not self.complete(seen):
            raise DataError(
                f"Some rows lack a label, so {consequence}. The estimates of method='ml' and "
                "method='map' are exact all the same."
            )


def _distinct(labels: Any) -> tuple[Label, ...]:
    given = tuple(labels.tolist() if hasattr(labels, "tolist") else labels)
    if isinstance(labels, str) or not given or len(set(given)) < len(given):
        raise DataError(f"labels must be a list of different labels, not [{listed(given)}].")
    return given


def _labels_of(prior: Dirichlet, width: int) -> list[tuple[Label, ...]]:
    """Each column's labels, as a prior's keys give them."""
    if width == 1:
        return [prior.labels]
    if not all(isinstance(key, tuple) and len(key) == width for key in prior.labels):
        raise DataError(
            "The prior must say which outcome each count is for. Key it by tuples of labels, "
            "or declare every column's labels with labels=."
        )
    return [tuple(dict.fromkeys(column)) for column in zip(*prior.labels, strict=True)]
