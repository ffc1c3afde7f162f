"""Weighted draws in which some variables are labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from likely.distributions.discrete.categorical import Categorical
from likely.distributions.empirical.samples import Samples
from likely.distributions.label_codes import decoded


@dataclass(frozen=True, eq=False, repr=False)
class LabelledSamples(Samples):
    """`Samples` that hold each variable in `labels` as flags, one for each of its labels.

    So such a variable's mean is its labels' probabilities. Draws show the label itself.

    >>> LabelledSamples({"kind": [[1, 0], [0, 1]]}, [3, 1], {"kind": ("a", "b")}).marginal("kind")
    Categorical(probabilities={'a': 0.75, 'b': 0.25})
    """

    labels: Any = field(default_factory=dict)

    def marginal(self, names: Any) -> Any:
        found = super().marginal(names)
        if isinstance(names, list | tuple):
            kept = {name: labels for name, labels in self.labels.items() if name in found.values}
            return LabelledSamples(found.values, found.weights, kept) if kept else found
        if (name := self._picked(names)[0]) not in self.labels:
            return found
        probabilities = (self.weights @ found.values).clip(0, 1).tolist()
        return Categorical(dict(zip(self.labels[name], probabilities, strict=True)))

    def _one(self, at: Any) -> Any:
        draw = super()._one(at)
        return draw | {name: labels[draw[name].argmax()] for name, labels in self.labels.items()}

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        draws = super()._draw(n, rng)
        return draws | {
            k: decoded(draws[k].argmax(axis=1), labels) for k, labels in self.labels.items()
        }
