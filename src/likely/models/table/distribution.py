"""The table model's joint distribution, over the columns as they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.base import Distribution
from likely.distributions.composite.joint_mixture import JointMixture
from likely.distributions.composite.mixture import flattened
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.evidence import Evidence
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.models.table.columns.date import Date
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.encoding import Encoding
from likely.models.table.latent import Students
from likely.models.table.marginal import ColumnDistribution, number_distribution, tallied
from likely.models.table.ruled import Ruled

_DRAWS = 2**14
_MOST_APART = 0.02  # likewise, from the rows that the model draws in another way
_MOST_MOVED = 0.012  # in a cdf, by rules or cycles, before draws must stand in for the formula


class _WithDates(Joint):
    """A date is its seconds since 1970, and may also be given as the column writes it."""

    def _spelled(self, key: Any) -> Date | None:
        raise NotImplementedError

    def condition(self, values: Mapping[Any, Any], noise: Any = None) -> Any:
        if isinstance(values, Mapping):
            values = {key: self._seconds(key, value) for key, value in values.items()}
        return super().condition(values, noise)

    def _read(self, x: Any) -> tuple[Floats, tuple[int, ...]]:
        keys = list(x.keys() if isinstance(x, Mapping) else getattr(x, "columns", ()))
        if any(key in self._keys and self._spelled(key) for key in keys):
            x = {key: self._seconds(key, x[key]) for key in keys if key in self._keys}
        return super()._read(x)

    def _seconds(self, key: Any, values: Any) -> Any:
        if (date := self._spelled(key)) is None:
            return values
        cells = np.asarray(values)
        read = [date.spelling.read(cell) for cell in cells.ravel()]
        if None not in read:
            return np.array(read).reshape(cells.shape)[()]
        if cells.dtype.kind in "iuf":
            return values
        raise DataError(
            f"The value of {key!r} must be a date, not {cells.ravel()[read.index(None)]!r}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Decoded(_WithDates):
    """The `kept` columns of rows whose latent variables come from `latent`.

    Attributes:
        latent: of the latent variables at `places`, or None if evidence has settled them all.
        given: a row of the cells that evidence has settled, with NaN in the others.
        sampler: gives the model's own draws of whole rows, which each column's cdf must follow.
    """

    every_name: tuple[str, ...]
    ruled: Ruled
    latent: Joint | None
    places: tuple[int, ...]
    kept: tuple[int, ...]
    given: Floats
    sampler: Callable[[int], Floats] | None = None

    @classmethod
    def of(cls, names: tuple[str, ...], ruled: Ruled, latent: Any) -> "Decoded":
        places, kept = tuple(range(ruled.encoding.width)), tuple(range(len(names)))
        return cls(names, ruled, latent, places, kept, np.full(len(names), np.nan))

    def __repr__(self) -> str:
        return f"<distribution of {', '.join(self.names)}>"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"base": self.latent, "names": self.names}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.every_name[at] for at in self.kept)

    @property
    def dimension(self) -> int:
        return len(self.kept)

    @property
    def mean(self) -> Floats:
        return np.array([self._variable(at).mean for at in range(self.dimension)])

    @cached_property
    def covariance(self) -> Floats:
        """From fixed draws, in each pair's rows where both apply."""
        cells = self._draws[:, self.kept]
        for at, labels in self._labels.items():
            _ = Categorical(dict.fromkeys(labels, 1 / len(labels))).mean  # refuses any but numbers
            cells[:, at] = np.r_[labels, np.nan][np.fmax(cells[:, at], -1).astype(np.intp)]
        return np.atleast_2d(np.ma.cov(np.ma.masked_invalid(cells).T, bias=True).filled(np.nan))  # type: ignore[no-untyped-call]

    @property
    def mode(self) -> Any:
        """The likeliest of some fixed draws."""
        cells = self._draws[:, self.kept]
        return self._point(cells[self._log_density(cells).argmax()])

    def whole_rows(self, n: int, rng: np.random.Generator) -> Floats:
        """Draws of every column, with those that were given."""
        latent = np.full((self._encoding.width, n), np.nan).T
        given, centres = np.broadcast_to(self.given, (n, len(self.given))), None
        if self.latent:
            latent[:, self.places] = self.latent._draw_cells(n, rng)
        if self.latent and not np.isnan(self.given).all():
            centres = np.broadcast_to(self._centres, latent.shape)
        cells = self._encoding.decode(latent, given, rng, centres)
        return self.ruled.repaired(cells, np.isnan(given), rng)

    @property
    def _encoding(self) -> Encoding:
        return self.ruled.encoding

    @cached_property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        columns = [self._encoding.columns[at] for at in self.kept]
        return {at: column.labels for at, column in enumerate(columns) if column.labels}

    def _spelled(self, key: Any) -> Date | None:
        column = self._encoding.columns[self.kept[self._position(key)]]
        return column if isinstance(column, Date) else None

    def _written(self, cells: Floats) -> Any:
        if not self._labels:
            return cells
        columns = (self._encoding.columns[at] for at in self.kept)
        each = zip(self.names, columns, cells.T, strict=True)
        return {name: column.written(x) if column.labels else x for name, column, x in each}

    def _log_density(self, cells: Floats) -> Floats:
        rows = np.full((len(cells), len(self.given)), np.nan)
        rows[:, self.kept] = cells
        logs, (places, latent) = self._encoding.log_factors(rows), self._latent_of_kept
        if latent:
            logs += latent._log_density(self._encoding.encode(rows)[:, places])
        return logs

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return self.whole_rows(n, rng)[:, self.kept]

    def _marginal(self, positions: Sequence[int]) -> "Decoded":
        return replace(self, kept=tuple(self.kept[at] for at in positions))

    def _variable(self, position: int) -> Distribution:
        at = self.kept[position]
        column, moved = self._encoding.columns[at], self.ruled.touches(at)
        if isinstance(column, Labels):
            shares = column.probabilities(self._weights @ self._states(at))
            if moved and len(draws := self._drawn(at)):
                drawn = np.bincount(draws.astype(np.intp), minlength=len(shares)) / len(draws)
                shares = (
                    drawn
                    if abs(drawn - shares).sum() > 2 * _MOST_MOVED + 2 * _noise(shares, len(draws))
                    else shares
                )
            return Categorical(dict(zip(column.labels, shares / shares.sum(), strict=True)))
        number = column.trend if isinstance(column, Date) else column
        assert isinstance(number, Number)
        states = self._states(at) if number.piles else np.ones((len(self._weights), 1))
        latent = self._students(at, self._weights * states[:, -1]) if number.body else None
        found = number_distribution(number, self._weights @ states, latent)
        moved = moved or isinstance(column, Date) or self.sampler is not None
        return self._as_drawn(found, at) if moved else found

    def _condition(self, evidence: Evidence) -> Conditioned:
        encoding, given, columns = self._encoding, self.given.copy(), list(self._encoding.columns)
        labels, measured = dict[int, Any](), list[tuple[int, float]]()
        for position, likelihoods in evidence.labels.items():
            column = columns[at := self.kept[position]]
            assert isinstance(column, Labels)
            of_states = np.bincount(column.states, column.shares * likelihoods)
            if not of_states.any():
                return IMPOSSIBLE
            if position in evidence.settled:
                given[at] = likelihoods.argmax()
            else:
                columns[at] = column.reweighted(likelihoods)
                labels |= dict.fromkeys(encoding.states[at], of_states)
        for position, value in evidence.numbers.items():
            column = columns[at := self.kept[position]]
            if evidence.noise is None:
                given[at] = value
            elif column.body and column.body.transform.kind == "linear" and not column.state_counts:
                measured.append((encoding.numbers[at], value))
            else:
                raise DataError(
                    f"{self.every_name[at]!r} takes exact values, not noisy ones, since it is read "
                    f"as {column.described()}."
                )
        new = np.where(np.isnan(self.given), given, np.nan)[None]
        row = encoding.encode(new)[0]
        known = encoding.known(new)[0]
        if any(
            x == x and encoding.places([at]) and np.isnan(row[encoding.places([at])]).all()
            for at, x in enumerate(known)
        ):
            return IMPOSSIBLE
        log_evidence = float(encoding.log_factors(new)[0])
        settled, width = np.flatnonzero(row == row).tolist(), len(encoding.numbers)
        numbers = dict(measured) | {place: row[place] for place in settled if place < width}
        for place in settled[len(numbers) - len(measured) :]:
            labels[place] = np.eye(encoding.state_counts[place - width])[int(row[place])]
        latent, dimensions = self.latent, 0
        if latent and (numbers or labels):
            inner = Evidence(numbers, evidence.noise, labels, frozenset(settled)).about(self.places)
            latent, log_latent, dimensions = latent._condition(inner)
            if log_latent == -np.inf:
                return IMPOSSIBLE
            log_evidence += log_latent
        places = tuple(place for place in self.places if place not in settled)
        kept = tuple(self.kept[position] for position in evidence.remaining(self.dimension))
        ruled = Ruled(self.ruled.rules, Encoding(columns))
        rest = Decoded(self.every_name, ruled, latent, places, kept, given) if kept else None
        return Conditioned(rest, log_evidence, dimensions)

    @cached_property
    def _latent_of_kept(self) -> tuple[list[int], Joint | None]:
        places = self._encoding.places(self.kept)
        if not (places and self.latent) or places == list(self.places):
            return places, self.latent if places else None
        return places, self.latent._marginal([self.places.index(place) for place in places])

    @cached_property
    def _parts(self) -> list[tuple[float, Any]]:
        """The latent components. If evidence has left none, one that has no variable."""
        return self.latent._leaves if self.latent else [(1.0, None)]

    @cached_property
    def _weights(self) -> Floats:
        return np.array([weight for weight, _ in self._parts])

    @cached_property
    def _centres(self) -> Floats:
        """The mean of each latent number that is not settled."""
        centres = np.full(self._encoding.width, np.nan)
        for at, place in self._encoding.numbers.items():
            if place in self.places:
                centres[place] = self._students(at, self._weights).mean
        return centres

    def _states(self, column: int) -> Floats:
        """(leaves, states) of the column's latent label, or a certain state if it has none."""
        for place in self._encoding.states[column]:
            at = self.places.index(place)
            return np.array([leaf._variable(at)._values for _, leaf in self._parts])
        return np.ones((len(self._weights), 1))

    def _students(self, column: int, weights: Floats) -> Students:
        at, rows = self.places.index(self._encoding.numbers[column]), []
        for weight, (_, leaf) in zip(weights, self._parts, strict=True):
            for share, one in leaf._variable(at)._leaves:  # noisy evidence leaves normals
                student = isinstance(one, StudentT)
                shape = (one.df, one.location, one.scale) if student else (1e9, one.mean, one.std)
                rows.append((weight * share, *shape))
        shares, df, locations, scales = np.array(rows).T
        return Students(shares / shares.sum(), df, locations, np.maximum(scales, 1e-300))

    @cached_property
    def _draws(self) -> Floats:
        if self.sampler:
            return self.sampler(_DRAWS)
        return self.whole_rows(_DRAWS, np.random.default_rng(0))

    def _drawn(self, column: int) -> Floats:
        values = self._draws[:, column]
        return np.sort(values[values == values])

    def _as_drawn(self, formula: Univariate, column: int) -> Univariate:
        draws = self._drawn(column)
        if len(draws) < 100:
            return formula
        points = draws[:: len(draws) // 100]
        gaps = abs(formula.cdf(points) - draws.searchsorted(points, "right") / len(draws))
        if gaps.max() < (_MOST_APART if self.sampler else _MOST_MOVED):
            return formula
        return (
            replace(formula, draws=draws)
            if isinstance(formula, ColumnDistribution)
            else tallied(draws)
        )


def _noise(shares: Floats, count: int) -> float:
    """About the summed error of shares that are counted in so many draws."""
    return float(np.sqrt(shares / count).sum() / 2)


class TableDistribution(_WithDates, JointMixture):
    """A mixture with a `Decoded` component for each group."""

    __repr__ = Decoded.__repr__

    def following(self, sampler: Callable[[int], Floats]) -> "TableDistribution":
        """With each column's distribution that of these draws, where the groups' is not close."""
        whole = TableDistribution(self.weights, self.components)
        whole.__dict__["_pooled_groups"] = replace(self._pooled_groups, sampler=sampler)
        return whole

    @cached_property
    def _pooled_groups(self) -> Decoded:
        first, latents = self.components[0], [group.latent for group in self.components]
        return replace(first, latent=first.latent and flattened(self.weights, latents))

    @property
    def mean(self) -> Floats:
        return self._pooled_groups.mean

    @property
    def covariance(self) -> Floats:
        return self._pooled_groups.covariance

    @property
    def mode(self) -> Any:
        return self._pooled_groups.mode

    def _spelled(self, key: Any) -> Date | None:
        return self.components[0]._spelled(key)

    def _written(self, cells: Floats) -> Any:
        return self.components[0]._written(cells)

    def _log_density(self, cells: Floats) -> Floats:
        return self._pooled_groups._log_density(cells)

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return self._pooled_groups._draw_cells(n, rng)

    def _variable(self, position: int) -> Distribution:
        return self._pooled_groups._variable(position)

    def _marginal(self, positions: Sequence[int]) -> Any:
        return TableDistribution(self.weights, [c._marginal(positions) for c in self.components])

    def _condition(self, evidence: Evidence) -> Conditioned:
        found = super()._condition(evidence)
        if (rest := found.distribution) is None:
            return found
        return found._replace(distribution=TableDistribution(rest.weights, rest.components))  # type: ignore[attr-defined]
