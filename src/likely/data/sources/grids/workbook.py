"""One sheet of a workbook."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from likely.data.sources.grids.grid import GridSource
from likely.data.sources.grids.layout import GridRow, filled_count
from likely.data.sources.grids.xlsx import Position, unstored_formulas
from likely.data.sources.options import CELL_OPTIONS, LAYOUT_OPTIONS, ReadOptions
from likely.data.sources.origin import Origin
from likely.data.sources.source import Chunk
from likely.errors import DataError, listed, unknown


class SheetSource(GridSource):
    line_word = "row"

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        import python_calamine as calamine

        options.allow("A workbook", "sheet", *LAYOUT_OPTIONS, *CELL_OPTIONS)
        try:
            with origin.binary() as file, calamine.CalamineWorkbook.from_filelike(file) as book:
                visible = calamine.SheetVisibleEnum.Visible
                shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
                sheet = _chosen(book, shown, options.sheet, origin.name)
                # With the empty area kept, rows have the numbers that a spreadsheet shows.
                self._rows: list[list[Any]] = sheet.to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                with suppress(calamine.MergedCellsNotSupported):
                    _fill_merged(self._rows, sheet.merged_cell_ranges)
            with origin.binary() as file:
                self._unstored = unstored_formulas(file, sheet.name)
        except calamine.CalamineError as error:
            raise DataError(
                f"Cannot read {origin.name} as a workbook: {error}. Save it again as xlsx or CSV."
            ) from None
        self._error = calamine.CellError
        _hold_places(self._rows, self._unstored)
        super().__init__(f"sheet {sheet.name!r} in {origin.name}", options)

    def records(self) -> Iterator[GridRow]:
        for number, cells in enumerate(self._rows, 1):
            yield GridRow(number, list(map(self._shown, cells)))

    def _shown(self, cell: Any) -> Any:
        if isinstance(cell, float):  # a workbook stores 2007 as a float
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
        return cell.value if isinstance(cell, self._error) else cell

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        if self._unstored:
            lines, wanted = {record.line for record in self.body()}, set(columns)
            for row, at in self._unstored:
                if row + 1 in lines and at in wanted:
                    raise DataError(
                        f"Column {self.names[at]!r} has a formula with no stored value in"
                        f" {self._at(row + 1)}. Open the workbook in a spreadsheet program and"
                        " save it again, which stores the values."
                    )
        return super().chunks(columns, verbatim)


def _fill_merged(rows: list[list[Any]], ranges: list[tuple[Position, Position]]) -> None:
    """A cell that is merged over several rows belongs to each of them that holds anything else."""
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and filled_count(row):
                row[left] = rows[top][left]


def _hold_places(rows: list[list[Any]], formulas: list[Position]) -> None:
    """Put a number where each formula is, so that its row is laid out as it will be."""
    for row, at in formulas:
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (at + 1 - len(rows[row]))
        rows[row][at] = 0
    width = max(map(len, rows), default=0) if formulas else 0
    for cells in rows:
        cells += [""] * (width - len(cells))


def _chosen(book: Any, shown: list[str], wanted: str | int | None, name: str) -> Any:
    load = partial(book.get_sheet_by_name, load_merged_cells=True)
    if wanted is None:
        used = [sheet for sheet in map(load, shown) if sheet.start]
        # Later sheets of one column, after a wider one, are taken for notes.
        if len(used) > 1 and not (used[0].width > 1 and all(s.width == 1 for s in used[1:])):
            raise DataError(
                f"{name} has several sheets: {listed(sheet.name for sheet in used)}."
                " Choose one with the option sheet."
            )
        return used[0] if used else load(book.sheet_names[0])
    names = {sheet.casefold(): sheet for sheet in book.sheet_names}
    positions = {str(position): sheet for position, sheet in enumerate(book.sheet_names)}
    found = (positions if isinstance(wanted, int) else positions | names).get(
        str(wanted).casefold()
    )
    if found is None:
        raise unknown("sheet", wanted, book.sheet_names)
    return load(found)
