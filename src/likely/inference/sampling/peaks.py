"""Finding peaks without derivatives: Newton's method on differences, from many starts at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.inference.optimisation.nelder_mead import nelder_mead
from likely.inference.sampling.proposal import Proposal, normalised

Selection = Integers | slice
LogDensity = Callable[[Floats], Floats]
# For some rows and their moves, (2, rows, moves): the changes in log density ahead and behind.
Rises = Callable[[Selection, Floats], Floats]

FINE = 1e-4  # the second difference that steps are sized to give
_STRIDES = np.array([8, 3, 1, 0.3, 0.03, 1e-3])  # of a Newton step, all tried together
_LONGEST_BOUNDED = 4.0  # a longer step in a log or a logit can land where the surface is flat


class Peaks(NamedTuple):
    """Where several climbs ended, one to a row.

    Attributes:
        roots: (climbs, directions, coordinates): independent moves of one standard error.
        steps: the spacing of the differences.
        settled: whether the surface is curved downward there, with nothing left to gain.
    """

    points: Floats
    log_densities: Floats
    roots: Floats
    steps: Floats
    settled: Flags
    passes: int

    def take(self, which: Flags | list[int]) -> "Peaks":
        points, log_densities, roots, steps = (part[which] for part in self[:4])
        return Peaks(points, log_densities, roots, steps, self.settled[which], self.passes)

    def joined(self, other: "Peaks") -> "Peaks":
        pairs: Any = zip(self[:5], other[:5], strict=True)
        points, log_densities, roots, steps, settled = map(np.concatenate, pairs)
        return Peaks(points, log_densities, roots, steps, settled, max(self.passes, other.passes))

    def distinct(self) -> "Peaks":
        """The highest climb to each settled peak, highest first."""
        kept: list[int] = []
        for at in np.argsort(-self.log_densities, stable=True).tolist():
            if self.settled[at] and all(self.distances(k, self.points[at]) > 0.5 for k in kept):
                kept.append(at)
        return self.take(kept)

    @property
    def log_masses(self) -> Floats:
        """Of each peak, by Laplace's method."""
        volumes = np.linalg.slogdet(self.roots)[1]
        return self.log_densities + volumes + self.points.shape[1] * np.log(2 * np.pi) / 2

    def proposal(self) -> Proposal:
        """The Laplace approximation at each peak that has any mass to speak of."""
        kept = self.take(normalised(self.log_masses) > 1e-6)
        # Rounding, and so the processor, picks the eigenvectors' signs. This root is unique.
        roots: Any = np.linalg.qr(kept.roots, mode="r")
        roots *= np.sign(roots.diagonal(axis1=1, axis2=2))[..., None]
        return Proposal(normalised(kept.log_masses), kept.points, roots)

    def distances(self, peak: int, points: Floats) -> Floats:
        """How many standard errors each point is from one peak."""
        standard = np.linalg.solve(self.roots[peak].T, (points - self.points[peak]).T)
        return np.sqrt((standard * standard).sum(axis=0))


def climb(
    log_density: LogDensity,
    starts: Floats,
    steps: Floats,
    bounded: Flags,
    enough: float,
    most_passes: int,
    free: Flags | None = None,
) -> Peaks:
    """Climb from each start until less than `enough` is left to gain, moving only `free` axes."""
    points, log_densities = starts.copy(), log_density(starts)
    count, size = points.shape
    axes = np.arange(size) if free is None else np.flatnonzero(free)
    steps, roots = np.tile(steps, (count, 1)), np.zeros((count, len(axes), size))
    settled, passes = np.full(count, not len(axes)), 0
    going = np.flatnonzero((log_densities > -np.inf) & ~settled)
    while len(going) and passes < most_passes:
        passes += 1
        here, level = points[going], log_densities[going]
        steps[going], move, roots[going], gain, concave = surface(
            log_density, here, level, steps[going], axes
        )
        with np.errstate(all="ignore"):
            room = _LONGEST_BOUNDED / abs(move * bounded).max(axis=1, keepdims=True)
            strides = np.minimum(_STRIDES * np.minimum(room, 1), room)
            trials = here[:, None] + strides[..., None] * move[:, None]
        best, reached = best_trials(log_density, trials)
        risen = reached > level
        points[going[risen]], log_densities[going[risen]] = best[risen], reached[risen]
        done = (gain < enough) | ~risen
        settled[going] = concave & done & (gain < np.maximum(max(enough, 1e-5), 1e-13 * abs(level)))
        going = going[~done]
    return Peaks(points, log_densities, roots, steps, settled, passes)


