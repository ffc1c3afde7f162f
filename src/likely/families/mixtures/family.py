"""Mixtures of any family."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from likely.arrays import Flags, Label
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.noise import is_noisy
from likely.data.rows import Rows
from likely.data.survey import Survey, survey
from likely.data.table import Table
from likely.distributions.mixture import Mixture
from likely.errors import DataError
from likely.families.base import Family, Fit, Record, Settings, checked_family
from likely.families.mixtures.background import background_of
from likely.families.mixtures.fit import MixtureFit
from likely.families.mixtures.member import Member
from likely.families.mixtures.noise import NoisyComponents
from likely.families.mixtures.normal_beliefs import NormalBeliefs
from likely.families.mixtures.scales import scales_of
from likely.families.mixtures.search import best_believed, likeliest, searched_rows
from likely.families.mixtures.wild import subsample, tamed
from likely.families.normal import normal
from likely.families.starts import aligned_start
from likely.families.support import COLUMN_BLOCK, guard, placing_errors
from likely.inference.ascent import Ascent, Peak, climb, default_tolerance, finished
from likely.inference.components import Components
from likely.inference.em import EM, NO_BACKGROUND
from likely.inference.evidence import settled
from likely.inference.search import sample_size
from likely.summaries.tally import Tally, tally_of

_ROWS_FOR_CHOICE = 2**17
_MOST_TALLIED = 2**16
_CREEPING = 1e-6  # a gain for each row and pass
_COLLAPSED = (
    "A component collapsed onto repeated or too few values, where the likelihood has no maximum, "
    "and no sound fit was found. It is held at the narrowest that the data's rounding allows. "
    "Try fewer components, or leave out columns that have only a few different values."
)


@dataclass(frozen=True, eq=False, repr=False)
class mixture(Family):
    """A `Mixture` of another family.

    Args:
        family: of each component.
        components: how many, or "auto" to choose by BIC, or under a prior, by the evidence.
        shared_covariance: whether normal components all have the same covariance.
        background: whether a broad last component takes the junk. `assign` numbers it -1.

    >>> from likely import fit
    >>> model = fit([0, 1, 2, 3, 20, 21, 22, 23, 24, 25], mixture(components=2))
    >>> model.distribution.weights.round(2)
    array([0.6, 0.4])
    """

    family: Family = field(default=normal())
    components: Any = "auto"
    _: KW_ONLY
    shared_covariance: bool = False
    background: bool = False

    takes = frozenset({"start", "max_iterations", "tolerance"})

    def __post_init__(self) -> None:
        checked_family(self.family)
        self.__dict__["components"] = checked_count(self.components)
        if self.shared_covariance and not isinstance(self.family, normal):
            raise DataError(f"shared_covariance is for normals, not for lk.{self.family.name}().")
        inner = self.family
        self.__dict__.update(
            reads=inner.reads, needs=inner.needs, takes=self.takes | inner.takes & {"noise"}
        )
        if inner == normal() and not self.shared_covariance:
            self.__dict__["methods"] = "ml", "map", "bayes"

    @property
    def side(self) -> dict[str, Any]:
        return self.family.side

    @property
    def per_row(self) -> bool:
        return self.family.per_row

    def for_table(self, table: Table, names: tuple[str, ...]) -> Family:
        return replace(self, family=self.family.for_mixture(table, names))

    def given(self, prior: Any) -> tuple[Family, Any]:
        if prior is not None:
            raise DataError(
                "A mixture scales its own prior to the data. Give method='bayes' alone."
            )
        return self, None

    def with_side(self, **side: Any) -> Family:
        return replace(self, family=self.family.with_side(**side))

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return self.family.known_labels(columns)

    def declares_labels(self, column: str) -> bool:
        return self.family.declares_labels(column)

    def for_rows(self, distribution: Any, block: Block) -> Any:
        return self.family.for_rows(distribution, block)

    def outside(self, block: Block) -> Flags | None:
        return self.family.outside(block)

    def fit(self, rows: Rows, settings: Settings) -> MixtureFit:
        found = self._surveyed(rows, settings)
        bulk = self._bulk(found, settings.seed)
        kind = self._kind(bulk, rows, settings)
        everything: Blocks = found.sample(found.room) if found.rows <= found.room else rows
        if kind.tallies and found.columns.each[0].high - found.columns.each[0].low < _MOST_TALLIED:
            _, values, weights = fold(everything, _tally, COLUMN_BLOCK)
            everything = Block(values[:, None], weights)
        junk = background_of(kind, found, kind.width) if self.background else NO_BACKGROUND
        regroup = everything is rows and found.has_empty and kind.groups_patterns
        em = EM(kind, everything, found.weight, junk, regroup)
        if bulk is found:
            em, ascent = self._begun(em, found, rows, settings)
        else:
            tame = EM(kind, bulk.sample(bulk.room), bulk.weight, junk)
            tame, ascent = self._begun(tame, bulk, rows, settings)
            em, points = replace(em, components=tame.components), ascent.next_points
            wary = Member.of(tame, points[0]).ready_for(found.kept)
            ascent = Ascent(wary.table.reshape(1, -1), found.weight)
        peak = _climbed(ascent, em, found.rows, settings)
        if settings.max_iterations is None:  # on small data, the search took most of the passes
            peak = peak._replace(passes=max(peak.passes, ascent.passes))
        if not np.isfinite(peak.objective):
            raise DataError(
                "Some rows are impossible under the start. Give a broader one, or none."
            )
        warning = _COLLAPSED if peak.flaw == np.inf else ""
        record = Record(found.rows, found.weight, peak.passes, peak.converged, warning)
        member = Member.of(em, peak.point)
        if noisy := isinstance(member.kind, NoisyComponents):
            member = replace(member, kind=member.kind.gaussians)
        fit = MixtureFit(
            self, member, peak.objective, record, settings.method, False, found.has_empty, noisy
        )
        if settings.method == "ml":
            return fit
        return replace(fit, log_likelihood=fit.predictor(rows.names).log_likelihood(everything))

    def _kind(self, found: Survey, rows: Rows, settings: Settings) -> Components:
        noisy = is_noisy(rows.side_names)
        if settings.method == "ml":
            kind = self.family.as_components(found, rows, self.shared_covariance)
            return NoisyComponents(kind) if noisy else kind
        scales, names = scales_of(found, rows.names), rows.names if rows.named else None
        kind = NormalBeliefs.first(scales, names, scales.floor)
        return NoisyComponents(kind) if noisy else kind

    def _bulk(self, found: Survey, seed: int) -> Survey:
        """The rows that set the scales and the start: no wild ones, if the model expects such."""
        if not (self.background or self.family.name == "student_t" or is_noisy(found.kept.side)):
            return found
        return tamed(found, len(found.columns.each), seed)

    def _begun(self, em: EM, found: Survey, rows: Rows, settings: Settings) -> tuple[EM, Ascent]:
        """EM under the prior that the data favour, if it has one, and where it is to begin."""
        rng, width = np.random.default_rng(settings.seed), em.components.width
        start = None if settings.start is None else self._start(settings.start, rows)
        if settings.method == "ml":
            if start is not None:
                return em, Ascent(em.point(start)[None], found.weight)
            size = (
                found.rows if self.family.mixes_all_rows else searched_rows(width, self.components)
            )
            return em, likeliest(em, found, self.components, size, rng)
        sample = subsample(found, searched_rows(width, "auto"))
        trial = replace(em, rows=sample, weight=sample.total_weight, regroup=False)
        if start is not None:
            best = settled(trial, em.point(start), len(start.components))
        else:
            best = best_believed(trial, sample, self.components, rng)
        kind: Any = best.em.components
        noisy = isinstance(kind, NoisyComponents)
        kind = replace(kind.gaussians if noisy else kind, variational=settings.method == "bayes")
        kind = NoisyComponents(kind) if noisy else kind
        return replace(em, components=kind), Ascent(best.point[None], em.weight)

    def _surveyed(self, rows: Rows, settings: Settings) -> Survey:
        width = len(rows.names)
        if self.family.mixes_all_rows:
            room = 2**62
        elif settings.start is not None:
            room = sample_size(width, 1)
        elif self.components == "auto":
            room = max(min(_ROWS_FOR_CHOICE, 2**23 // width), sample_size(width, 8))
        else:
            room = sample_size(width, self.components)
        inner = self.family
        found = placing_errors(
            inner, rows, lambda: survey(rows, width, room, settings.seed, lambda b: guard(inner, b))
        )
        if not found.rows:
            raise DataError("There are no usable rows: every cell to be fitted is empty.")
        return found

    def _start(self, start: Any, rows: Rows) -> Mixture:
        start = aligned_start(start, Mixture, rows)
        if self.background and isinstance(start.components[-1], Mixture):  # an earlier background
            start = Mixture(start.weights[:-1] / start.weights[:-1].sum(), start.components[:-1])
        if self.components not in ("auto", len(start.components)):
            raise DataError(
                f"start has {len(start.components)} components, but the family {self.components}."
            )
        return start


@dataclass(frozen=True, eq=False, repr=False)
class Lone(Family):
    """A family on columns for which EM does the work, as for a mixture of one."""

    family: Family

    one_column, takes = False, mixture.takes

    def __post_init__(self) -> None:
        self.__dict__["takes"] = self.takes | self.family.takes & {"noise"}

    @property
    def name(self) -> str:
        return self.family.name

    def fit(self, rows: Rows, settings: Settings) -> Fit:
        start = settings.start and Mixture([1], [settings.start])
        fit = mixture(self.family, 1).fit(rows, settings._replace(start=start))
        if fit.record.warning:
            raise DataError(
                "The fit collapses: most rows are tied, or lie exactly on a line or plane, so the "
                "likelihood has no maximum. Leave out a column, or use lk.robust()."
            )
        return replace(fit, family=self, lone=True).informed(rows, 0.0)


def checked_count(count: Any) -> int | str:
    if isinstance(count, Integral) and not isinstance(count, bool) and int(count) > 0:
        return int(count)
    if not (isinstance(count, str) and count == "auto"):
        raise DataError(f"components must be 'auto' or a whole number above 0, not {count!r}.")
    return count


def _tally(block: Block) -> Tally:
    block = block.informative()
    return tally_of(block.cells[:, 0], block.weights)


def _climbed(ascent: Ascent, em: EM, rows: int, settings: Settings) -> Peak:
    size = em.components.free_parameters(em.table(ascent.next_points).shape[1])
    tolerance = default_tolerance(rows, size) if settings.tolerance is None else settings.tolerance
    peak = finished(ascent, em, tolerance, settings.max_iterations)
    by_default = settings.tolerance is None and settings.max_iterations is None
    if by_default and not peak.converged and isinstance(em.components, NoisyComponents):
        # Where noise explains all the spread in some direction, EM only ever creeps toward 0.
        last = climb(Ascent(peak.point[None], em.weight), em, _CREEPING, 20)
        return last._replace(passes=peak.passes + last.passes)
    return peak
