"""Any family of `scipy.stats`."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.core.censoring import bounded, row_log_likelihoods
from likely.core.estimator import Estimator
from likely.core.family import Family
from likely.core.options import Options
from likely.core.request import ChosenColumns, Method, Request
from likely.core.support import not_counts
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.composite.transformed import Transformed
from likely.distributions.parameters import FINITE, checked
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.scipy_number import ScipyNumber
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.errors import DataError, listed, unknown
from likely.inference.sampling.space import LogLikelihood, Space, Values
from likely.models.likelihood.fitting import General
from likely.models.likelihood.likelihood import (
    ANY,
    POSITIVE,
    Bounds,
    Likelihood,
    Point,
    Priors,
    draw_count,
    in_chunks,
    weighted_totals,
    with_fixed,
    within_ranges,
)
from likely.muting import quietly
from likely.registry import saveable

_GLANCED = 2000


def from_scipy(family: Any, **fixed: float) -> Family:
    """A family of `scipy.stats`, or its name, with SciPy's own parameters. A keyword fixes one.

    A continuous family has `loc` and `scale` too. A discrete one has `loc` fixed at 0.

    >>> from likely import fit
    >>> round(fit([1, 2, 6], from_scipy("expon", loc=0)).parameters["scale"], 4)
    3.0
    """
    name = family if isinstance(family, str) else str(getattr(family, "name", ""))
    if isinstance(family, str) or family is getattr(scipy.stats, name, None):
        return ScipyFamily(name, fixed)
    if not _is_family(family):
        raise DataError(
            "lk.from_scipy takes a family of one number, such as scipy.stats.gumbel_r, with no "
            f"brackets after it, not {family!r:.60}. Fix parameters by keyword."
        )
    return ScipyFamily(name, fixed, tuple(_ranges_of(family)), family)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ScipyFamily(General, Family):
    """For a user's subclass, `own` names its parameters, since a file cannot hold its `code`."""

    called: str
    fixed: dict[str, float]
    own: tuple[str, ...] = ()
    code: Any = field(default=None, metadata={"saved": False})

    name, needs = "from_scipy", "values that the SciPy family can give"

    def __post_init__(self) -> None:
        if self.own and self.code is None:
            return
        if absent := self.fixed.keys() - self._ranges.keys():
            raise unknown(f"parameter of {self.called} called", absent.pop(), self._ranges)
        fixed = {
            name: checked(f"A fixed {name}", value, FINITE) for name, value in self.fixed.items()
        }
        for name, value in fixed.items():
            low, high = self._ranges[name]
            if np.ndim(value) or not low <= value <= high:
                raise DataError(f"A fixed {name} must be one number from {low:g} to {high:g}.")
        self.__dict__["fixed"] = {"loc": 0.0} | fixed if self._discrete else fixed

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        columns.require_one(self.name)
        return self

    def spans(self, width: int) -> bool:
        return width == 1

    @property
    def takes(self) -> frozenset[str]:  # type: ignore[override]
        return General.takes if self._discrete else General.takes | {"censored"}

    def outside(self, block: Block) -> Flags | None:
        return not_counts(abs(block.cells - self.fixed["loc"])) if self._discrete else None

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        free = {name: bounds for name, bounds in self._ranges.items() if name not in self.fixed}
        if method != "ml":
            return within_ranges(self, given, free, self.fixed)
        shapes = _shapes_of(self._source)
        whole = [shape.name for shape in shapes if shape.integrality and shape.name in free]
        # SciPy calls some shapes whole that it allows to be any number.
        trial = {
            shape.name: min(shape.endpoints[1], max(shape.endpoints[0], 0) + 1) - 0.5
            for shape in shapes
        }
        if whole and np.isnan(self._source.support(**trial | self.fixed)).any():
            raise DataError(
                f"{listed(whole)} of {self.called} must be whole. Fix it, or give priors."
            )
        guess = self.hint(rows) or {}
        unit = float(guess["scale"][0]) if "scale" in guess else 1.0
        return {
            name: _around(
                float(guess[name][0]) if guess else None, bounds, unit if name == "loc" else 1
            )
            for name, bounds in free.items()
        }

    def hint(self, rows: Block) -> Values | None:
        """SciPy's own fit, to evenly spaced quantiles of the rows."""
        values = np.fmin(rows.cells[:, 0], rows.side.get("upper", np.inf))
        if self._discrete or not (known := np.isfinite(values)).any():
            return None
        weights, values = rows.row_weights[known], values[known]
        if values.min() == values.max() and "scale" not in self.fixed and "loc" not in self.fixed:
            raise DataError(
                f"All values are equal ({values[0]:.10g}), and a constant column has no maximum "
                "likelihood fit. Fix the scale, or give priors."
            )
        levels = (np.arange(_GLANCED) + 0.5) / _GLANCED
        few = np.quantile(values, np.r_[0, levels, 1], weights=weights, method="inverted_cdf")
        # SciPy's search starts from a scale of about 1.
        origin = self.fixed.get("loc", float(np.median(few)))
        unit = self.fixed.get("scale", float(abs(few - origin).mean()) or 1.0)
        held = self.fixed | {k: v for k, v in (("loc", 0), ("scale", 1)) if k in self.fixed}
        try:
            with quietly():
                *shapes, loc, scale = self._source.fit(
                    (few - origin) / unit, **{f"f{name}": value for name, value in held.items()}
                )
        except (ValueError, RuntimeError):
            shapes, loc, scale = [np.nan] * (len(self._ranges) - 2), 0.0, 1.0
        found = np.array([*shapes, origin + loc * unit, scale * unit], dtype=float)
        return dict(zip(self._ranges, found[:, None], strict=True))

    def reported(self, values: Values) -> Values:
        return with_fixed(values, self.fixed, self.own or self._ranges)

    def usable(self, rows: Block, space: Space) -> Block:
        return bounded(rows)

    def at(self, point: Point, summary: None) -> Any:
        return ScipyNumber(self._source, point)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        source = self._source

        def total(values: Values) -> Floats:
            columns = {name: draws[:, None] for name, draws in self.reported(values).items()}
            at = ScipyNumber.unchecked(source, columns, (draw_count(values), 1))
            logs = row_log_likelihoods(at, rows) if rows.side else at.logpdf(rows.cells.T)
            return weighted_totals(logs, rows)

        chunked = in_chunks(total, len(rows), threaded=False)

        def at(values: Values) -> Floats:
            with quietly():  # of parameters that a search strays to
                return chunked(values)

        return LogLikelihood(at)

    @property
    def has_users_code(self) -> bool:
        return bool(self.own)

    def restored(self, family: Options) -> Likelihood | None:
        if not (self.own and isinstance(family, ScipyFamily)):
            return None
        return replace(self, code=family._source)

    @cached_property
    def _source(self) -> Any:
        if self.own and self.code is None:
            raise DataError(
                f"A file holds no code, so this model lacks its SciPy family {self.called!r}. "
                "Give it again: lk.load(path, family=lk.from_scipy(family))."
            )
        source = self.code if self.own else vars(scipy.stats).get(self.called)
        if not _is_family(source):
            known = (name for name, candidate in vars(scipy.stats).items() if _is_family(candidate))
            raise unknown("family of one number in scipy.stats called", self.called, known)
        return source

    @property
    def _discrete(self) -> bool:
        return isinstance(self._source, scipy.stats.rv_discrete)

    @cached_property
    def _ranges(self) -> dict[str, Bounds]:
        return _ranges_of(self._source)

    def __repr__(self) -> str:
        fixed = "".join(f", {name}={value:g}" for name, value in self.fixed.items())
        return f"from_scipy({self.called!r}{fixed})"


