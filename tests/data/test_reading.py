import gzip
import io
import re
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from likely.data.reading import read
from likely.data.sources.grids import duck
from likely.errors import DataError

HEADER, BODY = "kind,size,mass\n", "a,1.5,3750\nNone,,400\n,2.25,5\n"
CLEAN = HEADER + BODY
CELLS = {"kind": ["a", "None", None], "size": [1.5, None, 2.25], "mass": [3750, 400, 5]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

RESAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": re.sub(r"(\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": re.sub(r"([^,\n]+)", r' "\1"', CLEAN),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + " \n",
    "empty columns": re.sub(r"(.+)", r",\1,,", CLEAN),
    "separator after each row": HEADER + BODY.replace("\n", ",\n"),
    "separator after the header": HEADER.replace("\n", ",\n") + BODY,
    "title": "Survey of 2020\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title over two lines": '"Survey\nof 2020"\n' + CLEAN,
    "comment": "# made, by a script\n" + CLEAN,
    "comment as wide as the table": "# made, by, me\n" + CLEAN,
    "rows of bare separators": CLEAN.replace("\nNone", "\n, ,\nNone") + ",,\n,,\n",
    "rows of empty quotes": CLEAN.replace("\n,", '\n"",') + '"","",""\n',
    "lone points": CLEAN.replace(",,", ",.,"),
    "row numbers": f",{HEADER}0,a,1.5,3750\n1,None,,400\n2,,2.25,5\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    **{
        marker: CLEAN.replace(",,", f",{marker},").replace("\n,", f"\n{marker},")
        for marker in ("NA", "N/A", "NaN", "null", "#N/A")
    },
}

# The text, what its message says, and the options with which it reads as the clean file.
AMBIGUOUS = [
    (
        CLEAN.replace("3750", '"3,750"'),
        "'mass' has '3,750' in line 2 .*thousands=','",
        {"thousands": ","},
    ),
    (EUROPEAN.replace("3750", "3.750"), "'3.750' in line 2 .*thousands='.'", {"thousands": "."}),
    (CLEAN.replace("3750", "3\xa0750"), "line 2 .*thousands=' '", {"thousands": " "}),
    (CLEAN.replace("400", "400 kg"), "'400 kg' in line 3 .*units='kg'", {"units": "kg"}),
    (CLEAN.replace(",,", ",<0.5,"), "'size' has '<0.5' in line 3 .*missing=", {"missing": "<0.5"}),
    (CLEAN.replace(",,", ",1_0,"), "'1_0' in line 3", {"missing": ["1_0"]}),
    (CLEAN.replace(",,", ",+-1,"), "-1' in line 3", {"missing": ["+-1"]}),
    (CLEAN.replace(",,", ",inf,"), "'size' is infinite in line 3", {"missing": "inf"}),
    (HEADER + ",mm,g\n" + BODY, "'mm' in line 2 .*drop", {"drop": 2}),
    (CLEAN + "Total,3.75,4155\n", "'Total' in line 5 .*drop=5", {"drop": "5"}),
    (CLEAN + HEADER, "line 5 .*header is repeated.*drop", {"drop": "kind"}),
    (CLEAN + "\nb,1,2,3\n", "line 6 .* has 4 cells.*drop=6", {"drop": [6]}),
    (CLEAN + 'b,1,"2\nc,1,2\n', "line 5 .*never closed", None),
    ("made by,me\n" + CLEAN, "line 2 .*skip", {"skip": 1}),
    (("é\n" + CLEAN).encode("cp1252"), "UTF-8 text in line 1.*encoding", {"encoding": "cp1252"}),
    (CLEAN.encode("utf-16"), "encoding", {"encoding": "utf-16"}),
]


