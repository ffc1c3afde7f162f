"""Fits through the likelihood alone. They hold their rows, since no summary can stand for them."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block, joined
from likely.data.censored import limits
from likely.data.fold import NoRowsError
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.delta import Delta
from likely.distributions.samples import Samples
from likely.errors import DataError, listed
from likely.families.base import Family, Fit, Method, Record, Settings
from likely.families.general.errors import DrawnErrors, PeakErrors
from likely.families.general.protocol import General, Priors, as_priors, taken
from likely.families.general.reporting import points_of, representatives, samples_of
from likely.families.support import COLUMN_BLOCK, checked_fold
from likely.families.uncertainty import Uncertainty, like
from likely.inference.general.optimum import optimum
from likely.inference.general.importance import Sampled
from likely.inference.general.sampling import sampled
from likely.inference.general.space import Space, Target, Values, names_in


@dataclass(frozen=True, eq=False)
class HeldFit(Fit):
    """`values` are of the priors' own variables, with a leading axis of draws."""

    family: General
    prior: Priors
    held: Block
    seed: int
    left_out: int
    forgetful: bool
    values: Values
    log_likelihood: float
    passes: int
    converged: bool

    lists_parameters = True

    @property
    @abstractmethod
    def representatives(self) -> tuple[Floats, Values]:
        """A few weighted parameter sets that stand for the posterior."""

    @abstractmethod
    def _refitted(self, held: Block, left_out: int, forget: float) -> "HeldFit": ...

    @cached_property
    def space(self) -> Space:
        return Space(self.prior)

    @property
    def record(self) -> Record:
        held, count = self.held, self.left_out
        notes = (f"{count:,} row{'s' * (count > 1)} left out for an empty cell.",) * bool(count)
        return Record(len(held), held.total_weight, self.passes, self.converged, "", notes)

    @property
    def free_parameters(self) -> int:
        return self.space.size

    @property
    def width(self) -> int:
        return self.held.cells.shape[1]

    @property
    def labels(self) -> Mapping[int, Any]:
        return self.held.labels

    def questions(self, names: tuple[str, ...]) -> Any:
        return self.family.questions(self, names)

    def update(self, rows: Rows, forget: float) -> Fit:
        new = _held(self.family, rows)
        if not len(new):
            raise NoRowsError
        return self._extended(new, forget)

    def faded(self, forget: float) -> Fit:
        return self._extended(self.held.take(slice(0)), forget)

    def merge(self, other: Any) -> Fit:
        if not isinstance(other, HeldFit) or (self.method != "ml" and self._stated != other._stated):
            raise DataError(
                "The models have different priors. A merge counts one prior once, so fit both with "
                "the same."
            )
        other._require_made_by(self.family, "The models are of different functions")
        cells, labels = other.held.cells.copy(), dict(self.labels)
        for at, own in other.labels.items():
            labels[at] = tuple(dict.fromkeys(labels[at] + own))
            codes = np.array([*map(labels[at].index, own), np.nan])
            cells[:, at] = codes[np.nan_to_num(cells[:, at], nan=-1).astype(np.intp)]
        both = replace(
            self,
            left_out=self.left_out + other.left_out,
            forgetful=self.forgetful or other.forgetful,
        )
        return both._extended(replace(other.held, cells=cells, labels=labels), 1)

    def with_family(self, family: Family) -> Fit:
        if (restored := self.family.restored(family)) is None:
            return super().with_family(family)
        self._require_made_by(restored, "This is not the function that the model was fitted with")
        return replace(self, family=restored)

    @property
    def _stated(self) -> set[str]:
        return {f"{key}{prior!r}" for key, prior in self.prior.items()}

    @property
    def _central(self) -> Values:
        """The parameter set that `log_likelihood` is at."""
        return taken(self.values, [0])

    def _require_made_by(self, family: General, cause: str) -> None:
        family.priors(self.prior, self.held, self.method)
        with np.errstate(all="ignore"):
            found = family.likelihood(self.held, self.space).at(self._central)[0]
        if not math.isclose(found, self.log_likelihood, rel_tol=1e-7, abs_tol=1e-7):
            raise DataError(
                f"{cause}: the same rows and parameters have a log-likelihood of {found:.8g}, and "
                f"not {self.log_likelihood:.8g}. Use the same function, or fit afresh."
            )

    def _extended(self, new: Block, forget: float) -> "HeldFit":
        old = self.held
        if forget != 1:
            old = old.weighted(old.row_weights * forget).counted()
        both = _appended(old, new)
        held = self.family.usable(both, self.space)
        if len(held) == len(old) and forget == 1:
            return replace(self, left_out=self.left_out + len(new))
        _require_rows(held)
        return self._refitted(held, self.left_out + len(both) - len(held), forget)


