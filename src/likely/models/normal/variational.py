"""Gaussian components under a normal-inverse-Wishart prior, which the data themselves scale.

Each covariance is drawn toward the pooled one within components, and that toward its diagonal.
How strongly is whatever makes the data likeliest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, are_names, finite, is_amount
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.gaussian.covariance import Dense
from likely.distributions.gaussian.inverse_wishart import NormalInverseWishart
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.scalar.student_t import StudentT
from likely.inference.em.components import Components, Current, Sums
from likely.kernels.gaussian_step import gaussian_step, recentre
from likely.models.mixture.scales import Scales
from likely.models.normal.components import FullComponents
from likely.registry import saveable

_STRENGTHS = np.geomspace(1e-6, 1e4, 51)
_OPEN_MINDED = 3.0


@saveable
@dataclass(frozen=True)
class NormalBeliefs(Components):
    """The parameters are each posterior's mean and the covariance at which E steps are taken.

    Attributes:
        centre, worth: the prior's mean, and how many rows that is worth.
        spread, strength: its expected covariance, and how many rows that is worth.
        blur: a variance added to every cell, for its rounding, so that ties collapse nothing.
        variational: whether to keep the posteriors, or only their modes.
    """

    scales: Scales
    names: tuple[str, ...] | None
    centre: Floats
    worth: float
    spread: Floats
    strength: float
    blur: Floats
    variational: bool = True

    groups_patterns, least_rows = True, 0

    def __post_init__(self) -> None:
        # The prior keeps every covariance positive, so the floor is only a guard on extrapolation.
        plain = FullComponents(self.scales._replace(floor=1e-6 * self.scales.floor), self.names)
        self.__dict__.update(width=plain.width, size=plain.size, plain=plain)

    @classmethod
    def first(cls, scales: Scales, names: Any, blur: Floats) -> "NormalBeliefs":
        """A prior that knows no more than each column's own spread."""
        return cls(scales, names, scales.mean, 0.1, np.diag(scales.local**2 + blur), 0.01, blur)

    @property
    def gaussians(self) -> FullComponents:
        return self.__dict__["plain"]

    @cached_property
    def log_normaliser(self) -> float:
        """Of the prior's inverse-Wishart density, up to a constant."""
        scale = self.width * np.log(self.strength) + np.linalg.slogdet(self.spread)[1]
        return self.degrees(0) * scale / 2 - _log_gamma(self.degrees(0), self.width)

    def degrees(self, sizes: Any) -> Any:
        """The posterior's degrees of freedom."""
        return self.width + 1 + self.strength + sizes

    def divisors(self, sizes: Any) -> Any:
        """The posterior's scale matrix over the covariance that is held."""
        return self.degrees(sizes) + (0 if self.variational else self.width + 2)

    def empirical_bayes(self, parameters: Floats, sizes: Floats) -> "NormalBeliefs":
        """The prior that best explains the scatters within these components."""
        width, units = self.width, self.scales.local
        held = parameters[:, width:].reshape(-1, width, width)
        scatters = held * self.divisors(sizes)[:, None, None] - self.strength * self.spread
        scatters, rows = scatters / units / units[:, None], np.maximum(sizes - 1, 0)
        values, axes = np.linalg.eigh(scatters)  # a nearly empty component's can be below 0
        scatters = (axes * np.maximum(values, 0)[:, None]) @ axes.mT
        pooled, total = scatters.sum(axis=0), max(rows.sum(), 1)
        diagonal = np.diag(np.maximum(pooled.diagonal() / total, self.blur / units**2))
        toward = _likeliest_strength(pooled[None], np.array([total]), diagonal, _STRENGTHS)
        spread = (pooled + toward * diagonal) / (total + toward)
        options = _STRENGTHS[(_STRENGTHS > 0.05) & (max(total, 1) >= _STRENGTHS)]
        strength = _likeliest_strength(scatters, rows, spread, options)
        gaps = (parameters[:, :width] - self.centre) / units
        apart = np.einsum("ka,ak", gaps, np.linalg.solve(spread, gaps.T)) / gaps.size
        spread = spread * units * units[:, None]
        return replace(
            self, spread=(spread + spread.T) / 2, strength=strength, worth=1 / (1 + apart)
        )

    def loosened(self) -> "NormalBeliefs":
        """A prior under which a search is free to find narrower components."""
        return replace(self, strength=min(self.strength, _OPEN_MINDED), worth=min(self.worth, 0.1))

    def free_parameters(self, count: int) -> int:
        return self.gaussians.free_parameters(count)

    def at(self, parameters: Floats, sizes: Floats) -> Current:
        return _CurrentBeliefs(self, parameters, sizes)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        parameters = self.gaussians.rough(block, responsibilities, counts)
        current, (step, gradient) = (
            self.at(parameters, counts.ravel()),
            np.empty((2, *parameters.shape)),
        )
        current.m_step(current.summarise(block, responsibilities), counts, step, gradient)
        return parameters + step

    def coordinates(self, block: Block) -> Floats:
        return self.gaussians.coordinates(block)

    def broad(self, means: Floats, variances: Floats) -> Floats:
        return self.gaussians.broad(means, variances)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        """The predictive Student t of each posterior, or the normal at its mode."""
        if not self.variational:
            return self.gaussians.distributions(parameters, sizes)
        width, degrees = self.width, self.degrees(sizes)
        dfs = degrees - width + 1
        scales = parameters[:, width:] * (degrees * (1 + 1 / (self.worth + sizes)) / dfs)[:, None]
        if width == 1:
            return list(map(StudentT, dfs, parameters[:, 0], np.sqrt(scales[:, 0])))
        return [
            MultivariateStudentT(df, row[:width], Dense(scale.reshape(width, width)), self.names)
            for df, row, scale in zip(dfs, parameters, scales, strict=True)
        ]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        from likely.models.normal.student_components import StudentComponents

        if isinstance(distributions[0], StudentT | MultivariateStudentT):
            return StudentComponents(self.gaussians, None).parameters(distributions)[:, :-1]
        return self.gaussians.parameters(distributions)

    def at_modes(self) -> "NormalBeliefs":
        return replace(self, variational=False)

    def without_prior(self) -> FullComponents:
        return self.gaussians

    def posteriors(self, parameters: Floats, sizes: Floats) -> list[NormalInverseWishart]:
        width = self.width
        return [
            NormalInverseWishart(
                row[:width],
                self.worth + size,
                self.degrees(size),
                Dense(row[width : self.size].reshape(width, width) * self.divisors(size)),
                self.names,
            )
            for row, size in zip(parameters, sizes, strict=True)
        ]

    def allows(self, parameters: Floats) -> bool:
        return self.gaussians.allows(parameters)

    def checks(self) -> Verdicts:
        width = len(self.scales.mean)
        return {
            "names": are_names(self.names, width),
            "centre": finite(self.centre, width),
            "worth": is_amount(self.worth),
            "spread": finite(self.spread, width, width),
            "strength": is_amount(self.strength),
            "blur": are_amounts(self.blur, width),
        }


