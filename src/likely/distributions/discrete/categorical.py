"""The categorical distribution."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions import late
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.label_codes import is_missing
from likely.distributions.numerics.pointwise import plain
from likely.distributions.parameters import Real, checked_probabilities
from likely.errors import DataError, listed
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Categorical(Labelled):
    """One label, from a list of probabilities or from {label: probability}.

    >>> weather = Categorical({"sun": 0.75, "rain": 0.25})
    >>> weather.mode, weather.pdf(["rain", "sun"])
    ('sun', array([0.25, 0.75]))
    """

    probabilities: Any

    _field = "probabilities"

    def __post_init__(self) -> None:
        self._check_values(checked_probabilities)

    @property
    def mean(self) -> float:
        """The expected label, where the labels are numbers."""
        labels = self._label_array()
        if labels.dtype.kind not in "biuf":
            raise DataError(f"The labels {listed(self.labels)} have no mean. Use mode.")
        return float(self._values @ labels)

    @property
    def mode(self) -> Label:
        """The likeliest label, or the first of those that tie."""
        return self.labels[int(self._values.argmax())]

    def entropy(self) -> float:
        p = self._values[self._values > 0]
        return float(0.0 - p @ np.log(p))

    def expect(self, function: Callable[[Any], Any]) -> Any:
        """The expected value of `function` of the label, exactly."""
        weighted = zip(self._values.tolist(), self.labels, strict=True)
        return sum(p * function(label) for p, label in weighted if p > 0)

    def pdf(self, x: Any) -> Real:
        """The probability of one label, or of each of many. A missing label gives NaN."""
        if isinstance(x, str | bytes) or not isinstance(x, Iterable) or self._is_tuple_label(x):
            return self._probability(x)
        if hasattr(x, "to_pylist"):
            x = x.to_pylist()
        if isinstance(x, list | tuple) and not any(isinstance(one, list) for one in x[:1]):
            return self._probabilities(x)
        cells = np.asarray(x, dtype=None if hasattr(x, "__array__") else object)
        return self._probabilities(cells.ravel().tolist()).reshape(cells.shape)

    def logpdf(self, x: Any) -> Real:
        with np.errstate(divide="ignore"):
            return plain(np.log(self.pdf(x)))

    def to_table(self, name: str) -> Any:
        """A table of one variable called `name`, to `extend` with others."""

        return late.ProbabilityTable({name: self.labels}, self._values)

    def marginal(self, label: Any) -> Any:
        """Itself, by its name or as position 0."""
        return self._lone_marginal(label)

    @property
    def _width(self) -> int:
        return 1

    @property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        return {0: self.labels}

    def _variable(self, position: int) -> Self:
        return self

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.choice(self._label_array(), n, p=self._values)

    def _is_tuple_label(self, x: object) -> bool:
        return isinstance(x, tuple) and x in self.labels

    def _probability(self, label: Any) -> float:
        if label not in self._positions and is_missing(label):
            return np.nan
        return float(self._values[self._position(label)])

    def _probabilities(self, labels: Any) -> Floats:
        known = {label: self._probability(label) for label in dict.fromkeys(labels)}
        return np.fromiter(map(known.__getitem__, labels), float, len(labels))

    def _label_array(self) -> Any:
        """The labels, as objects unless NumPy can hold them all unchanged."""
        kinds = {np.dtype(type(label)).kind for label in self.labels}
        if kinds <= set("iuf") or kinds in ({"U"}, {"b"}):
            return np.array(self.labels)
        return np.fromiter(self.labels, object, len(self.labels))
