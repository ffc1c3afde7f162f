"""Integrating over one or two hyperparameters, on a lattice that adapts to their posterior."""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

Point = tuple[float, ...]

_REACH = 60.0  # of a coordinate, each of which is a logarithm
_DEPTH = 8.0  # how far below the peak the log density may be
_FINEST = 2.0**-12


def weighted_nodes(log_density: Callable[..., float], dimensions: int) -> list[tuple[float, Point]]:
    """Points with weights that sum to 1, about one standard deviation apart or closer.

    The trapezoid rule on such a lattice is all but exact for a smooth density, however skewed.
    """

    @cache
    def height(point: Point) -> float:
        value = log_density(*point) if max(map(abs, point)) <= _REACH else -math.inf
        return value if value == value else -math.inf

    def beside(point: Point, axis: int) -> Iterator[Point]:
        for move in (-steps[axis], steps[axis]):
            yield (*point[:axis], point[axis] + move, *point[axis + 1 :])

    def around(point: Point) -> list[Point]:
        return [other for axis in range(dimensions) for other in beside(point, axis)]

    steps, peak = [1.0] * dimensions, (2.0,) * dimensions
    while True:
        while height(higher := max(around(peak), key=height)) > height(peak):
            peak = higher
        bends = [2 * height(peak) - sum(map(height, beside(peak, a))) for a in range(dimensions)]
        coarse = [a for a, bend in enumerate(bends) if 2 < bend < math.inf and steps[a] > _FINEST]
        if not coarse:
            break
        for axis in coarse:
            steps[axis] /= 2
    kept, edge = {peak: None}, [peak]
    while edge:
        for point in around(edge.pop()):
            if point not in kept and height(point) > height(peak) - _DEPTH:
                kept[point] = None
                edge.append(point)
    heights = np.array([*map(height, kept)])
    weights = np.exp(heights - heights.max())
    return list(zip((weights / weights.sum()).tolist(), kept, strict=True))
