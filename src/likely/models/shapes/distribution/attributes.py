"""Measures such as age or sex, as linear functions of a shape's coefficients."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, are_labels, finite
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.evidence import read_noise
from likely.distributions.gaussian.covariance import from_root
from likely.distributions.gaussian.measurement import Measured, measure
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.parameters import FINITE, checked
from likely.errors import DataError, unknown
from likely.registry import saveable


@saveable
class ShapeAttribute(NamedTuple):
    """One measure. A label is held as an indicator of each label but the first.

    Attributes:
        root: (coefficients, numbers).
        log_weights: each label's share over the density of its indicators, before any evidence.
            With them, the indicators' later density gives Bayes' rule.
    """

    mean: Floats
    root: Floats
    labels: tuple[Label, ...] = ()
    log_weights: Floats | None = None

    def __eq__(self, other: object) -> bool:
        same: Any = np.array_equal
        return isinstance(other, ShapeAttribute) and all(map(same, self, other))

    @property
    def codes(self) -> Floats:
        return np.eye(len(self.labels))[:, 1:]

    @property
    def gaussian(self) -> MultivariateNormal:
        return MultivariateNormal(self.mean, from_root(self.root.T))

    @property
    def distribution(self) -> Any:
        if self.log_weights is None:
            return self.gaussian.marginal(0)
        logs = self.log_weights + self.gaussian.logpdf(self.codes)
        probabilities = np.exp(logs - logs.max())
        return Categorical(dict(zip(self.labels, probabilities / probabilities.sum(), strict=True)))

    def after(self, found: Measured) -> "ShapeAttribute":
        """Given new coefficients. Those of a pose come first, and say nothing of a measure."""
        last = slice(len(found.mean) - len(self.root), None)
        mean = self.mean + found.mean[last] @ self.root
        return self._replace(mean=mean, root=found.root[last].T @ self.root)

    def numbers(self, name: str, value: Any, noise: Any) -> tuple[Floats, Floats]:
        """What was seen, and a root of the covariance of its errors."""
        if self.labels:
            if noise is not None:
                raise DataError(f"{name!r} is a label, so it takes no noise.")
            if value not in self.labels:
                raise unknown(f"label of {name!r} called", value, self.labels)
            return self.codes[self.labels.index(value)], np.zeros((len(self.mean),) * 2)
        if np.ndim(number := checked(f"The value of {name!r}", value, FINITE)):
            raise DataError(f"The value of {name!r} must be one number, not {value!r}.")
        bias, errors = read_noise(0 if noise is None else noise, [0])
        return number - bias, errors

    def checks(self) -> Verdicts:
        count = max(len(self.labels) - 1, 1)
        logs = (
            finite(self.log_weights, len(self.labels)) if self.labels else self.log_weights is None
        )
        return {
            "mean": finite(self.mean, count),
            "root": finite(self.root, len(self.root), count),
            "labels": are_labels(self.labels),
            "log_weights": logs,
        }


def given_attribute(
    attributes: Mapping[str, ShapeAttribute], name: str, value: Any, noise: Any
) -> tuple[Measured, dict[str, ShapeAttribute]]:
    """The coefficients and every attribute, once one of them is seen."""
    own = attributes[name]
    seen, errors = own.numbers(name, value, noise)
    rank = len(own.root)
    found = measure(np.zeros(rank), np.eye(rank), own.root.T, seen - own.mean, errors)
    after = {key: attribute.after(found) for key, attribute in attributes.items()}
    if not errors.any():
        after[name] = after[name]._replace(mean=seen, root=np.zeros_like(after[name].root))
    return found, after