def _is_family(value: object) -> bool:
    return isinstance(value, scipy.stats.rv_continuous | scipy.stats.rv_discrete)


def _shapes_of(source: Any) -> list[Any]:
    """SciPy's record of each shape's range, which a user's subclass may not have."""
    return list(getattr(source, "_shape_info", list)())


def _ranges_of(source: Any) -> dict[str, Bounds]:
    known = {shape.name: shape.endpoints for shape in _shapes_of(source)}
    # SciPy takes shapes to be positive, unless a family checks them itself.
    usual = POSITIVE if type(source)._argcheck is scipy.stats.rv_continuous._argcheck else ANY
    ends = {
        name: known.get(name, usual) for name in (source.shapes or "").replace(",", " ").split()
    }
    ends |= {"loc": ANY} | (
        {} if isinstance(source, scipy.stats.rv_discrete) else {"scale": POSITIVE}
    )
    return {name: (float(low), float(high)) for name, (low, high) in ends.items()}


def _around(guess: float | None, bounds: Bounds, unit: float) -> Distribution:
    """A distribution of starts that spans `bounds`. Without a guess, it is broad."""
    low, high = bounds
    if math.isfinite(low) and math.isfinite(high):
        return Uniform(low, high)
    inside = guess is not None and low < guess < high
    centre, spread = (guess or 0.0, 0.3) if inside else (0.0, 2.0)
    if bounds == ANY:
        return StudentT(4, centre, spread * unit)
    end, sign = (low, 1.0) if math.isfinite(low) else (high, -1.0)
    gap = Transformed(Normal(math.log(abs(centre - end)) if inside else 0, spread), "exp")
    return gap * sign + end
