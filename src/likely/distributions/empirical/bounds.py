"""Limits that no mass may pass. What a kernel would put beyond one is reflected back."""

import math
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.parameters import FINITE_OR_INFINITE, checked, read_only
from likely.errors import DataError

_REACH = 9.0  # kernel widths, beyond which a point puts under 1e-18 of its mass
_MOST_IMAGES = 2**25


def checked_bounds(given: Any, width: int) -> Floats:
    """(width, 2), from one pair for all the variables or one for each. None is an open end."""
    if not (given is None or np.iterable(given)) or isinstance(given, str):
        raise DataError(f"bounds must be a pair (low, high), such as (0, None), not {given!r}.")
    pairs: Any = [None] if given is None else list(given)
    if len(pairs) == 2 and not any(np.iterable(end) for end in pairs):
        pairs = [pairs]
    pairs = [(None, None) if pair is None else pair for pair in pairs]
    if len(pairs) not in (1, width) or any(np.shape(np.array(p, object)) != (2,) for p in pairs):
        raise DataError(
            f"bounds must be a pair (low, high), or one for each of {width}, not {given!r}."
        )
    ends = [(-math.inf if a is None else a, math.inf if b is None else b) for a, b in pairs]
    limits = np.broadcast_to(checked("Each bound", ends, FINITE_OR_INFINITE), (width, 2)).copy()
    if (limits[:, 0] >= limits[:, 1]).any():
        raise DataError(f"Each lower bound must be below its upper one, not {given!r}.")
    return read_only(limits)


def with_images(points: Floats, limits: Floats, stds: Floats) -> tuple[Floats, Integers]:
    """The points and those of their mirror images that matter, and the point that each is of."""
    sources = np.arange(len(points))
    for at in np.flatnonzero(np.isfinite(limits).any(axis=1)).tolist():
        (low, high), x = limits[at].tolist(), points[:, at]
        # At a bound far from every point, the images of the nearest give half of the density.
        first, last = 2 * low - x.min() - _REACH * stds[at], 2 * high - x.max() + _REACH * stds[at]
        images = [x, *(2 * end - x for end in (low, high) if math.isfinite(end))]
        if (period := 2 * (high - low)) < 4 * _REACH * stds[at]:  # images of images
            if (turns := math.ceil(_REACH * stds[at] / period) + 1) * len(x) > _MOST_IMAGES:
                raise DataError("The bandwidth is far wider than the bounds. Give a smaller one.")
            images = [image + k * period for k in range(-turns, turns + 1) for image in images[:2]]
        kept = [np.flatnonzero((image >= first) & (image <= last)) for image in images]
        rows = np.concatenate(kept)
        if rows.size * points.shape[1] > max(4 * _MOST_IMAGES, 4 * points.size):
            raise DataError("Too many columns have bounds near their values. Bound fewer of them.")
        points, sources = points[rows], sources[rows]
        points[:, at] = np.concatenate([image[i] for image, i in zip(images, kept, strict=True)])
    return points, sources


def folded(x: Floats, low: float, high: float) -> Floats:
    """`x`, reflected until it is within the bounds."""
    if math.isfinite(width := high - low):
        return (low + width - abs((x - low) % (2 * width) - width)).clip(low, high)
    if math.isfinite(low):
        return low + abs(x - low)
    return high - abs(high - x) if math.isfinite(high) else x
