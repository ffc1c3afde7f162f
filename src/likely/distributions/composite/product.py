"""Independent groups of variables."""

import math
from collections.abc import Mapping, Sequence, Sized
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any, Self

import numpy as np
import scipy

from likely.arrays import Floats, Label
from likely.distributions.base import Distribution
from likely.distributions.composite.lone import Lone, LoneLabel, LoneNumber
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.evidence import Evidence
from likely.distributions.joint import IMPOSSIBLE, NODE_COUNT, Conditioned, Joint, checked_names
from likely.distributions.rows.stack import Stack
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable


@saveable
class Product(Joint):
    """Independent parts: one-number distributions, Categoricals, or joint distributions.

    `parts` is a list, or {name: part} where each has one variable. `positions` lists the variables
    that each part covers, if they are not simply in order.

    >>> from likely.distributions.discrete.poisson import Poisson
    >>> day = Product({"sky": Categorical({"sun": 0.75, "rain": 0.25}), "calls": Poisson(3)})
    >>> day.condition({"sky": "rain"}).marginal("calls")
    Poisson(rate=3)
    """

    parts: tuple[Any, ...]
    positions: tuple[tuple[int, ...], ...]
    names: tuple[str, ...] | None

    def __init__(self, parts: Any, names: Any = None, positions: Any = None) -> None:
        if isinstance(parts, Mapping):
            if names is not None or positions is not None:
                raise DataError("With {name: part}, leave out names and positions.")
            names, parts = list(parts), list(parts.values())
        if not isinstance(parts, list | tuple) or not parts:
            raise DataError(f"A product needs a list of distributions, not {parts!r}.")
        widths = [_width(part) for part in parts]
        positions = _in_order(widths) if positions is None else _checked(positions, widths)
        self.__dict__.update(parts=tuple(parts), positions=positions)
        if names is None and all(isinstance(part, Joint) and part.names for part in parts):
            names = [parts[which].names[at] for which, at in self._places]
        self.__dict__["names"] = checked_names(names, sum(widths))

    @property
    def parameters(self) -> dict[str, Any]:
        ordered = self.positions == _in_order([len(group) for group in self.positions])
        positions = None if ordered else self.positions
        return {"parts": self.parts, "names": self.names, "positions": positions}

    @cached_property
    def dimension(self) -> int:
        return sum(map(len, self.positions))

    @cached_property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        places = enumerate(self._places)
        parts = [part._labels for part in self.parts]
        return {column: parts[k][at] for column, (k, at) in places if at in parts[k]}

    @property
    def mean(self) -> Floats:
        return self._assembled([part.mean for part in self._joints])

    @property
    def covariance(self) -> Floats:
        blocks = scipy.linalg.block_diag(*(part.covariance for part in self._joints))
        return blocks[np.ix_(self._order, self._order)]

    @property
    def mode(self) -> Any:
        return self._point(self._assembled([part._read(part.mode)[0][0] for part in self._joints]))

    def entropy(self) -> float:
        return sum(part.entropy() for part in self.parts)

    def _log_density(self, cells: Floats) -> Floats:
        total = np.zeros(len(cells))
        for part, group in zip(self._joints, self.positions, strict=True):
            total += part._log_density(cells[:, group])
        return total

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return self._assembled([part._draw_cells(n, rng) for part in self._joints])

    def _variable(self, position: int) -> Distribution:
        which, at = self._places[position]
        return self._joints[which]._variable(at)

    def _marginal(self, positions: Sequence[int]) -> "Product":
        wanted, pieces = set(positions), []
        for part, group in zip(self._joints, self.positions, strict=True):
            if inner := [at for at, position in enumerate(group) if position in wanted]:
                kept = part if len(inner) == len(group) else part._marginal(inner)
                pieces.append((kept, [group[at] for at in inner]))
        return self._rebuilt(pieces, positions)

    def _condition(self, evidence: Evidence) -> Conditioned:
        pieces, log_evidence, dimensions = [], 0.0, 0
        touched = evidence.numbers.keys() | evidence.labels.keys()
        for part, group in zip(self._joints, self.positions, strict=True):
            result = Conditioned(part, 0.0)
            if not touched.isdisjoint(group):
                result = part._condition(evidence.about(group))
            if result.log_evidence == -math.inf:
                return IMPOSSIBLE
            log_evidence += result.log_evidence
            dimensions += result.dimensions
            if result.distribution is not None:
                pieces.append(
                    (result.distribution, [p for p in group if p not in evidence.settled])
                )
        rest = self._rebuilt(pieces, evidence.remaining(self.dimension)) if pieces else None
        return Conditioned(rest, log_evidence, dimensions)

    @classmethod
    def _stack(cls, components: Sequence[Self]) -> Stack | None:
        from likely.distributions.rows.independent import product_stack

        positions = components[0].positions
        if any(component.positions != positions for component in components):
            return None
        return product_stack(positions, [component.parts for component in components])

    def _nodes(self) -> tuple[Floats, Floats]:
        nodes = [part._nodes() for part in self._joints]
        if math.prod(len(masses) for _, masses in nodes) <= 4 * NODE_COUNT:
            return self._crossed(nodes)
        evenly = scipy.stats.qmc.Sobol(len(nodes), rng=0).random(NODE_COUNT).T
        picked = [cells[_at(masses, u)] for (cells, masses), u in zip(nodes, evenly, strict=True)]
        return self._assembled(picked), np.full(NODE_COUNT, 1 / NODE_COUNT)

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        probes = [part._probe(n, rng) for part in self._joints]
        if len(probes) == 1 or math.prod(len(masses) for _, masses in probes) <= 4 * n:
            return self._crossed(probes)
        # Importance sampling: in about half the rows, some part is picked with no regard to mass.
        heedless, picked, weights = 0.5 / len(probes), [], np.ones(4 * n)
        for cells, masses in probes:
            chances = (1 - heedless) * masses + heedless / len(masses)
            picks = rng.permutation(_at(chances, (np.arange(4 * n) + rng.random()) / (4 * n)))
            picked.append(cells[picks])
            weights *= (masses / chances)[picks]
        return self._assembled(picked), weights / weights.sum()

    @cached_property
    def _joints(self) -> list[Joint]:
        return [_as_joint(part) for part in self.parts]

    @cached_property
    def _order(self) -> list[int]:
        """Where each variable is, when the parts' own are laid end to end."""
        return np.argsort(list(chain(*self.positions))).tolist()

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """Each variable's part, and its position in that part."""
        places = [(k, at) for k, group in enumerate(self.positions) for at in range(len(group))]
        return [places[at] for at in self._order]

    def _assembled(self, pieces: Sequence[Floats]) -> Floats:
        return np.concatenate(pieces, axis=-1).take(self._order, axis=-1)

    def _crossed(self, points: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Every combination of one point from each part, and its mass."""
        cells, masses = points[0]
        for added, added_masses in points[1:]:
            cells = np.hstack([cells.repeat(len(added), axis=0), np.tile(added, (len(cells), 1))])
            masses = np.outer(masses, added_masses).ravel()
        return self._assembled([cells]), masses

    def _rebuilt(self, pieces: Sequence[tuple[Joint, list[int]]], kept: Sequence[int]) -> "Product":
        """The product of parts that are given with their old positions, over the `kept` ones."""
        renumbered = {position: at for at, position in enumerate(kept)}
        parts = [part.only if isinstance(part, Lone) else part for part, _ in pieces]
        positions = [[renumbered[position] for position in group] for _, group in pieces]
        product = Product(parts, self._names_at(kept), positions)
        product.__dict__["names"] = self._names_at(kept)  # even if just named parts are left
        return product


def _width(part: Any) -> int:
    if isinstance(part, Joint | Categorical) or (isinstance(part, Univariate) and not part._shape):
        return part._width
    raise DataError(
        f"A product's part must be of one number, of one label or of several, not {part!r}."
    )


def _as_joint(part: Any) -> Joint:
    if isinstance(part, Joint):
        return part
    return LoneLabel(part) if part._labels else LoneNumber(part)


def _in_order(widths: Sequence[int]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(range(*ends)) for ends in pairwise(accumulate(widths, initial=0)))


def _checked(positions: Any, widths: list[int]) -> tuple[tuple[int, ...], ...]:
    try:
        groups: list[Any] = [group if isinstance(group, Sized) else [group] for group in positions]
        if list(map(len, groups)) == widths and sorted(chain(*groups)) == [*range(sum(widths))]:
            return tuple(tuple(map(int, group)) for group in groups)
    except TypeError:
        pass
    raise DataError(
        f"The positions must be lists of lengths {widths}, which hold each number from 0 to "
        f"{sum(widths) - 1} once, not {positions!r}."
    )


def _at(masses: Floats, fractions: Floats) -> Any:
    """The positions at which these fractions of the total mass are reached."""
    cumulative = masses.cumsum()
    return np.searchsorted(cumulative[:-1], fractions * cumulative[-1], side="right")
