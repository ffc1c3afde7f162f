"""Which panels suit a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.core.groups import FitByGroup
from likely.core.model import Model
from likely.data.block import Block
from likely.plots.canvas import Panel
from likely.plots.columns import column_panel, qq_panel
from likely.plots.drawing import Drawing
from likely.plots.groups import group_panels
from likely.plots.likelihood import likelihood_panel
from likely.plots.pairs import pair_panel
from likely.plots.posteriors import MOST_PANELS, posterior_panels, scalar_panel, scalars
from likely.plots.reading import is_censored, model_subject, row_distribution, with_outliers
from likely.plots.relations import Relations, relations
from likely.plots.subject import Subject
from likely.plots.survival import survival_panel

KINDS = "fit", "qq", "posterior", "likelihood", "groups"
_MANY_GROUPS = 200  # beyond which their estimates say more than their densities
_PAIRS = {3: 3, 5: 3, 6: 3, 7: 5}  # for so many columns, to fill the grid


@dataclass(frozen=True)
class Views:
    """The ways to look at one model. `level` is the tail probability of an outlier."""

    model: Model
    rows: Block | None
    level: float = 0.001

    @cached_property
    def groups(self) -> dict[str, "Views"]:
        """With `by`, those of the largest groups, each with its own rows."""
        model, rows = self.model, self.rows
        if not model._schema.by:
            return {}
        each, found = list(enumerate(model.groups.items())), {}
        largest = sorted(each, key=lambda entry: -entry[1][1].total_weight)[:MOST_PANELS]
        for code, (label, group) in sorted(largest, key=lambda entry: entry[0]):
            taken = rows and (rows.take(rows.cells[:, -1] == code) or None)
            if taken is not None and row_distribution(group) is not None:
                taken = model._asking.predictor.for_group(code, taken)
            elif taken is not None:
                taken = replace(taken, cells=taken.cells[:, :-1])
            found[f"{model._schema.by} = {label}"] = Views(group, taken, self.level)
        return found

    @cached_property
    def draws_itself(self) -> bool:
        """Whether the model has a `Drawing` of its own."""
        return not self.is_likelihood and self._one_distribution._drawing is not None

    @property
    def is_likelihood(self) -> bool:
        """Whether the model weighs rows, but has no distribution of them."""
        return self._one_distribution is None

    @property
    def apart(self) -> bool:
        """Whether there are groups that cannot share a panel."""
        return bool(self.groups) and (self.draws_itself or self.is_likelihood)

    @cached_property
    def subject(self) -> Subject:
        rows, model = self.rows, self.model
        if self.draws_itself or self.is_likelihood:
            return Subject(model.columns, {} if rows is None else rows.labels, [], rows)
        return model_subject(model, rows, self.level)

    def panels(self, kind: str, columns: Sequence[int] | None = None) -> list[Panel]:
        if kind == "groups":
            return group_panels(self.model)
        if self.apart or (self.groups and kind in ("posterior", "likelihood")):
            most = max(MOST_PANELS // len(self.groups), 1)
            return [
                panel._replace(title=name, description=f"{panel.description}, for {name}")
                for name, views in self.groups.items()
                for panel in views.panels(kind, columns)[:most]
            ]
        if kind == "posterior":
            return posterior_panels(self.model)
        if kind == "likelihood":
            return likelihood_panel(self.model, self.rows)
        if self.draws_itself:
            return (
                self._drawing.panels(columns) if kind == "fit" else self._drawing.residual_panel()
            )
        if self.is_likelihood and self.rows is None:
            return []
        return subject_panels(self.subject, kind, columns)

    def usual_panels(self, columns: Sequence[int] | None = None) -> list[Panel]:
        """The fit, and where that leaves room, its checks and its parameters."""
        fit = self.model._fit
        compared = isinstance(fit, FitByGroup) and (fit.newcomer or len(fit.groups) > _MANY_GROUPS)
        if compared and not columns and (panels := group_panels(self.model)):
            few = len(fit.groups) <= MOST_PANELS and self.rows is not None
            return panels + (self.panels("fit") if few else [])
        panels = self.panels("fit", columns)
        count = len(columns) if columns else len(self.model.columns) - bool(self.groups)
        if (count == 1 or self.draws_itself) and not self.apart:
            panels += self.panels("qq", columns)
        few = count == 1 and len(self.subject.parts) == 1
        if self.is_likelihood:
            panels += self.parameter_panels()
        elif few and not columns and len(more := self.parameter_panels()) < 6:
            panels += more
        elif self.draws_itself and not (columns or self.groups) and len(panels) < 6:
            panels += self.panels("posterior")[:6]
        if panels:
            return panels
        estimates = (each.model.posterior for each in self.groups.values() or [self])
        return [scalar_panel(*pair) for estimate in estimates for pair in scalars(estimate)]

    def parameter_panels(self) -> list[Panel]:
        """Those of the posterior and the likelihood, unless the parameters are a whole table."""
        one = next(iter(self.groups.values()), self).model
        if one._fit.described(one._schema.names) or "components" in one.parameters:
            return []
        return self.panels("posterior") + self.panels("likelihood")

    @cached_property
    def _one_distribution(self) -> Any:
        return row_distribution(next(iter(self.groups.values()), self).model)

    @cached_property
    def _drawing(self) -> Drawing:
        rows = self.rows and with_outliers(self.rows, self.model, self.level)
        return self._one_distribution._drawing(self.model._asking.predictor, rows)


def subject_panels(subject: Subject, kind: str, columns: Sequence[int] | None) -> list[Panel]:
    """For "fit", the most telling pairs of columns and then each column."""
    shown = [at for at in columns or () if at < len(subject.names)] or range(len(subject.names))
    if subject.rows is not None and is_censored(subject.rows):
        alone = [column_panel(replace(subject, rows=None), 0)] if subject.parts else []
        return [survival_panel(subject, subject.rows), *alone] * (kind == "fit")
    if kind == "qq":
        return [panel for at in shown[:MOST_PANELS] for panel in qq_panel(subject, at)]
    if subject.is_tally and columns is None:
        return [column_panel(subject.as_proportions(), 0)]
    pairs: list[tuple[int, ...]] = [tuple(shown)] * (len(shown) == 2)
    if len(shown) > 2:
        found = relations(subject.examples, shown, subject.labels)
        pairs = telling_pairs(subject, found, _PAIRS.get(len(shown), 4))
    each = [column_panel(subject, at) for at in shown[: MOST_PANELS + 1]]
    return [pair_panel(subject, *pair) for pair in pairs] + each


def telling_pairs(subject: Subject, related: Relations, count: int) -> list[tuple[int, ...]]:
    """The most related, with two numbers preferred, and no column in too many of them."""
    every = related.strongest()
    uses, found = np.zeros(len(subject.names)), list[tuple[int, ...]]()

    def worth(entry: tuple[int, int, float]) -> float:
        *pair, strength = entry
        labels = sum(at in subject.labels for at in pair)
        return (abs(strength) + 0.05) * 0.7**labels * 0.75 ** uses[pair].sum()

    while every and len(found) < count:
        every.remove(best := max(every, key=worth))
        found.append(best[:2])
        uses[list(best[:2])] += 1
    return found
