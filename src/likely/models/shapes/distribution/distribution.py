"""A Gaussian over whole shapes: a few modes, and a residual for each point."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.distributions.gaussian.covariance import Dense
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.joint import patterns, shaped
from likely.distributions.parameters import FINITE, checked, read_only
from likely.errors import DataError, listed, unknown
from likely.models.shapes.distribution.attributes import ShapeAttribute, given_attribute
from likely.models.shapes.distribution.conditioning import after, placed, seen
from likely.models.shapes.distribution.evidence import noise_by_key, read_points
from likely.models.shapes.distribution.gaussian import ShapeGaussian
from likely.models.shapes.distribution.observation import LandmarkObservation
from likely.registry import saveable


@saveable
class ShapeDistribution(ShapeGaussian):
    """Shapes `mean + sum(z[k] * root[k]) + residual`, for standard normal `z`.

    Args:
        mean: (landmarks, 2 or 3).
        root: (modes, landmarks, dimensions).
        residual: one variance for every coordinate, or each point's own covariance.
        landmarks: their names. Without them, they go by position from 0.
        scale: whether size is part of the pose that `align=True` infers.
        attributes: measures that vary with the shape, as `lk.shapes(attributes=)` makes them.
        shares: the examples' `explained_variance`. Only a fit gives it.

    >>> rod = ShapeDistribution([[0, 0], [1, 0]], [[[0, 1], [0, 2]]], 0)
    >>> rod.condition({0: [0, 0.5]}).mean.round(9).tolist()
    [[0.0, 0.5], [1.0, 1.0]]
    """

    def __init__(
        self,
        mean: Any,
        root: Any,
        residual: Any,
        landmarks: Sequence[Label] | None = None,
        scale: bool = True,
        attributes: Mapping[str, ShapeAttribute] | None = None,
        shares: Any = None,
    ) -> None:
        mean, root, residual = (
            np.asarray(checked(f"Each entry of the {name}", value, FINITE))
            for name, value in (("mean", mean), ("root", root), ("residual", residual))
        )
        if mean.shape[1:] not in ((2,), (3,)) or root.shape[1:] != mean.shape:
            raise DataError(
                "The mean must be (landmarks, 2 or 3), and the root a stack of such arrays, "
                f"not {mean.shape} and {root.shape}."
            )
        count, size = mean.shape
        blocks = residual if residual.ndim else residual * np.eye(size)[None]
        if residual.shape not in ((), (count, size, size)) or (
            np.linalg.eigvalsh(blocks).min() < -1e-9 * abs(blocks).max()
        ):
            raise DataError("The residual must be a variance, or a covariance for each landmark.")
        if landmarks is not None and not len(set(landmarks)) == len(landmarks) == count:
            raise DataError(f"The landmarks need {count} different names: {listed(landmarks)}.")
        self.__dict__.update(
            _mean=mean,
            _root_at=lambda at: root[:, at],
            residual=np.broadcast_to(blocks, (count, size, size)),
            landmarks=None if landmarks is None else tuple(landmarks),
            scale=bool(scale),
            attributes=dict(attributes or {}),
            _shares=None if shares is None else read_only(np.array(shares, float)),
        )

    @property
    def parameters(self) -> dict[str, Any]:
        first = float(self.residual[0, 0, 0])
        plain = (self.residual == first * np.eye(self.mean.shape[1])).all()
        return {
            "mean": self.mean,
            "root": self.root,
            "residual": first if plain else self.residual,
            "landmarks": self.landmarks,
            "scale": self.scale,
            "attributes": self.attributes or None,
            "shares": self._shares,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(ShapeDistribution, **self.parameters), ()

    @property
    def _modes(self) -> Floats:
        return self.modes

    @cached_property
    def modes(self) -> Floats:
        """(modes, landmarks, dimensions): one standard deviation along each, largest first."""
        flat = self.root.reshape(len(self.root), self.mean.size)
        if self._shares is not None:  # a learnt root is of principal components, and then size
            modes = flat[:-1][flat[:-1].any(axis=1)]
        else:
            variances, axes = np.linalg.eigh(flat @ flat.T)
            modes = axes[:, variances > 1e-13 * variances.max(initial=0)][:, ::-1].T @ flat
        modes *= np.sign(modes[range(len(modes)), abs(modes).argmax(axis=1)])[:, None]
        return read_only(modes.reshape(-1, *self.mean.shape))

    @property
    def explained_variance(self) -> Floats:
        """Each principal component's share of the examples' variance, or else of the modes'."""
        if self._shares is not None:
            return self._shares
        variances = np.einsum("kpa,kpa->k", self.modes, self.modes)
        return variances / variances.sum()

    @cached_property
    def point_covariances(self) -> Floats:
        """(landmarks, dimensions, dimensions): each point's own uncertainty."""
        by_point = self.root.swapaxes(0, 1)
        return read_only(by_point.mT @ by_point + self.residual)

    def marginal(self, landmarks: Any) -> Any:
        """One landmark's `MultivariateNormal`, an attribute's distribution, or a list's shape."""
        if isinstance(landmarks, str) and landmarks in self.attributes:
            return self.attributes[landmarks].distribution
        if isinstance(landmarks, str) or not isinstance(landmarks, Iterable):
            at = self._positions([landmarks])
            root = self._root_at(at)[:, 0]
            spread = Dense(root.T @ root + self.residual[at[0]])
            return MultivariateNormal(self.mean[at[0]], spread, list("xyz"[: root.shape[1]]))
        at = self._positions(list(landmarks))
        names = [self._names[i] for i in at]
        return ShapeDistribution(*self._at(at), names, self.scale, self.attributes)

    def condition(
        self, values: Mapping[Any, Any], noise: Any = None, align: bool = False
    ) -> "ShapeDistribution":
        """The distribution of the whole shape, given some points or attributes.

        Args:
            values: `{landmark: point}` and `{attribute: value}`.
            noise: of every point, or in a list or a dict for each value: a standard deviation,
                one for each direction, or a `MultivariateNormal` of errors.
            align: whether the points are in your own frame, which the answer then is in too.
        """
        if not isinstance(values, Mapping):
            raise DataError(f"The values must be a dict such as {{0: [1, 2]}}, not {values!r:.60}.")
        keys, size = [key for key in values if key not in self.attributes], self.mean.shape[1]
        noises, result = noise_by_key(noise, list(values), keys), self
        for name in (key for key in values if key in self.attributes):
            found, attributes = given_attribute(
                result.attributes, name, values[name], noises.get(name)
            )
            result = after(result, found)._with(attributes=attributes)
        if not (keys or align):
            return result
        at = self._positions(keys) if keys else np.zeros(0, int)
        points, errors = read_points(keys, values, noises, size)
        if align:
            return placed(result, at, points, errors if errors.any() else None, "The given shape")
        return seen(
            result,
            at,
            points,
            LandmarkObservation(*result._at(at), errors),
            ~errors.any(axis=(1, 2)),
        )

    def logpdf(self, x: Any) -> Any:
        """Of one shape or many, in this frame. Points with an empty cell are integrated out."""
        shapes = np.asarray(x, dtype=float)
        if shapes.shape[-2:] != self.mean.shape:
            raise DataError(f"Each shape must be {self.mean.shape}, but these are {shapes.shape}.")
        each = shapes.reshape(-1, *self.mean.shape)
        logs, finite = np.zeros(len(each)), ~np.isinf(each).any(axis=(1, 2))
        for rows, known in patterns(np.isfinite(each).all(axis=2)):
            if known:
                at = np.array(known)
                logs[rows] = LandmarkObservation(*self._at(at)).log_densities(each[rows][:, at])
        return shaped(np.where(finite, logs, -np.inf), shapes.shape[:-2])

    def entropy(self) -> float:
        found = LandmarkObservation(self.mean, self.root, self.residual).measured(self.mean)
        return found.rank / 2 - found.log_density

    def expect(self, function: Callable[[Any], Any]) -> Any:
        """The mean of `function` of a shape, over fixed draws and their mirror images."""
        rng, count = np.random.default_rng(0), max(64, min(4096, 2**22 // self.mean.size))
        drawn = self._draw(count, rng)
        return np.mean([function(one) for one in (*drawn, *(2 * self.mean - drawn))], axis=0)

    def plot(  # type: ignore[override]
        self, modes: Any = 3, level: float = 0.9, *, data: Any = None, ax: Any = None
    ) -> Any:
        """A Matplotlib figure of the mean with each point's ellipse, and the first modes."""
        from likely.models.shapes.plots import shape_figure

        return shape_figure(self, modes, level, data, ax)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        variances, axes = np.linalg.eigh(self.residual)
        roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
        shapes = np.tensordot(rng.standard_normal((n, len(self.root))), self.root, 1) + self.mean
        return shapes + np.einsum("pab,npb->npa", roots, rng.standard_normal(shapes.shape))

    @property
    def _names(self) -> Sequence[Label]:
        return self.landmarks or range(len(self.mean))

    def _positions(self, keys: Sequence[Any]) -> Integers:
        count, named = len(self.mean), {name: at for at, name in enumerate(self.landmarks or ())}
        for key in keys:
            if not (
                key in named
                if named
                else isinstance(key, int | np.integer) and -count <= key < count
            ):
                raise unknown("landmark", key, [*self.attributes, *self._names])
        positions = [named[key] if named else key % count for key in keys]
        if not positions or len(set(positions)) < len(positions):
            raise DataError(f"Name one or more landmarks, each once, not [{listed(keys)}].")
        return np.array(positions)
