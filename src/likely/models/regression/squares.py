"""Least squares and its conjugate Bayesian version: one pass, and updating is merging."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts
from likely.core.estimator import Fit, Record
from likely.core.request import Method, Request
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.cells.labels import Vocabulary
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.distributions.gaussian.coefficients import MultivariateNormalInverseGamma
from likely.distributions.gaussian.covariance import from_root
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.errors import DataError, listed
from likely.kernels.tiles import block_rows
from likely.models.regression.errors import Errors, LineErrors, LinePosterior
from likely.models.regression.fit import LineFit, reading_notes, yes_or_no_note
from likely.models.regression.line import ROUNDING, Line
from likely.models.regression.options import OnTerms
from likely.models.regression.terms import Terms, complete, require_finite
from likely.registry import saveable
from likely.summaries.triangle import Triangle, factor_of, inverse_of, solution, stacked


def summarised(terms: Terms, rows: Rows) -> Triangle:
    """With a column for every label, since the baseline is not known until the last row."""

    def of_block(block: Block) -> Triangle:
        block, skipped = complete(block)
        own = terms.of_block(block)
        origin = own.origin_in(block, baseline=True)
        columns = own.expanded(block, origin, baseline=True)
        factor = factor_of(columns[:-1], columns[-1], block.weights)
        return Triangle(block.total_weight, len(block), skipped, own.keys(True), origin, factor)

    return fold(rows, of_block, min(block_rows(1, len(terms.columns)), 2**14))


class _Solution(NamedTuple):
    """The posterior, or without a prior that of the reference prior 1 / variance.

    `inverse` is of the triangle of the rows and the prior. `squares` is twice the variance's
    scale, and `df` twice its shape.
    """

    coefficients: Floats
    inverse: Floats
    squares: float
    df: float
    log_evidence: float | None


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(OnTerms):
    """What `lk.regression` is with the squared loss."""

    methods = "ml", "map", "bayes"

    def checked_prior(self, prior: Any) -> Any:
        if prior is None or isinstance(prior, NormalInverseGamma | MultivariateNormalInverseGamma):
            return prior
        raise DataError(
            f"The prior of lk.{self.name}() must be a NormalInverseGamma, such as "
            "lk.NormalInverseGamma(0, 0.01, 1, 1), which holds for every coefficient, or a "
            f"MultivariateNormalInverseGamma, not a {type(prior).__name__}."
        )

    def fit(self, rows: Rows, request: Request) -> Fit:
        return SquaresFit(self, summarised(self.terms, rows), request.method, request.prior)


@saveable
@dataclass(frozen=True)
class SquaresFit(LineFit):
    """All of the fit follows from `seen` and the prior."""

    estimator: LeastSquares
    seen: Triangle
    method: Method = "ml"
    prior: Any = None
    forgetful: bool = False

    def __post_init__(self) -> None:
        if not self.seen.weight:
            raise DataError("There are no usable rows: each one has an empty cell.")
        if self.method != "ml" and not self._solution.squares:
            raise DataError(
                "The fit is exact, so the posterior is improper. Give a prior, such as "
                "lk.NormalInverseGamma(0, 0.01, 1, 1)."
            )
        _ = self.distribution  # so that a fit that cannot be made fails now

    def checks(self) -> Verdicts:
        terms, keys = self.estimator.terms, self.seen.keys
        return {
            "seen": set(terms.among(keys).keys(baseline=True)) == set(keys),
        }

    @cached_property
    def _terms(self) -> Terms:
        return self.estimator.terms.among(self.seen.keys)

    @cached_property
    def _rows(self) -> Triangle:
        rows = self.seen.on(self._terms.keys())
        require_finite(rows.factor)
        return rows

    @cached_property
    def _solution(self) -> _Solution:
        rows, count = self._rows, len(self._rows.factor) - 1
        factor, squares, df, log_evidence = rows.factor, 0.0, rows.weight - count, None
        if self.prior is None:
            # Weights can stand for more rows than there are, but cannot determine more terms.
            self._terms.require_rows(
                rows.weight, rows.cells + (rows.weight > rows.cells), rows.skipped
            )
            self._terms.require_independent(rows)
        else:  # the prior is worth one earlier row for each coefficient
            earlier, log_root = _prior_rows(self.prior, self._terms.names, rows.origin)
            factor = require_finite(stacked(factor, earlier))
            squares, df = 2 * self.prior.scale, 2 * self.prior.shape + rows.weight
        coefficients = solution(factor)
        sizes = np.hypot.reduce(factor, axis=0) + abs(rows.origin) * factor[0, 0]
        if factor[-1, -1] > ROUNDING * (abs(coefficients) @ sizes[:-1] + sizes[-1]) / 8:
            squares += float(factor[-1, -1]) ** 2
        if self.prior is not None and not self.forgetful:
            log_evidence = float(
                log_root
                - np.log(factor.diagonal()[:-1]).sum()
                - rows.weight * math.log(math.tau) / 2
                + _log_gamma_mass(df / 2, squares / 2)
                - _log_gamma_mass(self.prior.shape, self.prior.scale)
            )
        return _Solution(coefficients, inverse_of(factor[:-1, :-1]), squares, df, log_evidence)

    @cached_property
    def errors(self) -> Errors:
        _, inverse, squares, df, _ = self._solution
        return Errors(inverse.T * math.sqrt(squares / df), np.array([[(2 * df) ** -0.5]]), df)

    @cached_property
    def distribution(self) -> Line:
        coefficients, _, squares, df, _ = self._solution
        divisor = df + len(coefficients) + 2 if self.method == "map" else df
        scale, rows = math.sqrt(squares / divisor), self._rows
        line = Line(self._terms, rows.origin, coefficients, scale, None, rows.factor[:-1, :-1])
        return replace(line, df=df, doubt=self.errors.moves) if self.method == "bayes" else line

    @cached_property
    def conjugate_posterior(self) -> MultivariateNormalInverseGamma:
        line, (_, inverse, squares, df, _) = self.distribution, self._solution
        spread, names = from_root(line.from_zero(inverse.T).T), self._terms.names
        location = [line.parameters[name] for name in names]
        return MultivariateNormalInverseGamma(location, spread, df / 2, squares / 2, names)

    @property
    def parameters(self) -> dict[str, Any]:
        values = self.distribution.parameters
        if self.method == "bayes":
            values["scale"] = self.conjugate_posterior.marginal("scale").mean
        return values

    @property
    def posterior(self) -> Any:
        return self.conjugate_posterior if self.method == "bayes" else super().posterior

    @property
    def log_evidence(self) -> float | None:
        return self._solution.log_evidence

    @cached_property
    def log_likelihood(self) -> float:
        """At its maximum, or with a prior at the posterior's mode."""
        coefficients, _, squares, df, _ = self._solution
        rows, variance = self._rows, squares / (df + len(coefficients) + 2)
        if self.method == "ml":
            variance = squares / rows.weight
        if not variance:
            return math.inf
        misfit = np.sum((rows.factor @ np.append(coefficients, -1)) ** 2) / variance
        return -float(rows.weight * math.log(math.tau * variance) + misfit) / 2

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.method == "ml":
            return LineErrors(self.distribution, self.errors)
        joint = self.conjugate_posterior.marginal(self._terms.names)
        marginals = {name: joint.marginal(name) for name in self._terms.names}
        marginals["scale"] = self.conjugate_posterior.marginal("scale")
        return LinePosterior(self.parameters, marginals, self._draws, joint)

    @property
    def record(self) -> Record:
        rows, notes = self._rows, reading_notes(self._terms, self.seen.skipped)
        if not self._solution.squares:
            notes.append("This is an exact fit: every row is on it, so the scale is 0.")
        elif self.method == "ml":
            notes.append(
                f"R² is {1 - self._solution.squares / np.sum(rows.factor[1:, -1] ** 2):.6g}."
            )
        if _seems_yes_or_no(rows):
            notes.append(yes_or_no_note(self._terms))
        return Record(int(rows.cells), rows.weight, notes=tuple(notes))

    def update(self, rows: Rows, forget: float) -> Fit:
        seen = self.seen.scaled(forget).merge(summarised(self._terms, rows))
        return replace(self, seen=seen, forgetful=self.forgetful or forget < 1)

    def faded(self, forget: float) -> Fit:
        return replace(self, seen=self.seen.scaled(forget), forgetful=True)

    def merge(self, other: Any) -> Fit:
        if self.prior != other.prior:
            raise DataError("The models have different priors. Fit both with the same.")
        if self._terms.labels.keys() != other._terms.labels.keys():
            raise DataError("A predictor holds labels in one model, and numbers in the other.")
        own = {at: Vocabulary(labels) for at, labels in self._terms.labels.items()}
        keys = tuple((at, own[at].spelled(v) if at in own else v) for at, v in other.seen.keys)
        seen = self.seen.merge(other.seen._replace(keys=keys))
        return replace(self, seen=seen, forgetful=self.forgetful or other.forgetful)

    def prior_and_posterior(self) -> tuple[Any, Any]:
        return self.prior, self.conjugate_posterior

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        if self.method != "bayes":
            return self
        drawn = replace(self)
        drawn.__dict__["distribution"] = self._draws(1, rng)[0]
        return drawn

    def _draws(self, n: int, rng: np.random.Generator) -> list[Any]:
        coefficients, inverse, squares, df, _ = self._solution
        scales = np.sqrt(squares / rng.chisquare(df, n))
        points = coefficients + rng.standard_normal((n, len(inverse))) @ inverse.T * scales[:, None]
        return [
            replace(self.distribution, coefficients=point, scale=scale, df=None, doubt=None)
            for point, scale in zip(points, scales.tolist(), strict=True)
        ]