@dataclass(frozen=True, eq=False)
class PeakFit(HeldFit):
    """`root` holds independent moves of one standard error in the coordinates, if there are any."""

    method: Method = "ml"
    root: Floats | None = None

    @property
    def representatives(self) -> tuple[Floats, Values]:
        return np.ones(1), self.values

    @property
    def parameters(self) -> dict[str, Any]:
        return points_of(self.family.reported(self.values), self.space.labels)[0]

    @cached_property
    def distribution(self) -> Any:
        if isinstance(found := self.family.at(self.parameters, self.held), dict):
            return self.family.predictive(np.ones(1), [found], self.held)
        return found

    @property
    def record(self) -> Record:
        record = super().record
        return record._replace(notes=record.notes + (_NO_ERRORS,) * (self.root is None))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.root is None:
            raise DataError(f"{_NO_ERRORS} Use method='bayes'.")
        return PeakErrors(self.family, self.held, self.space, self.values, self.root)

    def _refitted(self, held: Block, left_out: int, forget: float) -> HeldFit:
        settings = Settings(self.method, self.prior, self.seed)
        prior = self.family.priors(self.prior, held, self.method)
        return _peak(self.family, prior, held, settings, left_out, self.values)


@dataclass(frozen=True, eq=False)
class SampledFit(HeldFit):
    """`passes` counts the stages of tempering, and is 0 for the short cut.

    The first of `values` is no draw, and has weight 0: `log_likelihood` is reported there.
    """

    weights: Floats
    evidence: float
    evidence_error: float
    effective_size: float
    failure: str

    method = "bayes"

    @cached_property
    def posterior(self) -> Samples:
        reported = self.family.reported(self.values)
        return samples_of(reported | self.values, self.weights, self.space.labels)

    @cached_property
    def representatives(self) -> tuple[Floats, Values]:
        weights, chosen = representatives(self.space.locate(self.values), self.weights)
        return weights, taken(self.values, chosen)

    @cached_property
    def distribution(self) -> Any:
        weights, values = self.representatives
        points = points_of(self.family.reported(values), self.space.labels)
        return self.family.predictive(weights, points, self.held)

    @property
    def parameters(self) -> dict[str, Any]:
        means, labels = self.posterior.mean, self.space.labels
        return {
            name: like(dict.fromkeys(labels[name]), means[name]) if name in labels else means[name]
            for name in self.family.reported(self._central)
        }

    @property
    def log_evidence(self) -> float | None:
        return None if self.forgetful else self.evidence

    @property
    def log_evidence_error(self) -> float | None:
        return None if self.forgetful else self.evidence_error

    @property
    def record(self) -> Record:
        record = super().record
        route = "a checked Laplace approximation"
        if self.passes:
            route = f"tempering in {self.passes} stage{'s' * (self.passes > 1)}"
        note = f"Sampled by {route}: effective sample size {self.effective_size:,.0f}"
        note += f", log evidence ± {self.evidence_error:.2g}." if not self.forgetful else "."
        return record._replace(iterations=1, notes=(*record.notes, note))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return DrawnErrors(self.family, self.held, self.parameters, self.posterior)

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        return [self.failure] * bool(self.failure)

    def one_belief(self, rng: np.random.Generator) -> Fit:
        drawn = taken(self.values, [rng.choice(len(self.weights), p=self.weights)])
        return PeakFit(self.family, self.prior, self.held, 0, 0, True, drawn, 0.0, 1, True, "map")

    def _refitted(self, held: Block, left_out: int, forget: float) -> HeldFit:
        rng, earlier = np.random.default_rng([self.seed, len(held)]), None
        if forget == 1:  # forgetting broadens the posterior, which old draws cannot follow
            points = self.space.locate(self.values, rng)
            sample = Sampled(points, self.weights, self.evidence, 0.0, 0.0, 0, self.failure)
            earlier = Target(self.space, self.family.likelihood(self.held, self.space)), sample
        settings = Settings("bayes", self.prior, self.seed)
        found = _sampled(self.family, held, settings, left_out, rng, earlier)
        return replace(found, forgetful=self.forgetful or forget < 1)


_NO_ERRORS = (
    "There are no standard errors, since the peak is on an edge or is not curved in every direction."
)


