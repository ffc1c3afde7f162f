"""How much likelier each cell is if it is wrong than if it is sound: its Bayes factor.

A sound cell comes from its column given the rest of its row. A wrong one is another row's value,
or the sound one times a factor.
"""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.models.table.audit.noise import Noise
from likely.models.table.audit.usual import UsualLabels, UsualNumbers
from likely.models.table.chain.variables import support_of
from likely.models.table.columns.steps import nearest
from likely.models.trees import Numbers
from likely.models.trees.distributions import Body

_SWAPPED = 0.7  # the share of wrong numbers that are another row's
# The share that are the sound one times each factor.
_DECIMAL = {10.0: 0.1, 0.1: 0.03, 100.0: 0.02, 0.01: 0.02, 1e3: 0.03, 1e-3: 0.03, -1.0: 0.03}
UNITS = {
    2.54: ("centimetres", "inches"),
    2.2046: ("pounds", "kilograms"),
    3.2808: ("feet", "metres"),
    10.764: ("square feet", "square metres"),
    12.0: ("a year's", "a month's"),
    60.0: ("seconds", "minutes"),
}
_SLIPS = _DECIMAL | {1e6: 0.002, 1e-6: 0.002} | {u**s: 0.002 for u in UNITS for s in (1, -1)}
_FACTORS, _FACTOR_SHARES = np.array(list(_SLIPS.items())).T
_VARIED = 0.06  # the share of a column that has other values than its commonest
_PLAUSIBLE = 0.04  # a cell in a tail of more than this, or a class of 5 times this, is not weighed
_RULE_OF_FEW = 8.0  # no factor is more than this times the rows that have had such a value


class Evidence(NamedTuple):
    """For one column's cells, or as (rows, columns) for all.

    Attributes:
        odds: the log of the Bayes factor, or 0 if that is less.
        expected: the likeliest label, or the median.
        low, high: the ends of a 90% interval. For labels, the chance of the cell and of `expected`.
        factor: by which the cell has most likely been multiplied, or NaN.
    """

    odds: Floats
    expected: Floats
    low: Floats
    high: Floats
    factor: Floats

    @classmethod
    def blank(cls, *shape: int) -> "Evidence":
        return cls(np.zeros(shape), *np.full((4, *shape), np.nan))

    def take(self, rows: Integers | int) -> "Evidence":
        return Evidence(*(field[rows] for field in self))


def label_evidence(usual: UsualLabels, codes: Floats, probabilities: Floats) -> Evidence:
    found, rows = Evidence.blank(len(codes)), np.flatnonzero(codes < probabilities.shape[1])
    own, best = codes[rows].astype(np.intp), probabilities.argmax(axis=1)
    found.expected[:], found.high[:] = best, probabilities[np.arange(len(best)), best]
    found.low[rows] = probabilities[rows, own]
    shares = usual.shares(own)
    swapped = shares / _others(usual.shares(best[rows]))
    odds = _odds(swapped, found.low[rows], usual.counts[own])
    found.odds[rows] = odds * (own != best[rows]) * (found.low[rows] < 5 * _PLAUSIBLE)
    return found


def number_evidence(usual: UsualNumbers, x: Floats, given: Numbers, noise: Noise) -> Evidence:
    found, forecast = Evidence.blank(len(x)), _Forecast(usual, given, noise)
    ends = (-np.inf, np.inf) if usual.column.clock else support_of(usual.column)
    found.low[:], found.expected[:], found.high[:] = np.clip(forecast.quantiles(), *ends)
    rows = np.flatnonzero(forecast.are_odd(x))
    x, forecast = x[rows], forecast.take(rows)
    piled = forecast.piles(x) >= 0
    # A wrong value among a few levels has a class of its own, which no sound row is in.
    alien = piled & (usual.are_far(x) | usual.natural.excludes(x))
    piled &= ~alien
    counts = np.where(piled, usual.counts(x), np.inf)
    swapped = np.where(
        piled, counts / max(len(usual.values), 1), usual.shares(x, forecast.widths(x))
    )
    if len(given.piles):
        likeliest = given.probabilities[: len(given.piles), rows]
        same = usual.counts(given.piles) @ likeliest / max(len(usual.values), 1)
        swapped /= _others(same)
    slipped = forecast.slipped(x) * (x != 0)
    wrong = _SWAPPED * swapped + slipped.sum(axis=0)
    found.odds[rows] = _odds(wrong, forecast.nearby_mass(x) * ~alien, counts)
    likeliest = _FACTORS[slipped.argmax(axis=0)]
    found.factor[rows] = np.where(slipped.max(axis=0, initial=0) > swapped, likeliest, np.nan)
    return found


def _others(shares: Floats) -> Floats:
    """What a swap can bring instead. It is taken to be rare where a column hardly varies."""
    others = np.maximum(1 - shares, 1e-9)
    return np.maximum(others, _VARIED**2 / others)


