"""A distribution of shapes after some evidence, in its own frame or in the caller's."""

import math
from functools import partial
from typing import Any, TypeVar

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.gaussian.measurement import Measured
from likely.errors import DataError
from likely.models.shapes.distribution.gaussian import ShapeGaussian
from likely.models.shapes.distribution.observation import LandmarkObservation
from likely.models.shapes.distribution.placing import Placer, warn_unsettled
from likely.models.shapes.distribution.pose import Motions, Pose, rotations
from likely.models.shapes.distribution.pose_posterior import Poses, likely_poses

Shapes = TypeVar("Shapes", bound=ShapeGaussian)

_MOST_DIRECTIONS = 40  # in which the expected shape varies with the pose


def after(prior: Shapes, found: Measured, moves: Floats | None = None) -> Shapes:
    """With the coefficients as `found`. The first of them are of the pose's `moves`."""
    if math.isinf(found.squared_distance):
        raise DataError(
            "The evidence is impossible: it contradicts what is known exactly. Give it noise."
        )
    root, motions = prior.root, prior.root[:0] if moves is None else moves

    def mixed(weights: Floats, at: Any) -> Floats:
        total = np.tensordot(weights[..., len(motions) :], root[:, at], 1)
        if len(motions):
            total += np.tensordot(weights[..., : len(motions)], motions[:, at], 1)
        return total

    return prior._with(
        _mean=prior.mean + mixed(found.mean, slice(None)),
        _root_at=partial(mixed, found.root.T),
        attributes={name: one.after(found) for name, one in prior.attributes.items()},
    )


def seen(
    prior: Shapes,
    at: Integers,
    points: Floats,
    observation: LandmarkObservation,
    exact: Any,
) -> Shapes:
    """Given the coefficients, each seen point's own residual takes a share of what is left."""
    moves = observation.motions.of(prior.mean) if observation.motions else None
    smooth = after(prior, observation.measured(points), moves)
    left = np.eye(points.shape[1]) - observation.gain
    left[exact] = 0
    mean, residual, root_at = smooth.mean.copy(), prior.residual.copy(), smooth._root_at
    mean[at] = points + np.einsum("pa,pab->pb", mean[at] - points, left)
    shrunk = residual[at] @ left
    residual[at] = (shrunk + shrunk.mT) / 2
    rows = _rows(at, len(mean))

    def pinned(where: Any) -> Floats:
        root, row = root_at(where), rows[where]
        root[:, row >= 0] = np.einsum("kpa,pab->kpb", root[:, row >= 0], left[row[row >= 0]])
        return root

    return smooth._with(_mean=mean, residual=residual, _root_at=pinned)


def placed(prior: Shapes, at: Integers, points: Floats, noise: Floats | None, name: str) -> Shapes:
    """Given points in the caller's frame, and in that frame."""
    found = Placer(*prior._at(at), prior.scale).place(points, noise, name)
    exact = np.ones(len(at), bool) if noise is None else ~noise.any(axis=(1, 2))
    if poses := likely_poses(*prior._at(at), points, noise, found):
        result = _averaged(prior, at, points, noise, exact, poses)
    else:
        warn_unsettled(found, name)
        result = _moved(seen(prior, at, found.points, found.observation, exact), found.pose)
    mean = result.mean.copy()
    mean[at[exact]] = points[exact]  # as given, to the last digit
    return result._with(_mean=mean)


def _moved(prior: Shapes, pose: Pose) -> Shapes:
    root_at = prior._root_at
    return prior._with(
        _mean=pose.outward(prior.mean),
        residual=_turned(prior.residual, pose.linear[None]),
        _root_at=lambda at: root_at(at) @ pose.linear,
    )


