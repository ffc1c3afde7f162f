"""The rules for saved sums and rows."""

import math
from typing import Any

from likely.model.saved.rules import (
    Verdicts,
    are_amounts,
    are_cells,
    are_codes,
    are_labels,
    distinct,
    finite,
    is_amount,
    rule,
    same,
    shaped,
)


@rule("RowsOfColumns")
def _counted(own: Any) -> Verdicts:
    return {"weight": is_amount(own.weight), "cells": is_amount(own.cells)}


@rule("Moments")
def _moments(own: Any) -> Verdicts:
    spans = not own.weight or -math.inf < own.low <= own.high < math.inf
    return _counted(own) | {"low": spans}


@rule("Events")
def _events(own: Any) -> Verdicts:
    counts = own.counts and all(type(n) is float and math.isfinite(n) for n in own.counts)
    return _counted(own) | {"counts": counts, "exposure": is_amount(own.exposure)}


@rule("Held")
def _held(own: Any) -> Verdicts:
    parts = (
        are_cells(values, len(values))
        and (are_amounts(weights, 1) or are_amounts(weights, len(values)))
        for values, weights in own.parts
    )
    return {"parts": own.parts and all(parts)}


@rule("Tally")
def _tally(own: Any) -> Verdicts:
    values, count = own.values, len(own.values)
    return {
        "cells": is_amount(own.cells),
        "values": are_amounts(values, count) and not (values % 1).any(),
        "weights": are_amounts(own.weights, count),
    }


@rule("Outcomes")
def _outcomes(own: Any) -> Verdicts:
    return _counted(own) | {
        "counts": same(map(len, own.counts)) and is_amount(*own.counts.values())
    }


@rule("Bins")
def _bins(own: Any) -> Verdicts:
    return {
        "edges": own.edges and all(finite(e, len(e)) and (e[1:] > e[:-1]).all() for e in own.edges),
        "slots": are_amounts(own.slots, *map(len, own.edges)),
        "cells": is_amount(own.cells),
    }


@rule("Scatter")
def _scatter(own: Any) -> Verdicts:
    width = len(own.mean)
    patterns = all(len(pattern) == width and not pattern.strip("01") for pattern in own.gaps)
    return _counted(own) | {
        "mean": finite(own.mean, width),
        "scatter": finite(own.scatter, width, width),
        "gaps": patterns and is_amount(*own.gaps.values()),
    }


@rule("Triangle")
def _triangle(own: Any) -> Verdicts:
    count = len(own.keys)
    return _counted(own) | {
        "keys": distinct(own.keys),
        "origin": finite(own.origin, count),
        "factor": finite(own.factor, count, count),
    }


@rule("Slopes")
def _slopes(own: Any) -> Verdicts:
    count = len(own.gradient)
    return _counted(own) | {
        "gradient": shaped(own.gradient, count),
        "hessian": shaped(own.hessian, count, count),
    }


@rule("Block")
def _block(own: Any) -> Verdicts:
    rows, width = own.cells.shape
    return {
        "cells": shaped(own.cells, rows, width)
        and ("upper" in own.side or are_cells(own.cells, rows, width)),
        "weights": own.weights is None or are_amounts(own.weights, rows),
        "labels": all(
            at < width and are_labels(labels) and are_codes(own.cells[:, at], len(labels))
            for at, labels in own.labels.items()
        ),
        "side": all(shaped(values, rows) for values in own.side.values()),
    }
