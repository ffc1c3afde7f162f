"""Censored rows: the share that lasts beyond each value, by the model and by the data alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.censored import limits
from likely.plots.canvas import BLUE, MODEL, Key, Panel, name_axes, percent
from likely.plots.spans import span_of
from likely.plots.subject import Subject
from likely.summaries.ordered import ordered

_MOST_CUTS, _MOST_STEPS, _WORK = 400, 3000, 2e7


def survival_panel(subject: Subject, rows: Block) -> Panel:
    def draw(ax: Any) -> Iterator[Key]:
        bounds = np.concatenate(limits(rows)[:2])
        span = span_of([], ordered(bounds[np.isfinite(bounds)]))
        cuts, lasting = surviving(rows)
        cuts, lasting = np.r_[span.low, cuts], np.r_[1, lasting]
        if subject.parts and np.isfinite(entry := limits(rows)[2].min()):
            # The rows cannot say how many ended before any was watched.
            lasting = lasting * (1 - subject.cdf(0, np.array([entry])))
        ax.step(cuts, lasting, where="post", color=BLUE, linewidth=1.4)
        yield Key("data, allowing for censoring", BLUE)
        if subject.parts:
            ax.plot(x := span.grid(200), 1 - subject.cdf(0, x), color=MODEL.colour, linewidth=1.8)
            yield MODEL
        span.apply(ax, "x")
        ax.set_ylim(0, 1.03)
        ax.yaxis.set_major_formatter(percent)
        name_axes(ax, subject.names[0], "share that is greater")

    return Panel(draw, f"The share of rows whose {subject.names[0]} is above each value")


def surviving(rows: Block) -> tuple[Floats, Floats]:
    """Cuts, and the share of values above each: Turnbull's estimate, which needs no family.

    For right censoring it is Kaplan and Meier's. Each step shares a row's weight among the cells
    that it may lie in, and adds the rows that truncation would have hidden.
    """
    lower, upper, entry, exit_ = limits(rows)
    cuts = np.unique([lower, upper, entry, exit_])
    cuts = cuts[np.isfinite(cuts)]
    cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, _MOST_CUTS).round().astype(int))]
    # Cell k ends at cut k. A row lies in the cells from `first` to just before `stop`.
    stop, closes = (cuts.searchsorted(ends) + 1 for ends in (np.minimum(upper, exit_), exit_))
    first = np.minimum(cuts.searchsorted(np.maximum(lower, entry), "right"), stop - 1)
    opens = np.minimum(cuts.searchsorted(entry, "right"), first)
    kinds, which = np.unique([first, stop, opens, closes], axis=1, return_inverse=True)
    weights, size = np.bincount(which.ravel(), rows.row_weights), len(cuts) + 1

    def spread(masses: Floats, first: Any, stop: Any) -> Floats:
        reached = np.r_[0, masses.cumsum()]
        each = weights / np.maximum(reached[stop] - reached[first], 1e-12)
        steps = np.bincount(first, each, size + 1) - np.bincount(stop, each, size + 1)
        return steps.cumsum()[:-1]

    masses = np.full(size, 1 / size)
    for _ in range(min(_MOST_STEPS, int(_WORK / len(weights)))):
        watched = spread(masses, *kinds[2:])
        new = masses * np.maximum(spread(masses, *kinds[:2]), 0) / np.maximum(watched, 1e-9)
        new[watched < 1e-9] = 0
        masses, old = new / new.sum(), masses
        if abs(masses - old).sum() < 1e-7:
            break
    return cuts, 1 - masses.cumsum()[:-1]