def fit_held(family: General, rows: Rows, settings: Settings) -> Fit:
    given = as_priors(settings.prior)
    read = _require_rows(_held(family, rows))
    prior = family.priors(given, read, settings.method)
    held = _require_rows(family.usable(read, Space(prior)))
    settings, left_out = settings._replace(prior=prior), len(read) - len(held)
    if settings.method != "bayes":
        return _peak(family, prior, held, settings, left_out, None)
    for option in ("start", "max_iterations", "tolerance"):
        if getattr(settings, option) is not None:
            raise DataError(f"The sampler tunes itself, so {option} is for method='ml' or 'map'.")
    return _sampled(family, held, settings, left_out, np.random.default_rng(settings.seed), None)


def _sampled(
    family: General,
    held: Block,
    settings: Settings,
    left_out: int,
    rng: np.random.Generator,
    earlier: tuple[Target, Sampled] | None,
) -> SampledFit:
    space = Space(settings.prior)
    target = Target(space, family.likelihood(held, space))
    found = sampled(target, rng, earlier)
    # The log-likelihood is reported at the mean, unless that lies off a ridge or between modes.
    mean = {k: np.tensordot(found.weights, v, 1)[None] for k, v in space.values(found.points).items()}
    trials = np.r_[space.locate(mean), found.points[:: len(found.points) // 200 + 1]]
    logs = target.terms(trials)[2]
    best = 0 if logs[0] >= np.median(logs) and not space.whole.any() else int(logs.argmax())
    values = space.values(np.r_[trials[[best]], found.points])
    weights = np.r_[0, found.weights / found.weights.sum()]
    shared = family, settings.prior, held, settings.seed, left_out, False, values, float(logs[best])
    figures = found.log_evidence, found.error, found.effective_size, found.warning
    return SampledFit(*shared, found.stages, not found.warning, weights, *figures)


def _peak(
    family: General,
    prior: Priors,
    held: Block,
    settings: Settings,
    left_out: int,
    earlier: Values | None,
) -> PeakFit:
    space = Space(prior)
    target = Target(space, family.likelihood(held, space))
    known = [earlier, family.hint(held) if settings.method == "ml" else None]
    hints = [space.locate(values) for values in known if values is not None]
    found = optimum(
        target,
        settings.method == "map",
        np.random.default_rng(settings.seed),
        None if settings.start is None else _located(settings.start, prior, space),
        np.vstack(hints) if hints else None,
        None if settings.tolerance is None else settings.tolerance * held.total_weight,
        settings.max_iterations,
    )
    point = found.point[None]
    shared = family, prior, held, settings.seed, left_out, False, space.values(point)
    value = float(target.terms(point)[2][0])
    return PeakFit(*shared, value, found.passes, found.converged, settings.method, found.root)


def _located(start: Any, prior: Priors, space: Space) -> Floats:
    """The coordinates of a dict of values, or of a distribution with such parameters."""
    if isinstance(start, Distribution):
        start = start.value if isinstance(start, Delta) else start.parameters
    usual = space.values(np.zeros((1, space.size)))
    try:
        values = {
            name: np.reshape(
                space.labels[name].index(start[name]) if name in space.labels else start[name],
                own.shape,
            ).astype(float)
            for name, own in usual.items()
        }
        return space.locate(values)
    except (LookupError, TypeError, ValueError):
        raise DataError(
            f"start must be a dict with a value for each of {listed(names_in(prior))}, in the shape "
            f"that its prior gives, not {start!r:.60}."
        ) from None


class _Blocks(NamedTuple):
    blocks: tuple[Block, ...]

    def merge(self, other: "_Blocks") -> "_Blocks":
        return _Blocks(self.blocks + other.blocks)


def _held(family: General, rows: Rows) -> Block:
    """A copy of every row with any weight and any value."""

    def kept(block: Block) -> _Blocks:
        if not rows.censored:
            return _Blocks((block.informative(),))
        block = _with_limits(block)
        return _Blocks((block.take(np.isfinite(block.cells[:, 0]) | np.isfinite(block.side["upper"])),))

    return joined(checked_fold(family, rows, kept, COLUMN_BLOCK).blocks)


def _with_limits(block: Block) -> Block:
    """Censored rows in the one form that any others can join."""
    return replace(block, side=dict(zip(("upper", "entry", "exit"), limits(block)[1:], strict=True)))


def _appended(old: Block, new: Block) -> Block:
    parts = [old, new] if old.side.keys() == new.side.keys() else [*map(_with_limits, (old, new))]
    if old.weights is not None or new.weights is not None:
        parts = [part.weighted(part.row_weights) for part in parts]
    return joined(parts)


def _require_rows(block: Block) -> Block:
    if not len(block):
        raise DataError("There are no usable rows: every one is empty, or has been forgotten.")
    return block
