"""Rates and proportions as a mixture's components. Columns are independent within a component."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, are_names, is_amount
from likely.core.starts import start_parts
from likely.core.support import require_values
from likely.data.block import Block
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.data.survey import Survey
from likely.distributions.base import Distribution
from likely.distributions.composite.product import Product
from likely.errors import DataError
from likely.inference.em.components import Components, Current, Each, Sums
from likely.kernels.tiles import block_rows
from likely.models.scalar.rates import Rates
from likely.registry import saveable

_LEAST_RATIO = 1e-12


@saveable
@dataclass(frozen=True)
class RateComponents(Components):
    """The parameters are the logs of the rates, each as a multiple of the whole data's own.

    Log densities are measured from the whole data's fit too, so that large counts cancel exactly.
    """

    estimator: Rates
    names: tuple[str, ...] | None
    width: int
    overall: Floats  # (columns, rates)
    sizes: tuple[float, ...]  # a typical row's exposure, for each column
    constant: float

    least_rows = 2

    def __post_init__(self) -> None:
        tallies = self.estimator.whole and self.width == 1 and not self.estimator.side
        self.__dict__.update(size=self.overall.size, tallies=tallies)

    @classmethod
    def of(cls, estimator: Rates, found: Survey, rows: Rows) -> "RateComponents":
        for moments, name in zip(found.columns.each, rows.names, strict=True):
            require_values(moments, name)
        width = len(rows.names)
        groups = [[at] for at in range(width)] if estimator.one_column else [slice(None)]

        def of_block(block: Block) -> Each:
            columns = (Block(block.cells[:, at], block.weights, side=block.side) for at in groups)
            return Each(map(estimator.summarise, columns))

        whole = fold(rows, of_block, block_rows(1, width))
        for seen, name in zip(whole, rows.names, strict=False):
            estimator.maximum(seen, (name,))
        overall = np.array([seen.rates for seen in whole])
        sizes = tuple(seen.exposure / seen.weight for seen in whole)
        names = rows.names if rows.named else None
        return cls(estimator, names, width, overall, sizes, sum(seen.best for seen in whole))

    def free_parameters(self, count: int) -> int:
        return count * (self.size - self.estimator.sums_to_one * len(self.overall))

    def at(self, parameters: Floats, sizes: Floats) -> "_CurrentRates":
        return _CurrentRates(self, parameters)

    def features(self, block: Block) -> Floats:
        """(rows, counts and then exposures), with 0 for empty cells."""
        counts, exposures = self.estimator.events(block)
        features = np.hstack([counts.reshape(len(block), -1), exposures])
        return np.fmax(features, 0, out=features)

    def off_boundary(self, block: Block, parameters: Floats) -> tuple["RateComponents", Floats]:
        """With room for outcomes that `block` is the first to have: no multiple of 0 gives them."""
        if self.overall.all():
            return self, parameters
        new = (self.overall.ravel() == 0) & self.features(block)[:, : self.size].any(axis=0)
        typical = 1 / np.array(self.sizes)[:, None]
        overall = np.where(new.reshape(self.overall.shape), typical, self.overall)
        return replace(self, overall=overall), np.where(new, np.log(_LEAST_RATIO), parameters)

    def expected(self, exposures: Floats) -> Floats:
        """The counts that these exposures would have at the whole data's rates."""
        return (exposures[:, :, None] * self.overall).reshape(len(exposures), -1)

    def ratios(self, parameters: Floats) -> Floats:
        """(components, columns, rates)."""
        ratios = np.exp(np.clip(parameters, -300, 300)).reshape(-1, *self.overall.shape)
        if self.estimator.sums_to_one:
            ratios /= (ratios * self.overall).sum(axis=2, keepdims=True)
        return ratios

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        sums = responsibilities[:, : len(block)] @ self.features(block)
        seen, expected = sums[:, : self.size], self.expected(sums[:, self.size :])
        # An outcome that a start's group happens to lack could never be gained by EM.
        extra = 0.1 * expected if self.estimator.sums_to_one else np.fmin(0.1 * expected, 0.5)
        return np.log((seen + extra + 1e-300) / (expected + extra + 1e-300))

    def coordinates(self, block: Block) -> Floats:
        features = self.features(block)
        seen, expected = features[:, : self.size], self.expected(features[:, self.size :])
        if not self.estimator.whole:
            points = np.log(expected + 0.01) * seen
        else:  # square roots have about the same noise at every rate
            points = np.sqrt(seen) - np.sqrt(expected)
        return points.T[None].repeat(2, axis=0)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        rates = np.minimum(
            self.ratios(parameters) * self.overall, 1 if self.estimator.sums_to_one else np.inf
        )
        parts = [list(map(self.estimator.of_rates, row, self.sizes)) for row in rates]
        return [part[0] if len(part) == 1 else Product(part, self.names) for part in parts]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        kind = type(self.estimator.of_rates(self.overall[0], 1))
        parts = start_parts(distributions, kind, len(self.overall))
        rates = np.array([list(map(self.estimator.rates_of, part)) for part in parts])
        if rates.shape[1:] != self.overall.shape:
            raise DataError(f"start is not of these {self.width} columns.")
        ratios = np.divide(rates, self.overall, out=np.ones_like(rates), where=self.overall > 0)
        return np.log(np.maximum(ratios, _LEAST_RATIO)).reshape(len(rates), -1)

    def checks(self) -> Verdicts:
        estimator, width = self.estimator, self.width
        shape = (width, 1 + estimator.sums_to_one) if estimator.one_column else (1, width)
        return {
            "names": are_names(self.names, width),
            "overall": are_amounts(self.overall, *shape),
            "sizes": len(self.sizes) == shape[0] and is_amount(*self.sizes),
        }


class _CurrentRates(Current):
    def __init__(self, kind: RateComponents, parameters: Floats) -> None:
        self.kind, ratios = kind, kind.ratios(parameters)
        self.ratios = ratios.reshape(len(parameters), -1)
        by_exposure = ((1 - ratios) * kind.overall).sum(axis=2)
        self.coefficients = np.hstack([np.log(self.ratios), by_exposure])
        self.collapsed: Any = np.zeros(len(parameters), dtype=bool)
        if not kind.estimator.whole:  # values of exactly 0 reward an ever higher rate
            self.collapsed = (self.ratios > 0.5 / _LEAST_RATIO).any(axis=1)

    def log_densities(self, block: Block, out: Floats) -> None:
        out[:, : len(block)] = self.coefficients @ self.kind.features(block).T

    def summarise(self, block: Block, responsibilities: Floats) -> Sums:
        return Sums(responsibilities[:, : len(block)] @ self.kind.features(block))

    def recalled(self, sizes: Floats) -> Sums:
        exposures = sizes[:, None] * self.kind.sizes
        if not self.kind.estimator.whole:  # each row is one event, whatever time it took
            exposures = exposures / self.ratios
        return Sums(np.hstack([self.kind.expected(exposures) * self.ratios, exposures]))

    def m_step(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        size = self.kind.size
        seen, expected = summary.values[:, :size], self.kind.expected(summary.values[:, size:])
        with np.errstate(all="ignore"):
            following = np.clip(seen / expected, _LEAST_RATIO, 1 / _LEAST_RATIO)
        step[:] = np.log(np.where(following == following, following, self.ratios) / self.ratios)
        gradient[:] = seen - expected * self.ratios
