"""Panels, their look, and how they are laid out in a figure."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from likely.errors import DataError
from likely.outlines import shortened

# The first five are Okabe and Ito's, for colour blindness. Red is kept for outliers.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#8c6d31", "#6a51a3", "#999933", "#1b4f5c"),
)
BLUE, ORANGE = COLOURS[:2]
INK, GREY, PALE, RED = "#24303c", "#76818d", "#ccd4dc", "#d1342f"
PANEL_SIZE = 3.9, 3.0
# Matplotlib would otherwise read a user's dollar signs as mathematics.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}


class Key(NamedTuple):
    """One entry of a legend."""

    label: str
    colour: str
    mark: Literal["line", "dashes", "area", "dot", "ring"] = "line"


DATA, MODEL = Key("data", PALE, "area"), Key("model", INK)
MODEL_DOT, OUTLIER = Key("model", INK, "dot"), Key("outlier", RED, "ring")


class Panel(NamedTuple):
    """A picture that is yet to be drawn. `draw` takes Axes, and returns its legend."""

    draw: Callable[[Any], Iterable[Key]]
    description: str
    kind: str = "fit"
    title: str = ""


def figure_of(panels: Sequence[Panel], ax: Any, footnote: str = "") -> Any:
    """A new figure with every panel, or the figure of `ax` with as many as it has room for."""
    if ax is not None:
        given = axes_in(ax)
        for panel, axes in zip(panels, given, strict=False):
            _legend(axes.legend, drawn(panel, axes), loc="best")
        return given[0].figure.figure  # past any subfigure
    from matplotlib import pyplot

    count = len(panels)
    across = count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    down, (width, height) = math.ceil(count / across), PANEL_SIZE
    zoom = 1.4 if count == 1 else 0.85 if across == 4 else 1
    size = zoom * width * across, zoom * height * down + 0.35
    figure = pyplot.figure(figsize=size, layout="constrained")
    try:
        each = (drawn(p, figure.add_subplot(down, across, at)) for at, p in enumerate(panels, 1))
        keys = in_order(key for listed in each for key in listed)
    except BaseException:
        pyplot.close(figure)
        raise
    room = size[0] / (0.55 + 0.066 * min(max((len(key.label) for key in keys), default=0), 32))
    lines = math.ceil(len(keys) / max(int(room), 1)) or 1
    figure.set_figheight(size[1] + 0.2 * (lines - 1))
    _legend(figure.legend, keys, loc="outside upper center", ncols=math.ceil(len(keys) / lines))
    if footnote:
        figure.supxlabel(footnote, fontsize=9, color=GREY, **VERBATIM)
    return figure


def in_order(keys: Iterable[Key]) -> list[Key]:
    """Each once, with the data and the model first, and outliers last."""
    places = {DATA: -2, MODEL: -1, MODEL_DOT: -1, OUTLIER: 1}
    return sorted(dict.fromkeys(keys), key=lambda key: places.get(key, 0))


def axes_in(ax: Any) -> list[Axes]:
    given = np.ravel(np.array(ax, dtype=object)).tolist()
    if not given or not all(isinstance(axes, Axes) for axes in given):
        raise DataError(f"ax must be Matplotlib Axes, or a list of them, not {ax!r:.60}.")
    return given


def drawn(panel: Panel, ax: Any) -> list[Key]:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(PALE)
    ax.tick_params(which="both", labelsize=8.5, color=PALE)
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "linear":
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if panel.title:
        ax.set_title(shortened(panel.title, 44), fontsize=10, **VERBATIM)
    with np.errstate(all="ignore"):
        return list(panel.draw(ax))


def name_axes(ax: Any, x: str = "", y: str = "") -> None:
    ax.set_xlabel(shortened(x, 40), fontsize=9.5, **VERBATIM)
    ax.set_ylabel(shortened(y, 32), fontsize=9.5, **VERBATIM)


def name_ticks(axis: Any, labels: Sequence[Any]) -> None:
    """Put each label at its position from 0, slanted if a row of them would collide."""
    texts = [shortened(label, 18) for label in labels]
    crowded = axis.axis_name == "x" and len(texts) * (max(map(len, texts)) + 1) > 36
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(texts)), texts, **VERBATIM, **slant)
    axis.set_tick_params(length=0)


def percent(share: float, _: object) -> str:
    """A tick's label."""
    return f"{100 * share:.3g}%"


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def remark(ax: Any, text: str) -> None:
    """A few small words above the panel, or in its corner if a title is there."""
    look = {"fontsize": 8, "color": GREY, **VERBATIM}
    if ax.get_title():
        ax.text(1, 0.01, text, transform=ax.transAxes, ha="right", va="bottom", **look)
    else:
        ax.set_title(text, loc="right", pad=3, **look)


def _legend(make: Callable[..., Any], keys: Sequence[Key], **placing: Any) -> None:
    if len(keys) < 2:
        return
    # The labels go in afterwards, since Matplotlib may drop one that starts with an underscore.
    handles, blanks = [*map(_handle, keys)], ["label"] * len(keys)
    legend = make(handles, blanks, frameon=False, fontsize=9, handlelength=1.4, **placing)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=shortened(key.label, 32), **VERBATIM)


def _handle(key: Key) -> Any:
    if key.mark == "area":
        return Patch(color=key.colour, linewidth=0)
    if key.mark in ("line", "dashes"):
        return Line2D([], [], color=key.colour, lw=2, ls="-" if key.mark == "line" else (0, (2, 1)))
    face = key.colour if key.mark == "dot" else "none"
    return Line2D([], [], color=key.colour, ls="", marker="o", markerfacecolor=face)
