"""Fitting a one-column family by the least Bhattacharyya distance, which outliers hardly move.

The data and the distribution are compared on the same bins, where the distribution's masses are
exact. The bins are cut at the distribution's own quantiles, so they are chosen again as it moves.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, shaped
from likely.core.estimator import Fit, Record, Wrapper
from likely.core.request import Request
from likely.core.support import held_rows, require_frequencies, require_range
from likely.core.uncertainty import DeltaMethod, Uncertainty, estimated
from likely.data.block import Block
from likely.data.rows import Rows
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.nelder_mead import nelder_mead
from likely.inference.transforms import LOG, LOGIT, Transform
from likely.models.scalar.estimator import OneNumber
from likely.models.scalar.rates import Rates
from likely.registry import saveable
from likely.summaries.ordered import Ordered, ordered

_MOST_ROUNDS = 12
_TYPICAL = (np.arange(256) + 0.5) / 256
# Far bins, in which outliers meet next to none of the distribution's mass.
_FAR_TAILS = 10.0 ** -np.array([1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 30, 50])


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class MinimumDistance(Wrapper):
    """`inner`, fitted by `method="bhattacharyya"`."""

    inner: OneNumber | Rates

    methods = ("bhattacharyya",)

    def checked_prior(self, prior: Any) -> None:
        if prior is not None:
            raise DataError("method='bhattacharyya' uses no prior. Leave out one of them.")

    @property
    def transforms(self) -> Mapping[str, Transform]:
        if isinstance(self.inner, OneNumber):
            return self.inner.free
        return {self.inner.prior_names[0]: LOGIT if self.inner.sums_to_one else LOG}

    def fit(self, rows: Rows, request: Request) -> Fit:
        block, name = held_rows(self, rows), rows.names[0]
        column = ordered(block.cells[:, 0], block.weights)
        require_range(column.moments, name, "Use method='ml'.")
        require_frequencies(column.weight, name, "use method='ml'")
        at, settled = self._start(column), False
        for rounds in range(1, _MOST_ROUNDS + 1):  # noqa: B007
            cuts = _cuts(at, column)
            proportions = column.counts(cuts) / column.weight
            at, moved, distance = self._descended(at, cuts, proportions)
            # New bins move the fit by a small part of its standard error, however often.
            if settled := moved < max(0.3 / math.sqrt(column.weight), 0.02):
                break
        information = self._information(at, cuts) * column.weight * math.exp(-2 * distance)
        log_likelihood = float(column.weights @ at.logpdf(column.values))
        record = Record(len(block), column.weight, rounds, settled or moved < 0.5)
        return MinimumDistanceFit(self, at, information, distance, log_likelihood, record)

    def _start(self, column: Ordered) -> Univariate:
        """A rough fit to the values near the median."""
        x = column.quantile(_TYPICAL) if not self.inner.whole else _typical_counts(column)
        gaps = abs(x - np.median(x))
        near = x[gaps <= 4 * (np.median(gaps) or np.quantile(gaps, 0.75) or np.inf)]
        near = near if np.ptp(near) else np.r_[x, column.values[[0, -1]]]
        if isinstance(self.inner, OneNumber):
            return self.inner.guess(Block(near[:, None]))
        seen = self.inner.summarise(Block(near[:, None]))
        return self.inner.of_rates(seen.rates, seen.exposure / seen.weight)

    def _standardised(self, at: Univariate) -> tuple[dict[str, Transform], Floats]:
        """The transforms about `at`, and their units, which are near one row's standard errors."""
        units = np.ones(len(self.transforms))
        if isinstance(self.inner, OneNumber):
            typical = Block(np.asarray(at.quantile(_TYPICAL))[:, None])
            found = self.inner.row_information(at, typical)
            units = np.where(np.isfinite(found) & (found > 0), found, 1) ** -0.5
        values, pairs = at.parameters, zip(self.transforms.items(), units.tolist(), strict=True)
        return {name: t.standardised(values[name], unit) for (name, t), unit in pairs}, units

    def _descended(
        self, at: Univariate, cuts: Floats, proportions: Floats
    ) -> tuple[Any, float, float]:
        """The closest distribution on these bins, how far it is from `at`, and its distance."""
        transforms = self._standardised(at)[0]

        def distance(move: Floats) -> float:
            try:
                return min(binned_distance(proportions, _moved(at, transforms, move), cuts), 1e300)
            except DataError:  # the parameters are not allowed together
                return 1e300

        if not transforms:
            return at, 0.0, distance(np.zeros(0))
        start, least = np.zeros(len(transforms)), [t.least for t in transforms.values()]
        move, least_distance, _ = nelder_mead(distance, start, 0.2, least, xatol=1e-6, fatol=1e-12)
        return _moved(at, transforms, move), float(abs(move).max()), least_distance

    def _information(self, at: Univariate, cuts: Floats) -> Floats:
        """One binned row's Fisher information, from the slopes of the roots of the masses."""
        (transforms, units), slopes = self._standardised(at), []
        for way, transform in zip(np.eye(len(transforms)), transforms.values(), strict=True):
            ends = max(-1e-4, transform.least), 1e-4
            nearby = (_moved(at, transforms, end * way) for end in ends)
            low, high = (np.exp(log_masses(one, cuts) / 2) for one in nearby)
            slopes.append((high - low) / (ends[1] - ends[0]))
        rises = np.reshape(slopes, (-1, len(cuts) + 1)) / units[:, None]
        return 4 * rises @ rises.T