def _seems_yes_or_no(rows: Triangle) -> bool:
    """Whether the target has the variance m (1 - m) at its mean m, and its one kept cell agrees."""
    cell = rows.origin[-1]
    if cell not in (0, 1):
        return False
    target = rows.factor[:, -1] / rows.factor[0, 0]
    mean, std = float(cell + target[0]), math.hypot(*target[1:])
    return 0 < mean < 1 and math.isclose(std, math.sqrt(mean * (1 - mean)), rel_tol=1e-8)


def _prior_rows(prior: Any, names: list[str], origin: Floats) -> tuple[Floats, float]:
    """The prior as rows of terms and target less `origin`, and the log determinant of the terms."""
    if isinstance(prior, NormalInverseGamma):
        root, location = np.eye(len(names)) * math.sqrt(prior.count), prior.location
    else:
        if len(prior.location) != len(names) or sorted(prior.names or names) != sorted(names):
            given = listed(prior.names) if prior.names else f"{len(prior.location)} coefficients"
            raise DataError(f"The prior is of {given}, but the coefficients are {listed(names)}.")
        unit = prior._unit.marginal(names) if prior.names else prior._unit
        if unit._spread.singular:
            raise DataError("The prior's spread is singular. Give every coefficient some.")
        root, location = unit._spread.whiten(np.eye(len(names))).T, unit.mean
    rows = np.column_stack([root, (root * location).sum(axis=1)])
    return rows - rows[:, :1] * origin, float(np.linalg.slogdet(root)[1])


def _log_gamma_mass(shape: float, scale: float) -> float:
    return math.lgamma(shape) - shape * math.log(scale)
