"""What every page shares: pictures that are part of the file, and writing it."""

import base64
import io
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib import style
from matplotlib.figure import Figure

import likely
from likely.data.sources.formats import is_table_name
from likely.errors import DataError, printable
from likely.files import replacing
from likely.muting import quietly
from likely.outlines import counted, shortened
from likely.plots.canvas import INK, PANEL_SIZE, Key, Panel, drawn, in_order

# Text stays text, so that the browser finds a font for any script. The salt fixes the bytes.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "likely",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
# A hundredth of a point is finer than any screen, and the rest is a third of the file.
_PATH, _LONG_NUMBER = re.compile(r'<path d="[^"]*"'), re.compile(r"(\.\d\d)\d+")
_DRAWING = threading.RLock()  # Matplotlib's settings belong to the whole process


class Picture(NamedTuple):
    source: str
    description: str
    kind: str
    caption: str = ""


class Gallery(NamedTuple):
    """Pictures that share a legend."""

    pictures: list[Picture]
    keys: list[Key]
    inches: float


def gallery(
    panels: Iterable[Panel], captions: Iterable[str] = (), size: tuple[float, float] = PANEL_SIZE
) -> Gallery:
    pictures, keys, captions = [], list[Key](), iter(captions)
    for panel in panels:
        figure = Figure(size, layout="constrained")  # unknown to pyplot, so nothing keeps it
        keys += drawn(panel, figure.add_subplot())
        file = io.StringIO()
        figure.savefig(file, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
        drawing = _PATH.sub(lambda path: _LONG_NUMBER.sub(r"\1", path[0]), file.getvalue())
        source = "data:image/svg+xml;base64," + base64.b64encode(drawing.encode()).decode()
        pictures.append(Picture(source, panel.description, panel.kind, next(captions, "")))
    keys = in_order(keys)
    return Gallery(pictures, keys if keys[1:] else [], size[0])


@contextmanager
def page(path: str | os.PathLike[str], template: str) -> Iterator[dict[str, Any]]:
    """A dict for what the template shows. A path that will not do is refused before any work."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Give the page's path first, as text, not a {type(path).__name__}.")
    if is_table_name(Path(path)) or Path(path).suffix == ".likely":
        raise DataError(f"A report is a web page, but {path} is not named like one. Try page.html.")
    shown: dict[str, Any] = {"version": likely.__version__}
    with (
        _DRAWING,
        replacing(path) as temporary,
        style.context(["default", _STYLE]),
        quietly(UserWarning),  # of glyphs that Matplotlib's own font lacks
    ):
        yield shown
        temporary.write_text(_environment().get_template(template).render(shown), "utf-8")


def number(value: Any) -> str:
    """A cell for a reader: a label as it is, and a number without noise in its last digits."""
    if not isinstance(value, float):
        return shortened(value, 80)
    if value % 1 == 0 and abs(value) < 1e15:
        return f"{value:z.0f}"
    digits = 10 if len(str(value)) < 12 else max(5, min(len(f"{abs(value):.0f}") + 3, 15))
    return f"{value:.{digits}g}"


def share(value: float) -> str:
    """A percentage that is never rounded to none or to all."""
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}" if 0 < value < 0.1 or 0.99 < value < 1 else f"{value:.0%}"


def odds(chance: float) -> str:
    if chance < 1e-9:
        return "under 1 in a billion"
    return f"1 in {float(f'{1 / chance:.2g}'):,.0f}" if chance < 0.4 else f"{chance:.0%}"


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("likely.plots.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"counted": counted, "odds": odds, "share": share, "short": shortened}
    return environment
