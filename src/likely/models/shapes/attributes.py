"""Joining measures such as age or sex to the modes, by regressions that are cross-validated."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, are_cells, are_codes, are_labels
from likely.data.aligning import by_name
from likely.data.cells.labels import label_key
from likely.data.table import open_table
from likely.distributions.gaussian.covariance import Dense
from likely.errors import DataError
from likely.models.shapes.data.landmarks import read_columns
from likely.models.shapes.distribution.attributes import ShapeAttribute
from likely.models.shapes.spectrum import Spectrum
from likely.registry import saveable


@saveable
class ShapeMeasure(NamedTuple):
    """One attribute of each example: numbers, or positions among `labels`. NaN is unknown."""

    cells: Floats
    labels: tuple[Label, ...] = ()

    def joined(self, other: "ShapeMeasure") -> "ShapeMeasure":
        labels = tuple(dict.fromkeys(self.labels + other.labels))
        cells = other.cells.copy()
        for code, label in enumerate(other.labels):
            cells[other.cells == code] = labels.index(label)
        return ShapeMeasure(np.r_[self.cells, cells], labels)

    def checks(self) -> Verdicts:
        coded = not self.labels or (
            are_labels(self.labels) and are_codes(self.cells, len(self.labels))
        )
        return {"cells": are_cells(self.cells, len(self.cells)), "labels": coded}


def read_measures(data: Any, shapes: Sequence[Label]) -> dict[str, ShapeMeasure]:
    """A table with a row for each shape: matched by a `shape` column or index, or in order."""
    if data is None:
        return {}
    table = open_table(by_name(data, shapes))
    key = next((name for name in table.names if name.strip().casefold() == "shape"), None)
    labelled = [name for name, kind in table.kinds().items() if kind != "number" or name == key]
    cells, labels = read_columns(table, table.names, labelled)
    if key is not None:
        at = table.names.index(key)
        keys = [None if np.isnan(c) else label_key(labels[at][int(c)]) for c in cells[:, at]]
        if len(rows := {name: row for row, name in enumerate(keys)}) < len(keys):
            raise DataError("The attributes name a shape more than once. Give each one row.")
        for shape in shapes:
            if label_key(shape) not in rows:
                raise DataError(f"The attributes have no row for shape {shape!r}. Add one.")
        cells = cells[[rows[label_key(shape)] for shape in shapes]]
    elif len(cells) != len(shapes):
        raise DataError(
            f"There are {len(shapes)} shapes, but {len(cells)} rows of attributes. Give a row for "
            "each, or a column 'shape' to match them by."
        )
    named = enumerate(table.names)
    return {n: ShapeMeasure(cells[:, at], labels.get(at, ())) for at, n in named if n != key}


def joined(
    measures: Mapping[str, ShapeMeasure], found: Spectrum, weights: Floats
) -> dict[str, ShapeAttribute]:
    """Each measure's ties to the modes, and to further coefficients for what those leave."""
    if not measures:
        return {}
    fits = {name: _regressed(name, measure, found, weights) for name, measure in measures.items()}
    errors = np.hstack([errors for _, errors, _ in fits.values()])
    left, first, attributes = Dense(errors.T @ errors).root.T, 0, {}
    for name, (attribute, _, fractions) in fits.items():
        attribute = attribute._replace(
            root=np.vstack([attribute.root, left[:, first : first + len(attribute.mean)]])
        )
        if attribute.labels:
            attribute = attribute._replace(
                log_weights=np.log(fractions) - attribute.gaussian.logpdf(attribute.codes)
            )
        attributes[name], first = attribute, first + len(attribute.mean)
    return attributes


def _regressed(
    name: str, measure: ShapeMeasure, found: Spectrum, weights: Floats
) -> tuple[ShapeAttribute, Floats, Floats]:
    """On as many modes as best predict a shape left out; with those errors, and labels' shares."""
    known = ~np.isnan(measure.cells)
    cells, fractions = measure.cells[known], weights[known] / weights[known].sum()
    groups, (distinct, codes) = found.groups[known], np.unique(cells, return_inverse=True)
    if len(distinct) < 2 or len(set(groups)) < 3:
        raise DataError(
            f"The attribute {name!r} must vary, and be known for 3 or more shapes. Leave it out."
        )
    labels = tuple(measure.labels[int(code)] for code in distinct) if measure.labels else ()
    if len(labels) == len(cells):
        raise DataError(f"Every shape has its own label of {name!r}. Leave that attribute out.")
    values = np.eye(len(labels))[codes, 1:] if labels else cells[:, None]
    roots, centre = np.sqrt(fractions)[:, None], fractions @ values
    design = np.c_[np.ones(len(cells)), found.scores[known, : len(set(groups)) // 2]] * roots
    basis, target = np.linalg.qr(design)[0], (values - centre) * roots
    fitted = np.cumsum(basis.T[:, :, None] * (basis.T @ target)[:, None], axis=0)
    leverage = np.array(
        [np.bincount(groups, squares)[groups] for squares in np.cumsum(basis.T**2, axis=0)]
    )
    misses = (target - fitted) / np.maximum(1 - leverage, 1e-9)[:, :, None]
    count = int((misses**2).sum(axis=(1, 2)).argmin())
    slopes = np.linalg.lstsq(design[:, : count + 1], target)[0]
    root = np.zeros((found.scores.shape[1], len(centre)))
    errors = np.zeros((len(known), len(centre)))
    root[:count], errors[known] = slopes[1:], misses[count]
    return (
        ShapeAttribute(centre + slopes[0], root, labels),
        errors,
        np.bincount(codes, fractions).astype(float),
    )
