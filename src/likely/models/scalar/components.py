"""Any family of one column as the components of a mixture, through its own summary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, shaped
from likely.core.starts import start_parts
from likely.data.block import Block
from likely.data.rows import Rows
from likely.data.survey import Survey
from likely.distributions.base import Distribution
from likely.distributions.gaussian.elliptical import tail_strata
from likely.errors import DataError
from likely.inference.em.components import Components, Current, Each
from likely.models.mixture.scales import Scales, scales_of
from likely.models.scalar.estimator import OneNumber, observed
from likely.registry import saveable


@saveable
@dataclass(frozen=True)
class NumberComponents(Components):
    """The parameters are the family's own coordinates."""

    estimator: OneNumber
    scales: Scales
    fallback: Floats  # the whole data's coordinates, for a component that has none of its own

    width, in_python = 1, True

    def __post_init__(self) -> None:
        size = len(self.estimator.free)
        self.__dict__.update(size=size, least_rows=2 * size, tallies=self.estimator.whole)

    @classmethod
    def of(cls, estimator: OneNumber, found: Survey, rows: Rows) -> "NumberComponents":
        if not estimator.free:
            raise DataError(
                f"Every parameter of lk.{estimator!r} is fixed, so nothing can be mixed."
            )
        scales = scales_of(found, rows.names)
        return cls(estimator, scales, estimator.coordinates(estimator.guess(observed(found.kept))))

    def free_parameters(self, count: int) -> int:
        return count * self.size

    def at(self, parameters: Floats, sizes: Floats) -> "_CurrentNumbers":
        return _CurrentNumbers(self, parameters)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        parameters = np.tile(self.fallback, (len(responsibilities), 1))
        for point, weights in zip(parameters, responsibilities[:, : len(block)], strict=True):
            group = block.weighted(weights).counted()
            if len(group) and np.ptp(group.cells) > 0:
                point[:] = self.estimator.coordinates(self.estimator.guess(group))
        return parameters

    def coordinates(self, block: Block) -> Floats:
        points = self.scales.coordinates(block.cells)
        if self.estimator.lowest >= 0:  # positive values may be grouped by their ratios
            points[0, 0] = np.log(block.cells[:, 0] + 1e-6 * self.scales.local[0])
        return points

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        return [self.estimator.located(point) for point in parameters]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        parts = start_parts(distributions, self.estimator.kind, 1)
        return np.array([self.estimator.coordinates(point[0]) for point in parts])

    def checks(self) -> Verdicts:
        return {
            "scales": len(self.scales.mean) == 1,
            "fallback": shaped(self.fallback, len(self.estimator.free)),
        }


class _CurrentNumbers(Current):
    def __init__(self, kind: NumberComponents, parameters: Floats) -> None:
        self.estimator, self.parts = kind.estimator, []
        np.maximum(parameters, kind.estimator.least, out=parameters)
        self.collapsed = np.zeros(len(parameters), dtype=bool)
        for k, point in enumerate(parameters):
            try:
                self.parts.append(kind.estimator.located(point))
            except DataError:
                point[:], self.collapsed[k] = kind.fallback, True
                self.parts.append(kind.estimator.located(point))
        values = {n: np.array([[getattr(p, n)] for p in self.parts]) for n in kind.estimator.free}
        self.all = kind.estimator.build(**values)
        if not kind.estimator.whole:
            # A normal at the floor has its quartiles this far apart.
            narrowest = 1.349 * math.sqrt(kind.scales.floor[0])
            self.collapsed |= ~(np.diff(self.all.quantile([0.25, 0.75]))[:, 0] > narrowest)

    def log_densities(self, block: Block, out: Floats) -> None:
        x = block.cells[:, 0]
        out[:, : len(block)] = np.where(x == x, self.all.logpdf(x), 0)

    def summarise(self, block: Block, responsibilities: Floats) -> Each:
        groups = (block.weighted(weights[: len(block)]).counted() for weights in responsibilities)
        return Each(map(self.estimator.summarise_at, groups, self.parts))

    def recalled(self, sizes: Floats) -> Each:
        """Rows spread as each component's own are, out into its tails."""
        tails, masses = tail_strata(512)
        values = np.hstack([self.all.quantile(tails / 2), self.all.isf(tails / 2)])
        values = np.clip(values, self.estimator.lowest, self.estimator.highest)[:, :, None]
        blocks = map(Block, values, sizes[:, None] * np.r_[masses, masses] / 2)
        return Each(map(self.estimator.summarise_at, blocks, self.parts))

    def m_step(self, summary: Each, counts: Floats, step: Floats, gradient: Floats) -> None:
        step[:] = gradient[:] = 0
        for k, (seen, part) in enumerate(zip(summary, self.parts, strict=True)):
            if self.collapsed[k] or not seen.weight > 0:
                continue
            try:
                step[k], gradient[k] = self.estimator.m_step(seen, part)
            except (DataError, np.linalg.LinAlgError):  # its rows have no maximum
                self.collapsed[k] = True
