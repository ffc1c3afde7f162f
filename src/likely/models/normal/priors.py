"""The normal with any priors, where it is of several columns or its rows are noisy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.request import Method
from likely.data.block import Block
from likely.data.noise import noise_names, noise_of
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.joint import Joint, patterns
from likely.distributions.rows.gaussian import FullStack
from likely.distributions.rows.noisy import NoisyStack
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError
from likely.inference.sampling.space import LogLikelihood, Space, Values
from likely.kernels.tiles import room_for
from likely.models.likelihood.fitting import AnyPriors
from likely.models.likelihood.likelihood import Point, Priors, in_chunks, weighted_totals
from likely.models.normal.diagonal import NormalColumns
from likely.models.normal.full import NormalVector
from likely.models.scalar.priors import NumberPriors
from likely.registry import saveable
from likely.summaries.scatter import Scatter
from likely.summaries.summary import Summary


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class VectorPriors(AnyPriors):
    """A normal of several columns. The prior of "covariance" is of as much as is free in it."""

    inner: NormalVector | NormalColumns

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        width, full = rows.cells.shape[1], self.inner.covariance == "full"
        spread = (
            (width, width) if full else () if self.inner.covariance == "isotropic" else (width,)
        )
        space = Space(given)
        values = space.values(space.draw(200, np.random.default_rng(0)))
        shapes = {name: own.shape[1:] for name, own in values.items()}
        if shapes != {"mean": (width,), "covariance": spread}:
            kind = "an InverseWishart" if full else "positive variances"
            raise DataError(
                f"The prior of this lk.normal() must be of 'mean', with shape {(width,)}, and of "
                f"'covariance', {kind} with shape {spread}, but it is of {shapes}."
            )
        names, mean = self.inner.names, given.get("mean")
        if names and isinstance(mean, Joint) and mean.names and mean.names != names:
            return given | {"mean": mean.marginal(list(names))}
        return given

    def reported(self, values: Values) -> Values:
        means, spreads = values["mean"], values["covariance"]
        if spreads.ndim < 3:
            spreads = spreads.reshape(len(means), -1, 1) * np.eye(means.shape[1])
        return {"mean": means, "covariance": spreads}

    def at(self, point: Point, summary: Scatter | None) -> Any:
        return MultivariateNormal(point["mean"], point["covariance"], self.inner.names)

    def summarise(self, rows: Block) -> Scatter | None:
        """None with empty cells, since the sums of a rare pattern of them would be its rows."""
        return None if np.isnan(rows.cells).any() else _scatter(rows.cells, rows.row_weights)

    def summed_likelihood(self, summary: Scatter) -> LogLikelihood:
        width = len(summary.mean)
        return self._of_patterns([(np.arange(width), summary)], width)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        groups = [
            (columns, _scatter(rows.cells[which][:, columns], rows.row_weights[which]))
            for which, columns in patterns(rows.cells == rows.cells)
        ]
        return self._of_patterns(groups, rows.cells.shape[1])

    def could_give(self, summary: Summary | None, width: int) -> bool:
        return summary is None or (isinstance(summary, Scatter) and len(summary.mean) == width)

    def _of_patterns(self, groups: list[tuple[Any, Scatter]], width: int) -> LogLikelihood:
        """From each set of columns, and the sums of the rows that have just those cells."""

        def total(values: Values) -> Floats:
            means, spreads = self.reported(values).values()
            logs = np.zeros(len(means))
            for columns, (weight, _, centre, scatter, *_) in groups:
                lower = np.linalg.cholesky(spreads[:, columns][:, :, columns])
                whitener, gaps = np.linalg.inv(lower), means[:, columns] - centre
                squares = (whitener @ scatter * whitener).sum(axis=(1, 2))
                squares += weight * np.square(whitener @ gaps[..., None]).sum(axis=(1, 2))
                volume = np.log(math.sqrt(math.tau) * lower.diagonal(0, 1, 2)).sum(axis=1)
                logs -= squares / 2 + weight * volume
            return logs

        return LogLikelihood(in_chunks(total, width**2))


def _scatter(cells: Floats, weights: Floats) -> Scatter:
    gaps = cells - (centre := np.average(cells, axis=0, weights=weights))
    return Scatter(float(weights.sum()), len(cells), centre, gaps.T * weights @ gaps, {})


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NoisyPriors(AnyPriors):
    """`inner` is a normal with general priors, and its rows are measurements."""

    inner: NumberPriors | VectorPriors

    takes = property(lambda self: self.inner.takes - {"censored"} | {"noise"})

    def checked_prior(self, prior: Any) -> Any:
        if prior is None:
            raise DataError(
                "With noise, the reference prior has no posterior, since the rows cannot rule out "
                "a spread of 0. Give a prior, such as {'mean': lk.Normal(0, 10), 'std': ...}."
            )
        if isinstance(prior, dict) or isinstance(self.inner, VectorPriors):
            return prior
        return self.inner.named(self.inner.inner.checked_prior(prior))

    def could_hold(self, rows: Block) -> bool:
        return not len(rows) or set(rows.side) == set(noise_names(rows.cells.shape[1]))

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        return self.inner.priors(given, rows, method)

    def reported(self, values: Values) -> Values:
        return self.inner.reported(values)

    def usable(self, rows: Block, space: Space) -> Block:
        return rows.informative()

    def at(self, point: Point, summary: None) -> Normal | MultivariateNormal:
        return self.inner.at(point, summary)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        noise, width = noise_of(rows), rows.cells.shape[1]

        def total(values: Values) -> Floats:
            means, spreads = self.reported(values).values()
            spreads = spreads.reshape(len(means), -1) if width > 1 else spreads[:, None] ** 2
            stack = FullStack(means.reshape(-1, width), spreads)
            logs = np.empty((len(means), room_for(len(rows))))
            NoisyStack(stack, noise, means).log_densities(rows.cells, logs)
            return weighted_totals(logs[:, : len(rows)], rows)

        return LogLikelihood(in_chunks(total, len(rows)))
