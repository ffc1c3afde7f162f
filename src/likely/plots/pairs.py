"""Two columns: ellipses or contours over a scatter, a number by label, or two labels' tiles."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.composite.product import Product
from likely.distributions.gaussian.elliptical import Elliptical
from likely.distributions.joint import Joint
from likely.plots.canvas import (
    INK,
    OUTLIER,
    RED,
    Key,
    Panel,
    name_axes,
    name_ticks,
    remark,
    whole_ticks,
)
from likely.plots.columns import commonest, label_proportions
from likely.plots.relations import shades, write_in
from likely.plots.spans import Span
from likely.plots.subject import Part, Subject

# The probability inside each outline, and its width. Many groups have room for only one each.
_TWO_OUTLINES, _ONE_OUTLINE = {0.9: 0.9, 0.5: 1.5}, {0.8: 1.3}
_MOST_RINGS, _MOST_LABELS, _SIDE = 150, 8, 64
_MOST_OUTLINED = 20
_PAD = np.array([-0.1, 0.1])


def pair_panel(subject: Subject, x: int, y: int) -> Panel:
    if y not in subject.labels and x in subject.labels:
        x, y = y, x
    draw = _tiles if x in subject.labels else _strips if y in subject.labels else _scatter
    return Panel(partial(draw, subject, x, y), f"{subject.names[y]} against {subject.names[x]}")


def dots(ax: Any, x: Floats, y: Floats, colours: Any) -> None:
    size, alpha = (18, 0.8) if len(x) < 120 else (11, 0.7) if len(x) < 800 else (5, 0.45)
    ax.scatter(x, y, size, colours, alpha=alpha, linewidths=0, rasterized=len(x) > 400)


def rings(ax: Any, x: Floats, y: Floats, across: Span, up: Span) -> Iterator[Key]:
    """Mark outliers. Those off the scale are pinned to its edge."""
    if not (present := (x == x) & (y == y)).any():
        return
    x, y = x[present], y[present]
    inside = across.holds(x) & up.holds(y)
    step = 1 + np.count_nonzero(inside) // _MOST_RINGS
    ax.scatter(x[inside][::step], y[inside][::step], 38, "none", edgecolors=RED, linewidths=0.9)
    if not inside.all():
        pinned = x[~inside].clip(*across[:2])[:_MOST_RINGS], y[~inside].clip(*up[:2])[:_MOST_RINGS]
        ax.scatter(*pinned, 22, RED, marker="x", linewidths=1, clip_on=False)
        remark(ax, "× is off the scale")
    yield OUTLIER


def outliers(rows: Block) -> Block:
    return rows.take(rows.side.get("outlier", np.zeros(len(rows))) == 1)


def _scatter(subject: Subject, x: int, y: int, ax: Any) -> Iterator[Key]:
    across, up = subject.span(x, 12), subject.span(y, 12)
    shown = [part for part in subject.parts if not part.background]
    shown = sorted(shown, key=lambda part: (not part.name, -part.weight))[:_MOST_OUTLINED]
    smooth = all(isinstance(part.distribution, Joint) for part in shown) and not (
        subject.discrete(x) or subject.discrete(y)
    )
    levels = _TWO_OUTLINES if len(shown) < 4 else _ONE_OUTLINE
    if subject.rows is not None or not smooth:
        xs, across = _shaken(subject, x, across, ax.xaxis)
        ys, up = _shaken(subject, y, up, ax.yaxis)
        dots(ax, xs, ys, subject.colours(subject.dots))
    if smooth and shown:
        for part in shown:
            _regions(ax, part, part.distribution.marginal([x, y]), levels, across, up)
        remark(ax, " and ".join(f"{level:.0%}" for level in sorted(levels)) + " regions")
    elif subject.rows is None:
        remark(ax, "draws from the model")
    yield from (
        part.key
        for part in subject.parts
        if part.name or (smooth and len(shown) == 1 and not part.background)
    )
    if subject.rows is not None:
        odd = outliers(subject.rows).cells
        yield from rings(ax, odd[:, x], odd[:, y], across, up)
    across.apply(ax, "x")
    up.apply(ax, "y")
    name_axes(ax, subject.names[x], subject.names[y])


def _shaken(subject: Subject, at: int, span: Span, axis: Any) -> tuple[Floats, Span]:
    """A column's dots and their span. Counts are moved a little, or they would hide each other."""
    values = subject.dots.cells[:, at]
    if not subject.discrete(at) or (values % 1 > 0).any():
        return values, span
    whole_ticks(axis)
    moves = np.random.default_rng(at).uniform(-0.25, 0.25, len(values))
    return values + moves, Span(span.low - 0.4, span.high + 0.4)


