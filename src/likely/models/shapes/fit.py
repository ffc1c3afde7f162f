"""Learning a distribution of shapes from examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.checks import Verdicts, are_amounts, are_cells, are_codes
from likely.core.estimator import Fit, Record
from likely.core.options import Options
from likely.distributions.parameters import read_only
from likely.errors import DataError
from likely.models.shapes.attributes import ShapeMeasure, joined
from likely.models.shapes.distribution.attributes import ShapeAttribute
from likely.models.shapes.distribution.conditioning import placed
from likely.models.shapes.distribution.distribution import ShapeDistribution
from likely.models.shapes.distribution.pose import freedoms, matching, require_pose
from likely.models.shapes.procrustes import Aligned, aligned
from likely.models.shapes.spectrum import copies, spectrum
from likely.registry import saveable

_FILLING_ROUNDS, _FILLING_FOLDS = 4, 5


@dataclass(frozen=True, eq=False, repr=False)
class ShapeOptions(Options):
    """The arguments of `lk.shapes`."""

    scale: bool = True
    attributes: Any = None


class Examples(NamedTuple):
    """Shapes to learn from. A point that is not known is NaN."""

    shapes: Sequence[Floats]
    names: Sequence[Label]
    weights: Floats
    measures: Mapping[str, ShapeMeasure]

    def joined(self, other: "Examples") -> "Examples":
        if self.measures.keys() != other.measures.keys():
            raise DataError(
                f"The attributes differ: {list(self.measures)}; {list(other.measures)}. "
                "Give the same ones for all the shapes, with attributes=."
            )
        return Examples(
            [*self.shapes, *other.shapes],
            [*self.names, *other.names],
            np.r_[self.weights, other.weights],
            {name: measure.joined(other.measures[name]) for name, measure in self.measures.items()},
        )


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ShapesFit(Fit):
    """The distribution, and the aligned examples that an update aligns again."""

    estimator: ShapeOptions  # type: ignore[assignment]  # it reads no rows
    record: Record
    distribution: ShapeDistribution
    deviations: Floats
    factors: Floats
    weights: Floats
    measures: Mapping[str, ShapeMeasure]
    faces: Any = None
    scaled: bool = False  # whether sizes are in the unit of a TPS file's SCALE lines

    def examples(self, forget: float = 1.0) -> Examples:
        shapes = (self.deviations + self.distribution.mean) * self.factors[:, None, None]
        return Examples(list(shapes), range(len(shapes)), self.weights * forget, self.measures)

    @cached_property
    def log_likelihood(self) -> float:
        """Of the aligned examples."""
        fitted = self.distribution
        return float(self.weights @ fitted.logpdf(self.deviations + fitted.mean))

    @property
    def free_parameters(self) -> float:
        fitted = self.distribution
        free = fitted.mean.size - freedoms(fitted.mean.shape[1], fitted.scale)
        rank = len(fitted.modes)
        return free * (rank + 1) - rank * (rank - 1) / 2 + 1

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: self.distribution.parameters[name] for name in ("mean", "root", "residual")}

    @property
    def width(self) -> int:
        return self.distribution.mean.shape[1]

    def checks(self) -> Verdicts:
        whole, count, faces = self.distribution, len(self.weights), self.faces
        return {
            "distribution": whole.explained_variance.ndim == 1
            and all(
                isinstance(attribute, ShapeAttribute)
                and attribute.root.shape == (len(whole.root), len(attribute.mean))
                for attribute in whole.attributes.values()
            ),
            "deviations": are_cells(self.deviations, count, *whole.mean.shape),
            "factors": are_amounts(self.factors, count),
            "weights": are_amounts(self.weights, count),
            "measures": self.measures.keys() == whole.attributes.keys()
            and all(len(measure.cells) == count for measure in self.measures.values()),
            "faces": faces is None or (faces.ndim == 2 and are_codes(faces, len(whole.mean))),
        }


def learnt(
    options: ShapeOptions, examples: Examples, landmarks: Sequence[Label] | None, faces: Any
) -> ShapesFit:
    """The fit to these examples."""
    used = np.flatnonzero(examples.weights > 0).tolist()
    if len(used) < 2:
        raise DataError(f"lk.shapes() needs 2 or more shapes with weight, not {len(used)}.")
    given, weights = [examples.shapes[at] for at in used], examples.weights[used]
    names = [f"Shape {examples.names[at]!r}" for at in used]
    measures = {
        name: measure._replace(cells=measure.cells[used])
        for name, measure in examples.measures.items()
    }
    hidden = np.zeros((len(given), len(given[0])), bool)
    for shape, name, gaps in zip(given, names, hidden, strict=True):
        if np.isnan(shape.sum()):
            gaps[:] = np.isnan(shape).any(axis=1)
        require_pose(shape[~gaps] if gaps.any() else shape, name)
    if given[0].size <= freedoms(given[0].shape[1], options.scale):
        raise DataError(f"{len(given[0])} landmarks have a pose but no shape. Give 3 or more.")
    if hidden.all(axis=0).any():
        lost = (landmarks or range(hidden.shape[1]))[int(np.argmax(hidden.all(axis=0)))]
        raise DataError(f"No shape has landmark {lost!r}. Leave it out.")
    for name in measures.keys() & set(landmarks or ()):
        raise DataError(f"{name!r} is both an attribute and a landmark. Rename one.")
    doubt, notes = 0.0, []
    if hidden.any():
        given, doubt = _filled(given, hidden, weights, names, options.scale)
        notes.append(f"{hidden.sum():,} missing points were estimated from the other shapes.")
    frame = aligned(given, weights, options.scale)
    if _alike(frame):
        raise DataError(
            "All the shapes are the same apart from pose, so there is nothing to learn."
        )
    distribution = _distribution(frame, weights, options.scale, doubt, measures, landmarks)
    frame.deviations[hidden] = np.nan
    record = Record(len(given), float(weights.sum()), frame.passes, frame.converged, "", (*notes,))
    options = replace(options, attributes=None)
    return ShapesFit(
        options, record, distribution, frame.deviations, frame.factors, weights, measures, faces
    )


def _alike(frame: Aligned) -> bool:
    least = 1e-11 * np.linalg.norm(frame.mean)
    return all(np.linalg.norm(deviation) <= least for deviation in frame.deviations)


def _distribution(
    frame: Aligned,
    weights: Floats,
    scale: bool,
    doubt: float = 0.0,
    measures: Mapping[str, ShapeMeasure] = {},
    landmarks: Sequence[Label] | None = None,
) -> ShapeDistribution:
    flat = frame.deviations.reshape(len(weights), -1)
    unit, free = frame.mean / np.linalg.norm(frame.mean), freedoms(frame.mean.shape[1], scale)
    found = spectrum(flat, weights, flat.shape[1] - free, flat @ unit.ravel() if scale else None)
    attributes = joined(measures, found, weights)
    # The modes come first, then what only attributes vary in, and last a change of size.
    rank = max([len(found.mixing), *(len(measure.root) for measure in attributes.values())]) + 1
    attributes = {
        name: attribute._replace(root=np.pad(attribute.root, ((0, 1), (0, 0))))
        for name, attribute in attributes.items()
    }
    mixing = np.pad(found.mixing, ((0, rank - len(found.mixing)), (0, 0)))
    root = (mixing @ flat).reshape(rank, *frame.mean.shape)
    root[-1], residual = found.size * unit, found.residual + doubt
    bare = ShapeDistribution(frame.mean, root[:0], residual, landmarks, scale, attributes)
    # The root is as large as the data, so it is spared the constructor's copy.
    return bare._with(_root_at=lambda at: root[:, at], _shares=read_only(found.shares))


def _filled(
    given: list[Floats], hidden: Flags, weights: Floats, names: list[str], scale: bool
) -> tuple[list[Floats], float]:
    """The shapes made whole, and the variance per coordinate that filling leaves out.

    Each is filled by a model of other shapes, since one that had seen it would echo its last fill.
    """
    whole = _filled_by_mean(given, hidden, weights, names, scale)
    flat = aligned(whole, weights, scale).deviations.reshape(len(whole), -1)
    gappy = np.array([gaps.any() for gaps in hidden])
    folds, doubts = copies(flat) % _FILLING_FOLDS, np.zeros(len(whole))
    for fold in [*np.unique(folds[gappy])] * _FILLING_ROUNDS:
        others = np.flatnonzero(folds != fold)
        if len(others) < 2 or _alike(
            frame := aligned([whole[at] for at in others], weights[others], scale)
        ):
            continue
        model = _distribution(frame, weights[others], scale, weights @ doubts / weights.sum())
        for at in np.flatnonzero((folds == fold) & gappy):
            seen = np.flatnonzero(~hidden[at])
            after = placed(model, seen, given[at][seen], None, names[at])
            whole[at] = after.mean
            gaps = np.flatnonzero(hidden[at])
            _, root, residual = after._at(gaps[:: 1 + len(gaps) // 100])
            spread = (root**2).sum(axis=0).mean() + residual.diagonal(0, 1, 2).mean()
            growth = after.mean.var(axis=0).sum() / model.mean.var(axis=0).sum() if scale else 1
            doubts[at] = len(gaps) / hidden.shape[1] * spread / growth
    return whole, float(weights @ doubts / weights.sum())


def _filled_by_mean(
    given: list[Floats], hidden: Flags, weights: Floats, names: list[str], scale: bool
) -> list[Floats]:
    """A start: the gaps take the mean, which grows from the fullest shape by shared points."""
    first = given[int(hidden.sum(axis=1).argmin())]
    mean, size = np.where(np.isnan(first.sum(axis=1, keepdims=True)), np.nan, first), first.shape[1]
    for _ in range(10):
        total, counts = np.zeros_like(mean), np.zeros((len(mean), 1))
        for shape, gaps, weight in zip(given, hidden, weights, strict=True):
            if (both := ~gaps & ~np.isnan(mean[:, 0])).sum() >= size:
                pose = matching(shape[both], mean[both], scale)
                total[~gaps] += weight * pose.outward(shape[~gaps])
                counts[~gaps] += weight
        mean = total / np.where(counts > 0, counts, np.nan)
    for name, gaps in zip(names, hidden, strict=True):
        if np.isnan(mean[~gaps]).any():
            raise DataError(f"{name} shares too few points with the others to fix a pose.")
    return [
        np.where(gaps[:, None], matching(mean[~gaps], shape[~gaps], scale).outward(mean), shape)
        for shape, gaps in zip(given, hidden, strict=True)
    ]
