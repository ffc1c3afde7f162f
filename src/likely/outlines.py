"""Lines and tables that describe something, for a terminal or a notebook."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple, TypeAlias

from likely.errors import printable

_WIDTH = 100


class Sheet(NamedTuple):
    """A table of text, whose first column names its rows.

    Attributes:
        headed: whether the first row names the columns.
        meaning: how to read it, for someone who has not seen the manual.
    """

    cells: list[list[str]]
    headed: bool = True
    meaning: str = ""


Outline: TypeAlias = list[str | Sheet]


def as_text(outline: Iterable[str | Sheet]) -> str:
    each = (aligned(one.cells) if isinstance(one, Sheet) else [printable(one)] for one in outline)
    return "\n".join(line for lines in each for line in lines)


def as_html(outline: Iterable[str | Sheet]) -> str:
    parts = (_table(one) if isinstance(one, Sheet) else _tag("p", one) for one in outline if one)
    # These classes keep a notebook from typesetting a label's dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def shortened(value: object, most: int) -> str:
    text = printable(str(value)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def aligned(table: list[list[str]]) -> Iterator[str]:
    """Cells in columns. A table too wide for a terminal goes on underneath."""
    table = [[printable(cell) for cell in row] for row in table]
    widths = [max(len(row[at]) for row in table) for at in range(len(table[0]))]
    first = 1
    while first < len(widths):
        stop = first + 1
        while (
            stop < len(widths)
            and widths[0] + sum(w + 3 for w in widths[first : stop + 1]) <= _WIDTH
        ):
            stop += 1
        if first > 1:
            yield ""
        for row in table:
            cells = (row[at].rjust(widths[at]) for at in range(first, stop))
            yield "   ".join([row[0].ljust(widths[0]), *cells]).rstrip()
        first = stop


def _table(sheet: Sheet) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        first = _tag("th", cells[0], ' style="text-align: left"')
        return f"<tr>{first}{''.join(_tag(tag, cell) for cell in cells[1:])}</tr>"

    head = f"<thead>{row(sheet.cells[0], 'th')}</thead>" * sheet.headed
    body = "".join(row(cells, "td") for cells in sheet.cells[sheet.headed :])
    return f"<table>{head}<tbody>{body}</tbody></table>"


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(printable(text))}</{name}>"
