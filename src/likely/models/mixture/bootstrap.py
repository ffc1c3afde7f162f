"""The standard errors of a mixture: by refitting it to rows that are drawn from itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.uncertainty import Intervals, Uncertainty, estimated, like
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.numerics.pointwise import plain
from likely.distributions.rows.answers import RowWise
from likely.inference.em.em import weights_of
from likely.inference.optimisation.ascent import Ascent, climb
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.threads import ordered_map

_REFITS = 400
_ROWS_FOR_EACH_PARAMETER, _MOST_ROWS = 200, 50_000


@dataclass(frozen=True)
class MixtureErrors(Uncertainty):
    """A parametric bootstrap. Each answer is nested as the parameters are."""

    fitted: FittedMixture

    def standard_errors(self) -> dict[str, Any]:
        return _across(self._refits, lambda values: _infinite_for_nan(values.std(axis=0, ddof=1)))

    def intervals(self, level: float) -> Intervals:
        low, high = (
            _across(self._refits, lambda values, p=p: _quantile(values, p))  # type: ignore[misc]
            for p in ((1 - level) / 2, (1 + level) / 2)
        )
        return {name: (low[name], high[name]) for name in low}

    def covariance(self) -> Floats:
        columns: list[Floats] = []

        def keep(values: Floats) -> Floats:
            columns.append(values.reshape(_REFITS, -1))
            return values[0]

        _across(self._refits, keep)
        with np.errstate(invalid="ignore"):
            return _infinite_for_nan(np.cov(np.hstack(columns).T))

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        values = np.array([function(refit) for refit in self._refits], dtype=float)
        low, high = (plain(_quantile(values, p)) for p in ((1 - level) / 2, (1 + level) / 2))
        return low, high

    @cached_property
    def _refits(self) -> list[Distribution]:
        """Beyond enough rows, errors fall as 1 / √rows, so fewer are drawn and the moves shrunk."""
        fitted = self.fitted
        enough = _ROWS_FOR_EACH_PARAMETER * fitted.kind.free_parameters(1)
        enough /= fitted.weights[: fitted.count].min()
        count = max(round(min(fitted.weight, enough, _MOST_ROWS)), 1)
        start = np.column_stack([np.log(fitted.weights), fitted.table[:, 1:]])
        drawn, empty = RowWise(fitted.distribution), np.full((count, fitted.kind.width), np.nan)

        def refit(seed: int) -> Distribution:
            rows = Block(drawn.filled(empty, np.random.default_rng(seed)))
            em = replace(fitted, weight=count).em(rows)
            peak = climb(Ascent(start.reshape(1, -1), count), em, 1e-3 / count, 200)
            table = peak.point.reshape(start.shape)
            table[:, 0] = np.log(weights_of(table[None])[0])
            table = start + (table - start) * min(count / fitted.weight, 1) ** 0.5
            return replace(fitted, table=table).distribution

        return list(ordered_map(refit, range(_REFITS)))


def _infinite_for_nan(spread: Floats) -> Floats:
    """A df that is infinite in some refits has an infinite error."""
    return np.where(np.isnan(spread), np.inf, spread)


def _quantile(values: Floats, p: float) -> Floats:
    """One of the values themselves, so that an infinite df stays an ordinary end."""
    return np.quantile(values, p, axis=0, method="closest_observation")


def _across(alike: Sequence[Any], summary: Callable[[Floats], Floats]) -> Any:
    """The summary of each parameter over things of one form, in that form."""
    first = alike[0]
    if isinstance(first, Distribution):
        each = [estimated(one) for one in alike]
        names = [name for name in each[0] if name != "positions"]
        return {name: _across([own[name] for own in each], summary) for name in names}
    if isinstance(first, list | tuple) and isinstance(first[0], Distribution):
        return [_across(parts, summary) for parts in zip(*alike, strict=True)]
    values = [list(one.values()) if isinstance(one, Mapping) else one for one in alike]
    with np.errstate(invalid="ignore"):
        return like(first, plain(summary(np.array(values, dtype=float))))