class _CurrentBeliefs(Current):
    def __init__(self, kind: NormalBeliefs, parameters: Floats, sizes: Floats) -> None:
        self.kind, self.gaussians = kind, kind.gaussians.at(parameters, sizes)
        self.collapsed, self.stack = self.gaussians.collapsed, self.gaussians.stack
        width, precisions = kind.width, self.stack.precisions
        self.gaps = kind.centre - self.stack.means
        pull = kind.worth * np.einsum("ka,kab,kb->k", self.gaps, precisions, self.gaps)
        pull += kind.strength * np.einsum("kab,ab->k", precisions, kind.spread)
        log_determinants = -2 * self.stack.log_peaks - width * math.log(math.tau)
        self.offsets = -np.einsum("kaa,a->k", precisions, kind.blur) / 2
        if not kind.variational:  # the log of the prior, up to a constant
            self.penalties = -(pull + kind.divisors(0) * log_determinants) / 2
            return
        before, after, worth = kind.degrees(0), kind.degrees(sizes), kind.worth + sizes
        halves, log_after, kept = (
            (after[:, None] - np.arange(width)) / 2,
            np.log(after),
            kind.worth / worth,
        )
        psi = np.add.reduce(scipy.special.psi(halves), axis=1)
        self.offsets += (psi - width * (log_after - math.log(2) + 1 / worth)) / 2
        # Minus the divergence of the posterior from the prior.
        rest = before * log_after - after + kept - 1 - np.log(kept)
        self.penalties = np.add.reduce(scipy.special.gammaln(halves), axis=1) + kind.log_normaliser
        self.penalties -= (sizes * psi + pull + before * log_determinants + width * rest) / 2

    def log_densities(self, block: Block, out: Floats) -> None:
        self.stack.log_densities(block.cells, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Sums:
        return self.gaussians.summarise(block, responsibilities)

    def summed(self, weights: Floats, deviations: Floats, scatters: Floats) -> Sums:
        return self.gaussians.summed(weights, deviations, scatters)

    def m_step(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        kind = self.kind
        sums = summary.values + self._prior_sums(counts.ravel())
        recentre(sums, kind.worth + counts)
        divisors, stack = kind.divisors(counts), self.stack
        gaussian_step(sums, divisors, False, stack.covariances, stack.precisions, step, gradient)
        gradient[:, : kind.width] *= ((kind.worth + counts) / divisors).reshape(-1, 1)

    def recalled(self, sizes: Floats) -> Sums:
        whole = self.gaussians.recalled(self.kind.divisors(sizes))
        return Sums(whole.values - self._prior_sums(sizes))

    def _prior_sums(self, sizes: Floats) -> Floats:
        """The prior as earlier rows, with the blur of `sizes` real ones."""
        kind, gaps = self.kind, self.gaps
        scatter = kind.strength * kind.spread + kind.worth * gaps[:, :, None] * gaps[:, None, :]
        scatter += sizes[:, None, None] * np.diag(kind.blur)
        return self.gaussians.summed(sizes, kind.worth * gaps, scatter).values


def _log_gamma(degrees: Any, width: int) -> Any:
    """The multivariate log gamma function of half of `degrees`, up to a constant."""
    return scipy.special.gammaln((np.asarray(degrees)[..., None] - np.arange(width)) / 2).sum(-1)


def _likeliest_strength(scatters: Floats, rows: Floats, spread: Floats, options: Floats) -> float:
    """How many rows an inverse-Wishart prior about `spread` is worth, by the scatters' evidence."""
    width, whitener = len(spread), np.linalg.inv(np.linalg.cholesky(spread))
    ratios = np.maximum(np.linalg.eigvalsh(whitener @ scatters @ whitener.T), 0)
    before = width + 1 + options[:, None]
    evidence = _log_gamma(before + rows, width) - _log_gamma(before, width)
    evidence += before * width / 2 * np.log(options)[:, None]
    evidence -= (before + rows) / 2 * np.log(options[:, None, None] + ratios).sum(axis=2)
    return float(options[evidence.sum(axis=1).argmax()])
