"""What the trees answer with: a distribution of one number for each row."""

from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.models.trees.shapes import SCORES
from likely.registry import saveable

_NODES = np.linspace(-3, 3, 13)
_NODE_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@saveable
class Scale(NamedTuple):
    """x = origin + unit * v, where v, or asinh v if it is `curved`, is centre + spread * z.

    `low` and `high` are as far as z was seen to go.
    """

    origin: float
    unit: float
    curved: bool
    centre: float
    spread: float
    low: float
    high: float

    def checks(self) -> dict[str, bool]:
        return {"unit": bool(np.isfinite(self).all()) and self.unit > 0, "spread": self.spread > 0}

    def forward(self, x: Floats) -> Floats:
        v = (x - self.origin) / self.unit
        return ((np.arcsinh(v) if self.curved else v) - self.centre) / self.spread

    def inverse(self, z: Floats) -> Floats:
        v = self.centre + self.spread * z
        return self.origin + self.unit * (np.sinh(np.clip(v, -300, 300)) if self.curved else v)


class Body(NamedTuple):
    """On a scale, each row's location, plus its spread times noise with its stratum's shape."""

    scale: Scale
    locations: Floats
    spreads: Floats
    strata: Integers
    shapes: Floats

    def mean(self) -> Floats:
        if not self.scale.curved:
            return self.scale.inverse(self.locations)
        # The mean of a curved scale's far tails would rest on values never seen.
        low = np.minimum(self.scale.low, self.locations)
        high = np.maximum(self.scale.high, self.locations)
        nodes = np.array([np.interp(_NODES, SCORES, shape) for shape in self.shapes]).T
        z = np.clip(self.locations + self.spreads * nodes[:, self.strata], low, high)
        return np.einsum("n,nr->r", _NODE_WEIGHTS, self.scale.inverse(z))

    def quantile(self, p: Floats | float) -> Floats:
        place = np.interp(scipy.special.ndtri(p), SCORES, np.arange(len(SCORES)))
        first = np.minimum(place, len(SCORES) - 2).astype(np.intp)
        lower, upper = self.shapes[self.strata, first], self.shapes[self.strata, first + 1]
        noise = lower + (place - first) * (upper - lower)
        return self.scale.inverse(self.locations + self.spreads * noise)

    def cdf(self, x: Floats) -> Floats:
        noise = (self.scale.forward(x) - self.locations) / self.spreads
        for stratum, shape in enumerate(self.shapes):
            rows = self.strata == stratum
            noise[..., rows] = np.interp(noise[..., rows], shape, SCORES)
        return scipy.special.ndtr(noise)


class Numbers(NamedTuple):
    """For each row, a probability for each pile, and with what is left, a body.

    `probabilities` is (piles, rows), and has a last row for the body if there is one.
    """

    piles: Floats
    probabilities: Floats
    body: Body | None

    def mean(self) -> Floats:
        means = np.einsum("p,pr->r", self.piles, self.probabilities[: len(self.piles)])
        return means + self.probabilities[-1] * self.body.mean() if self.body else means

    def cdf(self, x: Floats) -> Floats:
        """The chance of a value at or below each row's `x`."""
        piled = (self.probabilities[: len(self.piles)] * (self.piles[:, None] <= x)).sum(axis=0)
        return piled + self.probabilities[-1] * self.body.cdf(x) if self.body else piled

    def quantile(self, p: Floats | float) -> Floats:
        piled, body = self.probabilities[: len(self.piles)], self.body
        upto = piled.cumsum(axis=0)
        if not body:
            return self.piles[(upto[:-1] < p).sum(axis=0)]
        if not len(piled):
            return body.quantile(p)
        upto += self.probabilities[-1] * body.cdf(self.piles[:, None])
        passed, piles = upto < p, np.r_[-np.inf, self.piles, np.inf]
        rest = (p - (piled * passed).sum(axis=0)) / np.maximum(self.probabilities[-1], 1e-300)
        count = passed.sum(axis=0)  # the quantile is the next pile, or else lies before it
        inside = np.where(rest < 1, body.quantile(np.clip(rest, 0, 1)), np.inf)
        found = np.clip(inside, piles[count], piles[count + 1])
        return np.where(np.isfinite(found), found, body.quantile(1.0))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.quantile(rng.random(self.probabilities.shape[1]))
