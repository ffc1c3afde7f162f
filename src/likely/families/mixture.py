"""Mixtures of any family, by maximum likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from likely.arrays import Flags, Label
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.rows import Rows
from likely.data.survey import Survey, survey
from likely.distributions.mixture import Mixture
from likely.errors import DataError
from likely.families.base import Family, Fit, Record, Settings, checked_family
from likely.families.normal import normal
from likely.families.starts import aligned_start
from likely.families.support import COLUMN_BLOCK, guard, placing_errors
from likely.inference.ascent import Ascent, Peak, default_tolerance, finished
from likely.inference.choice import MOST_COMPONENTS, best_by_bic
from likely.inference.em import EM
from likely.inference.search import Search, sample_size
from likely.summaries.tally import Tally, tally_of

_ROWS_FOR_CHOICE = 2**17
_MOST_TALLIED = 2**16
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
        components: how many, or "auto" to choose by BIC.
        shared_covariance: whether normal components all have the same covariance.

    >>> from likely import fit
    >>> model = fit([0, 1, 2, 3, 20, 21, 22, 23, 24, 25], mixture(components=2))
    >>> model.distribution.weights.round(2)
    array([0.6, 0.4])
    """

    family: Family = field(default=normal())
    components: Any = "auto"
    _: KW_ONLY
    shared_covariance: bool = False

    takes = frozenset({"start", "max_iterations", "tolerance"})

    def __post_init__(self) -> None:
        checked_family(self.family)
        count = self.components
        if isinstance(count, Integral) and not isinstance(count, bool) and int(count) > 0:
            self.__dict__["components"] = int(count)
        elif not (isinstance(count, str) and count == "auto"):
            raise DataError(f"components must be 'auto' or a whole number above 0, not {count!r}.")
        if self.shared_covariance and not isinstance(self.family, normal):
            raise DataError(f"shared_covariance is for normals, not for lk.{self.family.name}().")
        self.__dict__.update(reads=self.family.reads, needs=self.family.needs)

    @property
    def side(self) -> dict[str, Any]:
        return self.family.side

    def for_columns(self, names: tuple[str, ...], named: bool) -> Family:
        return replace(self, family=self.family.for_mixture(names, named))

    def with_side(self, **side: Any) -> Family:
        return replace(self, family=self.family.with_side(**side))

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return self.family.known_labels(columns)

    def for_rows(self, distribution: Any, block: Block) -> Any:
        return self.family.for_rows(distribution, block)

    def outside(self, block: Block) -> Flags | None:
        return self.family.outside(block)

    def fit(self, rows: Rows, settings: Settings) -> Fit:
        found = self._surveyed(rows, settings)
        kind = self.family.as_components(found, rows, self.shared_covariance)
        everything: Blocks = rows
        if found.rows <= found.room:
            everything = found.sample(found.room)
        if kind.tallies and found.columns.each[0].high - found.columns.each[0].low < _MOST_TALLIED:
            _, values, weights = fold(everything, _tally, COLUMN_BLOCK)
            everything = Block(values[:, None], weights)
        regroup = everything is rows and found.has_empty and kind.groups_patterns
        em = EM(kind, everything, found.weight, regroup)
        if settings.start is None:
            ascent = self._searched(em, found, np.random.default_rng(settings.seed))
        else:
            ascent = Ascent(em.point(self._start(settings.start, rows))[None], found.weight)
        tolerance = settings.tolerance
        tolerance = default_tolerance(found.rows) if tolerance is None else tolerance
        peak = finished(ascent, em, tolerance, settings.max_iterations)
        if settings.max_iterations is None:  # on small data, the search took most of the passes
            peak = peak._replace(passes=max(peak.passes, ascent.passes))
        return self._fit_at(peak, em, found)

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

    def _searched(self, em: EM, found: Survey, rng: np.random.Generator) -> Ascent:
        kind, auto = em.components, self.components == "auto"
        size = sample_size(kind.width, 12 if auto else self.components)
        size = found.rows if self.family.mixes_all_rows else size
        small = isinstance(em.rows, Block) and len(em.rows) <= size
        sample = em.rows if isinstance(em.rows, Block) and small else found.sample(size)
        search = Search(EM(kind, sample, found.weight), sample, rng)
        distinct = _distinct_rows(sample, MOST_COMPONENTS if auto else self.components)
        if auto:
            judge = (
                em if isinstance(em.rows, Block) else EM(kind, found.sample(found.room), em.weight)
            )
            judged = found.rows if judge is em else found.room
            ascent = best_by_bic(search, judge, distinct, judged, found.rows)
            small = judge is em
        elif distinct < self.components:
            raise DataError(
                f"{self.components} components need as many distinct rows, but there are only "
                f"{distinct}. Ask for fewer components."
            )
        else:
            ascent = search.best(self.components)
        return ascent if small else Ascent(ascent.next_points, found.weight)

    def _start(self, start: Any, rows: Rows) -> Mixture:
        start = aligned_start(start, Mixture, rows)
        if self.components not in ("auto", len(start.components)):
            raise DataError(
                f"start has {len(start.components)} components, but the family {self.components}."
            )
        return start

    def _fit_at(self, peak: Peak, em: EM, found: Survey) -> "MixtureFit":
        if not np.isfinite(peak.objective):
            raise DataError(
                "Some rows are impossible under the start. Give a broader one, or none."
            )
        distribution = em.distribution(peak.point)
        count = len(distribution.components)
        warning = _COLLAPSED if peak.flaw == np.inf else ""
        record = Record(found.rows, found.weight, peak.passes, peak.converged, warning)
        free = em.components.free_parameters(count) + count - 1
        return MixtureFit(self, distribution, peak.objective, free, record)


@dataclass(frozen=True)
class MixtureFit(Fit):
    family: mixture
    distribution: Mixture
    log_likelihood: float
    free_parameters: int
    record: Record

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        first = self.distribution.components[0]
        if self.family.reads == "labels" and hasattr(first, "labels"):
            return {0: first.labels}
        return super().labels


def _tally(block: Block) -> Tally:
    block = block.informative()
    return tally_of(block.cells[:, 0], block.weights)


def _distinct_rows(sample: Block, enough: int) -> int:
    """How many rows differ, counting no further than `enough`."""
    rows = np.nan_to_num(sample.cells, nan=np.inf)
    for part in (rows[: 2 * enough], rows):
        if (distinct := len(set(map(tuple, part.tolist())))) >= enough:
            break
    return min(distinct, enough)
