"""One column: its density or bars over the data, and its Q–Q plot."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.plots.canvas import (
    BLUE,
    DATA,
    GREY,
    INK,
    MODEL,
    MODEL_DOT,
    PALE,
    Key,
    Panel,
    name_axes,
    name_ticks,
    percent,
    remark,
    whole_ticks,
)
from likely.plots.spans import Span, quantiles, span_around
from likely.plots.subject import Subject
from likely.summaries.ordered import Ordered

_MOST_BARS, _MOST_LABELS, _MOST_QUANTILES = 60, 12, 200


def column_panel(subject: Subject, at: int) -> Panel:
    draw = _labels if at in subject.labels else _masses if subject.discrete(at) else _density
    return Panel(partial(draw, subject, at), f"How the values of {subject.names[at]} are spread")


def qq_panel(subject: Subject, at: int) -> list[Panel]:
    """None, unless the column has both values and a density."""
    if at in subject.labels or not subject.parts or subject.discrete(at):
        return []
    if (seen := subject.seen(at)) is None or len(seen.values) < 3:
        return []
    return [quantile_panel(subject.marginal(at), seen, subject.names[at], subject.span(at, 12))]


def quantile_panel(whole: Any, seen: Ordered, name: str, span: Span) -> Panel:
    def draw(ax: Any) -> Iterator[Key]:
        count = max(round(seen.weight), len(seen.values))
        ranks = np.arange(1.0, min(count, _MOST_QUANTILES) + 1)
        if count > _MOST_QUANTILES:  # every one in the tails, and ever fewer toward the middle
            even = np.linspace(-1, 1, _MOST_QUANTILES) * scipy.special.ndtri(1 - 0.5 / count)
            ranks = np.unique(np.rint(scipy.special.ndtr(even) * count + 0.5).clip(1, count))
        levels = (ranks - 0.5) / count
        chance = scipy.special.betaincinv(ranks, count + 1 - ranks, [[0.025], [0.975]])
        expected, low, high = whole.quantile(np.vstack([levels, chance]))
        values = quantiles(seen, levels)
        ax.fill_between(expected, low, high, color=PALE, alpha=0.5, linewidth=0)
        ax.plot(expected, expected, color=GREY, linewidth=1)
        ax.plot(expected, values, "o", color=BLUE, markersize=3, markeredgewidth=0)
        near = abs(expected - np.median(expected)) < 10 * (span.high - span.low)
        inside = expected[span.holds(values) & near]
        inside = inside if 2 * len(inside) > len(expected) else expected
        _across(inside, span).apply(ax, "x")
        span.apply(ax, "y")
        name_axes(ax, "what the model expects, in order", name)
        beyond(ax, seen, span)
        yield from ()

    return Panel(draw, f"The values of {name} in order, against the model's", "qq", "Q–Q plot")


def _across(expected: Floats, up: Span) -> Span:
    """A span for the expected values, on the same scale as the other axis."""
    low, high = expected.min(), expected.max()
    return (
        span_around(expected)
        if up.bend is None or low <= 0
        else Span(low / 1.3, high * 1.3, up.bend)
    )


def bin_edges(seen: Ordered, span: Span, rows: float = 0) -> Floats:
    """Bins to suit so many rows, each of a whole number of the data's rounding steps.

    None reaches far past the values, since that may be past what is possible.
    """
    inside = seen.values[span.holds(seen.values)]
    if len(inside) < 2:
        middle = inside[0] if len(inside) else span.low
        edges = span.grid(_MOST_BARS)
        return edges[max(edges.searchsorted(middle) - 1, 0) :][:2]
    reach = span._replace(low=inside[0], high=inside[-1])
    spread = np.ptp(span.straightened(quantiles(seen, np.array([0.25, 0.75]))))
    length, rows = np.ptp(span.straightened(inside)), rows or max(seen.weight, len(seen.values))
    count = length / (1.3 * spread / rows ** (1 / 3)) if spread > 0 else _MOST_BARS
    count = int(min(max(count, min(1.5 * rows**0.5, 20), 2), _MOST_BARS))
    if seen.step and span.bend is None:
        width = seen.step * math.ceil(length / count / seen.step)
        return inside[0] - seen.step / 2 + width * np.arange((length + seen.step / 2) // width + 2)
    edges = seen.between_steps(reach.grid(count + 1)[1:-1], seen.step)
    return np.r_[inside[0], edges[edges < inside[-1]], np.nextafter(inside[-1], np.inf)]


def around_bars(ax: Any, span: Span, edges: Floats, step: float) -> Span:
    """The span with room for whole bars, and no ticks between whole numbers if the data are so."""
    if span.bend is not None:
        return span
    if step and step % 1 == 0 and not span.dated:
        whole_ticks(ax.xaxis)
    return span._replace(low=min(span.low, edges[0]), high=max(span.high, edges[-1]))


def heights(seen: Ordered, edges: Floats, span: Span) -> Floats:
    return seen.counts(edges)[1:-1] / seen.weight / np.diff(span.straightened(edges))


def commonest(proportions: Floats, most: int = _MOST_LABELS) -> Integers:
    """The labels to show: all in their own order, or if they are too many, the largest first."""
    return (
        np.argsort(-proportions, kind="stable")[:most]
        if len(proportions) > most
        else np.r_[: len(proportions)]
    )


def label_proportions(cells: Floats, weights: Floats, count: int) -> Floats:
    present = cells == cells
    totals = np.bincount(cells[present].astype(int), weights[present], count)
    return totals / (totals.sum() or 1)


def label_axes(ax: Any, name: str, labels: Sequence[Any], shown: Integers) -> None:
    name_ticks(ax.yaxis, [labels[code] for code in shown])
    spare = max(4 - len(shown), 0) / 2  # so that two bars are not slabs
    ax.set_ylim(len(shown) - 0.4 + spare, -0.6 - spare)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(percent)
    name_axes(ax, name)
    if len(shown) < len(labels):
        remark(ax, f"the {len(shown)} commonest of {len(labels):,}")


def density_axes(ax: Any, name: str, span: Span, top: float) -> None:
    span.apply(ax, "x")
    ax.set_ylim(0, 1.08 * top if 0 < top < np.inf else 1)
    name_axes(ax, name, "density" if span.bend is None else "density on the log scale")


def beyond(ax: Any, seen: Ordered | None, span: Span) -> None:
    if seen is not None and (lost := seen.weights @ ~span.holds(seen.values)):
        remark(ax, f"{100 * lost / seen.weight:.2g}% off the scale")


def curve_points(span: Span, variables: Sequence[Any], draws: Sequence[Floats]) -> Floats:
    """An even grid, with more points at narrow peaks and on both sides of each jump."""
    jumps = np.concatenate([[], *(variable._jumps for variable in variables)])
    jumps, nudge = jumps[np.isfinite(jumps)][:2000], 1e-7 * (span.high - span.low)
    peaks = [Span(*np.quantile(drawn, [0.002, 0.998])).grid(60) for drawn in draws[:12]]
    x = np.unique(np.concatenate([span.grid(300), jumps - nudge, jumps + nudge, *peaks]))
    return x[span.holds(x)]


def peak(x: Floats, curve: Floats, draws: Sequence[Floats]) -> float:
    """The height to make room for, which leaves out the top of an infinite spike."""
    bulk = np.concatenate([np.quantile(drawn, np.linspace(0.1, 0.9, 9)) for drawn in draws])
    return float(min(np.nanmax(curve), 2.5 * np.nanmax(np.interp(bulk, x, curve))))


def _density(subject: Subject, at: int, ax: Any) -> Iterator[Key]:
    span, seen, top = subject.span(at), subject.seen(at), 0.0
    if seen is not None:
        edges = bin_edges(seen, span)
        ax.stairs(bars := heights(seen, edges, span), edges, fill=True, color=PALE, linewidth=0)
        unpiled = np.histogram(subject.piles(at), edges)[0] == 0  # a pile's bar may run off the top
        top, span = (
            bars[unpiled].max(initial=0) or bars.max(),
            around_bars(ax, span, edges, seen.step),
        )
        beyond(ax, seen, span)
        yield DATA
    if variables := subject.variables(at):
        x, piles = curve_points(span, variables, subject.draws(at)), subject.piles(at)
        x = x[~np.isclose(x[:, None], piles, 1e-6, 0).any(axis=1)]
        whole, named = subject.pdf(at, x) * span.stretch(x), subject.grouped
        ax.plot(x, whole, color=INK, linewidth=1.1 if named else 1.8, zorder=3)
        if seen is None and not named:
            ax.fill_between(x, whole, color=BLUE, alpha=0.16, linewidth=0)
        yield MODEL
        for part, variable in zip(subject.parts, variables, strict=True):
            if part.name:
                curve = part.weight * variable.pdf(x) * span.stretch(x)
                ax.plot(x, _visible(curve), color=part.colour)
                yield part.key
        _mark_piles(ax, piles, subject.pdf(at, piles))
        highest = peak(x, whole, subject.draws(at))
        top = max(top, min(highest, 3 * top or np.inf))
    density_axes(ax, subject.names[at], span, top)


def _mark_piles(ax: Any, values: Floats, probabilities: Floats) -> None:
    """A pile has no density, so the largest few are lines, with their probabilities in words."""
    largest = np.argsort(-probabilities)[:2]
    for value in values[largest]:
        ax.axvline(value, color=INK, linewidth=1.1)
    if words := [f"{100 * probabilities[at]:.3g}% are exactly {values[at]:g}" for at in largest]:
        remark(ax, f"model: {', '.join(words)}")


def _masses(subject: Subject, at: int, ax: Any) -> Iterator[Key]:
    span, seen = subject.span(at), subject.seen(at)
    values = np.unique(np.concatenate([*subject.draws(at), [] if seen is None else seen.values]))
    values = values[span.holds(values)]
    whole, size = (values == np.rint(values)).all(), 0.0
    if not len(values):
        edges = places = widths = np.array(span[:2])
        places, widths = places[:1], np.ones(1)
    elif whole:
        size = math.ceil((np.ptp(values) + 1) / _MOST_BARS)
        edges = values[0] - 0.5 + size * np.arange(np.ptp(values) // size + 2)
        places, widths = edges[:-1] + size / 2, np.diff(edges)
        whole_ticks(ax.xaxis)
    elif len(values) <= _MOST_BARS:
        edges = np.r_[span.low, (values[1:] + values[:-1]) / 2, span.high]
        places, widths = values, np.full(len(values), (span.high - span.low) / _MOST_BARS)
    else:
        edges = span.grid(41)
        places, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    masses = subject.weights[:, None] * np.diff([one.cdf(edges) for one in subject.variables(at)])
    if seen is None:
        yield from _stacked(subject, masses, partial(ax.bar, places, width=0.85 * widths), "bottom")
    else:
        ax.bar(places, seen.counts(edges)[1:-1] / seen.weight, 0.85 * widths, color=PALE)
        ax.plot(
            places,
            masses.sum(axis=0),
            "o-",
            color=INK,
            markersize=3.5,
            linewidth=0.6 * (len(places) > 2),
        )
        beyond(ax, seen, span)
        yield from (DATA, MODEL_DOT)
        if subject.grouped and len(places) < 8:
            yield from _stacked(
                subject, masses, partial(ax.bar, places, width=widths / 5), "bottom"
            )
        for part, mass in zip(subject.parts, masses, strict=True):
            if part.name and len(places) >= 8:
                ax.plot(places, _visible(mass), color=part.colour, zorder=1.5)
                yield part.key
    ax.set_ylim(bottom=0)
    if len(places) == 1:
        ax.set_xlim(places[0] - 4 * widths[0], places[0] + 4 * widths[0])
        ax.set_xticks(places)
    name_axes(ax, subject.names[at], "probability" + f" of {size:,} values" * (size > 1))


def _labels(subject: Subject, at: int, ax: Any) -> Iterator[Key]:
    labels, rows = subject.labels[at], subject.rows
    masses = subject.weights[:, None] * subject.chances(at)
    proportions = expected = subject.proportions(at)
    if rows is not None:
        proportions = label_proportions(rows.cells[:, at], rows.row_weights, len(labels))
    shown = commonest(np.maximum(proportions, expected))
    places = np.arange(len(shown))
    bars = partial(ax.barh, places, height=0.7)
    if rows is None:
        yield from _stacked(subject, masses[:, shown], bars, "left")
    else:
        bars(proportions[shown], color=PALE)
        yield DATA
        if subject.parts:
            ax.vlines(expected[shown], places - 0.4, places + 0.4, color=INK, linewidth=1.8)
            yield MODEL
        if subject.grouped:
            yield from _stacked(subject, masses[:, shown], partial(bars, height=0.2), "left")
    label_axes(ax, subject.names[at], labels, shown)


def _visible(curve: Floats) -> Floats:
    """Without the tails, which would all be drawn over the axis."""
    return np.where(
        curve > np.median(curve[curve >= np.quantile(curve, 0.95)]) / 300, curve, np.nan
    )


def _stacked(subject: Subject, masses: Floats, bars: Any, base: str) -> Iterator[Key]:
    named = np.array([bool(part.name) for part in subject.parts])
    reached = np.zeros(masses.shape[1])
    bars = partial(bars, rasterized=masses.size > 120)  # which keeps a page small
    for at in np.flatnonzero(named).tolist():
        bars(masses[at], color=subject.parts[at].colour, **{base: reached})
        reached = reached + masses[at]
        yield subject.parts[at].key
    if not named.all():
        bars(masses[~named].sum(axis=0), color=GREY if named.any() else BLUE, **{base: reached})
