"""The distribution of a target whose family's link ties it to the predictors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.core.link import Link
from likely.data.block import Block
from likely.data.holding import held
from likely.data.sources.source import position_of
from likely.data.table import open_table
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.label_codes import encoded
from likely.errors import DataError
from likely.models.regression.design import Layout
from likely.models.regression.line import Line
from likely.models.regression.row_mixture import RowMixture
from likely.models.regression.terms import Terms


def parameter_names(terms: Terms, link: Link) -> list[str]:
    names = terms.names
    return [part + name for part in link.parts for name in names] + list(link.shared)


@dataclass(frozen=True, eq=False, repr=False)
class LinkedLine(Distribution):
    """The target given the predictors, averaged over one or more sets of parameters.

    Attributes:
        coefficients: (sets, parts, terms), measured from the layout's origin.
        shared: (sets, shared parameters).
        usual: Xᵀ W X of the fitted rows, which says what an empty predictor may be.
        side: the name of the column that holds each side value, such as the exposure.
    """

    layout: Layout
    link: Link
    weights: Floats
    coefficients: Floats
    shared: Floats
    usual: Floats
    side: Mapping[str, str]

    @property
    def parameters(self) -> dict[str, Any]:
        coefficients = self.layout.from_zero(self.coefficients).reshape(len(self.weights), -1)
        values = np.r_[self.weights @ coefficients, self.weights @ self.shared].tolist()
        return dict(zip(parameter_names(self.layout.terms, self.link), values, strict=True))

    def at(self, points: Sequence[Mapping[str, float]], weights: Floats) -> "LinkedLine":
        """The average over these values of its `parameters`."""
        names, count = parameter_names(self.layout.terms, self.link), self.coefficients[0].size
        values = np.array([[point[name] for name in names] for point in points], dtype=float)
        coefficients = values[:, :count].reshape(len(points), *self.coefficients.shape[1:])
        coefficients = self.layout.from_origin(coefficients)
        return replace(self, weights=weights, coefficients=coefficients, shared=values[:, count:])

    @cached_property
    def labels(self) -> dict[int, tuple[Label, ...]]:
        """Of the predictors, and of the target if it has any."""
        terms, outcomes = self.layout.terms, self.link.outcomes
        return terms.labels | ({terms.target: outcomes} if outcomes else {})

    def condition(self, values: Mapping[Any, Any]) -> Product:
        """The distribution of the target, given predictors by name or position.

        It is for one trial or one unit of exposure, unless that column is given too.
        """
        terms = self.layout.terms
        cells, side = np.full((1, len(terms.columns)), np.nan), {}
        for column, value in values.items():
            if names := [name for name, own in self.side.items() if column in (name, own)]:
                side[names[0]] = np.array([value], dtype=float)
            else:
                cells[0, position_of(column, terms.columns)] = self.coded(column, value)
        ((_, mixture),) = self.mixtures(Block(cells, labels=terms.labels, side=side))
        one: Distribution
        if self.link.outcomes:
            chances = mixture.probabilities()[0].tolist()
            one = Categorical(dict(zip(self.link.outcomes, chances, strict=True)))
        else:
            parts = [mixture.parts._take((k, 0)) for k in range(len(mixture.weights))]
            one = Mixture(mixture.weights, parts) if parts[1:] else parts[0]
        return Product({terms.columns[terms.target]: one})

    def coded(self, column: Any, value: Any) -> float:
        """One given value as a cell."""
        return self.layout.terms.coded(column, value)

    def survival(self, data: Any, times: Any) -> Floats:
        """(rows, times): the chance that each row's target is above each of `times`."""
        if self.link.outcomes:
            raise DataError("A survival curve is of a number, and this target has labels.")
        block, times = self._read(data, predictors_only=True), np.ravel(times).astype(float)
        curves = np.empty((len(block), len(times)))
        for rows, mixture in self.mixtures(block):
            for column, time in enumerate(times):
                curves[rows, column] = mixture.sf(time)
        return curves

    def logpdf(self, x: Any) -> Floats:
        """The log density of each row's target, given its predictors. `x` is a table."""
        return self.log_densities(self._read(x))

    def log_densities(self, block: Block) -> Floats:
        """An empty target has 0."""
        logs = np.zeros(len(block))
        for rows, mixture in self.mixtures(block):
            logs[rows] = mixture.log_density()
        return logs

    def mixtures(self, block: Block) -> Iterator[tuple[Integers, RowMixture]]:
        """The targets' distributions, for the rows that have every predictor and for the others."""
        terms = self.layout.terms
        targets = terms.targets(block)
        lacking = np.isnan(block.cells)[:, terms.predictors].any(axis=1)
        if len(rows := np.flatnonzero(~lacking)):
            design = self.layout.design(block.take(rows) if lacking.any() else block)
            parts = self.coefficients.transpose(1, 0, 2)
            linear = np.array([[design.linear(own) for own in part] for part in parts])
            yield rows, RowMixture(self.link, self.weights, linear, self.shared, targets.take(rows))
        nodes, masses = _normal_nodes(len(self.link.parts))
        weights = np.outer(self.weights, masses).ravel()
        shared, size = self.shared.repeat(len(masses), axis=0), 2**18 // len(weights) + 1
        others = np.flatnonzero(lacking)
        for rows in (others[first : first + size] for first in range(0, len(others), size)):
            linear = self._integrated(block.take(rows), nodes)
            yield rows, RowMixture(self.link, weights, linear, shared, targets.take(rows))

    @cached_property
    def predictors(self) -> Line:
        """A line with no slopes, which knows how the predictors vary together."""
        usual = self.usual + np.diag(1e-12 * self.usual.diagonal() + 1e-280)
        factor: Any = np.linalg.cholesky(usual).T
        return Line(self.layout.terms, self.layout.origin, np.zeros(len(usual)), 1.0, None, factor)

    @cached_property
    def _precision(self) -> Floats:
        """The inverse of the terms' second moments, whose later rows are the normal's precision."""
        root = np.linalg.inv(self.predictors.usual)
        return root @ root.T * self.usual[0, 0]

    def _integrated(self, block: Block, nodes: Floats) -> Floats:
        """(parts, sets times nodes, rows): the linear predictors, with empty terms as a normal."""
        terms = self.layout.terms.expanded(block, self.layout.origin)[:-1]
        sets, parts, _ = self.coefficients.shape
        linear = np.empty((parts, sets, nodes.shape[1], len(block)))
        patterns, which = np.unique(np.isnan(terms), axis=1, return_inverse=True)
        for number, empty in enumerate(patterns.T):
            own = terms[:, (rows := which.ravel() == number)]
            covariance = np.linalg.inv(self._precision[np.ix_(empty, empty)])
            own[empty] = -covariance @ (self._precision[np.ix_(empty, ~empty)] @ own[~empty])
            slopes = self.coefficients[..., empty]
            variances, axes = np.linalg.eigh(slopes @ covariance @ slopes.transpose(0, 2, 1))
            moves = (axes * np.sqrt(np.maximum(variances, 0))[:, None]) @ nodes
            centres = self.coefficients @ own
            linear[..., rows] = (centres[:, :, None] + moves[..., None]).transpose(1, 0, 2, 3)
        return linear.reshape(parts, -1, len(block))

    def _read(self, data: Any, predictors_only: bool = False) -> Block:
        table, terms = open_table(data).with_predictors(), self.layout.terms
        absent = [terms.columns[terms.target]] * (predictors_only and not table.censored_column)
        names = [name if name in absent else table.find([name])[0] for name in terms.columns]
        labels = {names[at]: known for at, known in self.labels.items()}
        block = held(table.rows(names, labels=labels, side=self.side, absent=absent))
        for at, known in self.labels.items():
            if at not in terms.pooled:
                encoded(np.fromiter(block.labels[at], object), known, names[at])
        return block

    @property
    def _drawing(self) -> Any:
        from likely.models.regression.linked_plots import LinkedLines

        return LinkedLines

    _whole_row = _draw = entropy = expect = Line._whole_row  # type: ignore[assignment]
    mean = mode = property(Line._whole_row)


@cache
def _normal_nodes(count: int) -> tuple[Floats, Floats]:
    """(count, points) that stand for independent standard normals, and their masses."""
    if count <= 2:
        nodes, masses = np.polynomial.hermite_e.hermegauss(24 if count == 1 else 8)
        grid = np.indices((len(nodes),) * count).reshape(count, -1)
        return nodes[grid], (masses / masses.sum())[grid].prod(axis=0)
    half = np.linalg.qr(np.random.default_rng(0).standard_normal((max(32, count), count)))[0].T
    size = half.shape[1]
    return np.c_[half, -half] * np.sqrt(size), np.full(2 * size, 0.5 / size)
