"""Robust lines: Huber's, the biweight MM-estimator, Student t, and a user's own loss."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, finite, is_amount, shaped
from likely.core.estimator import Fit, Record
from likely.core.options import Options
from likely.core.request import Request
from likely.data.holding import condensed, held
from likely.data.rows import Rows
from likely.errors import DataError
from likely.inference.optimisation import losses
from likely.inference.optimisation.irls import Settled, reweight
from likely.models.regression import sandwich, scales
from likely.models.regression.errors import Errors
from likely.models.regression.fit import LineFit, reading_notes
from likely.models.regression.held import HeldRows, LineProblem
from likely.models.regression.line import Line
from likely.models.regression.options import LineOptions, OnTerms
from likely.models.regression.search import s_estimate
from likely.models.regression.terms import Terms, complete
from likely.registry import saveable
from likely.summaries.ranks import reached
from likely.summaries.triangle import Triangle, factor_of, solution

_HUBER, _TUKEY = 1.345, 4.685061  # the cutoffs that are 95% efficient at the normal
_TABLED = np.geomspace(1e-3, 1e9, 4097)  # the sizes at which a user's loss is kept


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Reweighted(OnTerms):
    """What `lk.regression` is with any other loss: iteratively reweighted least squares."""

    options: LineOptions

    takes = frozenset({"max_iterations", "tolerance"})

    def fit(self, rows: Rows, request: Request) -> Fit:
        return _fit(self, rows, request)


@saveable
@dataclass(frozen=True)
class ReweightedFit(LineFit):
    """The fields of its `Line`, and `table`: the weights of a user's loss at fixed sizes."""

    estimator: Reweighted
    origin: Floats
    coefficients: Floats
    scale: float
    df: float | None
    usual: Floats
    errors: Errors
    record: Record
    log_likelihood: float
    table: Floats | None = None

    resists = True

    @cached_property
    def method(self) -> Any:
        names: dict[Any, str] = {"student_t": "ml", "tukey": "MM-estimation"}
        return names.get(self.estimator.options.loss, "M-estimation")

    @cached_property
    def distribution(self) -> Line:
        terms = self.estimator.terms
        return Line(terms, self.origin, self.coefficients, self.scale, self.df, self.usual)

    @property
    def free_parameters(self) -> float:
        return super().free_parameters + (self.df is not None and self.estimator.options.df is None)

    def weights(self, sizes: Floats) -> Floats:
        if not self.scale:
            return 1.0 * np.isfinite(sizes)
        if self.table is not None:
            return np.interp(sizes, _TABLED, self.table)
        return (losses.student(self.df) if self.df else _loss(self.estimator.options)).weight(sizes)

    def with_family(self, family: Options) -> Fit:
        if family != self.estimator.options:
            raise DataError(f"The saved model is of lk.{self.estimator.options}, not lk.{family}.")
        return self

    def update(self, rows: Rows, forget: float) -> Fit:
        return self.merge(None)

    def merge(self, other: Any) -> Fit:
        raise DataError(
            "A robust regression cannot be updated or merged, since new rows change the weights of "
            "the old. Fit all the rows afresh, or use loss='squared'."
        )

    def checks(self) -> Verdicts:
        count, errors = len(self.estimator.terms.names), self.errors
        tabled = self.estimator.options.loss == "own" and self.scale
        return {
            "origin": finite(self.origin, count + 1),
            "coefficients": finite(self.coefficients, count),
            "scale": is_amount(self.scale),
            "df": self.df is None or self.df > 0,
            "usual": finite(self.usual, count, count),
            "errors": shaped(errors.moves, len(errors.moves), count)
            and shaped(errors.noise, len(errors.noise), 1 + (self.df is not None)),
            "table": shaped(self.table, len(_TABLED)) if tabled else self.table is None,
        }


class _Found(NamedTuple):
    """Where a problem ended, and the problem of the S-estimate if that gave its scale."""

    end: Settled
    problem: LineProblem
    start: LineProblem | None = None


def _fit(estimator: Reweighted, source: Rows, request: Request) -> ReweightedFit:
    options = estimator.options
    block, skipped = complete(held(source))
    terms, count = estimator.terms.of_block(block), len(block)
    terms.require_rows(block.total_weight, count, skipped)
    searched = options.loss == "student_t" or _loss(options).redescends
    block = condensed(block) if searched else block
    with np.errstate(all="ignore"):
        rows = HeldRows(terms, block, terms.origin_in(block))
        _require_independent(terms, rows, searched)
        if options.loss == "student_t":
            found = _student(rows, options.df, request)
        else:
            found = (_redescending if searched else _monotone)(rows, _loss(options), request)
        fit = _exact(estimator, found) or _inexact(estimator, found)
    notes = (*reading_notes(terms, skipped), *fit.record.notes)
    record = fit.record._replace(rows=count, notes=notes)
    return replace(fit, estimator=Reweighted(terms, replace(options, function=None)), record=record)


def _loss(options: LineOptions) -> losses.Loss:
    if options.loss == "own":
        return losses.differenced(options.function)
    if options.loss == "huber":
        return losses.huber(options.cutoff or _HUBER)
    return losses.biweight(options.cutoff or _TUKEY)


