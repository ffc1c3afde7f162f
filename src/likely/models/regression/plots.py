"""A regression: its line with a band and its outliers, and a check of its residuals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.holding import subsample
from likely.distributions.scalar.student_t import StudentT
from likely.models.regression.averaged import AveragedLine, AveragedPredictor
from likely.models.regression.line import Line
from likely.models.regression.predictor import LinePredictor
from likely.models.regression.terms import Terms
from likely.plots.canvas import BLUE, GREY, Key, Panel, name_axes, name_ticks, remark, whole_ticks
from likely.plots.columns import commonest, label_proportions, quantile_panel
from likely.plots.drawing import Drawing
from likely.plots.pairs import dots, outliers, rings
from likely.plots.spans import Span, span_around
from likely.summaries.ordered import ordered

LEVEL, DOTS, _BAND_COLOUR = 0.9, 2500, "#d3e6f2"
LINE, BAND = Key("prediction", BLUE), Key(f"{LEVEL:.0%} of new rows", _BAND_COLOUR, "area")


class Lines(Drawing):
    """The panels of one regression."""

    def __init__(self, predictor: Any, rows: Block | None) -> None:
        self.predictor, self.rows, self.terms = predictor, rows, predictor.line.terms
        self.names, self.target = predictor.names, self.terms.target

    @staticmethod
    def predictor_of(distribution: Line | AveragedLine) -> LinePredictor:
        if isinstance(distribution, Line):
            return LinePredictor(distribution, StudentT(distribution.df or np.inf))
        first = distribution.lines[0]
        means = distribution.weights @ [
            list(line.parameters.values()) for line in distribution.lines
        ]
        return AveragedPredictor(
            first.at(dict(zip(first.parameters, means, strict=True))), distribution
        )

    def panels(self, columns: Sequence[int] | None = None) -> list[Panel]:
        """With several predictors, each panel holds the others at their usual values."""
        target, predictors = self.names[self.target], self.terms.predictors
        shown = [at for at in columns or predictors if at in predictors]
        panels = [
            Panel(partial(self._along, at), f"{target} against {self.names[at]}") for at in shown
        ]
        if not shown or (len(predictors) > 1 and columns is None and self.rows is not None):
            panels.insert(0, Panel(self._overall, f"{target} against its prediction"))
        return panels

    def residual_panel(self) -> list[Panel]:
        line = self.predictor.line
        if self.rows is None or not line.scale:
            return []
        seen = ordered(self._residuals(self.rows), self.rows.weights)
        noise = StudentT(line.df or np.inf, 0, line.scale)
        span = span_around(np.r_[seen.values, noise.interval(0.98)])
        return [quantile_panel(noise, seen, "residual", span)] if len(seen.values) else []

    @cached_property
    def _examples(self) -> Block:
        """Few enough rows to draw, or without data, some that the model makes up."""
        rng = np.random.default_rng(0)
        if self.rows is not None and len(rows := self.rows.take(self._whole(self.rows))):
            return subsample(rows, DOTS, rng)
        cells = self.predictor.with_predictors(np.full((1000, len(self.names)), np.nan), rng)
        return Block(cells, labels=self.terms.labels)

    def _whole(self, rows: Block) -> Any:
        return ~np.isnan(rows.cells).any(axis=1)

    def _predicted(self, cells: Floats) -> Floats:
        """The centre, and the lower and upper end."""
        block = Block(cells, labels=self._examples.labels)
        target = self.predictor.conditional(block, self.target)
        return np.array([target.mean(), *target.interval(LEVEL)])

    def _residuals(self, rows: Block) -> Floats:
        residuals = self.predictor.line.targets(
            replace(rows, cells=self.predictor.known_cells(rows))
        )
        return np.where(self._whole(rows), residuals.residual, np.nan)

    def _varied(self, at: int, values: Any) -> Floats:
        cells = np.tile(usual_row(self._examples, self.terms), (len(values), 1))
        cells[:, at] = values
        return cells

    def _along(self, at: int, ax: Any) -> Iterator[Key]:
        examples, labels = self._examples, self.terms.labels.get(at)
        across, x, shown = positions_along(ax, examples, at, labels, bool(self.rows))
        band = self._predicted(self._varied(at, shown))
        (draw_bars if labels else draw_band)(ax, x, band)
        if labels:
            places = np.full(len(labels), np.nan)
            places[shown] = x

        def points(rows: Block) -> tuple[Floats, Floats]:
            """Each row's target, less what its other predictors add."""
            rows, line = rows.take(self._whole(rows)), self.predictor.line
            moved = line.targets(replace(rows, cells=self._varied(at, x := rows.cells[:, at])))
            if labels:  # the shake depends on the row alone, so that a ring stays on its dot
                x = places[x.astype(int)] + 0.25 * np.sin(
                    1e4 * self._residuals(rows) / (line.scale or 1)
                )
            return x, moved.centre + line.origin[-1] + self._residuals(rows)

        yield from self._finish(ax, points, across, band, self.names[at])
        if labels:
            name_ticks(ax.xaxis, [labels[code] for code in shown])
        if len(self.terms.predictors) > 1 and not ax.get_title("right"):
            remark(ax, "other predictors held equal")

    def _overall(self, ax: Any) -> Iterator[Key]:
        def points(rows: Block) -> tuple[Floats, Floats]:
            line = self.predictor.line
            return line.targets(rows).centre + line.origin[-1], rows.cells[:, self.target]

        centre, low, high = self._predicted(self._examples.cells[:200])
        across = span_around(points(self._examples)[0])
        band = (
            across.grid(2) + np.median([centre - centre, low - centre, high - centre], 1)[:, None]
        )
        draw_band(ax, across.grid(2), band)
        yield from self._finish(ax, points, across, band, "prediction")

    def _finish(self, ax: Any, points: Any, across: Span, band: Floats, name: str) -> Iterator[Key]:
        yield from (LINE, BAND)
        heights = band.ravel()
        if self.rows is not None:
            x, y = points(self._examples)
            dots(ax, x, y, GREY)
            heights = np.r_[heights, y]
        up = span_around(heights)
        if self.rows is not None and len(odd := outliers(self.rows)):
            x, y = points(odd)
            yield from rings(ax, x, y, across, up)
        across.apply(ax, "x")
        up.apply(ax, "y")
        name_axes(ax, name, self.names[self.target])