def _odds(wrong: Floats, sound: Floats, counts: Floats) -> Floats:
    sound = sound + wrong * (1e-9 + 1 / (_RULE_OF_FEW * (counts + 1))) + 1e-300
    return np.log(np.maximum(wrong / sound, 1))


class _Forecast(NamedTuple):
    """The trees' answer for a column of numbers, with `noise` in place of their own."""

    usual: UsualNumbers
    given: Numbers
    noise: Noise

    def take(self, rows: Integers) -> "_Forecast":
        piles, probabilities, body = self.given
        if body:
            body = body._replace(locations=body.locations[rows], spreads=body.spreads[rows])
        return self._replace(given=Numbers(piles, probabilities[:, rows], body))

    def piles(self, x: Floats) -> Integers:
        """The pile that each cell is in, or -1."""
        piles = self.given.piles
        if not len(piles):
            return np.full(x.shape, -1)
        places = nearest(piles, x)
        return np.where(abs(piles[places] - x) <= 2e-7 * abs(x), places, -1)

    def widths(self, x: Floats) -> Floats:
        body = self.usual.column.body
        if not body:
            return np.ones(x.shape)
        least = 1e-6 * np.maximum(abs(x - body.low), body.high - body.low)
        return np.maximum(body.widths(x.ravel()).reshape(x.shape), least)

    def quantiles(self) -> Floats:
        """At 5, 50 and 95%. A pile that is likelier than the body takes the median's place."""
        piles, probabilities, body = self.given
        if not body:
            return np.array([self.given.quantile(p) for p in (0.05, 0.5, 0.95)])
        errors = np.insert(self.noise.interval(0.05), 1, self.noise.centre)[:, None]
        found = body.scale.inverse(body.locations + body.spreads * errors)
        if len(piles):
            best = probabilities[:-1].argmax(axis=0)
            pile = np.where(probabilities[:-1].max(axis=0) > probabilities[-1], piles[best], np.nan)
            found = np.where(probabilities[-1] < 0.1, np.where(pile == pile, pile, found), found)
            found[1] = np.where(pile == pile, pile, found[1])
            found[0], found[2] = np.fmin(found[0], pile), np.fmax(found[2], pile)
        return found

    def are_odd(self, x: Floats) -> Floats:
        piles, (_, probabilities, body) = self.piles(x), self.given
        chances = probabilities[piles, np.arange(len(x))]
        if not body:
            return ((chances < 5 * _PLAUSIBLE) | (piles < 0)) & (x == x)
        errors, (low, high) = standardised(body, x), self.noise.interval(_PLAUSIBLE)
        outside = ((errors < low) | (errors > high)) & (piles < 0)
        return ((chances < 5 * _PLAUSIBLE) | outside) & (x == x)

    def mass(self, x: Floats) -> Floats:
        """The chance of each cell, for any leading axes."""
        piles, (_, probabilities, body) = self.piles(x), self.given
        chances = probabilities[piles, np.arange(x.shape[-1])]
        if not body:
            return chances * (piles >= 0)
        half = self.widths(x) / 2
        within = self.noise.between(standardised(body, x - half), standardised(body, x + half))
        return chances * np.where(piles < 0, within, 1)

    def nearby_mass(self, x: Floats) -> Floats:
        """As `mass`, but a new level is judged as the nearest, less so for each step further.

        How rare new levels are counts already, as a fault of the column's own.
        """
        if self.given.body or not self.usual.column.body:
            return self.mass(x)
        level = self.given.piles[nearest(self.given.piles, x)]
        return self.mass(level) * np.exp(np.minimum(1 - abs(x - level) / self.widths(level), 0))

    def slipped(self, x: Floats) -> Floats:
        """(factors, rows): the chance that a wrong cell is each of these, by each slip."""
        factors, step, values = _FACTORS[:, None], self.usual.column.step, self.usual.values
        if self.usual.column.kind == "date":
            return np.zeros((len(factors), len(x)))
        sound = x / factors
        ratios = self.widths(x) / self.widths(sound) / abs(factors)
        for at in np.flatnonzero((_FACTORS % 10 == 0) & bool(step.units)).tolist():
            # Ten times a value ends in 0, which says more the fewer of the column's values do.
            usual = np.mean(step.holds(values[:: len(values) // 200 + 1] / _FACTORS[at]))
            boost = 1 / max(usual, 1 / _FACTORS[at], 0.01)
            ratios[at] *= np.where(step.holds(sound[at]), boost, 0.01)
        ratios = np.where(self.piles(sound) < 0, ratios, 1)
        possible = ~self.usual.natural.excludes(sound)
        return _FACTOR_SHARES[:, None] * np.minimum(self.mass(sound) * ratios, 1) * possible


def standardised(body: Body, x: Floats) -> Floats:
    return (body.scale.forward(x) - body.locations) / body.spreads
