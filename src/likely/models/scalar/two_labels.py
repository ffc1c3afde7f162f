"""`lk.bernoulli()` on columns of two labels, which are fitted as 0 and 1 and answered as labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.core.estimator import Estimator, Fit, Wrapper
from likely.core.request import ChosenColumns, Method, Request
from likely.core.support import COLUMN_BLOCK
from likely.core.surface import Surface
from likely.core.uncertainty import Intervals, Uncertainty
from likely.data.block import Block
from likely.data.cells.labels import in_order, label_key
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.data.table import Table
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.univariate import Univariate
from likely.errors import DataError, listed, unknown
from likely.registry import saveable

# By position, each labelled column's label for 0, and then its event, which is the label for 1.
Outcomes = dict[int, tuple[Label, Label]]

# Pairs whose event is plain, and in which either label implies the other.
_ANSWERS = ("no", "yes"), ("n", "y"), ("false", "true"), ("nein", "ja"), ("-", "+")


def outcomes_in(columns: ChosenColumns, event: Label, other: Label) -> Outcomes:
    """The two labels of each column that has labels."""
    table, names, weights = columns
    declared = [label for label in (other, event) if label is not None]
    labelled = tuple(name for name in names if declared or _is_labelled(table, name))
    if not labelled:
        return {}
    if len(declared) == 2:
        pairs = [(other, event)] * len(names)
    else:
        rows = table.rows(labelled, labels=dict.fromkeys(labelled, declared), weights=weights)
        met = fold(rows, _Met.of, COLUMN_BLOCK).codes
        pairs = [
            _pair([rows.labels[at][code] for code in sorted(codes)], event, name)
            for at, (name, codes) in enumerate(zip(labelled, met, strict=True))
        ]
    return dict(zip(map(names.index, labelled), pairs, strict=True))


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class TwoLabels(Wrapper):
    """`inner`, which fits 0 and 1, on columns that hold their `outcomes` instead."""

    outcomes: Outcomes

    def __post_init__(self) -> None:
        if any(len(set(pair)) != 2 for pair in self.outcomes.values()):
            raise DataError("Each column of a Bernoulli family has two different labels.")
        self.__dict__["takes"] = self.inner.takes

    def accept(self, request: Request) -> Request:
        return self.inner.accept(request)

    def within(self, wrap: Callable[[Estimator], Estimator]) -> Estimator:
        return replace(self, inner=wrap(self.inner))

    @property
    def uncoded(self) -> Estimator:
        return self.inner

    def recoded(self, fit: Fit) -> Fit:
        return TwoLabelsFit(self, fit)

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {columns[at]: pair for at, pair in self.outcomes.items()}

    def fit(self, rows: Rows, request: Request) -> Fit:
        if request.start is not None:
            request = request._replace(start=_with_parts(request.start, self._numbered))
        return TwoLabelsFit(self, self.inner.fit(rows, request))

    def labelled(self, distribution: Any) -> Any:
        """A distribution of 0 and 1 as one of the labels."""

        def of_column(part: Bernoulli, at: int) -> Any:
            if at not in self.outcomes:
                return part
            return Categorical(dict(zip(self.outcomes[at], (1 - part.p, part.p), strict=True)))

        return _with_parts(distribution, of_column)

    def _numbered(self, part: Any, at: int) -> Any:
        if isinstance(part, Categorical) and at in self.outcomes:
            return Bernoulli(part.pdf(self.outcomes[at][1]))
        return part


@saveable
@dataclass(frozen=True)
class TwoLabelsFit(Fit):
    """The parameters are those of the `coded` fit to 0 and 1. The distribution is of labels."""

    estimator: TwoLabels
    coded: Fit

    parameters = property(lambda self: self.coded.parameters)
    posterior = property(lambda self: self.coded.posterior)
    log_likelihood = property(lambda self: self.coded.log_likelihood)
    log_evidence = property(lambda self: self.coded.log_evidence)
    log_evidence_error = property(lambda self: self.coded.log_evidence_error)
    effective_size = property(lambda self: self.coded.effective_size)
    free_parameters = property(lambda self: self.coded.free_parameters)
    record = property(lambda self: self.coded.record)
    width = property(lambda self: self.coded.width)
    estimated_names = property(lambda self: self.coded.estimated_names)
    lists_parameters = property(lambda self: self.coded.lists_parameters)

    @cached_property
    def method(self) -> Method:
        return self.coded.method

    @cached_property
    def distribution(self) -> Any:
        return self.estimator.labelled(self.coded.distribution)

    @property
    def uncertainty(self) -> Uncertainty:
        return _OfLabels(self.coded.uncertainty, self.estimator)

    @property
    def labels(self) -> Outcomes:
        return self.estimator.outcomes

    @property
    def notes(self) -> tuple[str, ...]:
        events = dict.fromkeys(event for _, event in self.labels.values())
        return f"p is the probability of {listed(events)}.", *self.coded.notes

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        return self.coded.warnings(unconverged_by_choice)

    def prior_and_posterior(self) -> tuple[Any, Any]:
        return self.coded.prior_and_posterior()

    def likelihood_surface(self, names: Sequence[str], rows: Block | None) -> Surface | None:
        return self.coded.likelihood_surface(names, rows)

    def mean_posterior(self) -> Univariate | None:
        return self.coded.mean_posterior()

    def without_rows(self) -> Fit:
        return replace(self, coded=self.coded.without_rows())

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        return replace(self, coded=self.coded.at_posterior_draw(rng))

    def faded(self, forget: float) -> Fit:
        return replace(self, coded=self.coded.faded(forget))

    def update(self, rows: Rows, forget: float) -> Fit:
        return replace(self, coded=self.coded.update(rows, forget))

    def merge(self, other: Any) -> Fit:
        coded = other.coded if isinstance(other, TwoLabelsFit) else other
        return replace(self, coded=self.coded.merge(coded))


@dataclass(frozen=True)
class _OfLabels(Uncertainty):
    coded: Uncertainty
    estimator: TwoLabels

    def standard_errors(self) -> dict[str, Any]:
        return self.coded.standard_errors()

    def intervals(self, level: float) -> Intervals:
        return self.coded.intervals(level)

    def covariance(self) -> Floats:
        return self.coded.covariance()

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        return self.coded.interval_of(lambda at: function(self.estimator.labelled(at)), level)


class _Met(NamedTuple):
    """The codes in each column. A vocabulary also has those of rows with no weight."""

    codes: list[set[int]]

    @classmethod
    def of(cls, block: Block) -> "_Met":
        return cls(
            [set(np.unique(codes[codes == codes]).astype(int).tolist()) for codes in block.cells.T]
        )

    def merge(self, other: "_Met") -> "_Met":
        return _Met(list(map(set.union, self.codes, other.codes)))


def _is_labelled(table: Table, name: str) -> bool:
    """True and false are labels to a table, but they are read as 1 and 0."""
    if table.kinds()[name] != "label":
        return False
    try:
        table.rows([name]).glance(COLUMN_BLOCK)
    except DataError:
        return True
    return False


def _pair(found: list[Label], event: Label, column: str) -> tuple[Label, Label]:
    """The label for 0, and the event: the one that is named, or means yes, or is last in order."""
    if len(found) == 1 and (implied := _opposite(found[0])):
        found = [*found, event if label_key(event) == label_key(implied) else implied]
    if event is not None and event not in found:
        if len(found) > 1:
            raise unknown(f"label of {column!r} called", event, found)
        found = [*found, event]
    if len(found) != 2:
        remedy = "Name both, with event= and other="
        if len(found) > 2:
            remedy = "Correct the others, or use lk.categorical()"
        raise DataError(
            f"lk.bernoulli() needs two labels, but column {column!r} has {len(found):,}: "
            f"[{listed(found)}]. {remedy}."
        )
    if event is None:
        by_word: dict[Label, Label] = {str(label).casefold(): label for label in in_order(found)}
        last = next((yes for _, yes in _ANSWERS if yes in by_word), in_order(by_word)[-1])
        event = by_word[last]
    return found[1 - found.index(event)], event


def _opposite(label: Label) -> str | None:
    """The other answer, in the same case, if this label is one such as Yes."""
    text = str(label)
    for pair in _ANSWERS:
        if text.casefold() in pair:
            word = pair[1 - pair.index(text.casefold())]
            return word.upper() if text.isupper() else word.title() if text.istitle() else word
    return None


def _with_parts(distribution: Any, change: Callable[[Any, int], Any]) -> Any:
    """The distribution with `change` made to each column's own, given the column's position."""
    if isinstance(distribution, Mixture):
        parts = [_with_parts(part, change) for part in distribution.components]
        return Mixture(distribution.weights, parts)
    if isinstance(distribution, Product):
        parts = [change(part, at) for at, part in enumerate(distribution.parts)]
        return Product(parts, distribution.names)
    return change(distribution, 0)
