"""A distribution of shapes: its mean, each point's uncertainty, and its modes."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.collections import EllipseCollection

from likely.errors import DataError

_MOST_POINTS, _MOST_ELLIPSES = 3000, 200


def shape_figure(distribution: Any, modes: int, level: float) -> Any:
    """3-D shapes are seen along the direction in which their mean is thinnest."""
    if not (isinstance(modes, Integral) and modes >= 0 and 0 < level < 1):
        raise DataError("modes must be a whole number of 0 or more, and level between 0 and 1.")
    mean, view = distribution.mean, np.eye(2)
    if mean.shape[1] == 3:
        view = np.linalg.eigh(np.cov(mean.T))[1][:, :0:-1]
    shown = slice(None, None, math.ceil(len(mean) / _MOST_POINTS))
    ringed = slice(None, None, math.ceil(len(mean) / _MOST_ELLIPSES))
    flat, moves = mean @ view, distribution.modes[:modes] @ view
    figure = pyplot.figure(figsize=(3.2 * (1 + len(moves)), 3.6), layout="constrained")
    panels = figure.subplots(1, 1 + len(moves), sharex=True, sharey=True, squeeze=False)[0]
    variances, axes = np.linalg.eigh(view.T @ distribution.point_covariances[ringed] @ view)
    radii = np.sqrt(-2 * math.log1p(-level) * np.maximum(variances, 0))
    ellipses = EllipseCollection(
        2 * radii[:, 1],
        2 * radii[:, 0],
        np.degrees(np.arctan2(axes[:, 1, 1], axes[:, 0, 1])),
        units="xy",
        offsets=flat[ringed],
        offset_transform=panels[0].transData,
        alpha=0.25,
    )
    panels[0].add_collection(ellipses)
    panels[0].update_datalim([*(flat[ringed] - radii[:, 1:]), *(flat[ringed] + radii[:, 1:])])
    panels[0].set_title(f"Mean, with {level:.0%} regions")
    for number, (panel, move) in enumerate(zip(panels[1:], moves, strict=True), 1):
        for sign, colour in ((-2, "C0"), (2, "C1")):
            panel.plot(*(flat + sign * move)[shown].T, ".", color=colour, label=f"{sign:+} sd")
        panel.set_title(f"Mode {number}: {distribution.explained_variance[number - 1]:.0%}")
    for panel in panels:
        panel.plot(*flat[shown].T, ".", color="black", markersize=3)
        panel.set_aspect("equal")
    if len(moves):
        panels[1].legend(fontsize="small")
    return figure
