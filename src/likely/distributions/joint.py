"""What every distribution of several variables can do."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from likely.arrays import Flags, Floats
from likely.distributions import late
from likely.distributions.base import Distribution
from likely.distributions.evidence import Evidence, read_evidence
from likely.distributions.label_codes import check_cell_count, decoded, encoded, is_keyed_by
from likely.distributions.numerics.pointwise import in_order
from likely.distributions.rows.stack import Stack
from likely.errors import DataError, listed, unknown

Variable: TypeAlias = str | int
NODE_COUNT = 2**16


class Conditioned(NamedTuple):
    """What follows from some evidence, and how likely the evidence was.

    Attributes:
        distribution: of the variables that remain; None if none do, or the evidence is impossible.
        log_evidence: its log density.
        dimensions: how many dimensions that density is over. Fewer is infinitely more likely.
    """

    distribution: "Joint | None"
    log_evidence: float
    dimensions: int = 0


IMPOSSIBLE = Conditioned(None, -np.inf)


class Joint(Distribution):
    """A distribution of several variables, each known by its name or its position.

    Inside, points are *cells*: a (points, variables) array of floats, in which a label is its
    position among that variable's labels, and NaN is a value that was not observed.
    """

    if TYPE_CHECKING:

        @property
        def names(self) -> tuple[str, ...] | None: ...

        @property
        def covariance(self) -> Floats: ...

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The number of variables."""

    @property
    def _singular(self) -> bool:
        """Whether some variables are known to be linear functions of the others."""
        return False

    @property
    def mean(self) -> Floats:
        """The expected value of each variable. A label must be a number to have one."""
        return np.array([self._variable(at).mean for at in range(self.dimension)])

    def logpdf(self, x: Any) -> Any:
        """The log density of one point or many. Empty cells are integrated out."""
        cells, shape = self._read(x)
        with np.errstate(all="ignore"):
            return shaped(self._log_density(cells), shape)

    def marginal(self, names: Variable | Sequence[Variable]) -> Any:
        """The distribution of one variable, or the joint one of a list of them."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            return self._variable(self._position(names))
        return self._marginal(self._positions(names))

    def condition(self, values: Mapping[Any, Any], noise: Any = None) -> Any:
        """The joint distribution of the other variables, given `values`.

        Args:
            values: `{variable: value}`. For a label, `{label: likelihood}` is uncertain evidence,
                and that variable stays in the result.
            noise: makes the numbers measurements, so that their variables stay in the result. It
                is a standard deviation, one for each number, or a `MultivariateNormal` of errors.
        """
        if not isinstance(values, Mapping):
            raise DataError(f"The values must be a dict such as {{'x': 1.5}}, not {values!r}.")
        if not values:
            return self
        self._positions(values)
        evidence = read_evidence(values, noise, self._position, self._labels)
        result = self._condition(evidence)
        if result.log_evidence == -np.inf:
            raise DataError(f"The evidence {dict(values)} is impossible: it has probability 0.")
        if result.distribution is None:
            raise DataError(
                "Every variable was given, so none is left to describe. "
                "For the probability of these values, use pdf."
            )
        return result.distribution

    def expect(self, function: Callable[[Any], Any]) -> Any:
        """The expected value of `function` of one point, which is a dict if there are labels."""
        cells, masses = self._nodes()
        points = self._written(cells)
        if isinstance(points, dict):
            outcomes = zip(*points.values(), strict=True)
            values = [function(dict(zip(points, one, strict=True))) for one in outcomes]
        else:
            try:
                values = [function(point) for point in points]
            except IndexError:  # it was written for many points at once, as in x[:, 0]
                values = function(points)
        expected = np.tensordot(masses, np.asarray(values, dtype=float), 1)
        return float(expected) if expected.ndim == 0 else expected

    def entropy(self) -> Any:
        cells, masses = self._nodes()
        with np.errstate(all="ignore"):
            return 0.0 - float(masses @ self._log_density(cells))

    def probability(self, event: Any, given: Any = None) -> float:
        """The probability of an event, if every variable is a label. See `ProbabilityTable`."""
        return self.to_table().probability(event, given=given)

    def to_table(self) -> Any:
        """The same distribution as a `ProbabilityTable`, if every variable is a label."""

        if numbers := [key for at, key in enumerate(self._keys) if at not in self._labels]:
            raise DataError(f"A table holds only labels. Leave out {listed(numbers)}, by marginal.")
        variables = {str(key): self._labels[at] for at, key in enumerate(self._keys)}
        check_cell_count(variables)
        shape = [len(labels) for labels in variables.values()]
        cells = np.indices(shape, dtype=float).reshape(len(shape), -1).T
        with np.errstate(all="ignore"):
            masses = np.exp(self._log_density(cells))
        return late.ProbabilityTable(variables, (masses / masses.sum()).reshape(shape))

    # What subclasses give.

    @abstractmethod
    def _log_density(self, cells: Floats) -> Floats: ...

    @abstractmethod
    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _variable(self, position: int) -> Distribution: ...

    @abstractmethod
    def _marginal(self, positions: Sequence[int]) -> "Joint": ...

    @abstractmethod
    def _condition(self, evidence: Evidence) -> Conditioned: ...

    @classmethod
    def _stack(cls, components: Sequence[Any]) -> Stack | None:
        """These distributions of this kind, ready for many rows at once, if they can be."""
        return None

    def _nodes(self) -> tuple[Floats, Floats]:
        """Fixed cells and masses, a sum over which stands for an integral."""
        cells = self._draw_cells(NODE_COUNT, np.random.default_rng(0))
        return cells, np.full(NODE_COUNT, 1 / NODE_COUNT)

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """About `n` cells and their masses, which reach as far into the tails as they can."""
        return self._draw_cells(4 * n, rng), np.full(4 * n, 1 / (4 * n))

    # Shared steps.

    @property
    def _width(self) -> int:
        return self.dimension

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self._written(self._draw_cells(n, rng))

    def _position(self, variable: Any) -> int:
        if self.names and variable in self.names:
            return self.names.index(variable)
        if isinstance(variable, Integral) and -self.dimension <= int(variable) < self.dimension:
            return int(variable) % self.dimension
        raise unknown("variable", variable, self._keys)

    def _positions(self, variables: Iterable[Any]) -> list[int]:
        positions = [self._position(variable) for variable in variables]
        if not positions or len(set(positions)) < len(positions):
            raise DataError(f"Name one or more variables, each once, not [{listed(variables)}].")
        return positions

    def _listed(self, variables: Any) -> list[int]:
        """The positions of one variable, or of a list of any number of them."""
        if isinstance(variables, str) or not isinstance(variables, Iterable):
            return [self._position(variables)]
        return self._positions(listing) if (listing := list(variables)) else []

    def _in_order(self, other: "Joint") -> Any:
        """`other`, which must have the same variables, with them in this one's order."""
        if other.dimension != self.dimension:
            raise DataError(
                f"One distribution has {self.dimension} variables, and the other {other.dimension}."
            )
        if not (self.names and other.names) or self.names == other.names:
            return other
        if set(self.names) != set(other.names):
            raise DataError(f"The variables differ: {listed(self.names)}; {listed(other.names)}.")
        return other.marginal(self.names)

    @property
    def _pieces(self) -> Sequence[Any]:
        return self._keys

    @property
    def _keys(self) -> Sequence[Variable]:
        return self.names or range(self.dimension)

    def _names_at(self, positions: Iterable[int]) -> tuple[str, ...] | None:
        return self.names and tuple(self.names[position] for position in positions)

    def _written(self, cells: Floats) -> Any:
        """Cells as users see them: an array of numbers, or else a dict of columns."""
        if not self._labels:
            return cells
        return {
            key: decoded(cells[:, at], self._labels[at]) if at in self._labels else cells[:, at]
            for at, key in enumerate(self._keys)
        }

    def _point(self, cells: Floats) -> Any:
        """One point as users see it."""
        if not self._labels:
            return cells
        return {key: column.tolist()[0] for key, column in self._written(cells[None]).items()}

    def _read(self, x: Any) -> tuple[Floats, tuple[int, ...]]:
        """The cells of one point or many, and the shape that an answer for each should have."""
        x = in_order(x, self._keys)
        by_key = isinstance(x, Mapping) or is_keyed_by(x, self._keys)
        keys = x.keys() if by_key else getattr(x, "column_names", None)
        if keys is None and self.names:
            keys = getattr(x, "columns", None)
        if keys is None and self._labels:
            x = np.moveaxis(self._shaped(np.asarray(x, dtype=object)), -1, 0)
            x = dict(zip(keys := self._keys, x, strict=True))
        try:
            if keys is not None:
                if lacking := [key for key in self._keys if key not in keys]:
                    raise DataError(f"The points lack {listed(lacking)}. They have {listed(keys)}.")
                columns = [
                    encoded(x[key], self._labels[at], key) if at in self._labels else x[key]
                    for at, key in enumerate(self._keys)
                ]
                x = np.stack(np.broadcast_arrays(*(np.asarray(c, float) for c in columns)), -1)
            cells = self._shaped(np.asarray(x, dtype=float))
        except DataError:
            raise
        except (TypeError, ValueError) as error:
            raise DataError(f"The points must be numbers, in equal columns: {error}.") from None
        return cells.reshape(-1, self.dimension), cells.shape[:-1]

    def _shaped(self, x: Any) -> Any:
        if self.dimension == 1 and x.shape[-1:] != (1,):
            return x[..., None]
        if x.shape[-1:] != (self.dimension,):
            raise DataError(
                f"Each point must have {self.dimension} values, but the shape given is {x.shape}."
            )
        return x


def shaped(values: Floats, shape: tuple[int, ...]) -> Any:
    """One answer for each point, or a plain float for a lone point."""
    return values.reshape(shape) if shape else float(values[0])


def patterns(observed: Flags) -> Iterator[tuple[Any, list[int]]]:
    """Each set of rows that have the same cells, and the columns of those cells."""
    if observed.all():
        yield slice(None), list(range(observed.shape[1]))
        return
    keys = np.packbits(observed, axis=1)
    order = np.lexsort(keys.T)
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1):
        yield rows, np.flatnonzero(observed[rows[0]]).tolist()


def checked_names(names: Any, count: int) -> tuple[str, ...] | None:
    """`names` as a tuple, if they are `count` different strings."""
    if names is None:
        return None
    given = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    if (
        not all(isinstance(name, str) for name in given)
        or not len(set(given)) == len(given) == count
    ):
        raise DataError(f"The names must be {count} different strings, not {listed(given)}.")
    return tuple(str(name) for name in given)
