"""Finding the pose of some seen points."""

import math
import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.errors import ConvergenceWarning
from likely.models.shapes.distribution.observation import LandmarkObservation
from likely.models.shapes.distribution.pose import Motions, Pose, matching, require_pose

_MOST_STEPS = 200


class Placed(NamedTuple):
    """A pose, with the points and their sighting in the model's frame."""

    pose: Pose
    points: Floats
    observation: LandmarkObservation
    settled: bool


class Placer:
    """Finds the pose of any values of the same landmarks."""

    def __init__(self, mean: Floats, root: Floats, residual: Floats, scale: bool) -> None:
        self._parts, self._scale = (mean, root, residual), scale

    @cached_property
    def _motions(self) -> Motions:
        return Motions(self._parts[0], self._scale)

    @cached_property
    def _exact(self) -> LandmarkObservation:
        return LandmarkObservation(*self._parts, 0.0, self._motions)

    def place(self, points: Floats, noise: Floats | None, name: str) -> Placed:
        """The pose at which the points call for no further motion."""
        require_pose(points, name)
        require_pose(self._parts[0], f"{name}, as the model expects it,")
        origin = points.mean(axis=0)  # a far origin would leave rounding in every step
        points = points - origin
        pose, last, stride = matching(self._parts[0], points, self._scale), math.inf, 1.0
        for _ in range(_MOST_STEPS):
            if noise is None:
                observation = self._exact
            else:
                back = np.linalg.inv(pose.linear)
                observation = LandmarkObservation(
                    *self._parts, back.T @ noise @ back, self._motions
                )
            amounts = observation.amounts(pose.inward(points))
            if (size := abs(amounts).max() / self._motions.radius) < 1e-11:
                break
            stride, last = (stride / 2 if size >= last else min(1.0, 1.2 * stride)), size
            pose = pose.after(self._motions.pose(stride * amounts))
        whole = Pose(pose.linear, pose.shift + origin)
        return Placed(whole, pose.inward(points), observation, bool(size <= 1e-3))


def warn_unsettled(found: Placed, name: str) -> None:
    if not found.settled:
        warnings.warn(
            f"{name} is so unlike the model that its pose did not settle. Check the order of "
            "its landmarks, and that it is not mirrored.",
            ConvergenceWarning,
            stacklevel=5,
        )