def _moved(at: Univariate, transforms: Mapping[str, Transform], coordinates: Floats) -> Univariate:
    pairs = zip(transforms.items(), coordinates.tolist(), strict=True)
    return type(at)(**at.parameters | {name: t.to_parameter(u) for (name, t), u in pairs})


@saveable
@dataclass(frozen=True)
class MinimumDistanceFit(Fit):
    estimator: MinimumDistance
    distribution: Univariate
    information: Floats
    distance: float
    log_likelihood: float
    progress: Record

    method = "bhattacharyya"

    @property
    def record(self) -> Record:
        note = f"Bhattacharyya distance to the binned data {self.distance:.4g}."
        return self.progress._replace(notes=(note,))

    @property
    def free_parameters(self) -> int:
        return len(self.information)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        at = self.distribution
        if isinstance(inner := self.estimator.inner, OneNumber) and inner.sharp_ends:
            raise DataError(
                "The distance is not smooth in a uniform's ends, so they have no standard errors "
                "by method='bhattacharyya'. Use method='ml'."
            )

        def build(**values: float) -> Univariate:
            return type(at)(**at.parameters | values)

        return DeltaMethod(estimated(at), self.estimator.transforms, self.information, build)

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        unsettled = "The fit did not settle, so this family may not suit the data. Try lk.rank()."
        return [] if self.progress.converged else [unsettled]

    def update(self, rows: Rows, forget: float) -> Fit:
        return self.merge(None)

    def merge(self, other: Any) -> Fit:
        raise DataError(
            "A fit by method='bhattacharyya' chooses its bins from all the rows, so it cannot be "
            "updated or merged. Fit all the rows together."
        )

    def checks(self) -> Verdicts:
        at, transforms = self.distribution, self.estimator.transforms
        return {
            "distribution": not at._shape and transforms.keys() <= at.parameters.keys(),
            "information": shaped(self.information, len(transforms), len(transforms)),
        }


def log_masses(of: Univariate, cuts: Floats) -> Floats:
    """The log probability before the first cut, from each to the next, and from the last."""
    ends = np.r_[-np.inf, cuts, np.inf]
    with np.errstate(all="ignore"):
        return np.nan_to_num(of._log_between(ends[:-1], ends[1:]), nan=-np.inf, neginf=-np.inf)


def binned_distance(proportions: Floats, of: Univariate, cuts: Floats) -> float:
    """The Bhattacharyya distance on the bins between `cuts`, which stays finite however far."""
    live = proportions > 0
    overlaps = (np.log(proportions[live]) + log_masses(of, cuts)[live]) / 2
    return max(0.0 - float(np.logaddexp.reduce(overlaps)), 0.0)


def _typical_counts(column: Ordered) -> Floats:
    return column.values[np.searchsorted(column.reached, _TYPICAL * column.weight)]


def _cuts(at: Univariate, column: Ordered) -> Floats:
    """Bins of equal probability with several rows in each, and thinner ones in the tails."""
    count = max(min(round(2 * column.weight**0.4), round(column.weight / 8), 200), 4)
    tails = _FAR_TAILS[1 / count > _FAR_TAILS]
    # A bin that expects about one row is as often empty as not, which would narrow the fit.
    tails = tails[(tails > 5 / column.weight) | (tails < 0.01 / column.weight)]
    cuts = np.r_[at.quantile(np.r_[tails, np.arange(1, count) / count]), at.isf(tails)]
    # The support's ends may move, and must not gain by reaching toward outliers far beyond them.
    beyond = np.ptp(at.interval(0.5)) * 2.0 ** np.arange(-12, 12)
    cuts = np.r_[cuts, at.support[0] - beyond, at.support[1] + beyond]
    cuts = np.unique(cuts[np.isfinite(cuts)])
    return column.between_steps(cuts, 1.0 if at.discrete else column.step)
