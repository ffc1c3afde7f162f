"""The distribution of one column of numbers under the table model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.discrete.finite import Finite
from likely.distributions.numerics.pointwise import pointwise
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate
from likely.models.table.columns.bodies import NO_LOWER, NO_UPPER, Continuous, Levels
from likely.models.table.columns.counts import ValueCounts
from likely.models.table.columns.number import Number
from likely.models.table.columns.steps import nearest
from likely.models.table.latent import Students

_NODES = 2048
_HALVINGS = 56


def number_distribution(number: Number, states: Floats, latent: Students | None) -> Univariate:
    """From the probability of each pile and then of the body, and the body's latent number."""
    body, piles = number.body, states[: len(number.piles)]
    if not (body and latent):
        return Finite(number.pile_values, piles / piles.sum())
    if isinstance(body, Continuous):
        if body.yields(np.array(latent.mean)):
            body = replace(body, lower=NO_LOWER, upper=NO_UPPER)
        centre = np.array(latent.mean)
        latent = latent._replace(locations=latent.locations + centre.clip(*body.mirrors) - centre)
        return ColumnDistribution(replace(number, body=body), states, latent)
    assert isinstance(body, Levels)
    values = np.union1d(number.pile_values, body.values)
    masses = states[-1] * np.diff(latent.tail(body.cuts_at(values)), prepend=0).clip(0)
    masses[values.searchsorted(number.pile_values)] += piles
    return Finite(values, masses / masses.sum())


@dataclass(frozen=True, eq=False, repr=False)
class ColumnDistribution(Univariate):
    """Piles, and a body that is rounded to its step.

    `pdf` gives a pile's probability, and elsewhere the density before rounding.

    Attributes:
        states: the probability of each pile, and then of the body.
        draws: sorted ones, which give the cdf instead where rules or cycles move the values.
    """

    number: Number
    states: Floats
    latent: Students
    draws: Floats | None = None

    def __post_init__(self) -> None:
        self.__dict__["_piles"] = self.number.piles

    def __repr__(self) -> str:
        low, high = self.interval(0.9)
        return f"<distribution of a {self.number.described()}; 90% from {low:.6g} to {high:.6g}>"

    @property
    def parameters(self) -> dict[str, Any]:
        piles = dict(zip(self.number.piles, self.states.tolist(), strict=False))
        return {"piles": piles, **self.latent._asdict()}

    @property
    def support(self) -> tuple[Real, Real]:
        low, high = self.number.support
        if self.draws is None:
            return low, high
        return min(low, float(self.draws[0])), max(high, float(self.draws[-1]))

    @pointwise
    def logpdf(self, x: Real) -> Real:
        body, x = self._body, np.asarray(x)
        z, (low, high) = body.transform.forward(x), body.support
        images = [z, *(2 * mirror - z for mirror in body.mirrors if np.isfinite(mirror))]
        logs = np.log(self.states[-1] * sum(map(self.latent.pdf, images)))
        half = body.step.size / 2
        outside = (x < low - half) | (x > high + half) | (z == -np.inf)
        logs = np.where(outside, -np.inf, logs + body.transform.log_jacobian(z))
        if not self.number.piles:
            return logs
        piles = np.log(self.states[nearest(self.number.pile_values, x)])
        return np.where(self.number.piled(x), piles, logs)

    def expect(self, function: Callable[[Any], Any]) -> Real:
        """To about three digits."""
        return self._nodes.expect(function)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return np.log(self._tail(x, upper))

    def _tail(self, x: Real, upper: bool) -> Real:
        x, body = np.asarray(x), self._body
        if self.draws is not None:
            below = self.draws.searchsorted(x, "right") / len(self.draws)
            return np.where(np.isnan(x), x, 1 - below if upper else below)
        low, high = body.support
        cuts = body.cuts_at(np.clip(x, low, high))
        tails = self.latent.tail(cuts, upper)
        for mirror, beyond in zip(body.mirrors, (False, True), strict=True):
            if np.isfinite(mirror):
                reflected = self.latent.tail(2 * mirror - cuts, beyond)
                tails = tails + (-reflected if beyond == upper else reflected)
        tails = np.select(
            [(x < low) | ((x == low) & (not body.step.units)), x >= high],
            [upper, not upper],
            np.clip(tails, 0, 1),
        )
        passed = (x[..., None] >= self.number.pile_values) != upper
        return np.minimum(self.states[-1] * tails + passed @ self.states[:-1], 1)

    def _log_at(self, x: Real) -> Real:
        before = np.asarray(x) - (self._body.step.size / 2 or np.spacing(np.abs(x)))
        held = self.number.piled(np.asarray(x)) | (self._body.step.units > 0)
        return np.log(held * np.maximum(self._tail(x, False) - self._tail(before, False), 0))

    def _invert(self, p: Real, upper: bool) -> Real:
        low, high = (np.full(np.shape(p), end) for end in self.support)
        for _ in range(_HALVINGS):
            middle = low / 2 + high / 2
            tails = self._tail(middle, upper)
            reached = tails <= p if upper else tails >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        for pile in self.number.piles:
            high = np.where((low <= pile) & (pile <= high), pile, high)
        return np.where(self.number.piled(high), high, self._body.step.rounded(high))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        if self.draws is not None:
            return rng.choice(self.draws, n)
        weights, df, locations, scales = self.latent
        chosen = rng.choice(len(weights), n, p=weights)
        values = self._body.values_at(
            locations[chosen] + scales[chosen] * rng.standard_t(df[chosen])
        )
        piles = np.append(self.number.pile_values, np.nan)[
            rng.choice(len(self.states), n, p=self.states)
        ]
        return np.where(piles == piles, piles, values)

    @property
    def _body(self) -> Continuous:
        assert isinstance(self.number.body, Continuous)
        return self.number.body

    @cached_property
    def _nodes(self) -> Finite:
        if self.draws is not None:
            return tallied(self.draws)
        cuts = self.latent.grid(_NODES)
        masses = self.states[-1] * np.diff(self.latent.tail(cuts), prepend=0, append=1).clip(0)
        values = self._body.values_at(np.r_[cuts[0], cuts[:-1] / 2 + cuts[1:] / 2, cuts[-1]])
        return tallied(np.r_[values, self.number.pile_values], np.r_[masses, self.states[:-1]])


def tallied(values: Floats, weights: Floats | None = None) -> Finite:
    seen = ValueCounts.of(values, np.ones(len(values)) if weights is None else weights)
    return Finite(seen.values, seen.counts / seen.total)
