"""Sheets as people lay them out."""

import re
import zipfile

import openpyxl
import pytest

import likely as lk


@pytest.fixture
def workbook(tmp_path):
    def save(rows, merged=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def with_values(path, values, kind=""):
    """The workbook with a value stored for each formula."""
    values, new = iter(values), path.with_name("stored.xlsx")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(new, "w") as out:
        for name in old.namelist():
            stored = lambda found: f"{kind}>{found[1]}<v>{next(values)}</v>"  # noqa: E731
            out.writestr(
                name, re.sub("(?:>)(<f>[^<]*</f>)<v ?(?:/>|></v>)", stored, old.read(name).decode())
            )
    return new


def test_a_merged_cell_fills_its_rows_and_a_merged_title_is_a_title(contents, workbook):
    rows = [
        ["Survey"],
        [],
        ["site", "x", "y"],
        ["A", 1, 0],
        [None, 2, 0],
        [None, 3, 0],
        ["B", 4, 0],
    ]
    path = workbook([*rows, [], [None, 5, 0]], merged=["A1:C2", "A4:A6", "A7:A9"])
    assert contents(path) == {"site": list("AAABB"), "x": [1, 2, 3, 4, 5], "y": [0] * 5}


def test_blank_rows_are_no_records_and_a_repeated_name_is_numbered(contents, workbook):
    path = workbook([["x", "x"], [0, 0], [], [1, None], [" ", None]])
    assert contents(path) == {"x": [0, 1], "x_2": [0, None]}


def test_an_error_cell_is_empty_and_keeps_its_text(contents, workbook):
    path = workbook([["x", "y"], [1, "#DIV/0!"], [2, 3]])
    assert contents(path)["y"] == [None, 3]
    assert next(lk.read(path).source.chunks([1], [1])).columns[0].values == ["#DIV/0!", 3]


def test_a_formula_needs_its_stored_value(contents, workbook):
    path = workbook([["x", "y"], [1, "=A2*2"], [2, "=A3*2"]])
    for uncalculated in (path, with_values(path, [0, 0])):
        with pytest.raises(lk.DataError, match=r"'y' has a formula .* in row 2 .*save it again"):
            contents(uncalculated)
    assert lk.fit(path, lk.normal(), columns=["x"]).parameters["mean"] == 1.5
    assert contents(with_values(path, [2, 4]))["y"] == [2, 4]
    assert contents(with_values(path, ["", "a"], ' t="str"'))["y"] == [None, "a"]


def test_formulas_in_a_dropped_row_need_no_values(contents, workbook):
    path = workbook([["kind", "x"], ["a", 1], ["Total", "=SUM(B2:B2)"]])
    assert contents(lk.read(path, drop="Total"))["x"] == [1]
