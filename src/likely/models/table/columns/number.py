"""Columns of numbers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.models.table.columns.base import ColumnType, Encoded
from likely.models.table.columns.bodies import Body, Continuous, Levels
from likely.models.table.columns.steps import NO_STEP, Step, nearest, step_of
from likely.registry import saveable

_SINGLE_PRECISION = 2e-7


@saveable
@dataclass(frozen=True)
class Number(ColumnType):
    """Piles, each a value with a probability of its own, and a body of all the other values.

    A latent label says which pile a cell is in, or with its last state, that it is in the body.
    A constant is one pile and no body.

    Attributes:
        novelty: with no body, the chance of a value that is in no pile.
        literal: whether the user asked for numbers, so that no value may be taken for a sentinel.
    """

    body: Body | None
    piles: tuple[float, ...] = ()
    sentinels: tuple[float, ...] = ()
    clock: bool = False
    novelty: float = 1.0
    literal: bool = False

    labels = ()

    def checks(self) -> dict[str, bool]:
        return {
            "piles": bool(self.body or self.piles)
            and all(map(math.isfinite, self.piles))
            and bool((np.diff(self.piles) > 0).all()),
            "novelty": 0 < self.novelty <= 1,
        }

    @property
    def kind(self) -> str:
        return "number" if self.body or self.piles[1:] else "constant"

    @property
    def state_counts(self) -> tuple[int, ...]:
        count = len(self.piles) + bool(self.body)
        return (count,) if count > 1 else ()

    @cached_property
    def pile_values(self) -> Floats:
        return np.array(self.piles, float)

    @property
    def support(self) -> tuple[float, float]:
        ends = *self.piles, *(self.body.support if self.body else ())
        return min(ends), max(ends)

    @cached_property
    def step(self) -> Step:
        if not self.body:
            return step_of(self.pile_values)
        return self.body.step.admitting(self.pile_values) if self.body.step.units else NO_STEP

    def known(self, cells: Floats) -> Floats:
        for sentinel in self.sentinels:
            cells = np.where(_same(cells, sentinel), np.nan, cells)
        return cells

    def piled(self, cells: Floats) -> Flags:
        if not self.piles:
            return np.zeros(cells.shape, bool)
        gaps = abs(cells - self.pile_values[nearest(self.pile_values, cells)])
        return gaps <= np.fmin(_SINGLE_PRECISION * abs(cells), self.step.size / 4 or np.inf)

    def encode(self, cells: Floats) -> Encoded:
        cells, rest = self.known(cells), self._rest(cells)
        states = []
        if self.state_counts:
            unpiled = len(self.piles) if self.body else np.nan
            states = [np.where(rest == rest, unpiled, nearest(self.pile_values, cells) + 0 * cells)]
        if not self.body:
            return Encoded(None, states)
        z = self.body.transform.forward(rest)
        return Encoded(np.where(z > -np.inf, z, np.nan) if z is not rest else z, states)

    def log_factors(self, cells: Floats) -> Floats:
        if not self.body:
            return np.log(self.novelties(cells))
        if self.body.transform.kind == "linear":
            return np.zeros(len(cells))
        z = self.body.transform.forward(self._rest(cells))
        no_log = (z == -np.inf) * math.log(self.body.novelty)
        return np.where(z > -np.inf, self.body.transform.log_jacobian(z), no_log)

    def novelties(self, cells: Floats) -> Floats:
        novel = self.misfits(cells)
        if self.clock:
            novel &= cells < self.support[1]
        return np.where(novel, self.body.novelty if self.body else self.novelty, 1)

    def misfits(self, cells: Floats) -> Flags:
        rest = self._rest(cells)
        return self.body.outside(rest) if self.body else rest == rest

    def decode(
        self, latent: Encoded, count: int, rng: np.random.Generator, centres: Floats | None
    ) -> Floats:
        cells = np.full(count, self.piles[0] if self.piles else np.nan)
        if self.body and latent.number is not None:
            cells = self.body.values_at(latent.number, centres)
        for states in latent.states:
            piles = np.r_[self.pile_values, np.nan][states.astype(np.intp)]
            cells = np.where(piles == piles, piles, cells)
        return cells

    def nearest(self, x: Floats) -> Floats:
        """The nearest values that the column could hold."""
        near = self.body.nearest(x) if self.body else np.full(len(x), np.inf)
        if not self.piles:
            return near
        piles = self.pile_values[nearest(self.pile_values, x)]
        return np.where(abs(piles - x) <= abs(near - x) + 1e-12 * abs(x), piles, near)

    def updated(self, cells: Floats, weights: Floats, labels: tuple[Label, ...]) -> Self:
        rest = ~np.isnan(self._rest(cells))
        return replace(self, body=self.body and self.body.updated(cells[rest], weights[rest]))

    def faded(self, forget: float) -> Self:
        return replace(self, body=self.body and self.body.faded(forget))

    def described(self) -> str:
        body, piles = self.body, _joined([self.shown(pile) for pile in self.piles])
        if not body:
            return f"always {piles}" if self.kind == "constant" else f"only {piles}"
        words = ["running number" if self.clock else "number"]
        if isinstance(body, Levels):
            ends = f"{self.shown(body.low)} to {self.shown(body.high)}"
            words = [f"{len(body.values)} ordered values", ends]
        elif isinstance(body, Continuous):
            if body.step.units and body.step.decimals <= 4:
                words.append("whole" if body.step.size == 1 else f"steps of {body.step.size:g}")
            words += [] if self.clock else self._bounds(body)
            words += {"log": ["log scale"], "asinh": ["heavy tails"]}.get(body.transform.kind, [])
        if self.piles:
            words.append(f"often {piles}")
        return ", ".join(words)

    def _rest(self, cells: Floats) -> Floats:
        """The cells that are known and in no pile, with the others empty."""
        cells = self.known(cells)
        return np.where(self.piled(cells), np.nan, cells) if self.piles else cells

    def _bounds(self, body: Continuous) -> list[str]:
        low, high = map(self.shown, self.support)
        if body.upper.value < math.inf:
            return [f"{low} to {high}" if body.lower.value > -math.inf else f"at most {high}"]
        return [f"at least {low}"] if body.lower.firm and body.low <= body.lower.value else []


def _same(cells: Floats, value: float) -> Flags:
    """Equal, or so in single precision."""
    return (cells == value) | (cells == float(np.float32(np.clip(value, -3e38, 3e38))))


def _joined(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
