"""A distribution of shapes: its mean, each point's uncertainty, and its modes."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral, Number
from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection

from likely.arrays import Floats
from likely.errors import DataError
from likely.plots.canvas import BLUE, GREY, INK, ORANGE, PALE, Key, Panel, figure_of

_MOST_POINTS, _MOST_ELLIPSES = 3000, 200
_MEAN = Key("mean", INK, "dot")


def shape_figure(
    distribution: Any,
    modes: Any,
    level: float,
    data: Any = None,
    ax: Any = None,
    align: Callable[[Any], Floats] = np.asarray,
) -> Any:
    """`modes` may be the data, which come first in every other `plot`."""
    if data is None and not isinstance(modes, Number):
        data, modes = modes, 3
    if not (isinstance(modes, Integral) and int(modes) >= 0 and 0 < level < 1):
        raise DataError("modes must be a whole number of 0 or more, and level between 0 and 1.")
    shapes = None if data is None else align(data)
    if shapes is not None and shapes.shape[-2:] != distribution.mean.shape:
        raise DataError(f"Each shape must be an array of {distribution.mean.shape}, like the mean.")
    return figure_of(shape_panels(distribution, int(modes), level, shapes), ax)


def shape_panels(
    distribution: Any, modes: int, level: float, shapes: Floats | None = None
) -> list[Panel]:
    """3-D shapes are seen along the direction in which their mean is thinnest."""
    mean, view = distribution.mean, np.eye(2)
    if mean.shape[1] == 3:
        view = np.linalg.eigh(np.cov(mean.T))[1][:, :0:-1]
    shown = slice(None, None, math.ceil(len(mean) / _MOST_POINTS))
    ringed = slice(None, None, math.ceil(len(mean) / _MOST_ELLIPSES))
    flat, moves = mean @ view, distribution.modes[:modes] @ view
    variances, axes = np.linalg.eigh(view.T @ distribution.point_covariances[ringed] @ view)
    radii = np.sqrt(-2 * math.log1p(-level) * np.maximum(variances, 0))
    reach = 2 * abs(moves).max(axis=0, initial=0)
    corners = np.vstack(
        [flat[ringed] - radii[:, 1:], flat[ringed] + radii[:, 1:], flat - reach, flat + reach]
    )

    def with_mean(ax: Any) -> Key:
        ax.plot(*flat[shown].T, ".", color=INK, markersize=3)
        ax.update_datalim(corners)  # so that every panel has the same scale
        ax.autoscale_view()
        ax.set_aspect("equal")
        return _MEAN

    def regions(ax: Any) -> Iterator[Key]:
        angles = np.degrees(np.arctan2(axes[:, 1, 1], axes[:, 0, 1]))
        placing = {"units": "xy", "offsets": flat[ringed], "offset_transform": ax.transData}
        ellipses = EllipseCollection(2 * radii[:, 1], 2 * radii[:, 0], angles, **placing)
        ellipses.set(color=BLUE, alpha=0.2, linewidth=0)
        ax.add_collection(ellipses)
        if shapes is not None:
            points = shapes.reshape(-1, mean.shape[1])
            count = min(len(points), _MOST_POINTS)
            few = points[np.random.default_rng(0).choice(len(points), count, replace=False)] @ view
            ax.scatter(*few.T, 3, GREY, alpha=0.5, linewidths=0, rasterized=True)
            yield Key("data", GREY, "dot")
        yield with_mean(ax)

    def mode(move: Floats, ax: Any) -> Iterator[Key]:
        ends = np.stack([flat - 2 * move, flat + 2 * move], axis=1)[ringed]
        ax.add_collection(LineCollection(list(ends), color=PALE, linewidth=1, zorder=1))
        for sign, colour in ((-2, BLUE), (2, ORANGE)):
            ax.plot(*(flat + sign * move)[shown].T, ".", color=colour, rasterized=len(flat) > 400)
            yield Key(f"{sign:+} standard deviations".replace("-", "−"), colour, "dot")
        yield with_mean(ax)

    titles = [
        f"Mode {at + 1}: {distribution.explained_variance[at]:.0%}" for at in range(len(moves))
    ]
    return [
        Panel(regions, "The mean shape", title=f"Mean, with {level:.0%} regions"),
        *(
            Panel(partial(mode, move), title, title=title)
            for move, title in zip(moves, titles, strict=True)
        ),
    ]
