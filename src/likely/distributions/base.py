"""What every distribution can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import FrozenInstanceError, fields
from itertools import repeat
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from likely.arrays import Floats, Label, Seed
from likely.distributions import late
from likely.distributions.numerics.pointwise import plain
from likely.errors import DataError, printable, unknown


class Distribution(ABC):
    """A probability distribution with known parameters.

    Each one is frozen, and its `parameters` are its constructor's arguments, which is all that
    printing, comparing and saving need to know. Methods take one point or many.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # For a distribution of one parameter or column: its name, and other parameters that follow.
    _over: tuple[str, dict[str, "Distribution"]] | None = None
    _expectation_draws = 100_000
    _empirical = False  # whether it is a set of draws, which has no density

    @abstractmethod
    def logpdf(self, x: Any) -> Any:
        """The log of the density at `x`, or of the mass for a discrete distribution."""

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        """`n` independent draws, along the first axis."""

    @abstractmethod
    def entropy(self) -> Any:
        """Minus the expected log density, in nats."""

    def expect(self, function: Callable[[Any], Any]) -> Any:
        """The expected value of `function` of a draw. Without a better way, over seeded draws."""
        draws = self.sample(self._expectation_draws, seed=0)
        if isinstance(draws, dict):
            draws = map(dict, map(zip, repeat(list(draws)), zip(*draws.values(), strict=True)))
        return plain(np.mean([function(one) for one in draws], axis=0))

    if TYPE_CHECKING:  # each is a field of some distributions and a property of the others

        @property
        def mean(self) -> Any: ...

        @property
        def mode(self) -> Any: ...

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    @property
    def _kind(self) -> str:
        """The constructor's name."""
        return type(self).__name__

    @property
    def _arguments(self) -> dict[str, Any]:
        """Arguments that rebuild this distribution, which may be smaller than `parameters`."""
        return self.parameters

    def pdf(self, x: Any) -> Any:
        """The density at `x`, or the mass for a discrete distribution."""
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(self.logpdf(x))

    def sample(self, n: int, seed: Seed = None) -> Any:
        """`n` independent draws, along the first axis. The same seed gives the same draws."""
        return self._draw(checked_draws(n), generator(seed))

    def plot(
        self, data: Any = None, ax: Any = None, *, columns: Any = None, weights: Any = None
    ) -> Any:
        """A Matplotlib figure of this distribution, over `data` if there are any.

        Args:
            ax: Axes to draw the main panel on, or a list of them for as many panels.
            columns: the names or positions of the variables to show.
            weights: each row's frequency, as an array or a column's name.
        """
        from likely.plots.figures import distribution_figure

        return distribution_figure(self, data, ax, columns, weights)

    @property
    def _drawing(self) -> Any:
        """Its own subclass of `plots.drawing.Drawing`, if the usual panels do not suit it."""
        return None

    @property
    def _pieces(self) -> Sequence[Any]:
        """What `marginal` takes, to give each piece of a draw."""
        return ()

    @property
    def _modes(self) -> Floats | None:
        """If draws are `mean` plus standard normal multiples of a few orthogonal arrays, those."""
        return None

    # Seen as the distribution of a row.

    @property
    def _width(self) -> int:
        """The number of columns."""
        return 1

    @property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        """The labels of each column that has them, by position."""
        return {}

    def _variable(self, position: int) -> "Distribution":
        """The distribution of one column."""
        return self

    # Seen as a mixture, which is of just itself unless it is a `Mixture`.

    @property
    def _live(self) -> list[tuple[float, Any]]:
        """The components that have any weight, each after its weight."""
        return [(1.0, self)]

    @property
    def _leaves(self) -> list[tuple[float, Any]]:
        """Every component after its weight, with mixtures within mixtures opened up."""
        return [(1.0, self)]

    def _parameter(self, name: object) -> "Distribution | None":
        """The distribution of a parameter that `over_parameter` named."""
        if self._over is None or not isinstance(name, str):
            return None
        return self._over[1].get(name, self if name == self._over[0] else None)

    def _lone_marginal(self, name: Any) -> Any:
        """Itself, by its name or as position 0. A list of that gives a joint distribution of it."""
        if isinstance(name, list | tuple) and len(name) == 1:
            names = name if isinstance(name[0], str) else self._over and self._over[:1]
            return late.Product([self._lone_marginal(name[0])], names)
        if isinstance(name, Integral) and int(name) == 0:
            return self
        if self._over is None:
            raise DataError(f"This {self._kind} is of one variable already, which has no name.")
        if (found := self._parameter(name)) is None:
            raise unknown("variable", name, [self._over[0], *self._over[1]])
        return found

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution) or type(other) is not type(self):
            return NotImplemented
        return _same(self.parameters, other.parameters)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        given = {name: value for name, value in self.parameters.items() if value is not None}
        arguments = ", ".join(f"{name}={spelled(value)}" for name, value in given.items())
        return printable(f"{self._kind}({arguments})")

    def _repr_html_(self) -> str:
        from likely.outlines import as_html

        return as_html(late.outline(self))


def checked_draws(n: object) -> int:
    """`n`, if it is a possible number of draws."""
    if not isinstance(n, Integral) or not 0 <= int(n) < 2**53:
        raise DataError(
            f"The number of draws must be a whole number of 0 or more, below 2**53, not {n!r}."
        )
    return int(n)


def generator(seed: Seed) -> np.random.Generator:
    """The random numbers that a user's `seed` stands for."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise DataError(
            f"seed must be a whole number of 0 or more, a NumPy Generator or None, not {seed!r}."
        ) from None


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return list(a) == list(b) and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return bool(a == b)


def spelled(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, np.ndarray):
        if max(value.size, *value.shape, 0) > 100:
            return f"<array of shape {value.shape}>"
        return spelled(value.tolist())
    if isinstance(value, list | tuple):
        return "[" + ", ".join(spelled(item) for item in value) + "]"
    return repr(value)
