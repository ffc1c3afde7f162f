"""One sheet of a workbook."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from likely.data.grid import GridSource
from likely.data.layout import Record
from likely.data.options import CELL_OPTIONS, LAYOUT_OPTIONS, Options
from likely.data.origin import Origin
from likely.errors import DataError, listed, unknown


class SheetSource(GridSource):
    line_word = "row"

    def __init__(self, origin: Origin, options: Options) -> None:
        import python_calamine as calamine

        options.allow("A workbook", "sheet", *LAYOUT_OPTIONS, *CELL_OPTIONS)
        try:
            with origin.binary() as file, calamine.CalamineWorkbook.from_filelike(file) as book:
                visible = calamine.SheetVisibleEnum.Visible
                shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
                sheet = _chosen(book, shown, options.sheet, origin.name)
                # With the empty area kept, rows have the numbers that a spreadsheet shows.
                self._rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        except calamine.CalamineError as error:
            raise DataError(
                f"Cannot read {origin.name} as a workbook: {error}. Save it again as xlsx or CSV."
            ) from None
        super().__init__(f"sheet {sheet.name!r} in {origin.name}", options)

    def records(self) -> Iterator[Record]:
        for number, cells in enumerate(self._rows, 1):
            # A workbook stores 2007 as a float.
            yield Record(number, [int(cell) if _is_whole(cell) else cell for cell in cells])


def _is_whole(cell: Any) -> bool:
    return isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53


def _chosen(book: Any, shown: list[str], wanted: str | int | None, name: str) -> Any:
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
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
