"""Kernel densities of several numbers, and their answers for many rows at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.distributions.empirical.bounds import folded, with_images
from likely.distributions.empirical.kernel_density import KernelDensity
from likely.distributions.empirical.stacks import LoneStack
from likely.distributions.empirical.sums import LeafSums
from likely.distributions.evidence import Evidence
from likely.distributions.gaussian.covariance import Covariance, Dense
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint, patterns
from likely.distributions.numerics.roots import crossing
from likely.distributions.rows.stack import Stack, chosen
from likely.errors import DataError

_MOST_REMEMBERED = 16  # marginals, each of which has its own copy of the points


class JointKernelDensity(KernelDensity, Joint):
    """A kernel density whose kernel is a multivariate normal."""

    @property
    def dimension(self) -> int:
        return len(self._limits)

    @cached_property
    def mean(self) -> Floats:
        return np.array([self._variable(at).mean for at in range(self.dimension)])

    @cached_property
    def covariance(self) -> Floats:
        gaps = self._cells - self.mean
        bounded = np.flatnonzero(np.isfinite(self._limits).any(axis=1)).tolist()
        for at in bounded:  # a reflected kernel's mean is not its point
            images, sources = with_images(
                self._cells[:, [at]], self._limits[[at]], self._stds[[at]]
            )
            limits = self._limits[at] - self.mean[at]
            moments = _first_moments(images[:, 0] - self.mean[at], self._stds[at], *limits)
            gaps[:, at] = np.bincount(sources, moments)
        matrix = gaps.T @ (gaps * self._weights[:, None]) + self.bandwidth
        matrix[bounded, bounded] = [self._variable(at).variance for at in bounded]
        return matrix

    @cached_property
    def mode(self) -> Floats:
        """The highest peak that mean shift reaches from the densest points."""
        starts = self._cells[:: 1 + len(self._cells) // 2048]
        x = starts[np.argsort(-self._log_density(starts))[:8]]
        centres, log_weights = self._images
        for _ in range(1000):
            responsibilities = _responsibilities_at(x, centres, log_weights, self._kernel)[0]
            x, before = self._origin + responsibilities @ (centres - self._origin), x
            if abs(self._kernel.whiten(x - before)).max() < 1e-7:
                break
        x = x.clip(*self._limits.T)
        return x[self._log_density(x).argmax()]

    def _log_density(self, cells: Floats) -> Floats:
        logs = np.zeros(len(cells))
        for rows, observed in patterns(cells == cells):
            if observed:
                logs[rows] = self._marginal(observed)._log_complete(cells[rows][:, observed])
        return logs

    def _log_complete(self, cells: Floats) -> Floats:
        if self.dimension == 1:
            return self._only.logpdf(cells[:, 0])
        with np.errstate(all="ignore"):
            logs = self._sums.log_density(self._kernel.whiten(cells - self._origin))
        logs -= self._kernel.log_determinant / 2
        return np.where(self._outside(cells).any(axis=1), -np.inf, logs)

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        cells = self._picked(n, rng) + self._kernel.colour(rng.normal(size=(n, self.dimension)))
        pairs = zip(cells.T, self._limits, strict=True)
        return np.column_stack([folded(x, *ends) for x, ends in pairs])

    def _variable(self, position: int) -> KernelDensity:
        return self._marginal([position])._only

    def _marginal(self, positions: Sequence[int]) -> Any:
        if (key := tuple(positions)) == tuple(range(self.dimension)):
            return self
        known = self.__dict__.setdefault("_marginals", {})
        if (found := known.get(key)) is None:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            kernel = self.bandwidth[np.ix_(key, key)]
            found = known[key] = self._about(key, self._cells[:, key], kernel, self._weights)
        return found

    def _condition(self, evidence: Evidence) -> Conditioned:
        observed, rest = list(evidence.numbers), evidence.remaining(self.dimension)
        x = np.array([list(evidence.numbers.values())])
        noise = 0 if evidence.noise is None else evidence.noise @ evidence.noise.T
        if evidence.noise is not None and np.isfinite(self._limits[observed]).any():
            raise DataError("A variable with bounds cannot be given with noise. Give it exactly.")
        if ((x < self._limits[observed, 0]) | (x > self._limits[observed, 1])).any():
            return IMPOSSIBLE
        weights, logs, centres, shifts, kernel = self._updated(x, observed, rest, noise)
        if logs[0] == -np.inf:
            return IMPOSSIBLE
        live = weights[0] > 0
        left = self._about(rest, centres[live] + shifts, kernel, weights[0, live]) if rest else None
        return Conditioned(left, float(logs[0]), len(observed))

    @classmethod
    def _stack(cls, components: Sequence[Any]) -> Stack | None:
        return LoneStack.of(components)

    def _row_cost(self, column: int) -> int:
        return len(self._cells)

    def _given(self, cells: Floats, column: int) -> "_Kernels":
        observed = np.flatnonzero(cells[0] == cells[0]).tolist()
        x = cells[:, observed].clip(*self._limits[observed].T)
        weights, _, centres, shifts, kernel = self._updated(x, observed, [column], 0)
        low, high = self._limits[column].tolist()
        return _Kernels(weights, centres[:, 0], shifts[:, 0], math.sqrt(kernel[0, 0]), low, high)

    def _drawn_centres(
        self, cells: Floats, observed: list[int], count: int, rng: np.random.Generator
    ) -> Floats:
        """(rows, count, other variables): the centres of kernels drawn given each row's cells."""
        rest = [at for at in range(self.dimension) if at not in observed]
        drawn, size = np.empty((len(cells), count, len(rest))), 16 + 2**19 // len(self._cells)
        for first in range(0, len(cells), size):
            x = cells[first : first + size, observed]
            weights, _, centres, shifts, _ = self._updated(x, observed, rest, 0)
            slices = (np.arange(count) + rng.random((len(x), count))) / count
            for row, reached in enumerate(weights.cumsum(axis=1)):
                picks = reached.searchsorted(slices[row] * reached[-1], side="right")
                drawn[first + row] = centres[picks] + shifts[row]
        return drawn

    def _updated(self, x: Floats, observed: list[int], rest: list[int], noise: Any) -> Any:
        """Each point's kernel over `rest`, given rows `x` of the `observed` variables.

        It gives the points' new weights (rows, points); each row's log density; the centres
        (points, rest); what each row adds to them (rows, rest); and the kernel's covariance.
        """
        kernel = self.bandwidth[np.ix_(rest, rest)]
        if not observed:
            weights = np.tile(self._weights, (len(x), 1))
            return (weights, np.zeros(len(x)), self._cells[:, rest], np.zeros((len(x), 1)), kernel)
        seen = Dense(self.bandwidth[np.ix_(observed, observed)] + noise)
        limits, origin = self._limits[observed], self._origin[observed]
        images, sources = with_images(self._cells[:, observed], limits, self._stds[observed])
        weights, logs = _responsibilities_at(x, images, np.log(self._weights)[sources], seen)
        gain = seen.whiten(self.bandwidth[np.ix_(rest, observed)])
        centres = self._cells[:, rest][sources] - seen.whiten(images - origin) @ gain.T
        return (weights, logs, centres, seen.whiten(x - origin) @ gain.T, kernel - gain @ gain.T)

    def _about(self, kept: Sequence[int], points: Floats, kernel: Floats, weights: Floats) -> Any:
        return KernelDensity(
            points, kernel, weights, self._limits[list(kept)], self._names_at(kept)
        )

    @cached_property
    def _only(self) -> KernelDensity:
        return KernelDensity(self._cells[:, 0], self._stds[0], self._weights, self._limits)

    @cached_property
    def _kernel(self) -> Covariance:
        return Dense(self.bandwidth)

    @cached_property
    def _stds(self) -> Floats:
        return np.sqrt(self.bandwidth.diagonal())

    @cached_property
    def _origin(self) -> Floats:
        return np.median(self._cells[:: 1 + len(self._cells) // 64], axis=0)

    @property
    def _images(self) -> tuple[Floats, Floats]:
        """The points and their mirror images, and the log of each one's weight."""
        images, sources = with_images(self._cells, self._limits, self._stds)
        return images, np.log(self._weights)[sources]

    @cached_property
    def _sums(self) -> LeafSums:
        images, sources = with_images(self._cells, self._limits, self._stds)
        return LeafSums(self._kernel.whiten(images - self._origin), self._weights[sources])


def _responsibilities_at(
    x: Floats, centres: Floats, log_weights: Floats, kernel: Covariance
) -> Any:
    """(rows, centres): the probability that each kernel gave each row; and the log densities."""
    origin = centres[len(centres) // 2]
    whitened = kernel.whiten(x - origin).clip(-1e100, 1e100), kernel.whiten(centres - origin)
    responsibilities = scipy.spatial.distance.cdist(*whitened, "sqeuclidean")
    responsibilities *= -0.5
    responsibilities += log_weights
    peaks = responsibilities.max(axis=1)
    responsibilities -= peaks[:, None]
    responsibilities[responsibilities < -700] = -np.inf  # subnormal numbers are very slow
    totals = np.exp(responsibilities, out=responsibilities).sum(axis=1)
    responsibilities /= totals[:, None]
    constant = (x.shape[1] * math.log(math.tau) + kernel.log_determinant) / 2
    return responsibilities, peaks + np.log(totals) - constant


def _first_moments(centres: Floats, std: float, low: float, high: float) -> Floats:
    """The integral from `low` to `high` of x times the normal density about each centre."""
    ends = (np.array([[low], [high]]) - centres) / std
    masses, heights = scipy.special.ndtr(ends), np.exp(-ends * ends / 2) / math.sqrt(math.tau)
    return centres * (masses[1] - masses[0]) + std * (heights[0] - heights[1])


@dataclass(frozen=True)
class _Kernels:
    """For each row, a mixture of normals about `centres` plus its shift, reflected in the bounds.

    A variable with bounds has no shifts.
    """

    weights: Floats
    centres: Floats
    shifts: Floats
    std: float
    low: float
    high: float

    def expected(self) -> Floats:
        images, sources = self._images
        origin = self.centres[0]
        moments = _first_moments(images - origin, self.std, self.low - origin, self.high - origin)
        return origin + self.weights @ np.bincount(sources, moments) + self.shifts

    def below(self, x: Floats, rows: Any = slice(None)) -> Floats:
        centres, weights = self._live
        x = (x - self.shifts[rows]).clip(self.low, self.high)
        masses = scipy.special.ndtr((x[:, None] - centres) / self.std)
        if self.low > -math.inf:
            masses -= scipy.special.ndtr((self.low - centres) / self.std)
        return np.einsum("rp,rp->r", weights[rows], masses)

    def quantile(self, p: float) -> Floats:
        centres, weights = self._live
        ends = [
            end(np.where(weights > 1e-15, centres, np.nan), 1) for end in (np.nanmin, np.nanmax)
        ]
        reach = self.std * (1 + abs(scipy.special.ndtri(min(p, 1 - p) / 4)))
        low, high = (ends + np.array([[-reach], [reach]]) + self.shifts).clip(self.low, self.high)
        with np.errstate(all="ignore"):
            return crossing(
                lambda x, rows: self.below(x, rows) - p, low, high, 1e-9 * min(p, 1 - p)
            )

    def draw(self, rng: np.random.Generator) -> Floats:
        centres = self.centres[chosen(self.weights.T, rng)] + self.shifts
        return folded(rng.normal(centres, self.std), self.low, self.high)

    @cached_property
    def _images(self) -> tuple[Floats, Integers]:
        limits = np.array([[self.low, self.high]])
        images, sources = with_images(self.centres[:, None], limits, np.array([self.std]))
        return images[:, 0], sources

    @cached_property
    def _live(self) -> tuple[Floats, Floats]:
        """Centres and their weights (rows, centres), with those that nearly coincide put together.

        Each goes to three nodes of a fine grid, in parts that keep its mean and variance.
        """
        images, sources = self._images
        nodes, which = np.unique(np.rint((images - images[0]) * 32 / self.std), return_inverse=True)
        if 6 * len(nodes) > len(images):
            return images, self.weights[:, sources]
        u = (images - images[0]) * 32 / self.std - nodes[which]
        grid, places = np.unique(nodes + np.array([[-1], [0], [1]]), return_inverse=True)
        parts = np.r_[u * (u - 1) / 2, 1 - u * u, u * (u + 1) / 2]
        where = places.reshape(3, -1)[:, which].ravel(), np.tile(sources, 3)
        spread = scipy.sparse.coo_array((parts, where), (len(grid), len(self.centres)))
        return images[0] + grid * self.std / 32, (spread @ self.weights.T).T