def _averaged(
    prior: Shapes,
    at: Integers,
    points: Floats,
    noise: Floats | None,
    exact: Any,
    poses: Poses,
) -> Shapes:
    """The mean and covariance over `poses`: the spread at each, and that of the means at each."""
    weights, size = poses.weights, points.shape[1]
    usual = np.tensordot(weights, poses.linears, 1)
    back = rotations(usual)[0].T / np.sqrt(weights @ np.square(poses.linears[:, 0]).sum(axis=1))
    errors = 0.0 if noise is None else back.T @ noise @ back
    observation = LandmarkObservation(
        *prior._at(at), errors, Motions(prior.mean[at], prior.scale, turns=False)
    )
    within = seen(prior, at, prior.mean[at], observation, exact)
    swings = (poses.linears - usual).reshape(len(weights), -1) * np.sqrt(weights)[:, None]
    _, strengths, axes = np.linalg.svd(swings, full_matrices=False)
    swings = (strengths[:, None] * axes)[strengths > 0.02 * strengths[0]]
    linears = np.r_[usual[None], swings.reshape(-1, size, size)]
    rows = _rows(at, len(prior.mean))
    coefficients = np.c_[np.ones(len(weights)), poses.coefficients]

    def parts_at(where: Any) -> Floats:
        return np.r_[prior.mean[where][None], prior._root_at(where)]

    def mixed(mixing: Floats, where: Any) -> Floats:
        """Sums over the poses of the expected points, from the centre of those seen."""
        maps = np.tensordot(mixing[:, None] * coefficients.T, poses.linears, 1)
        total = np.tensordot(maps, parts_at(where), ([1, 2], [0, 2])).mT
        total += (mixing @ poses.shifts)[:, None]
        row = rows[where]
        total[:, row >= 0] = np.tensordot(mixing, poses.points[:, row[row >= 0]], 1)
        return total

    some = np.r_[at, np.arange(0, len(rows), 1 + len(rows) // 20)]
    expected = np.tensordot(coefficients, parts_at(some), 1) @ poses.linears + poses.shifts[:, None]
    mixing = _leading(weights, poses.coefficients, expected, poses.points)
    attributes, means = {}, mixing @ poses.coefficients
    for name, one in prior.attributes.items():
        left = within.attributes[name].root
        left = np.pad(left, ((0, len(left) * len(swings)), (0, 0)))
        mean = one.mean + weights @ poses.coefficients @ one.root
        attributes[name] = one._replace(mean=mean, root=np.r_[left, means @ one.root])

    def root_at(where: Any) -> Floats:
        root = np.concatenate([*(within._root_at(where) @ linears[:, None]), mixed(mixing, where)])
        root[:, np.isin(rows[where], np.flatnonzero(exact))] = 0
        return root

    return prior._with(
        _mean=mixed(weights[None], slice(None))[0] + points.mean(axis=0),
        residual=_turned(within.residual, linears),
        _root_at=root_at,
        attributes=attributes,
    )


def _leading(weights: Floats, *parts: Floats) -> Floats:
    """A few sums over the poses that are a root of nearly all of each part's covariance."""
    roots, flat = np.sqrt(weights)[:, None], []
    for part in parts:
        part = part.reshape(len(part), -1)
        gaps = (part - weights @ part) * roots
        flat.append(gaps / (np.linalg.norm(gaps) + 1e-9 * np.linalg.norm(part * roots) or 1))
    gaps = np.hstack(flat)
    variances, axes = np.linalg.eigh(gaps.T @ gaps)
    kept = np.flatnonzero(variances > 1e-8 * variances[-1])[-_MOST_DIRECTIONS:]
    mixing = (gaps @ axes[:, kept] / np.sqrt(variances[kept]) * roots).T
    return mixing - mixing.sum(axis=1, keepdims=True) * weights


def _turned(residual: Floats, linears: Floats) -> Floats:
    """Each point's covariance, summed over these maps."""
    both = sum(np.kron(linear, linear) for linear in linears)
    return (residual.reshape(len(residual), -1) @ both).reshape(residual.shape)


def _rows(at: Integers, count: int) -> Integers:
    """Each landmark's place among those seen, or -1."""
    rows = np.full(count, -1)
    rows[at] = range(len(at))
    return rows