def surface(
    log_density: LogDensity,
    points: Floats,
    levels: Floats,
    steps: Floats,
    axes: Integers,
    difference: float = FINE,
) -> tuple[Floats, Floats, Floats, Floats, Flags]:
    """At each point: the spacing, Newton's move, the roots, the gain, and whether it is concave."""
    wanted = np.maximum(difference, 1e-9 * abs(levels))[:, None]  # well above rounding
    rises = rises_about(log_density, points, levels)
    with np.errstate(all="ignore"):
        steps, ways = steps.copy(), np.eye(points.shape[1])[axes]
        rows, ends = np.arange(len(points)), np.empty((2, len(points), len(axes)))
        for tries_left in range(5, -1, -1):
            steps = np.maximum((points + steps) - points, 4 * np.spacing(abs(points)))
            ends[:, rows] = rises(rows, steps[rows, None] * ways)
            sizes = np.maximum(abs(ends.sum(axis=0)), 1e-4 * abs(ends).max(axis=0))
            factors = np.clip(np.sqrt(wanted / sizes), 0.03, 30)
            rows = np.flatnonzero(
                (abs(np.log(factors)) > (1.5 if difference == FINE else 0.4)).any(axis=1)
            )
            if not (len(rows) and tries_left):
                break
            steps[np.ix_(rows, axes)] *= factors[rows]
        basis, gradients, curvatures, _ = principal(rises, slice(None), steps[:, None] * ways, ends)
        floor = 1e-8 * wanted + 4e-16 * abs(levels)[:, None]
        # Steps along the axes cannot resolve a thin ridge, but ones along it can.
        for _ in range(2):
            rows = np.flatnonzero(abs(curvatures[:, 0]) < 1e-3 * curvatures[:, -1])
            if not len(rows):
                break
            stretch = np.minimum(np.sqrt(wanted[rows] / abs(curvatures[rows])), 1e4)
            moves = basis[rows] * stretch[..., None]
            *found, sound = principal(rises, rows, moves, rises(rows, moves))
            rows = rows[sound]
            basis[rows], gradients[rows], curvatures[rows] = (part[sound] for part in found)
            floor[rows] = 1e-3 * wanted[rows]
        gradients[(abs(curvatures) < floor) & (abs(gradients) < floor)] = 0
        move, roots, gain = newton_moves(basis, gradients, curvatures, floor)
        return steps, move, roots, gain, np.asarray((curvatures > floor).all(axis=1))


def newton_moves(
    basis: Floats, gradients: Floats, curvatures: Floats, floor: Floats
) -> tuple[Floats, Floats, Floats]:
    """From `principal`: each point's Newton step, its roots, and the gain that it promises."""
    # Where the surface curves upward, the size of the curvature still tells how far to go.
    errors = 1 / np.sqrt(np.maximum(abs(curvatures), floor))
    roots, standard = basis * errors[..., None], gradients * errors
    return np.einsum("rd,rdc->rc", standard, roots), roots, (standard**2).sum(axis=1) / 2


def best_trials(log_density: LogDensity, trials: Floats) -> tuple[Floats, Floats]:
    """A line search: each row's best of (rows, trials, coordinates), and the value there."""
    reached = log_density(trials.reshape(-1, trials.shape[2])).reshape(trials.shape[:2])
    best = np.arange(len(trials)), reached.argmax(axis=1)
    return trials[best], reached[best]


def rises_about(log_density: LogDensity, points: Floats, levels: Floats) -> Rises:
    def rises(rows: Selection, moves: Floats) -> Floats:
        grid = np.stack([points[rows, None] + moves, points[rows, None] - moves])
        found = log_density(grid.reshape(-1, points.shape[1]))
        return found.reshape(grid.shape[:-1]) - levels[rows, None]

    return rises


def principal(
    rises: Rises, rows: Selection, moves: Floats, ends: Floats, pairs: tuple[Integers, ...] = ()
) -> tuple[Floats, Floats, Floats, Flags]:
    """Principal moves, the gradient and curvature along each, and whether all were finite.

    Only the `pairs` of moves interact, if they are given.
    """
    first, second = pairs or np.triu_indices(moves.shape[1], 1)
    curvatures = ends.sum(axis=0)
    curvature = -curvatures[:, None] * np.eye(moves.shape[1])
    if len(first):
        crossed = rises(rows, moves[:, first] + moves[:, second]).sum(axis=0)
        crossed = (curvatures[:, first] + curvatures[:, second] - crossed) / 2
        curvature[:, first, second] = curvature[:, second, first] = crossed
    sound = np.isfinite(curvature).all(axis=(1, 2))
    curvature[~sound] = 0
    values, vectors = np.linalg.eigh(curvature)
    gradients = np.where(sound[:, None], (ends[0] - ends[1]) / 2, 0)
    return vectors.mT @ moves, np.einsum("rc,rcd->rd", gradients, vectors), values, sound


def simplex_search(log_density: LogDensity, point: Floats, units: Floats) -> tuple[Floats, bool]:
    """Nelder-Mead along the rows of `units`, for kinks and walls, and whether it ended."""

    def objective(move: Floats) -> float:
        return -log_density((point + move @ units)[None])[0]

    size, level = len(units), log_density(point[None])[0]
    options = {"xatol": 1e-7, "fatol": 1e-8, "adaptive": size > 2, "maxfev": 600 * size}
    for restart in range(8):  # a simplex can stick at a kink
        move, lowest, _ = nelder_mead(objective, np.zeros(size), (-1) ** restart, None, **options)
        point, gain, level = point + move @ units, -lowest - level, -lowest
        if gain < 1e-6 and restart:
            return point, True
    return point, False


def first_steps(points: Floats) -> Floats:
    """A spacing to begin with, from some draws' quartiles."""
    low, high = np.quantile(points, [0.25, 0.75], axis=0)
    return 1e-3 * np.where(high > low, high - low, np.maximum(abs(high), 1e-6))


def spread_starts(points: Floats, log_densities: Floats, count: int) -> Floats:
    """The best few points, and others from all through the better half."""
    order = np.argsort(-log_densities, stable=True)[: np.count_nonzero(log_densities > -np.inf)]
    ranks = np.r_[np.arange(count // 3), np.linspace(0, len(order) / 2, count - count // 3 + 1)[1:]]
    return points[order[np.unique(ranks[ranks < len(order)].astype(int))]]


def start_count(size: int) -> int:
    """How many climbs to afford, when a pass of one takes size² evaluations."""
    return int(np.clip(1500 // size**2, 3, 18))
