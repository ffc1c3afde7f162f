"""Rows of a linear model, reduced to the triangle of their QR factorisation."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, distinct, finite, is_amount
from likely.kernels.triangle import absorb
from likely.registry import saveable
from likely.threads import ordered_map

_PIECE = 2**15  # rows for one thread at a time
_UNWEIGHTED = np.empty(0)


@saveable
class Triangle(NamedTuple):
    """`factor` is R, where R'R is the weighted sum of products of the rows less `origin`.

    Attributes:
        skipped: how many rows were left out, for an empty cell.
        keys: what each column stands for. The first column is all 1. A column that some rows
            lack is 0 in them, and has the origin 0.
    """

    weight: float
    cells: int
    skipped: int
    keys: tuple[Hashable, ...]
    origin: Floats
    factor: Floats

    def on(self, keys: Sequence[Hashable]) -> "Triangle":
        """The same rows in other columns."""
        if tuple(keys) == self.keys:
            return self
        positions = {key: at for at, key in enumerate(self.keys)}
        picks = [positions.get(key, -1) for key in keys]
        factor = np.pad(self.factor, ((0, 0), (0, 1)))[:, picks]
        origin = np.append(self.origin, 0)[picks]
        return self._replace(keys=tuple(keys), origin=origin, factor=stacked(factor))

    def merge(self, other: "Triangle") -> "Triangle":
        skipped = self.skipped + other.skipped
        if not (self.weight and other.weight):
            return (self if self.weight else other)._replace(skipped=skipped)
        keys = tuple(dict.fromkeys(self.keys + other.keys))
        a, b = sorted([self.on(keys), other.on(keys)], key=lambda part: -part.weight)
        moved = b.factor + b.factor[:, :1] * (b.origin - a.origin)
        factor = stacked(a.factor, moved)
        return Triangle(a.weight + b.weight, a.cells + b.cells, skipped, keys, a.origin, factor)

    def scaled(self, factor: float) -> "Triangle":
        return self._replace(weight=self.weight * factor, factor=self.factor * math.sqrt(factor))

    def checks(self) -> Verdicts:
        count = len(self.keys)
        return {
            "weight": is_amount(self.weight),
            "cells": is_amount(self.cells),
            "keys": distinct(self.keys),
            "origin": finite(self.origin, count),
            "factor": finite(self.factor, count, count),
        }


def factor_of(columns: Floats, last: Floats, weights: Floats | None) -> Floats:
    """The R of [columns.T, last], with each row times the root of its weight."""
    row_weights = _UNWEIGHTED if weights is None else weights

    def of_piece(start: int) -> Floats:
        factor = np.zeros((len(columns) + 1,) * 2)
        absorb(columns, last, row_weights, start, min(start + _PIECE, len(last)), factor)
        return factor

    if len(last) <= _PIECE:
        return of_piece(0)
    return stacked(*ordered_map(of_piece, range(0, len(last), _PIECE)))


def stacked(*parts: Floats) -> Floats:
    """The R of some matrices, one above another."""
    rows = np.ascontiguousarray(np.concatenate(parts).T)
    factor = np.zeros((len(rows),) * 2)
    absorb(rows[:-1], rows[-1], _UNWEIGHTED, 0, rows.shape[1], factor)
    return factor


def solution(factor: Floats) -> Floats:
    """The least-squares coefficients of a triangle's last column on the others."""
    return np.linalg.solve(factor[:-1, :-1], factor[:-1, -1]).astype(float, copy=False)


def inverse_of(factor: Floats) -> Floats:
    return np.linalg.inv(factor).astype(float, copy=False)
