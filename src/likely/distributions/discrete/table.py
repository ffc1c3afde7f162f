"""The joint distribution of several labels."""

import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from likely.arrays import Floats, Label
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.event import event_of
from likely.distributions.discrete.table_sums import masses_at, summed
from likely.distributions.evidence import Evidence
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint, checked_names
from likely.distributions.label_codes import check_cell_count
from likely.distributions.parameters import PROBABILITY, checked, checked_probabilities
from likely.distributions.rows.stack import Stack
from likely.errors import DataError, listed
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ProbabilityTable(Joint):
    """A probability for each combination of labels, with one axis for each of {name: labels}.

    >>> sick = ProbabilityTable({"sick": [True, False]}, [0.1, 0.9])
    >>> tested = sick.extend("test", ["+", "-"], "sick", [[0.9, 0.1], [0.1, 0.9]])
    >>> tested.condition({"test": "+"}).marginal("sick")
    Categorical(probabilities={True: 0.5, False: 0.5})
    """

    variables: Any
    probabilities: Any

    def __post_init__(self) -> None:
        if not isinstance(self.variables, Mapping) or not self.variables:
            raise DataError(f"The variables must be {{name: labels}}, not {self.variables!r}.")
        checked_names(self.variables, len(self.variables))
        check_cell_count(self.variables)
        variables = {name: _checked_labels(name, one) for name, one in self.variables.items()}
        table = _checked_cells(self.probabilities, variables)
        flat = checked_probabilities("The probabilities", table.ravel())
        self.__dict__.update(variables=variables, probabilities=flat.reshape(table.shape))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.variables)

    @property
    def dimension(self) -> int:
        return len(self.variables)

    @cached_property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        return dict(enumerate(self.variables.values()))

    @property
    def covariance(self) -> Floats:
        """Of the labels, where they are all numbers."""
        mean, (cells, masses) = self.mean, self._nodes()
        centred = np.column_stack(list(self._written(cells).values())).astype(float) - mean
        return centred.T @ (masses[:, None] * centred)

    @property
    def mode(self) -> dict[str, Label]:
        """The likeliest outcome, or the first of those that tie."""
        codes = np.unravel_index(self.probabilities.argmax(), self.probabilities.shape)
        return self._point(np.array(codes, dtype=float))

    def entropy(self) -> float:
        return float(scipy.special.entr(self.probabilities).sum())

    def probability(self, event: Any, given: Any = None) -> float:
        """The probability of an `Event`, or of a dict or function that would make one."""
        possible = self.probabilities * event_of(given)._holds(self)
        if not (total := possible.sum()):
            raise DataError(f"The evidence {given} is impossible: it has probability 0.")
        return float((possible * event_of(event)._holds(self)).sum() / total)

    def extend(
        self, name: str, labels: Sequence[Label], given: Any, probabilities: Any
    ) -> "ProbabilityTable":
        """The table with one more variable, by the chain rule.

        `probabilities` has an axis for each variable in `given`, and a last one for `labels`.
        """
        if name in self.variables:
            raise DataError(f"The table already has a variable {name!r}.")
        check_cell_count(variables := {**self.variables, name: labels})
        parents = self._listed(given)
        conditional = _checked_cells(probabilities, {**self._subset(parents), name: labels})
        totals = conditional.sum(axis=-1, keepdims=True)
        if abs(worst := totals.flat[abs(totals - 1).argmax()] - 1) > 1e-6:
            raise DataError(
                f"The probabilities of {name!r} must sum to 1 along the last axis, "
                f"not {1 + worst:.10g}."
            )
        ordered = (conditional / totals).transpose(*np.argsort(parents), len(parents))
        factor = np.expand_dims(ordered, self._others(parents))
        return ProbabilityTable(variables, self.probabilities[..., None] * factor)

    def independent(self, a: Any, b: Any, given: Any = (), tolerance: float = 1e-9) -> bool:
        """Whether `a` says nothing of `b` once `given` is known. Each is a variable or a list.

        Each probability must be within the fraction `tolerance` of what that implies.
        """
        groups = [self._listed(a), self._listed(b), self._listed(given)]
        joint = self._summed(self._positions([at for group in groups for at in group]))
        joint = joint.reshape([math.prod(len(self._labels[at]) for at in g) for g in groups])
        totals = joint.sum(axis=(0, 1))
        joint = joint / np.where(totals > 0, totals, 1)
        implied = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0)
        return np.allclose(joint, implied, rtol=tolerance, atol=0)

    def to_table(self) -> Self:
        return self

    def _log_density(self, cells: Floats) -> Floats:
        return np.log(masses_at(self.probabilities[None], cells)[0, :, 0])

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        flat = rng.choice(self.probabilities.size, n, p=self.probabilities.ravel())
        return np.column_stack(np.unravel_index(flat, self.probabilities.shape)).astype(float)

    def _variable(self, position: int) -> Categorical:
        return Categorical(dict(zip(self._labels[position], self._summed([position]), strict=True)))

    def _marginal(self, positions: Sequence[int]) -> "ProbabilityTable":
        return ProbabilityTable(self._subset(positions), self._summed(positions))

    def _condition(self, evidence: Evidence) -> Conditioned:
        table, log_evidence = self.probabilities, 0.0
        for at, likelihoods in evidence.labels.items():
            if not (largest := likelihoods.max()):
                return IMPOSSIBLE
            table = table * np.expand_dims(likelihoods / largest, self._others([at]))
            if at in evidence.settled:
                table = table.sum(axis=at, keepdims=True)
            if not (total := table.sum()):
                return IMPOSSIBLE
            table, log_evidence = table / total, log_evidence + math.log(total) + math.log(largest)
        kept = self._subset(evidence.remaining(self.dimension))
        rest = ProbabilityTable(kept, table.squeeze(tuple(evidence.settled))) if kept else None
        return Conditioned(rest, log_evidence)

    @classmethod
    def _stack(cls, components: Sequence[Self]) -> Stack:
        from likely.distributions.rows.table import TableStack

        return TableStack(np.array([component.probabilities for component in components]))

    def _nodes(self) -> tuple[Floats, Floats]:
        possible = self.probabilities > 0
        return np.argwhere(possible).astype(float), self.probabilities[possible]

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return self._nodes()

    def _subset(self, positions: Iterable[int]) -> dict[str, tuple[Label, ...]]:
        return {self.names[at]: self._labels[at] for at in positions}

    def _others(self, positions: Sequence[int]) -> tuple[int, ...]:
        return tuple(at for at in range(self.dimension) if at not in positions)

    def _summed(self, positions: Sequence[int]) -> Floats:
        """The probabilities of these variables, with axes in this order."""
        return np.minimum(summed(self.probabilities[None], positions)[0], 1)


def _checked_labels(name: str, given: Any) -> tuple[Label, ...]:
    labels = tuple(given.tolist() if isinstance(given, np.ndarray) else given)
    try:
        distinct = len(set(labels))
    except TypeError:
        distinct = 0
    if not 0 < distinct == len(labels) or isinstance(given, set | frozenset):
        raise DataError(f"The labels of {name!r} must be a list of different ones, not {given!r}.")
    return labels


def _checked_cells(probabilities: Any, variables: Mapping[str, Sized]) -> Floats:
    table = checked("Each probability", probabilities, PROBABILITY)
    if np.shape(table) != (shape := tuple(map(len, variables.values()))):
        raise DataError(
            f"The probabilities must have shape {shape}, with an axis for each of "
            f"{listed(variables)}, not {np.shape(table)}."
        )
    return table