def _require_independent(terms: Terms, rows: HeldRows, resists: bool) -> None:
    """One outlier can make two predictors look alike, so a fit that resists it downweights it."""
    if resists:
        factor = factor_of(rows.columns, rows.target, rows.weighted(rows.bounding_weights))
    else:
        factor = rows.factor
    terms.require_independent(Triangle(rows.weight, 0, 0, (), rows.origin, factor))


def _monotone(rows: HeldRows, loss: losses.Loss, request: Request) -> _Found:
    """From least squares, with targets so far out that they would slow the loop drawn in."""
    reach = 1000 * rows.units[-1]
    if -reach < rows.target.min() and rows.target.max() < reach:
        start = solution(rows.factor)
    else:
        weights = losses.huber(reach / 100).weight(abs(rows.target))
        start = rows.refitted(np.zeros(len(rows.columns)), weights)
    problem = LineProblem(rows, scales.by_median(loss))
    return _Found(reweight(problem, start, request.tolerance, request.max_iterations), problem)


def _redescending(rows: HeldRows, loss: losses.Loss, request: Request) -> _Found:
    first, start = s_estimate(rows, request.seed)
    if start.sizes(first.point) is None:
        return _Found(first._replace(collapsed=True), start)
    problem = LineProblem(rows, scales.fixed(start.scale, loss))
    end = reweight(problem, first.point, request.tolerance, request.max_iterations)
    return _Found(end, problem, start)


def _student(rows: HeldRows, df: float | None, request: Request) -> _Found:
    """The likelier of the peaks near the S-estimate and near Huber's line."""
    starts = [s_estimate(rows, request.seed)[0].point]
    if np.isfinite(rows.factor[:-1]).all():
        starts.append(_monotone(rows, losses.huber(_HUBER), Request(tolerance=1e-3)).end.point)
    # With fewer degrees of freedom, a line through a few of the rows is infinitely likely.
    least_df = 2 * len(rows.columns) / (rows.weight - len(rows.columns))
    peaks = []
    for start in starts:
        for least in (least_df, max(least_df, 1.0)):  # at 1, only a majority can do the same
            rule = scales.StudentScale(df, least)
            problem = LineProblem(rows, rule)
            end = reweight(problem, start, request.tolerance, request.max_iterations)
            if df or not end.collapsed:
                break
        peaks.append(
            (np.inf if end.collapsed else rule.optimum.derivatives.value, _Found(end, problem))
        )
    return max(peaks, key=lambda peak: peak[0])[1]


def _exact(estimator: Reweighted, found: _Found) -> ReweightedFit | None:
    """The line that most rows are on, if the scale has gone or is going to 0."""
    rows, end = found.problem.rows, found.end
    if end.converged and not end.collapsed and found.problem.scale > 1e3 * rows.rounding(end.point):
        return None
    sizes = abs(rows.residuals(end.point))
    middle = float(reached(sizes, rows.weights, rows.weight / 2))
    near = sizes <= max(middle, 8 * rows.rounding(end.point))
    point = rows.refitted(end.point, near.astype(float))
    on = (abs(rows.residuals(point)) <= 8 * rows.rounding(point)).astype(float)
    weight, count = rows.total(on), len(point)
    if not end.collapsed and (end.converged or weight <= max(rows.weight / 2, count)):
        return None
    if weight <= count or 2 * weight < rows.weight:
        raise DataError(
            f"The scale collapses to 0 on {weight:.6g} of the {rows.weight:.6g} rows, which are "
            f"too few for this loss with {count} coefficients. Use loss='tukey', or more rows."
        )
    for _ in range(2):
        point = rows.refitted(point, on)
    usual = rows.triangle(0 * sizes, on)[:-1, :-1]
    df = estimator.options.df or 1.0 if estimator.options.loss == "student_t" else None
    errors = Errors(np.zeros((count, count)), np.zeros((1, 2 if df else 1)), rows.weight - count)
    share = weight / rows.weight
    note = f"This is an exact fit: {share:.1%} of the rows are on it, so the scale is 0."
    record = Record(0, rows.weight, end.passes, True, "", (note,))
    return ReweightedFit(estimator, rows.origin, point, 0.0, df, usual, errors, record, math.inf)


def _inexact(estimator: Reweighted, found: _Found) -> ReweightedFit:
    end, problem, start = found
    rows, rule = problem.rows, problem.rule
    problem.sizes(end.point)
    sizes = abs(problem.residuals) / problem.scale
    weights = problem.loss.weight(sizes)
    usual, df = rows.triangle(problem.residuals, weights)[:-1, :-1], None
    log_likelihood = -(rows.total(sizes**2) + rows.weight * math.log(math.tau)) / 2
    log_likelihood -= rows.weight * math.log(problem.scale)
    if isinstance(rule, scales.StudentScale):
        errors = sandwich.student_errors(problem, rule, usual)
        df, log_likelihood = rule.noise.df, rows.total(rule.noise.logpdf(problem.residuals))
    elif start is None:
        errors = sandwich.huber_errors(problem, rows.factor[:-1, :-1])
    else:
        errors = sandwich.mm_errors(problem, start, usual)
    light = rows.total((weights < 0.1).astype(float)) / rows.weight
    note = f"{light:.1%} of the rows have a weight below 0.1."
    record = Record(0, rows.weight, end.passes, end.converged, "", (note,))
    table = problem.loss.weight(_TABLED) if estimator.options.loss == "own" else None
    line = rows.origin, end.point, problem.scale, df, usual
    return ReweightedFit(estimator, *line, errors, record, log_likelihood, table)
