"""A table whose columns have been read, and its fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.core.estimator import Estimator, Fit, Record
from likely.core.forms import Form
from likely.core.profile.profile import Profile
from likely.core.request import Request
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.cells.dates import DateSpelling
from likely.data.fold import Blocks, fold
from likely.data.holding import Thinned
from likely.data.rows import Rows
from likely.data.survey import EVENLY
from likely.distributions.composite.mixture import Mixture
from likely.errors import DataError
from likely.inference.em.components import Each, Sums
from likely.kernels.tiles import block_rows
from likely.models.mixture.posterior import MixturePosterior
from likely.models.table import boosting, description
from likely.models.table.audit.fingerprint import NO_FINGERPRINT, Fingerprint, row_hashes
from likely.models.table.beliefs import beliefs_of
from likely.models.table.boosted import NO_TREES, Boosted
from likely.models.table.calibration import calibrated, recounted
from likely.models.table.chain.drawing import Synthesizer
from likely.models.table.chain.synthesis import Synthesis
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.date import Date
from likely.models.table.distribution import Decoded, TableDistribution
from likely.models.table.encoding import Encoding
from likely.models.table.ensemble import Ensemble
from likely.models.table.latent import LatentMixture
from likely.models.table.predictor import TablePredictor
from likely.models.table.profile.making import PROFILED_ROWS, profile_of, profile_with
from likely.models.table.ruled import Ruled
from likely.models.table.rules import NO_RULES, Rules
from likely.models.table.search import fit_ensemble
from likely.models.table.sketch import sketch_of
from likely.models.table.updating import NO_BACKLOG, Backlog, Rehearsal, grown, read_in, reread
from likely.models.trees import Conditionals
from likely.outlines import Outline
from likely.registry import saveable
from likely.summaries.moments import Columns


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ReadTable(Estimator):
    """What `lk.table` is once its columns have been read."""

    names: tuple[str, ...]
    columns: tuple[ColumnType, ...]
    components: int | str
    rules: Rules = NO_RULES
    finds_rules: bool = True
    reference: Columns = field(default=EVENLY, metadata={"saved": False})  # for the search
    left_out: dict[str, str] = field(default_factory=dict, metadata={"saved": False})
    forms: dict[str, Form] = field(default_factory=dict, metadata={"saved": False})

    name, methods = "table", ("bayes",)
    takes = frozenset({"max_iterations", "tolerance"})

    def checks(self) -> dict[str, bool]:
        width, counts = len(self.columns), [len(column.labels) for column in self.columns]
        return {
            "names": len(set(self.names)) == len(self.names) == width,
            "components": self.components == "auto" or isinstance(self.components, int),
            "rules": not self.rules
            or (
                self.rules.labels.tolist() == list(map(bool, counts))
                and all(rule.suits(counts) for rule in self.rules)
            ),
        }

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.columns)

    @property
    def dates(self) -> Mapping[str, DateSpelling]:
        pairs = zip(self.names, self.columns, strict=True)
        return {name: column.spelling for name, column in pairs if isinstance(column, Date)}

    @property
    def optional(self) -> tuple[str, ...]:
        pairs = zip(self.names, self.columns, strict=True)
        return tuple(name for name, column in pairs if column.kind in ("date", "constant"))

    def checked_prior(self, prior: Any) -> None:
        if prior is not None:
            raise DataError("The table model scales its own prior to the data, and takes no other.")

    def spans(self, width: int) -> bool:
        return width == len(self.columns)

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        pairs = zip(columns, self.columns, strict=True)
        return {name: column.labels for name, column in pairs if column.labels}

    def fit(self, rows: Rows, request: Request) -> Fit:
        fit = self.searched(rows, request, False)
        trees = boosting.boosted(rows, fit.predictor(self.names), request.seed)
        fit = replace(fit, trees=trees, synthesis=Synthesis.of(rows, fit.ruled))
        return fit.with_rows(rows, fit.record.rows, None)

    def searched(self, rows: Blocks, request: Request, sketched: bool) -> "TableFit":
        """The fit, but for its trees, its log-likelihood and its profile."""
        found = fit_ensemble(
            rows, self.encoding, self.names, self.components, request, self.reference
        )
        estimator = replace(self, columns=recounted(self.encoding, found.sample), reference=EVENLY)
        sketch = sketch_of(found.sample, found.ensemble.best) if sketched else None
        return TableFit(estimator, replace(found.ensemble, sketch=sketch), 0.0, found.record)


@saveable
@dataclass(frozen=True)
class TableFit(Fit):
    """Column types and rules, around mixtures of the columns' latent variables, and trees."""

    estimator: ReadTable
    ensemble: Ensemble
    log_likelihood: float
    record: Record
    backlog: Backlog = NO_BACKLOG
    profile: Profile | None = None  # a model of format 1 has none
    synthesis: Synthesis | None = None  # likewise
    trees: Boosted = NO_TREES
    fingerprint: Fingerprint = NO_FINGERPRINT

    method = "bayes"

    def checks(self) -> dict[str, bool]:
        encoding = Encoding(self.estimator.columns)
        layout = len(encoding.numbers), tuple(encoding.state_counts)
        return {
            "ensemble": beliefs_of(self.ensemble.best).layout == layout,
            "synthesis": not self.synthesis or self.synthesis.suits(encoding.columns),
            "profile": not self.profile
            or self.profile.suits([len(c.labels) for c in encoding.columns]),
            "trees": self.trees.suits(self.estimator.columns),
        }

    @cached_property
    def ruled(self) -> Ruled:
        return Ruled(
            self.estimator.rules, calibrated(self.estimator.encoding, self.ensemble.mixture)
        )

    @cached_property
    def synthesizer(self) -> Synthesizer:
        return Synthesizer(self.estimator.names, self.ruled, self.ensemble, self.synthesis)

    @cached_property
    def distribution(self) -> Any:
        mixture, membership = self.ensemble.mixture, self.ensemble.membership
        whole = self._decoded(mixture, membership)
        if len(self.estimator.names) > 1:
            return whole.following(self.synthesizer.plain_rows) if self.synthesis else whole
        column = whole.marginal(0)
        if self.labels or not (column.discrete or self.estimator.encoding.state_counts):
            return Mixture(whole.weights, [group.marginal(0) for group in whole.components])
        return column

    @cached_property
    def drawn_components(self) -> TableDistribution:
        return self._decoded(self.ensemble.groups, np.arange(self.ensemble.group_count))

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "weights": self.drawn_components.weights,
            "components": self.drawn_components.components,
        }

    @property
    def free_parameters(self) -> int:
        return self.ensemble.free_parameters

    @property
    def posterior(self) -> MixturePosterior:
        return MixturePosterior(self.ensemble.best)

    @property
    def uncertainty(self) -> Uncertainty:
        raise DataError(
            "The table model averages several mixtures, so it has no standard errors. Its "
            "predictions carry its uncertainty. For fixed parameters, fit lk.mixture()."
        )

    def merge(self, other: Any) -> Fit:
        raise DataError(
            "Table models cannot be merged, since each has its own scales and groups. "
            "Update one with the other's rows, or fit all the rows."
        )

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        return {
            at: column.labels for at, column in enumerate(self.estimator.columns) if column.labels
        }

    @property
    def types(self) -> Mapping[int, str]:
        return {at: column.kind for at, column in enumerate(self.estimator.columns)}

    @property
    def rules(self) -> Sequence[object]:
        return self.estimator.rules.members

    @property
    def width(self) -> int:
        return len(self.estimator.columns)

    def predictor(self, names: tuple[str, ...]) -> TablePredictor:
        return TablePredictor(
            names, self.ruled, self.ensemble, self.trees, self.synthesis, self.fingerprint
        )

    def importance(self, column: int) -> Floats:
        if self.width > boosting.MOST_COLUMNS:
            raise DataError(f"importance is for tables of at most {boosting.MOST_COLUMNS} columns.")
        if not self._telling:
            return super().importance(column)
        trees = self._telling.columns[column]
        return trees.importance[: self.width] if trees else np.zeros(self.width)

    @cached_property
    def _telling(self) -> Conditionals | None:
        return self.trees.conditionals or boosting.imitation(self.predictor(self.estimator.names))

    def described(self, names: tuple[str, ...]) -> Outline:
        return description.described(names, self.ruled, self.ensemble)

    @property
    def notes(self) -> tuple[str, ...]:
        return description.notes(self.estimator.names, self.ruled, self.ensemble)

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        return replace(self, ensemble=self.ensemble.drawn(rng), trees=self.trees.drawn(rng))

    def faded(self, forget: float) -> "TableFit":
        if forget == 1:
            return self
        ensemble, columns = self.ensemble.faded(forget), self.estimator.columns
        return TableFit(
            replace(self.estimator, columns=tuple(column.faded(forget) for column in columns)),
            ensemble,
            self.log_likelihood * forget,
            self.record._replace(weight=ensemble.best.weight),
            self.backlog.faded(forget),
            self.profile and self.profile.faded(forget),
            self.synthesis and self.synthesis.faded(forget),
            self.trees.faded(forget),
            Fingerprint(self.fingerprint.sums * forget),
        )

    def update(self, rows: Rows, forget: float) -> Fit:
        earlier = self.faded(forget)
        estimator, old = earlier.estimator, earlier.record
        new = read_in(rows, Ruled(estimator.rules, estimator.encoding))
        record = Record(old.rows + new.rows, old.weight + new.weight)
        backlog = earlier.backlog.after(new)
        estimator = replace(estimator, columns=new.ruled.encoding.columns, rules=new.ruled.rules)
        if (
            backlog.is_due(record.weight)
            or new.ruled.encoding.width > earlier.estimator.encoding.width
        ):
            both = Rehearsal.of(earlier.ruled, earlier.ensemble, rows, new.rows)
            ruled = reread(both, new.ruled, estimator.names, estimator.finds_rules)
            estimator = replace(estimator, columns=ruled.encoding.columns, rules=ruled.rules)
            fit = replace(estimator.searched(both, Request("bayes"), True), record=record)
        else:
            fit = TableFit(
                estimator, grown(earlier.ensemble, estimator.encoding, rows), 0.0, record, backlog
            )
        names = estimator.names
        trees = boosting.updated(rows, earlier.predictor(names), fit.predictor(names))
        fit = replace(fit, trees=trees, synthesis=earlier.synthesizer.updated(rows, fit.ruled))
        return fit.with_rows(rows, new.rows, earlier)

    def with_rows(self, rows: Blocks, count: int, earlier: "TableFit | None") -> "TableFit":
        """The fit with the log-likelihood and profile of these `count` rows, and any earlier."""
        encoding, mixture = self.estimator.encoding, self.ensemble.mixture

        def of_block(block: Block) -> Each:
            logs = mixture.log_density(encoding.encode(block.cells))
            logs += encoding.log_factors(block.cells)
            total = Sums(np.sum(logs * block.row_weights, keepdims=True))
            fingerprint = Fingerprint.of(row_hashes(block.cells))
            return Each((total, Thinned.of(block, PROFILED_ROWS / count), fingerprint))

        total, sample, fingerprint = fold(
            rows, of_block, block_rows(len(mixture.weights), encoding.width)
        )
        fit = replace(self, log_likelihood=float(total.values[0]), fingerprint=fingerprint)
        if earlier is None:
            return replace(fit, profile=profile_of(sample, encoding.columns))
        return replace(
            fit,
            log_likelihood=earlier.log_likelihood + fit.log_likelihood,
            fingerprint=earlier.fingerprint.merge(fingerprint),
            profile=earlier.profile and profile_with(earlier.profile, sample, encoding.columns),
        )

    def _decoded(self, mixture: LatentMixture, membership: Any) -> TableDistribution:
        groups = [
            Decoded.of(
                self.estimator.names, self.ruled, mixture.take(membership == group).distribution
            )
            for group in range(self.ensemble.group_count)
        ]
        return TableDistribution(np.minimum(np.bincount(membership, mixture.weights), 1), groups)