def draw_band(ax: Any, x: Floats, band: Floats) -> None:
    ax.fill_between(x, *band[1:], color=_BAND_COLOUR, linewidth=0)
    ax.plot(x, band[0], color=BLUE, linewidth=1.8)


def draw_bars(ax: Any, x: Floats, band: Floats) -> None:
    centre, low, high = band
    ax.bar(x, high - low, 0.7, low, color=_BAND_COLOUR)
    ax.hlines(centre, x - 0.35, x + 0.35, color=BLUE, linewidth=1.8, zorder=3)


def usual_row(rows: Block, terms: Terms) -> Floats:
    """The median of each number, and the commonest of each label."""
    usual = np.median(rows.cells, axis=0)
    for at, labels in terms.labels.items():
        usual[at] = label_proportions(rows.cells[:, at], rows.row_weights, len(labels)).argmax()
    usual[list(terms.pooled)] = np.nan  # so that a curve is for all their labels together
    return usual


def positions_along(
    ax: Any, rows: Block, at: int, labels: Sequence[Any] | None, real: bool
) -> tuple[Span, Floats, Any]:
    """A predictor's span, places across it, and its cell at each. `real` rows are all shown."""
    own = rows.cells[:, at]
    if labels:
        shown = commonest(label_proportions(own, rows.row_weights, len(labels)))
        return Span(-0.6, len(shown) - 0.4), np.arange(float(len(shown))), shown
    if not (own % 1).any():
        whole_ticks(ax.xaxis)
    across = span_around(own if real else np.quantile(own, [0.025, 0.975]))
    return across, across.grid(60), across.grid(60)
