"""Position, rotation and size: what is not shape. Points are rows, and nothing is reflected."""

import itertools
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.errors import DataError


class Pose(NamedTuple):
    """The map from a model's frame to a caller's: `points @ linear + shift`."""

    linear: Floats
    shift: Floats

    def outward(self, points: Floats) -> Floats:
        return points @ self.linear + self.shift

    def inward(self, points: Floats) -> Floats:
        return (points - self.shift) @ np.linalg.inv(self.linear)

    def after(self, first: "Pose") -> "Pose":
        return Pose(first.linear @ self.linear, self.outward(first.shift))


def rotations(cross: Floats) -> tuple[Floats, Floats]:
    """For each `a.T @ b`, the turn that brings `a @ turn` nearest `b`, and their overlap."""
    left, strengths, right = np.linalg.svd(cross)
    sign = np.sign(np.linalg.det(left @ right))
    left[..., -1] *= sign[..., None]
    strengths[..., -1] *= sign
    return left @ right, strengths.sum(axis=-1)


def matching(source: Floats, target: Floats, scale: bool) -> Pose:
    """The pose that gives `source` the centre of `target`, its best rotation, and its size."""
    here, there = source.mean(axis=0), target.mean(axis=0)
    linear = rotations((source - here).T @ (target - there))[0]
    if scale:
        linear *= np.linalg.norm(target - there) / np.linalg.norm(source - here)
    return Pose(linear, there - here @ linear)


def superimposed(shapes: Floats, target: Floats, scale: bool) -> Pose:
    """The poses that bring a stack of shapes nearest `target`, by least squares."""
    here, there = shapes.mean(axis=-2, keepdims=True), target.mean(axis=0)
    linear, overlaps = rotations((shapes - here).mT @ (target - there))
    if scale:
        linear *= (overlaps / np.square(shapes - here).sum(axis=(-2, -1)))[..., None, None]
    return Pose(linear, there - here @ linear)


def generators(dimensions: int, scale: bool) -> Floats:
    """The matrices by which points start to turn in each plane, and to grow."""
    axes = np.eye(dimensions)
    turns = [np.outer(a, b) - np.outer(b, a) for a, b in itertools.combinations(axes, 2)]
    return np.array(turns + [axes] * scale)


def freedoms(dimensions: int, scale: bool) -> int:
    """How many numbers a pose has."""
    return dimensions * (dimensions + 1) // 2 + scale


class Motions:
    """Small changes of pose about some points, each in the points' own units.

    Without `turns`, they are only shifts.
    """

    def __init__(self, points: Floats, scale: bool, turns: bool = True) -> None:
        self._centre = points.mean(axis=0)
        self.radius = float(np.sqrt(((points - self._centre) ** 2).sum(axis=1).mean()))
        self._generators = generators(points.shape[1], scale)[: None if turns else 0] / self.radius

    def of(self, points: Floats) -> Floats:
        """(motions, points, dimensions): how each motion moves each point."""
        axes = np.eye(points.shape[1])[:, None]
        shifts = np.broadcast_to(axes, (len(axes), *points.shape))
        return np.concatenate([shifts, (points - self._centre) @ self._generators])

    def pose(self, amounts: Floats) -> Pose:
        """The true similarity that these amounts of each motion approximate."""
        size = len(self._centre)
        step = np.tensordot(amounts[size:], self._generators, 1)
        turn, growth = (step - step.T) / 4, np.clip(np.trace(step) / size, -1, 1)
        linear = np.linalg.solve(np.eye(size) - turn, np.eye(size) + turn) * np.exp(growth)
        return Pose(linear, self._centre - self._centre @ linear + amounts[:size])


def require_pose(points: Floats, name: str) -> None:
    """Refuse points from which no pose can be told. `name` starts a sentence."""
    count, size = points.shape
    if count < size:
        raise DataError(
            f"{name} has {count} known point{'s' * (count != 1)}, too few to fix a pose. "
            f"In {size} dimensions, give {size} or more."
        )
    centred = points - points[0]
    if (reach := max(centred.max(), -centred.min())) <= 1e-14 * abs(points[0]).max():
        raise DataError(
            f"{name} has no extent: all its points are in one place. Correct it, or leave it out."
        )
    centred /= reach
    spreads = np.linalg.eigvalsh(centred.T @ centred)
    if size == 3 and spreads[1] <= 1e-14 * spreads[2]:
        raise DataError(
            f"{name} has all its known points on one line, which cannot fix a pose. "
            "Give a point off that line."
        )
