"""How unusual a shape is, judged beside examples that were held out.

With more points than examples, a new shape lies mostly off the modes, where the model knows little
but an average variance. So its distance is not chi-squared. Instead each fold's model measures both
the new shape and the examples that it never saw, at the same landmarks.
"""

from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.models.shapes.distances import predicted
from likely.models.shapes.distribution.conditioning import placed
from likely.models.shapes.distribution.distribution import ShapeDistribution
from likely.models.shapes.distribution.pose import freedoms, superimposed
from likely.models.shapes.spectrum import FOLDS, components, copies

_MOST = 400


class _Fold(NamedTuple):
    """A model of the examples not `out`, whose mean and then root are `mixing @ examples`."""

    out: Flags
    mixing: Floats


class Calibration:
    """The folds of a fit's examples, which are `own.mean + deviations`, perhaps with gaps."""

    def __init__(self, fitted: ShapeDistribution, deviations: Floats, weights: Floats) -> None:
        groups = copies(np.nan_to_num(deviations).reshape(len(weights), -1))
        first, rng = np.unique(groups, return_index=True)[1], np.random.default_rng(0)
        kept = np.sort(rng.permutation(len(first))[:_MOST])
        self.fitted, self.weights = fitted, np.bincount(groups, weights)[kept].astype(float)
        self.shapes = deviations[first[kept]] + fitted.mean
        for shape in self.shapes:
            # A draw, since an expected point would lie closer to the modes than a true one.
            if (gaps := np.isnan(shape).any(axis=1)).any():
                after = placed(fitted, np.flatnonzero(~gaps), shape[~gaps], None, "An example")
                shape[gaps] = after.sample(1, rng)[0, gaps]
        self.folds: list[_Fold] = []
        flat = (self.shapes - fitted.mean).reshape(len(kept), -1)
        gram = None if len(flat) > flat.shape[1] else flat @ flat.T
        spreads = np.sqrt(np.einsum("kpa,kpa->k", fitted.modes, fitted.modes))
        for fold in range(min(FOLDS, len(kept))):
            out = np.arange(len(kept)) % FOLDS == fold
            units = components(flat, gram, self.weights, ~out)[1][: len(spreads)]
            fractions = self.weights * ~out / (self.weights @ ~out)
            self.folds.append(
                _Fold(out, np.r_[fractions[None], units * spreads[: len(units), None]])
            )


class Yardstick:
    """The folds' models at some landmarks."""

    def __init__(self, whole: Calibration, at: Integers) -> None:
        self._whole, self._mean, self._examples = whole, whole.fitted.mean[at], whole.shapes[:, at]
        self._residual, self._flat = whole.fitted.residual[0, 0, 0], self._aligned(self._examples)
        self._free = self._mean.size - freedoms(self._mean.shape[1], whole.fitted.scale)
        # The examples span few directions, so the work is done in those.
        self._basis = np.linalg.qr(self._flat.T)[0]
        parts = [fold.mixing @ (self._flat @ self._basis) for fold in whole.folds]
        self._models = [
            (part[0], *np.linalg.svd(part[1:], full_matrices=False)[1:]) for part in parts
        ]
        self._exact = self._held_out(self._flat, 0.0)
        self._usual = predicted(self._exact, whole.weights, self._free)

    def tail(self, points: Floats, noise: float) -> float:
        """The chance of a shape as far out. `noise` is a standard deviation, in their frame."""
        flat, weights, usual = self._aligned(points[None]), self._whole.weights, self._usual
        if self._whole.fitted.scale:
            noise *= np.sqrt(self._mean.var(axis=0).sum() / points.var(axis=0).sum())
        held, distances = self._exact, self._distances(flat, noise)[:, 0]
        if noise:
            errors = noise * np.random.default_rng(0).standard_normal(self._examples.shape)
            held = self._held_out(self._aligned(self._examples + errors), noise)
            usual = predicted(held, weights, self._free)
        # One of the examples is itself judged only by what never saw it.
        same = np.square(self._flat - flat).sum(axis=1) < 1e-6 * self._residual
        if same.any() and not same.all():
            unseen = [fold.out[same.argmax()] for fold in self._whole.folds]
            distances, usual = distances[unseen], predicted(held[~same], weights[~same], self._free)
        return usual.tail(float(distances.mean()))

    def _aligned(self, shapes: Floats) -> Floats:
        pose = superimposed(shapes, self._mean, self._whole.fitted.scale)
        return (pose.outward(shapes) - self._mean).reshape(len(shapes), -1)

    def _held_out(self, flat: Floats, noise: float) -> Floats:
        out = np.array([fold.out for fold in self._whole.folds])
        return (self._distances(flat, noise) * out).sum(axis=0)

    def _distances(self, flat: Floats, noise: float) -> Floats:
        """(folds, shapes) squared distances, which are nearly Mahalanobis's."""
        inside, variance, found = flat @ self._basis, self._residual + noise**2, []
        outside = np.square(flat - inside @ self._basis.T).sum(axis=1)
        for centre, strengths, axes in self._models:
            along = (inside - centre) @ axes.T
            beside = outside + np.square(inside - centre - along @ axes).sum(axis=1)
            within = along**2 @ (1 / (strengths**2 + variance))
            # Errors in the modes leave more beside them, the farther along them a shape is.
            found.append(within + beside / variance / (1 + within / len(self._flat)))
        return np.maximum(found, 1e-30)
