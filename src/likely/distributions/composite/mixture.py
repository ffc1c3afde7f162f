"""Mixtures: each draw comes from one of several components, chosen at random."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats, Label, taken_rows
from likely.distributions import late
from likely.distributions.base import Distribution
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.joint import Joint
from likely.distributions.numerics.pointwise import plain
from likely.distributions.parameters import PROBABILITY, checked, read_only
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable

if TYPE_CHECKING:
    from likely.distributions.rows.answers import RowWise


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Distribution):
    """The density Σ weights[k] * components[k].pdf(x).

    It can do what its components can: `cdf` and `quantile` if they are of one number, and
    `marginal`, `condition` and the Gaussian algebra if they are of several.

    >>> from likely.distributions.scalar.normal import Normal
    >>> Mixture([0.25, 0.75], [Normal(0, 1), Normal(4, 1)]).mean
    3.0
    """

    weights: Any
    components: Any

    def __new__(cls, weights: Any = None, components: Any = None) -> "Mixture":
        if cls is Mixture and isinstance(components, list | tuple) and components:
            match components[0]:
                case Univariate():
                    cls = late.NumberMixture
                case Joint():
                    cls = late.JointMixture
                case Categorical():
                    cls = late.LabelMixture
                case Labelled():
                    cls = late.VectorMixture
        return object.__new__(cls)

    def __post_init__(self) -> None:
        components = self.components
        if not isinstance(components, list | tuple) or not components:
            raise DataError(f"A mixture needs a list of distributions, not {components!r}.")
        for component in components:
            if not isinstance(component, Distribution):
                raise DataError(f"A mixture's components must be distributions, not {component!r}.")
        first, *others = dict.fromkeys(map(_space, components))
        if others:
            raise DataError(
                "A mixture's components must describe the same thing, but one is of "
                f"{first} and another of {others[0]}."
            )
        weights = np.array(checked("A mixture's weight", self.weights, PROBABILITY), ndmin=1)
        if weights.shape != (len(components),):
            raise DataError(f"There are {len(components)} components, but {weights.size} weights.")
        excess = abs(weights.sum() - 1)
        if excess > 1e-6:
            raise DataError(f"A mixture's weights must sum to 1, not {weights.sum():.10g}.")
        weights = weights / weights.sum() if excess > 1e-13 else weights
        self.__dict__.update(weights=read_only(weights), components=tuple(components))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    _kind = "Mixture"

    @property
    def mean(self) -> Any:
        return self._averaged(lambda component: component.mean)

    @property
    def mode(self) -> Any:
        """The likeliest of the components' own modes."""
        return max((component.mode for _, component in self._live), key=self.logpdf)

    @property
    def _covariance(self) -> Floats:
        mean = self.mean
        if not np.isfinite(mean).all():
            return np.full((len(mean), len(mean)), np.inf)
        return self._averaged(lambda c: c.covariance + np.outer(c.mean - mean, c.mean - mean))

    def entropy(self) -> Any:
        return -self.expect(self.logpdf)

    def expect(self, function: Callable[[Any], Any]) -> Any:
        return self._averaged(lambda component: component.expect(function))

    def logpdf(self, x: Any) -> Any:
        return self._log_averaged(lambda component: component.logpdf(x))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self._interleaved(n, rng, lambda component, count: component._draw(count, rng))

    @cached_property
    def _live(self) -> list[tuple[float, Any]]:
        pairs = zip(self.weights.tolist(), self.components, strict=True)
        return [(weight, component) for weight, component in pairs if weight]

    @property
    def _leaves(self) -> list[tuple[float, Any]]:
        pairs = zip(self.weights.tolist(), self.components, strict=True)
        return [(weight * within, leaf) for weight, part in pairs for within, leaf in part._leaves]

    @property
    def _width(self) -> int:
        return self.components[0]._width

    @property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        return self.components[0]._labels

    @cached_property
    def _rows(self) -> "RowWise":
        from likely.distributions.rows.answers import RowWise

        return RowWise(self)

    def _averaged(self, value: Callable[[Any], Any]) -> Any:
        values = [value(component) for _, component in self._live]
        weights = [weight for weight, _ in self._live]
        if isinstance(values[0], dict):
            return {key: _dot(weights, [one[key] for one in values]) for key in values[0]}
        return _dot(weights, values)

    def _log_averaged(self, log_value: Callable[[Any], Any]) -> Any:
        total = -np.inf
        with np.errstate(all="ignore"):
            for weight, component in self._live:
                total = np.logaddexp(total, np.log(weight) + log_value(component))
        return plain(total)

    def _interleaved(
        self, n: int, rng: np.random.Generator, draw: Callable[[Any, int], Any]
    ) -> Any:
        counts = rng.multinomial(n, self.weights).tolist()
        draws = [draw(*pair) for pair in zip(self.components, counts, strict=True)]
        order = rng.permutation(n)
        if isinstance(draws[0], dict):
            return {key: np.concatenate([one[key] for one in draws])[order] for key in draws[0]}
        return taken_rows(np.concatenate(draws), order)


def flattened(weights: Floats, components: Iterable[Distribution]) -> Mixture:
    """The mixture of `components`, with those that are themselves mixtures opened up."""
    pairs = [
        (weight * within, part)
        for weight, component in zip(weights, components, strict=True)
        for within, part in component._live
    ]
    return Mixture([weight for weight, _ in pairs], [part for _, part in pairs])


def _dot(weights: list[float], values: list[Any]) -> Any:
    return plain(sum(weight * value for weight, value in zip(weights, values, strict=True)))


def _space(component: Any) -> str:
    """What a distribution is over, in words."""
    if isinstance(component, Univariate):
        if component._shape:
            raise DataError("A mixture's components must have plain numbers as their parameters.")
        return "counts" if component.discrete else "a continuous number"
    if isinstance(component, Joint):
        labels = f" with the labels {dict(component._labels)}" if component._labels else ""
        return f"the variables {list(component._keys)}{labels}"
    labels = f" {component.labels}" if isinstance(component._leaves[0][1], Labelled) else ""
    return f"{component._kind} values{labels}"
