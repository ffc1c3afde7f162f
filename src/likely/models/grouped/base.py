"""What follows from the groups' own fits, however those are held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats, Label
from likely.core.distribution_predictor import DistributionPredictor
from likely.core.estimator import Fit, Record, Wrapper
from likely.core.exact import Conjugate
from likely.core.groups import FitByGroup
from likely.core.predictor import NamedArrays
from likely.core.request import Request
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.label_codes import decoded
from likely.errors import DataError, listed
from likely.models.grouped.contest import contest, posteriors
from likely.models.grouped.members import ExactMembers, Members, NumberMembers, stacked
from likely.models.grouped.predictor import ExactGroups, GroupedPredictor, beside
from likely.models.grouped.tables import estimates

_MOST_JOINED = 10_000
_WORTH_STACKING = 32  # groups


@dataclass(frozen=True, eq=False, repr=False)
class Grouping(Wrapper):
    """An estimator with `by=`. If `pooled`, the groups learn a common prior."""

    pooled: bool = False


class JoinedFits(FitByGroup):
    """The joint model of the labels and the other columns."""

    if TYPE_CHECKING:

        @property
        def estimator(self) -> Grouping: ...

        @property
        def names(self) -> tuple[str, ...]: ...

        @property
        def request(self) -> Request: ...

    @cached_property
    def method(self) -> Any:
        return self.request.method

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        """Each group's rows and weight."""
        rows, weights = np.array([fit.record[:2] for fit in self.groups.values()], float).T
        return rows, weights

    @cached_property
    def shares(self) -> Floats:
        return self.sizes[1] / self.sizes[1].sum()

    @cached_property
    def distribution(self) -> Mixture:
        """Each component is a group, with its label for certain."""
        if len(self.groups) > _MOST_JOINED:
            raise DataError(
                f"One distribution of {len(self.groups):,} groups would be too large. Use "
                "model.groups[label].distribution, or the model's own sample and predict."
            )
        parts = []
        for label, fit in self.groups.items():
            certain = Categorical(dict.fromkeys(self.groups, 0.0) | {label: 1.0})
            parts.append(beside(self._with_all_labels(fit.distribution), certain, self.names))
        return Mixture(self.shares, parts)

    @property
    def parameters(self) -> dict[Any, Any]:
        return {label: fit.parameters for label, fit in self.groups.items()}

    @cached_property
    def record(self) -> Record:
        rows, weights = self.sizes
        return Record(int(rows.sum()), float(weights.sum()), warning=self._unfitted_warning())

    @cached_property
    def log_likelihood(self) -> float:
        of_labels = self.record.weight * float(self.shares @ np.log(self.shares))
        return of_labels + sum(fit.log_likelihood for fit in self.groups.values())

    @cached_property
    def free_parameters(self) -> float:
        return sum(fit.free_parameters + 1 for fit in self.groups.values()) - 1

    @property
    def uncertainty(self) -> Any:
        raise DataError(
            "Each group has its own standard errors, in model.groups[label]. For all their "
            "intervals, use model.groups.table()."
        )

    @property
    def posterior(self) -> Any:
        raise DataError("Each group has its own posterior, in model.groups[label].")

    @cached_property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        """Every label of any group, and then the groups' own."""
        found: dict[int, dict[Label, None]] = {}
        for fit in self.groups.values():
            if not fit.labels:
                break
            for at, labels in fit.labels.items():
                found.setdefault(at, {}).update(dict.fromkeys(labels))
        return {at: tuple(own) for at, own in found.items()} | {self.width - 1: tuple(self.groups)}

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def types(self) -> Mapping[int, str]:
        return next(iter(self.groups.values())).types

    @property
    def rules(self) -> Sequence[object]:
        return next(iter(self.groups.values())).rules

    def predictor(self, names: tuple[str, ...]) -> GroupedPredictor:
        labels = self.labels[self.width - 1]

        def fit_at(code: int) -> Any:
            return self.groups[labels[code]] if code < len(labels) else self.newcomer

        first = fit_at(0).predictor(names[:-1])
        kind = ExactMembers if first.mixes_exactly else Members
        members: Members = kind(fit_at, self.shares, names[:-1], self.labels)
        plain = isinstance(first, DistributionPredictor) and len(names) == 2 and not first.labels
        if plain and len(labels) > _WORTH_STACKING:
            codes = range(len(labels) + (self.newcomer is not None))
            if every := stacked([fit_at(code).distribution for code in codes]):
                members = NumberMembers(members, every)
        arguments = members, names, self.labels, self.unfitted, self.newcomer is not None
        if first.mixes_exactly:
            return ExactGroups(lambda: self.distribution, *arguments)
        return GroupedPredictor(*arguments)

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        drawn = {label: fit.at_posterior_draw(rng) for label, fit in self.groups.items()}
        newcomer = self.newcomer and self.newcomer.at_posterior_draw(rng)
        return _Drawn(self.estimator, self.names, drawn, self.request, self.unfitted, newcomer)

    def table(self, by: str, level: float) -> NamedArrays:
        return self._beside_labels(by, {"rows": self.sizes[0].astype(int)} | self.estimates(level))

    def estimates(self, level: float) -> NamedArrays:
        """The columns of `table` that are about the parameters."""
        return estimates(list(self.groups.values()), level)

    def best(self, by: str, parameter: str | None, lowest: bool) -> NamedArrays:
        beliefs = posteriors(list(self.groups.values()), parameter)
        means, chances, losses = contest(beliefs, self.loadings(parameter), lowest)
        columns = {parameter or "mean": means, "probability": chances, "expected_loss": losses}
        order = np.lexsort([losses, -chances])
        return {name: own[order] for name, own in self._beside_labels(by, columns).items()}

    def loadings(self, parameter: str | None) -> Floats:
        """The correlation of each group's error with one that they all share."""
        return np.zeros(len(self.groups))

    def _beside_labels(self, by: str, columns: NamedArrays) -> NamedArrays:
        labels = decoded(np.arange(len(self.groups)), self.labels[self.width - 1])
        return {f"{by}_label" if by in columns else by: labels} | columns

    def _with_all_labels(self, distribution: Any) -> Any:
        """One group's distribution, with 0 for the labels that only other groups have."""
        weights, parts = zip(*distribution._leaves, strict=True)
        if not isinstance(parts[0], Categorical):
            return distribution
        zeros = dict.fromkeys(self.labels[0], 0.0)
        return Mixture(weights, [Categorical(zeros | part.probabilities) for part in parts])

    def _unfitted_warning(self) -> str:
        if not self.unfitted:
            return ""
        label, reason = next(iter(self.unfitted.items()))
        if isinstance(self.estimator.inner.uncoded, Conjugate):
            reason += " Or let the groups borrow from each other, with prior='pooled'."
        if len(self.unfitted) == 1:
            return f"Group {label!r} could not be fitted, and is left out. {reason}"
        return (
            f"{len(self.unfitted):,} groups could not be fitted, and are left out: "
            f"{listed(self.unfitted)}. See model.groups.unfitted. In {label!r}: {reason}"
        )


@dataclass(frozen=True)
class _Drawn(JoinedFits):
    """The groups at one draw from their posteriors, for an imputation."""

    estimator: Grouping
    names: tuple[str, ...]
    groups: Mapping[Label, Fit] = field()
    request: Request
    unfitted: Mapping[Label, str]
    newcomer: Fit | None


def require_alike(mine: Grouping, theirs: Grouping) -> None:
    if mine.pooled != theirs.pooled:
        raise DataError("Only one of the models has prior='pooled'. Fit both with the same prior.")


def no_groups(by: str, failures: Mapping[Label, str]) -> DataError:
    if not failures:
        return DataError(f"There are no usable rows: none has a label in {by!r}.")
    label, reason = next(iter(failures.items()))
    return DataError(
        f"In group {label!r}: {reason}" + " No other group fits." * (len(failures) > 1)
    )
