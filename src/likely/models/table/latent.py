"""The mixture over a table's latent variables that predicts new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.gaussian.covariance import Covariance, Dense
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.rows.gaussian import FullStack, GaussianStack
from likely.distributions.rows.low_rank import LowRankStack
from likely.distributions.rows.student import StudentStack
from likely.distributions.scalar.student_t import StudentT, log_peak
from likely.kernels.labels import add_label_terms
from likely.kernels.tiles import room_for
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.normal.low_rank_components import LowRankComponents
from likely.models.table.beliefs import beliefs_of
from likely.registry import saveable

_BACKGROUND_SIZE = 1e9  # it is fixed, as if it had been fitted to this many rows
_FALLBACK_DF, _LEAST_DF = 20.0, 3.0


@saveable
class Tails(NamedTuple):
    """How much heavier the components' tails are than a normal's posterior predictive.

    `heaviness` is added to 1 / df, and each scale matrix is multiplied by `stretch`.
    """

    heaviness: float = 0.0
    stretch: float = 1.0

    def checks(self) -> dict[str, bool]:
        return {"heaviness": 0 <= self.heaviness <= 1, "stretch": 0 < self.stretch < 100}

    def df(self, df: Floats) -> Floats:
        return df / (1 + df * self.heaviness)


class Students(NamedTuple):
    """A mixture of Student t distributions of one number, as arrays."""

    weights: Floats
    df: Floats
    locations: Floats
    scales: Floats

    @property
    def mean(self) -> float:
        return float(self.weights @ self.locations)

    def tail(self, z: Floats, upper: bool = False) -> Floats:
        t = (np.asarray(z)[..., None] - self.locations) / self.scales
        return scipy.special.stdtr(self.df, -t if upper else t) @ self.weights

    def pdf(self, z: Floats) -> Floats:
        t = (np.asarray(z)[..., None] - self.locations) / self.scales
        logs = log_peak(self.df) - (self.df + 1) / 2 * np.log1p(t * t / self.df)
        return np.exp(logs) @ (self.weights / self.scales)

    def grid(self, count: int) -> Floats:
        """About `count` sorted points, which are closest where the mixture is narrow."""
        steps = np.sinh(np.linspace(-3.5, 3.5, max(count // len(self.weights), 9)))
        points = np.unique(self.locations[:, None] + self.scales[:, None] * steps)
        return points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(np.intp)]

    def quantiles(self, probabilities: Floats) -> Floats:
        """To about three digits."""
        points = self.grid(200)
        scores = scipy.special.ndtri(np.clip(self.tail(points), 1e-15, 1 - 1e-15))
        return np.interp(scipy.special.ndtri(probabilities), scores, points)


@dataclass(frozen=True)
class LatentMixture:
    """Each component is a Student t of the numbers times a categorical for each label.

    Attributes:
        scales: (components, numbers, numbers).
        probabilities: (components, states), for one label after another.
        starts: where each label's states begin, and where the last one's end.
    """

    weights: Floats
    df: Floats
    locations: Floats
    scales: Floats
    probabilities: Floats
    starts: Integers

    @classmethod
    def of(cls, member: FittedMixture) -> "LatentMixture":
        """The member's posterior predictive, with its background last."""
        kind, parameters = beliefs_of(member), member.table[:, 1:]
        sizes = member.weight * member.weights
        sizes[member.count :] = _BACKGROUND_SIZE
        width, count = kind.cut[0], len(sizes)
        starts = kind.labels.starts if kind.labels else np.zeros(1, np.int64)
        probabilities = kind.label_probabilities(parameters, sizes)
        if isinstance(numbers := kind.numbers, LowRankComponents):
            return FactorMixture(
                member.weights, *_predictive(member, numbers), probabilities, starts
            )
        df, scales = np.ones(count), parameters[:, width : kind.cut[1]].reshape(count, width, width)
        if numbers:
            df = numbers.degrees(sizes) - width + 1
            factors = numbers.degrees(sizes) * (1 + 1 / (numbers.worth + sizes)) / df
            scales = scales * factors[:, None, None]
        return cls(member.weights, df, parameters[:, :width], scales, probabilities, starts)

    @classmethod
    def pooled(cls, mixtures: Sequence["LatentMixture"], weights: Floats) -> "LatentMixture":
        """Of all these components, whose weights need not add up to 1."""
        arrays = zip(*(mixture._arrays for mixture in mixtures), strict=True)
        df, locations, scales, shares = map(np.concatenate, arrays)
        first = mixtures[0]
        return type(first)(weights / weights.sum(), df, locations, scales, shares, first.starts)

    @property
    def width(self) -> int:
        """How many numbers it has."""
        return self.locations.shape[1]

    def take(self, chosen: Any) -> "LatentMixture":
        weights = self.weights[chosen]
        df, locations, scales, shares = (array[chosen] for array in self._arrays)
        return type(self)(weights / weights.sum(), df, locations, scales, shares, self.starts)

    def with_tails(self, tails: Tails) -> "LatentMixture":
        return replace(self, df=tails.df(self.df), scales=self.scales * tails.stretch)

    def with_fallback(self, weight: float) -> "LatentMixture":
        """With two components that span the whole mixture, which have this weight between them.

        Far from its own rows, a cluster's regression is wild. Along the table's main trends the
        first takes over, and anywhere else the second, whose columns are independent.
        """
        spanning = type(self)(
            np.array([0.99, 0.01]),
            np.full(2, min(self.weights @ self.df, _FALLBACK_DF)),
            np.tile(self.weights @ self.locations, (2, 1)),
            self._spanning_scales,
            np.tile(np.minimum(self.weights @ self.probabilities, 1), (2, 1)),
            self.starts,
        )
        weights = np.r_[self.weights * (1 - weight), spanning.weights * weight]
        return LatentMixture.pooled([self, spanning], weights)

    def label(self, place: int) -> Floats:
        """(components, states) for the latent label at this place among all the variables."""
        at = place - self.width
        return self.probabilities[:, self.starts[at] : self.starts[at + 1]]

    def number(self, place: int, likelihoods: Floats | float = 1.0) -> Students:
        """One latent number, with each component's weight multiplied by its likelihood."""
        weights, scales = self.weights * likelihoods, np.sqrt(self._diagonals[:, place])
        return Students(weights / weights.sum(), self.df, self.locations[:, place], scales)

    @cached_property
    def covariance(self) -> Floats:
        """Of the numbers, if the components were normal."""
        gaps = self._gaps
        return np.einsum("k,kab->ab", self.weights, self.scales + gaps[:, None] * gaps[:, :, None])

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of `covariance`."""
        return self.weights @ (self._diagonals + self._gaps**2)

    def covariances(self, places: Integers) -> Floats:
        """These rows of `covariance`."""
        return self.covariance[places]

    @cached_property
    def gaussians(self) -> GaussianStack:
        return FullStack(self.locations, self.scales.reshape(len(self.weights), -1))

    def log_density(self, latent: Floats) -> Floats:
        """As the `distribution` gives, which takes far longer to build."""
        terms = np.zeros((len(self.weights), room_for(len(latent))))
        if self.width:
            StudentStack(self.gaussians, self.df).log_densities(latent[:, : self.width], terms)
        logs = np.pad(np.log(self.probabilities), [(0, 0), (0, 1)])
        add_label_terms(latent[:, self.width :], self.starts, logs, terms)
        return log_mixed(self.weights, terms[:, : len(latent)])

    @cached_property
    def components(self) -> list[Product]:
        parts: list[list[Any]] = [[] for _ in self.weights]
        for own, df, location, scale, probabilities in zip(parts, *self._arrays, strict=True):
            if self.width == 1:
                own.append(StudentT(df, location[0], np.sqrt(scale[0, 0])))
            elif self.width:
                own.append(MultivariateStudentT(df, location, self._spread(scale)))
            own += map(Categorical, np.split(probabilities, self.starts[1:])[:-1])
        return [Product(own) for own in parts]

    @cached_property
    def distribution(self) -> Mixture:
        return Mixture(self.weights, self.components)

    @property
    def _arrays(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.df, self.locations, self.scales, self.probabilities

    @property
    def _gaps(self) -> Floats:
        return self.locations - self.weights @ self.locations

    @cached_property
    def _diagonals(self) -> Floats:
        return np.einsum("kaa->ka", self.scales)

    @property
    def _spanning_scales(self) -> Floats:
        return np.array([self.covariance, np.diag(self.covariance.diagonal())])

    def _spread(self, scale: Floats) -> Covariance:
        return Dense(scale)


class FactorMixture(LatentMixture):
    """A wide table's. `scales` is (components, numbers, a residual variance and the loadings)."""

    def with_tails(self, tails: Tails) -> LatentMixture:
        factors = np.r_[tails.stretch, np.full(self.scales.shape[2] - 1, tails.stretch**0.5)]
        return replace(self, df=tails.df(self.df), scales=self.scales * factors)

    @cached_property
    def covariance(self) -> Floats:
        return self._matched.matrix

    def covariances(self, places: Integers) -> Floats:
        rows = self._matched.loadings[places] @ self._matched.loadings.T
        rows[np.arange(len(places)), places] = self.variances[places]
        return rows

    @cached_property
    def gaussians(self) -> LowRankStack:
        return LowRankStack(self.locations, self.scales[:, :, 1:], self.scales[:, :, 0])

    @cached_property
    def _matched(self) -> LowRank:
        return LowRank.averaged(self.weights, list(map(self._spread, self.scales)), self._gaps)

    @cached_property
    def _diagonals(self) -> Floats:
        return np.array([self._spread(scale).variances for scale in self.scales])

    @property
    def _spanning_scales(self) -> Floats:
        """The groups share their factors, and their means add only to each number's variance."""
        scales = np.array([self.scales[0], 0 * self.scales[0]])
        scales[0, :, 0] += self.weights @ self._gaps**2
        scales[1, :, 0] = self.variances
        return scales

    def _spread(self, scale: Floats) -> LowRank:
        return LowRank(scale[:, 1:].copy(), scale[:, 0].copy())


def _predictive(member: FittedMixture, numbers: LowRankComponents) -> tuple[Floats, Floats, Floats]:
    """The df, locations and scales for a new row.

    Each number was regressed on the groups and factors, so its residual variance is too small for
    the rows' own, and a new row also meets the error in those coefficients.
    """
    means, logs, loadings = numbers.split(member.table[:, 1:])
    fitted = member.count + numbers.rank
    df, residuals = np.full(len(means), _BACKGROUND_SIZE), np.exp(logs)
    df[: member.count] = left = max(member.weight - fitted, _LEAST_DF)
    residuals[: member.count] *= (1 + fitted / left) * (1 + fitted / (left - 1))
    return df, means, np.concatenate([residuals[:, :, None], loadings], axis=2)


def log_mixed(weights: Floats, terms: Floats) -> Floats:
    """The log of the weighted sum of exp(terms), over the first axis."""
    highest = np.fmax(terms.max(axis=0), -1e300)
    with np.errstate(divide="ignore"):
        shares = np.exp(np.fmax(terms - highest, -600))
        return np.log(np.einsum("k,kr->r", weights, shares)) + highest