def _regions(
    ax: Any, part: Part, pair: Any, levels: dict[float, float], across: Span, up: Span
) -> None:
    """The outlines of the smallest regions that hold each of `levels`."""
    while isinstance(pair, Product) and len(pair.parts) == 1:
        pair = pair.parts[0].marginal(np.argsort(pair.positions[0]).tolist())
    if isinstance(pair, Elliptical):
        turn = np.linspace(0, 2 * np.pi, 121)
        for level, width in levels.items():
            region = pair.region(level)
            lengths = np.nan_to_num(region.half_lengths)
            circle = np.column_stack([np.cos(turn), np.sin(turn)])[:, : len(lengths)]
            outline = region.centre + circle * lengths @ region.axes
            ax.fill(*outline.T, color=part.colour, alpha=0.08, linewidth=0)
            ax.plot(*outline.T, color=part.colour, linewidth=width)
        return

    def log_density(points: Floats) -> Floats:
        logs = pair.logpdf(points) + np.log(across.stretch(points[:, 0]) * up.stretch(points[:, 1]))
        return np.nan_to_num(logs, nan=-1e300, neginf=-1e300)

    draws = pair.sample(3000, 0)
    cuts = np.quantile(log_density(draws), 1 - np.array([*levels])) - 1e-9 * np.array([*levels])
    sides = []
    for span, along in zip((across, up), draws.T, strict=True):
        low, high = (
            np.quantile(along, [0.001, 0.999]) + np.ptp(np.quantile(along, [0.1, 0.9])) * _PAD
        )
        sides.append(span._replace(low=max(low, span.low), high=min(high, span.high)).grid(_SIDE))
    grid = np.stack(np.meshgrid(*sides), axis=-1)
    logs = log_density(grid.reshape(-1, 2)).reshape(_SIDE, _SIDE).clip(cuts[0] - 3)
    if logs.min() < cuts[0] and (np.diff(cuts, append=logs.max()) > 0).all():
        for cut in cuts:
            ax.contourf(*sides, logs, [cut, logs.max() + 1], colors=part.colour, alpha=0.08)
        ax.contour(
            *sides, logs, cuts, colors=part.colour, linewidths=[*levels.values()], linestyles="-"
        )


def _strips(subject: Subject, x: int, y: int, ax: Any) -> Iterator[Key]:
    rows, few, labels = subject.examples, subject.dots, subject.labels[y]
    shown = commonest(
        label_proportions(rows.cells[:, y], rows.row_weights, len(labels)), _MOST_LABELS
    )
    places = np.full(len(labels) + 1, np.nan)
    places[shown] = np.arange(len(shown))
    heights = places[np.nan_to_num(few.cells[:, y], nan=-1).astype(int)]
    heights += np.random.default_rng(0).uniform(-0.3, 0.3, len(few))
    dots(ax, few.cells[:, x], heights, subject.colours(few))
    for place, code in enumerate(shown):
        chosen = rows.take((rows.cells[:, y] == code) & ~np.isnan(rows.cells[:, x]))
        if len(chosen):
            middle = np.quantile(
                chosen.cells[:, x], 0.5, weights=chosen.row_weights, method="inverted_cdf"
            )
            ax.vlines(middle, place - 0.38, place + 0.38, color=INK, linewidth=1.5)
    subject.span(x, 12).apply(ax, "x")
    name_ticks(ax.yaxis, [labels[code] for code in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    name_axes(ax, subject.names[x], subject.names[y])
    remark(ax, "lines are medians" if subject.rows else "draws from the model, and medians")
    yield from (part.key for part in subject.parts if part.name)


def _tiles(subject: Subject, x: int, y: int, ax: Any) -> Iterator[Key]:
    table = np.zeros((len(subject.labels[y]), len(subject.labels[x])))
    if (rows := subject.rows) is not None:
        both = rows.take(~np.isnan(rows.cells[:, [x, y]]).any(axis=1))
        np.add.at(table, tuple(both.cells[:, [y, x]].T.astype(int)), both.row_weights)
    for part in subject.parts if rows is None else ():
        pair = part.distribution.marginal([y, x])
        places = (subject.codes(at, pair._labels[k]) for k, at in enumerate((y, x)))
        table[np.ix_(*places)] += part.weight * pair.to_table().probabilities
    table /= table.sum() or 1
    down, along = (commonest(table.sum(axis=axis), _MOST_LABELS) for axis in (1, 0))
    table = table[np.ix_(down, along)]
    shades(ax, table, "Blues", 0, 1.2 * table.max() or 1)
    for (row, column), share in np.ndenumerate(table):
        text = f"{share:.0%}" if share >= 0.005 else "<1%" if share else ""
        write_in(ax, column, row, text, share > 0.7 * table.max(), 9 if len(along) < 6 else 7)
    name_ticks(ax.xaxis, [subject.labels[x][code] for code in along])
    name_ticks(ax.yaxis, [subject.labels[y][code] for code in down])
    name_axes(ax, subject.names[x], subject.names[y])
    remark(ax, "share of the rows" if rows else "probability")
    yield from ()