@pytest.mark.usefixtures("either_size")
class TestText:
    @pytest.mark.parametrize("form", RESAVED)
    def test_a_resaved_file_reads_as_the_clean_one(self, contents, saved, form):
        assert contents(saved(RESAVED[form])) == CELLS

    @pytest.mark.parametrize(("text", "message", "options"), AMBIGUOUS)
    def test_a_message_names_the_place_and_option(self, contents, saved, text, message, options):
        with pytest.raises(DataError, match=message):
            contents(saved(text))
        assert not options or contents(read(saved(text), **options)) == CELLS

    @pytest.mark.parametrize(
        ("text", "options", "expected"),
        [
            ("a,1.5\nb,2\n", {}, {"x0": ["a", "b"], "x1": [1.5, 2]}),
            ("1,5;2,5\n3,5;4\n", {}, {"x0": [1.5, 3.5], "x1": [2.5, 4]}),
            ("# x y\n1.5  2\n3 4.0\n", {}, {"x0": [1.5, 3], "x1": [2, 4]}),
            ("x\n1,5\n\n2\n", {}, {"x": [1.5, None, 2]}),
            ("x\n1\n\n2\n\n\n", {}, {"x": [1, None, 2]}),
            ('x\n1\n""\n', {}, {"x": [1, None]}),
            ("a,b,a,a_2\n1,2,3,4\n", {}, {"a": [1], "b": [2], "a_3": [3], "a_2": [4]}),
            ("# of kids,town\n2,York\n", {}, {"# of kids": [2], "town": ["York"]}),
            ("# of kids,sex\none,F\ntwo,M\n", {}, {"# of kids": ["one", "two"], "sex": ["F", "M"]}),
            ("# kids,n\n3+,1\n1,2\n", {}, {"# kids": ["3+", "1"], "n": [1, 2]}),
            ("#id,a,b\nu,v,\nw,x,\n", {}, {"#id": ["u", "w"], "a": ["v", "x"]}),
            ("# by me, today\na,b\nu,v\n", {}, {"a": ["u"], "b": ["v"]}),
            ("# note\nx\n1\n", {}, {"x": [1]}),
            ('n,to\n1,"2 Elm St\nYork, UK"\n', {}, {"n": [1], "to": ["2 Elm St\nYork, UK"]}),
            ('n,to\n1,"a\nb,c"\n', {"quotes": True}, {"n": [1], "to": ["a\nb,c"]}),
            ("x,y\n1,2\n3\n", {"ragged": True}, {"x": [1, 3], "y": [2, None]}),
            ("x\n-999.0\n1\n", {"missing": -999}, {"x": [None, 1]}),
            ("x\nNA\nTotal\n", {"keep": ["NA", "total"]}, {"x": ["NA", "Total"]}),
            ("2019,2020\n1,2\n", {"header": True}, {"2019": [1], "2020": [2]}),
            (
                "Sales\n\nland,2001,2002,2003,2005\na,1,2,3,4\n",
                {},
                {"land": ["a"], "2001": [1], "2002": [2], "2003": [3], "2005": [4]},
            ),
            (
                "1990,1995,2001,2005\n1980,1981,1990,1999\n",
                {},
                {"x0": [1990, 1980], "x1": [1995, 1981], "x2": [2001, 1990], "x3": [2005, 1999]},
            ),
            ("a\nb\na\n", {"header": False}, {"x0": ["a", "b", "a"]}),
            ('"x\'); --","y"""\n1,2\n', {}, {"x'); --": [1], 'y"': [2]}),
        ],
    )
    def test_a_small_file_reads_as_meant(self, contents, saved, text, options, expected):
        assert contents(read(saved(text), **options)) == expected

    @pytest.mark.parametrize("separator", "\t,")
    @pytest.mark.parametrize(
        "quoted",
        [
            {100: '"Great phone', 900: 'the 5" screen'},
            {100: '"Great phone', 900: 'a screen of 5"'},
            {600: '"Great phone', 601: 'the 5" screen'},
            {600: '"', 601: '"'},
            {600: '"', 900: '"'},
            {600: '"'},
        ],
    )
    def test_a_stray_quote_swallows_no_rows(self, contents, saved, separator, quoted):
        notes = [quoted.get(row, "fine") for row in range(1000)]
        rows = [("n", "note", "m"), *((n, note, -n) for n, note in enumerate(notes))]
        path = saved("".join(separator.join(map(str, row)) + "\n" for row in rows))
        with pytest.raises(DataError, match=f"line {min(quoted) + 2} .*quotes=False"):
            list(read(path).rows(["n"]).blocks(4096))
        assert contents(read(path, quotes=False))["note"] == notes

    def test_a_path_is_a_name_before_it_is_a_pattern_or_a_partition(self, contents, saved):
        saved("x\n1\n", "year=2020/it's1.csv")
        assert contents(saved("x\n2\n", "year=2020/it's[1].csv")) == {"x": [2]}

    def test_standard_input_can_be_read_more_than_once(self, contents, monkeypatch):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RESAVED["gzip"])))
        assert contents("-") == CELLS

    def test_the_penguins_are_as_pandas_reads_them(self, contents, penguins):
        frame = pd.read_csv(penguins).astype(object)
        assert contents(penguins) == frame.where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    ("text", "name", "options", "message"),
    [
        ("", "a.csv", {}, "is empty"),
        ("", "a.jsonl", {}, "is empty"),
        (HEADER, "a.csv", {}, "header but no rows"),
        ("x,y\n1,2\n3\n", "a.csv", {}, "line 3 .*ragged=True"),
        ("land,2019,2020\na,1,2\n", "a.csv", {}, "header=True or header=False"),
        ("0,1\n0.5,0.25\n", "a.csv", {}, "header=True or header=False"),
        ("a\nb\na\n", "a.csv", {}, "header=True or header=False"),
        (RESAVED["gzip"][:-12], "a.csv.gz", {}, "damaged"),
        ('{"x": 1}\n\n{"x"\n', "a.jsonl", {}, "Line 3 .*not valid JSON"),
        ('{"x": 1}\n\n{"x": "?"}\n', "a.jsonl", {}, "'x' has '.' in line 3"),
        ("text", "a.parquet", {}, "as Parquet"),
        ("text", "a.xlsx", {}, "as a workbook"),
        ("text", "a.npy", {}, "as an array"),
        (CLEAN, "a.csv", {"sheet": "x"}, "no use for the option 'sheet'"),
        (CLEAN, "a.csv", {"header": 0}, "True or False"),
        (CLEAN, "a.csv", {"separator": ";;"}, "one character"),
        (CLEAN, "a.csv", {"encoding": "klingon"}, "no encoding"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(contents, saved, text, name, options, message):
    with pytest.raises(DataError, match=message):
        contents(read(saved(text, name), **options))


def test_a_path_must_name_local_files(tmp_path):
    for path, message in [
        (tmp_path / "no.csv", "no file"),
        (tmp_path, "folder"),
        ("x://y", "local"),
    ]:
        with pytest.raises(DataError, match=message):
            read(path)


@pytest.mark.parametrize(
    ("last", "message"), [("1,oops", "'oops' in line 300002"), ("1", "line 300002 .* 1 cells")]
)
def test_a_fault_in_the_last_line_of_a_large_file_is_named(saved, last, message):
    table = read(saved("x,y\n" + "1,2\n" * 300_000 + last))
    with pytest.raises(DataError, match=message):
        list(table.rows(["y"]).blocks(4096))


def test_a_large_file_that_turns_irregular_loses_and_repeats_no_row(saved):
    lines = [f"{row},{row}\n" for row in range(400_000)]
    lines.insert(390_000, " \n")
    (block,) = read(saved("x,y\n" + "".join(lines) + "0.5,1\n")).rows(["x"]).blocks(10**6)
    np.testing.assert_array_equal(block.cells[:, 0], [*range(400_000), 0.5])


def test_a_file_is_parsed_once_for_any_number_of_passes(saved, monkeypatch):
    queries, parse = [], duck.batches
    monkeypatch.setattr(duck, "batches", lambda *given: queries.append(given) or parse(*given))
    rows = read(saved("x,y\n" + "1,2\n" * 200_000)).rows(["x"])
    next(rows.blocks(10))
    assert [sum(map(len, rows.blocks(size))) for size in (1000, 777)] == [200_000] * 2
    assert len(queries) == 1


def test_a_pattern_joins_its_files_in_order_and_names_the_faulty_one(contents, saved, tmp_path):
    saved("y;x\n4;3,5\n", "b.csv")
    saved("x,y\n1,2\n", "a.csv")
    assert contents(tmp_path / "*.csv") == {"x": [1, 3.5], "y": [2, 4]}
    saved("x,y\n5,6\n?,7\n", "c.csv")
    with pytest.raises(DataError, match=r"line 3 of .*c\.csv"):
        contents(tmp_path / "*.csv")


def test_json_lines_may_bring_a_column_late(contents, saved):
    text = '{"x": 1, "deep": {"a": 1}}\n{"x": null, "ok": true}\n'
    assert contents(saved(text, "a.jsonl")) == {"x": [1, None], "ok": [None, True]}


def test_parquet_keeps_its_types(contents, tmp_path):
    extra = {"ok": [True, None, False], "cost": [Decimal("0.5"), None, Decimal("2")]}
    unusable = {"day": [date(2020, 1, 1)] * 3, "deep": [[1]] * 3, "nothing": [None] * 3}
    path = tmp_path / "year=2020" / "a[1].parquet"
    path.parent.mkdir()
    pq.write_table(pa.table(CELLS | extra | unusable), path)
    assert contents(path) == CELLS | extra


def test_an_npy_file_is_its_array_and_never_a_pickle(contents, tmp_path):
    np.save(tmp_path / "a.npy", [[1, 2]])
    assert contents(tmp_path / "a.npy") == {"x0": [1], "x1": [2]}
    np.save(tmp_path / "b.npy", np.array([{}], object))
    with pytest.raises(DataError, match="objects"):
        read(tmp_path / "b.npy")


def test_a_workbook_reads_below_its_title_on_the_chosen_sheet(contents, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.save(path)
    with pytest.raises(DataError, match="is empty"):
        read(path)
    sheet = book.create_sheet("Birds")
    for row in [["Survey"], [], list(CELLS), *zip(*CELLS.values(), strict=True)]:
        sheet.append([None, *row])
    book.create_sheet("About").append(["Notes"])
    book.save(path)
    assert contents(path) == CELLS
    book["Sheet"].append(["Notes"])
    sheet.append([None, "Total", 3.75, 4155])
    book.save(path)
    with pytest.raises(DataError, match="several sheets: 'Sheet', 'Birds'"):
        read(path)
    with pytest.raises(DataError, match="'Total' in row 7 of sheet 'Birds'"):
        contents(read(path, sheet="birds"))
    assert contents(read(path, sheet=1, drop="Total")) == CELLS


def test_filling_a_file_gives_arrays_and_keeps_codes_as_text(saved):
    result = read(saved("id,n,x,s\n007,1,NA,a\n008,2,2,\n")).filled({"x": np.array([8.0, 9.0])})
    expected = {"id": ["007", "008"], "n": [1, 2], "x": [8, 2], "s": ["a", None]}
    assert {name: values.tolist() for name, values in result.items()} == expected
