"""A regression with a family: what each predictor does, and how well the model matches the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.data.block import Block
from likely.data.censored import is_censored, limits
from likely.data.holding import subsample
from likely.distributions.scalar.normal import Normal
from likely.models.regression.conditional import LinkedLine
from likely.models.regression.linked_predictor import LinkedPredictor
from likely.models.regression.passes import usable
from likely.models.regression.plots import (
    BAND,
    DOTS,
    LEVEL,
    LINE,
    draw_band,
    draw_bars,
    positions_along,
    usual_row,
)
from likely.models.regression.row_mixture import RowMixture
from likely.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    Key,
    Panel,
    name_axes,
    name_ticks,
    percent,
    remark,
)
from likely.plots.columns import quantile_panel
from likely.plots.drawing import Drawing
from likely.plots.pairs import dots, rings
from likely.plots.spans import Span, span_around
from likely.plots.survival import surviving
from likely.summaries.ordered import ordered

_SEEN = Key("data, in groups of rows", GREY, "dot")
_THIRDS = "shortest", "middle", "longest"


class LinkedLines(Drawing):
    """The panels of one regression. They are for one trial, or one unit of exposure."""

    def __init__(self, predictor: Any, rows: Block | None) -> None:
        self.predictor, self.terms, self.link = predictor, predictor.terms, predictor.line.link
        whole = rows and usable(self.terms, rows)[0]
        self.rows, self.name = whole or None, predictor.names[self.terms.target]
        self.censored = self.rows is not None and is_censored(self.rows.side)

    @staticmethod
    def predictor_of(distribution: LinkedLine) -> LinkedPredictor:
        return LinkedPredictor(distribution)

    def panels(self, columns: Sequence[int] | None = None) -> list[Panel]:
        """With several predictors, each panel holds the others at their usual values."""
        predictors, names = self.terms.predictors, self.predictor.names
        shown = [at for at in columns or predictors if at in predictors]
        panels = [
            Panel(partial(self._along, at), f"{self.name} against {names[at]}") for at in shown
        ]
        if self.rows is not None and (columns is None or not shown):
            check = self._survival if self.censored else self._calibration
            panels.insert(
                0, Panel(partial(check, self.rows), f"{self.name} against its prediction")
            )
        return panels

    def residual_panel(self) -> list[Panel]:
        """Of Dunn and Smyth's randomised quantile residuals, which are normal for any family."""
        if self.rows is None or self.censored or self._of_chances:
            return []
        seen = ordered(-scipy.special.ndtri(self._places(self.rows)), self.rows.weights)
        span = span_around(np.r_[seen.values, -2.5, 2.5])
        return [quantile_panel(Normal(0, 1), seen, "quantile residual", span)]

    @cached_property
    def _examples(self) -> Block:
        """Few enough rows to draw, or without data, some that the model makes up."""
        rng, labels = np.random.default_rng(0), self.predictor.labels
        if self.rows is not None:
            return subsample(self.rows, DOTS, rng)
        blank = Block(np.full((1000, len(self.terms.columns)), np.nan), labels=labels)
        return Block(self.predictor.fill(blank, rng), labels=labels)

    @cached_property
    def _of_chances(self) -> bool:
        """Whether the target is a label, or one trial."""
        if self.link.outcomes:
            return True
        _, mixture = next(
            self.predictor.line.mixtures(self._varied(0, self._examples.cells[:1, 0]))
        )
        return mixture.parts.discrete and bool(np.all(mixture.parts.support[1] <= 1))

    @property
    def _outcomes(self) -> list[tuple[str, str]]:
        """The name and colour of each curve."""
        if len(outcomes := self.link.outcomes) > 2:
            return list(zip(map(str, outcomes), COLOURS, strict=False))
        return [(f"chance of {outcomes[1]}" if outcomes else LINE.label, BLUE)]

    def _varied(self, at: int, values: Any) -> Block:
        cells = np.tile(usual_row(self._examples, self.terms), (len(values), 1))
        cells[:, at] = values
        return Block(cells, labels=self._examples.labels)

    def _expected(self, rows: Block) -> Floats:
        """(curves, rows)."""
        if not self.link.outcomes:
            return self.predictor.each(rows, RowMixture.mean)[None]
        chances = self.predictor.each(rows, RowMixture.probabilities).T
        return chances[1:] if len(chances) == 2 else chances

    def _observed(self, rows: Block) -> Floats:
        """As `_expected`."""
        cells, count = rows.cells[None, :, self.terms.target], len(self.link.outcomes)
        return (cells == np.arange(count)[:, None]).astype(float) if count > 2 else cells

    def _places(self, rows: Block) -> Floats:
        """Each target's chance of being exceeded, with ties broken at random."""
        rng = np.random.default_rng(0)

        def placed(own: RowMixture) -> Floats:
            values = own.targets.cells[:, 0]
            with np.errstate(all="ignore"):
                tied = own.weights @ np.exp(own.parts._log_at(values) + 0 * own.linear[0])
            return own.sf(values) + rng.random(len(values)) * tied

        return np.clip(self.predictor.each(rows, placed), 1e-300, 1 - 1e-16)

    def _along(self, at: int, ax: Any) -> Iterator[Key]:
        labels = self.terms.labels.get(at)
        across, x, values = positions_along(ax, self._examples, at, labels, self.rows is not None)
        places = np.full(len(labels or ()), np.nan)
        if labels:
            places[values] = x
        own = self._examples.cells[:, at]
        where = places[own.astype(int)] if labels else own
        draw = self._chances_along if self._of_chances else self._values_along
        yield from draw(ax, at, across, x, self._varied(at, values), where)
        across.apply(ax, "x")
        name_axes(ax, self.predictor.names[at], self.name)
        if labels:
            name_ticks(ax.xaxis, [labels[code] for code in values])
        if len(self.terms.predictors) > 1 and not ax.get_title("right"):
            remark(ax, "other predictors held equal")

    def _chances_along(
        self, ax: Any, at: int, across: Span, x: Floats, grid: Block, where: Floats
    ) -> Iterator[Key]:
        """A dot is the curve, plus the mean residual of some neighbouring rows."""
        rows, labelled = self._examples, at in self.terms.labels
        curves = self._expected(grid)
        for (name, colour), curve in zip(self._outcomes, curves, strict=False):
            if labelled:
                ax.hlines(curve, x - 0.35, x + 0.35, color=colour, linewidth=1.8)
            else:
                ax.plot(x, curve, color=colour, linewidth=1.8)
            yield Key(name, colour)
        if self.rows is not None:
            trials = np.maximum(rows.side.get("trials", 1), 1)
            residuals = (self._observed(rows) - self._expected(rows)) / trials
            moved = self._expected(self._varied(at, rows.cells[:, at])) + residuals
            weights = rows.row_weights * trials
            groups = rows.cells[:, at].astype(int) if labelled else _groups(where, weights)
            centres, *heights = _means(groups, weights, where, *moved)
            for (_, colour), own in zip(self._outcomes, heights, strict=False):
                ax.scatter(
                    centres, np.clip(own, 0, 1), 20, colour if heights[1:] else GREY, zorder=3
                )
            yield _SEEN
        ax.set_ylim(0, min(ax.get_ylim()[1], 1) * 1.03)
        ax.yaxis.set_major_formatter(percent)

    def _values_along(
        self, ax: Any, at: int, across: Span, x: Floats, grid: Block, where: Floats
    ) -> Iterator[Key]:
        """A dot has the same place in its distribution here as its row has in its own."""
        target, rows = self.predictor.conditional(grid, self.terms.target), self._examples
        band = np.array([target.mean(), *target.interval(LEVEL)])
        (draw_bars if at in self.terms.labels else draw_band)(ax, x, band)
        yield from (LINE, BAND)
        up = span_around(band.ravel())
        if self.rows is not None and not self.censored:
            moved = replace(self._varied(at, rows.cells[:, at]), side={"place": self._places(rows)})
            heights = self.predictor.each(moved, lambda own: own.isf(own.targets.side["place"]))
            if at in self.terms.labels:
                where = where + np.random.default_rng(1).uniform(-0.25, 0.25, len(where))
            dots(ax, where, heights, GREY)
            up = span_around(np.r_[band.ravel(), heights])
            odd = rows.side.get("outlier", np.zeros(len(rows))) == 1
            yield from rings(ax, where[odd], heights[odd], across, up)
        up.apply(ax, "y")

    def _calibration(self, rows: Block, ax: Any) -> Iterator[Key]:
        reached = []
        curves = zip(self._outcomes, self._expected(rows), self._observed(rows), strict=False)
        for (name, colour), expected, observed in curves:
            groups = _groups(expected, rows.row_weights)
            reached += (means := _means(groups, rows.row_weights, expected, observed))
            several = len(self._outcomes) > 1
            ax.scatter(*means, 20, colour if several else GREY, zorder=3)
            yield Key(name, colour) if several else _SEEN
        span = span_around(np.concatenate(reached))
        ax.plot(span.grid(2), span.grid(2), color=BLUE, linewidth=1)
        span.apply(ax, "x")
        span.apply(ax, "y")
        name_axes(
            ax, "prediction", "share in the data" if self.link.outcomes else f"average {self.name}"
        )

    def _survival(self, rows: Block, ax: Any) -> Iterator[Key]:
        """The rows are cut into thirds by their predicted medians."""
        rows = subsample(rows, 4 * DOTS, np.random.default_rng(0))
        medians = self.predictor.each(rows, lambda own: own.isf(0.5))
        groups, bounds = _groups(medians, rows.row_weights, 3), np.concatenate(limits(rows)[:2])
        span = span_around(bounds[np.isfinite(bounds)])
        for group in np.unique(groups).tolist():
            own, colour = rows.take(groups == group), COLOURS[1 + group]
            few, times = subsample(own, 200, np.random.default_rng(0)), span.grid(80)
            # The rows cannot say how many ended before any was watched.
            times = np.r_[limits(own)[2].min(), times]
            curves = self.predictor.each(
                few, lambda rows, t=times: np.transpose([*map(rows.sf, t)])
            )
            curve = np.average(curves, axis=0, weights=few.weights)
            cuts, lasting = surviving(own)
            steps = np.r_[span.low, cuts], np.r_[1, lasting] * curve[0]
            ax.step(*steps, where="post", color=colour, linewidth=0.9)
            ax.plot(times[1:], curve[1:], color=colour, linewidth=1.8)
            yield Key(f"{_THIRDS[group]} predictions", colour)
        span.apply(ax, "x")
        ax.set_ylim(0, 1.03)
        ax.yaxis.set_major_formatter(percent)
        name_axes(ax, self.name, "share that is greater")
        remark(ax, "steps: data, allowing for censoring")


def _groups(values: Floats, weights: Floats, count: int | None = None) -> Integers:
    """Groups of neighbouring values with about equal weights. Ties stay together."""
    count = count or int(np.clip(np.sqrt(len(values)) / 2, 3, 20))
    _, which = np.unique(values, return_inverse=True)
    totals = np.bincount(which, weights)
    return ((totals.cumsum() - totals / 2) / totals.sum() * count).astype(int)[which]


def _means(groups: Integers, weights: Floats, *columns: Floats) -> list[Floats]:
    totals = np.bincount(groups, weights)
    return [np.bincount(groups, weights * own)[totals > 0] / totals[totals > 0] for own in columns]
