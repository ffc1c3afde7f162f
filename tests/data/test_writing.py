import csv
import json
import os
from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import likely as lk
from likely.data.reading import read
from likely.data.sources.grids import grid
from likely.data.table import open_table
from likely.data.writers.writing import write_answers, write_table
from likely.errors import DataError

TEXT = 'id,size,note\n007,1.50,"a, ""b""\nc"\n008,NA,\n009,-2, é \n'


def answers():
    yield {"size": np.array([0.1]), "why": np.array([None])}
    yield {"size": np.array([np.nan, 3.0]), "why": np.array(["id", None])}


@pytest.mark.usefixtures("either_size")
def test_input_cells_stay_as_they_were_and_a_taken_name_gets_a_suffix(saved, capsys):
    write_answers(open_table(saved(TEXT)), answers(), None)
    assert capsys.readouterr().out == (
        'id,size,note,size_2,why\n007,1.50,"a, ""b""\nc",0.1,\n008,NA,,,id\n009,-2, é ,3.0,\n'
    )


def test_filling_changes_only_empty_cells_and_may_replace_the_input(saved):
    path = saved(TEXT)
    new = {"size": np.full(3, 0.25), "note": np.full(3, "z", object)}
    write_answers(open_table(path), [new], path, fill=True)
    assert path.read_text("utf-8") == TEXT.replace("008,NA,", "008,0.25,z")


def test_a_file_with_decimal_commas_reads_back_once_filled_and_scored(contents, saved):
    path = saved("x;y\n1,5;1\n;2\n")
    write_answers(open_table(path), [{"x": np.full(2, 0.25)}], path, fill=True)
    write_answers(open_table(path), [{"p": np.full(2, 0.75)}], path)
    assert contents(path) == {"x": [1.5, 0.25], "y": [1, 2], "p": [0.75, 0.75]}


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.jsonl.gz", "a.parquet"])
def test_every_format_reads_back_exactly(contents, tmp_path, name):
    cells = {
        "x": [0.1 + 0.2, 5e-324, -1.7e308, None],
        "n": [1, -2, 3, 2**53],
        '=odd "%s"': ["=1+1", "'=A1", "-a;b", None],
        "word": ["@home", "+x", "'tis", "-"],
    }
    arrays = {key: np.array(values, float if key == "x" else None) for key, values in cells.items()}
    halves = [{key: a[half] for key, a in arrays.items()} for half in (slice(3), slice(3, 4))]
    write_table(halves, tmp_path / name)
    assert contents(tmp_path / name) == cells


def test_no_written_text_starts_a_formula(capsys):
    write_table([{"=h": np.array(["=1+1", "-1+1", " @a", "\tb", "-1.5", "a-b"], object)}], None)
    cells = [row[0] for row in csv.reader(capsys.readouterr().out.splitlines())]
    assert cells == ["'=h", "'=1+1", "'-1+1", "' @a", "'\tb", "-1.5", "a-b"]


def test_json_lines_and_parquet_type_a_text_files_numbers_but_not_its_codes(saved, tmp_path):
    table = open_table(saved("id,n,x\n007,1,1.5\n008,,2\n"))
    expected = [
        {"id": "007", "n": 1, "x": 1.5, "ok": True},
        {"id": "008", "n": None, "x": 2, "ok": False},
    ]
    for name in ("out.jsonl", "out.parquet"):
        write_answers(table, [{"ok": np.array([True, False])}], tmp_path / name)
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == expected
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected


@pytest.mark.parametrize("fill", [False, True])
def test_parquet_to_parquet_keeps_every_type(tmp_path, fill):
    cells = {"t": [datetime(2020, 1, 1)] * 2, "d": [Decimal("1.10"), None], "s": ["", None]}
    before = pa.table(cells | {"x": [None, 1.0]})
    pq.write_table(before, path := tmp_path / "a.parquet")
    write_answers(open_table(path), [{"x": np.array([5.0, 6.0])}], path, fill=fill)
    after = pq.read_table(path)
    assert after.select(list(cells)).equals(before.select(list(cells)))
    assert after.column(-1).to_pylist() == ([5, 1] if fill else [5, 6])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_answers_stay_beside_their_rows_over_many_chunks(tmp_path, name):
    numbers = np.arange(140_000)
    chunks = ({"twice": 2 * part} for part in np.array_split(numbers, 9))
    write_answers(open_table(numbers), chunks, tmp_path / name)
    (block,) = open_table(tmp_path / name).rows(["x0", "twice"]).blocks(10**6)
    np.testing.assert_array_equal(block.cells.T, [numbers, 2 * numbers])


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("count", [1, 3])
def test_too_few_or_too_many_answers_leave_the_old_file(saved, tmp_path, name, count):
    with pytest.raises(DataError, match="changed"):
        write_answers(open_table([1, 2]), [{"p": np.ones(count)}], saved("old", name))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_no_rows_still_give_the_columns(tmp_path, name):
    write_table([{"x": np.empty(0), "s": np.empty(0, object)}], path := tmp_path / name)
    names = path.read_text().strip().split(",") if name == "a.csv" else pq.read_schema(path).names
    assert names == ["x", "s"]


def test_an_unknown_extension_is_refused_before_any_work(tmp_path):
    with pytest.raises(DataError, match=r"\.csv, \.tsv"):
        write_answers(open_table([1]), iter(pytest.fail, None), tmp_path / "a.xlsx")


def copied(path, name, fill=None, **options):
    """Where `path` is written with one more column, or with the answers in `fill`."""
    table = read(path, **options)
    count = sum(chunk.rows for chunk in table.source.chunks([0]))
    new = fill or {"p": np.zeros(count)}
    write_answers(table, [new], out := path.with_name(name), fill=bool(fill))
    return out


def records(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    lines = path.read_text("utf-8").splitlines()
    if path.suffix == ".csv":
        return list(csv.DictReader(lines))
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12E3", "A17", "5"], None),
        (["12E3", "1234", "5"], None),
        (["12E3", "1.5", "1e-05"], [12000, 1.5, 1e-5]),
        (["1", "NA", ""], [1, None, None]),
        ([" 1.5", "-.5", "null"], [1.5, -0.5, None]),
        (["1.5", "inf", "-Inf"], [1.5, np.inf, -np.inf]),
        (["true", "false", "NA"], [True, False, None]),
        (["1", "007", "NA"], None),
        (["NA", "NA", "None"], None),
        (["1", "+44", "2"], None),
        (["1", "#DIV/0!", "2"], None),
        (["1.5", "12345678901234567", "2"], None),
        (["1.5", "0.12345678901234567891", "2"], None),
        (["1.5", "0.30000000000000004", "2.50000000000000000000"], [1.5, 0.1 + 0.2, 2.5]),
    ],
)
def test_a_text_files_column_has_one_type_that_holds_every_cell(
    saved, monkeypatch, name, cells, expected
):
    monkeypatch.setattr(grid, "CHUNK_ROWS", 1)  # the deciding cell may come on any page
    path = saved("k,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    found = [row["x"] for row in records(copied(path, name, header=True))]
    assert found == (expected or cells)


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_decimal_commas_and_declared_gaps_become_numbers_and_nulls(saved, name):
    out = copied(saved("k;x\na;1,5\nb;?\nc;2\n"), name, missing="?")
    assert [row["x"] for row in records(out)] == [1.5, None, 2]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_sheets_errors_and_a_doubtful_number_are_copied_as_text(saved, tmp_path, name):
    book = openpyxl.Workbook()
    for row in (["k", "x"], ["a", 1.5], ["b", "#DIV/0!"]):
        book.active.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert [row["x"] for row in records(copied(path, name))] == ["1.5", "#DIV/0!"]
    doubtful = copied(saved("k;x\na;1.250\nb;980\n"), name)
    assert [row["x"] for row in records(doubtful)] == ["1.250", "980"]


def test_json_lines_keep_their_types_and_their_digits(saved):
    line = '{"s": "12", "e": "", "d": 0.12345678901234567891, "n": [1, {"a": null}], "h": "\\ud800"'
    path = saved(line + "}\n", "a.jsonl")
    assert copied(path, "b.jsonl").read_text() == line + ', "p": 0.0}\n'
    texts = {"s": "12", "e": "", "d": "0.12345678901234567891", "n": '[1, {"a": null}]'}
    for name in ("b.csv", "b.parquet"):
        assert records(copied(path, name))[0].items() > texts.items()


TYPED = {  # a cell, its type, and its text
    "T": (1.5, pa.float32(), "1.5"),
    "t": (2**63 + 1, pa.uint64(), str(2**63 + 1)),
    "span": (-1500, pa.duration("ms"), "-PT1.5S"),
    "cost": (Decimal("1.10"), pa.decimal128(9, 2), "1.10"),
    "huge": (Decimal("1" * 45), pa.decimal256(50, 0), "1" * 45),
    "when": (10, pa.timestamp("ns", "Asia/Kolkata"), "1970-01-01 05:30:00.00000001+05:30"),
    "local": (10_000, pa.timestamp("ms"), "1970-01-01 00:00:10"),
    "day": (1, pa.date32(), "1970-01-02"),
    "kind": ("b", pa.dictionary(pa.int8(), pa.string(), ordered=True), "b"),
    "bytes": (b"a\xff", pa.binary(), "a\\xff"),
    "deep": ({"a": 1, "A": 2}, pa.struct({"a": pa.int8(), "A": pa.int8()}), '{"a": 1, "A": 2}'),
}


@pytest.fixture
def typed(tmp_path):
    columns = {name: pa.array([cell, None], kind) for name, (cell, kind, _) in TYPED.items()}
    pq.write_table(pa.table(columns, metadata={"by": "me"}), path := tmp_path / "in.parquet")
    return path


def test_parquet_keeps_its_schema_in_parquet(typed):
    after = pq.read_table(copied(typed, "out.parquet")).drop_columns("p")
    assert after.equals(pq.read_table(typed), check_metadata=True)


def test_parquet_cells_are_spelled_exactly_in_text(typed):
    texts = {name: text for name, (_, _, text) in TYPED.items()} | {"p": "0.0"}
    guarded = texts | {"span": "'-PT1.5S"}
    assert records(copied(typed, "a.csv")) == [guarded, dict.fromkeys(TYPED, "") | {"p": "0.0"}]
    line = copied(typed, "a.jsonl").read_text().splitlines()[0]
    assert json.loads(line, parse_float=str, parse_int=str) == texts | {
        "deep": {"a": "1", "A": "2"}
    }
    assert '"cost": 1.10,' in line


def test_the_times_of_duckdb_and_spark_are_kept(tmp_path):
    duckdb.sql("SELECT INTERVAL '1 month 3 days 1.5 seconds' AS t").to_parquet(f"{tmp_path}/a")
    assert records(copied(tmp_path / "a", "a.parquet"))[0]["t"] == "P1M3DT1.5S"
    never = pa.table({"t": [datetime(9999, 12, 31)]})
    pq.write_table(never, tmp_path / "b", use_deprecated_int96_timestamps=True, store_schema=False)
    assert records(copied(tmp_path / "b", "b.csv"))[0]["t"] == "9999-12-31 00:00:00"


def test_damaged_text_is_refused_and_damaged_notes_of_pandas_are_passed_over(tmp_path):
    table, path = pa.table({"k": ["Biscoe"]}, metadata={"pandas": "{"}), tmp_path / "a.parquet"
    pq.write_table(table, path, compression="none")
    assert records(copied(path, "b.parquet")) == [{"k": "Biscoe", "p": 0}]
    path.write_bytes(path.read_bytes().replace(b"Biscoe", b"B\xffscoe"))
    with pytest.raises(DataError, match="as Parquet"):
        copied(path, "b.csv")


def test_a_filled_parquet_column_keeps_its_type_if_it_can(typed):
    numbers = {"T": 2.5, "span": 20.4, "cost": 3.14159, "t": 7.0}
    fill = {name: np.full(2, number) for name, number in numbers.items()}
    after = pq.read_table(copied(typed, "a.parquet", fill | {"kind": np.full(2, "a", object)}))
    assert after.schema == pq.read_schema(typed)
    new = {"span": timedelta(milliseconds=20), "cost": Decimal("3.14"), "kind": "a"}
    assert after.to_pylist()[1].items() > (numbers | new).items()
    wider = pq.read_table(copied(typed, "b.parquet", {"cost": np.full(2, 1e9)}))
    assert wider["cost"].to_pylist() == [Decimal("1.10"), 10**9]


def test_an_index_keeps_its_other_levels_beside_a_range(tmp_path):
    index = pd.MultiIndex.from_arrays([["a", "b"], range(2)], names=["key", "turn"])
    (before := pd.DataFrame({"n": [1.5, 2]}, index)).to_parquet(path := tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(copied(path, "b.parquet")), before.assign(p=0.0))


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 9, 2), pd.Index([9, 4]), pd.Index(["a", "b"])])
def test_a_named_index_is_kept(tmp_path, index):
    before = pd.DataFrame({"n": pd.array([1, None], "Int64")}, index.rename("id"))
    before.to_parquet(path := tmp_path / "a.parquet")
    after = pd.read_parquet(copied(path, "b.parquet"))
    pd.testing.assert_frame_equal(after, before.assign(p=0.0))
    assert [row["id"] for row in records(copied(path, "b.jsonl"))] == list(index)
    filled = pd.read_parquet(copied(path, "c.parquet", {"n": np.full(2, 0.5)}))
    pd.testing.assert_frame_equal(filled, before.assign(n=[1, 0.5]))


def test_files_of_several_types_share_the_narrowest_that_holds_them(saved, tmp_path):
    pq.write_table(pa.table({"x": [1], "id": [7]}), tmp_path / "in1.parquet")
    saved("id,x\n007,1.5\n", "in2.csv")
    found = records(copied(tmp_path / "in*", "out.parquet"))
    assert found == [{"x": 1, "id": "7", "p": 0}, {"x": 1.5, "id": "007", "p": 0}]


@pytest.mark.parametrize("first", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("second", ["b.csv", "b.jsonl", "b.parquet"])
def test_names_that_differ_only_by_case_stay_apart(contents, tmp_path, first, second):
    cells = {"T": [300.0, 310.0], "t": [1.0, 2.0]}
    write_table([{name: np.array(own) for name, own in cells.items()}], tmp_path / first)
    assert contents(copied(tmp_path / first, second)) == cells | {"p": [0, 0]}
    assert lk.fit(tmp_path / first, lk.normal(), columns="t").parameters["mean"] == 1.5


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.npy"])
@pytest.mark.parametrize("renamed", [False, True])
def test_rows_never_get_the_answers_of_another_version(tmp_path, name, renamed):
    def save(path, numbers):
        np.save(path, numbers) if name == "a.npy" else write_table([{"x": numbers}], path)
        return path

    path = save(tmp_path / name, np.array([1.0, 2.0]))
    other = save(tmp_path / f"other-{name}", np.array([2.0, 1.0]))
    os.utime(path, ns=(0, 0))

    table = open_table(path)

    def answers():
        if renamed:  # of the same size and age
            os.utime(other, ns=(0, 0))
            other.replace(path)
        else:
            path.write_bytes(other.read_bytes())
        yield from ({"p": block.cells[:, 0]} for block in table.rows(table.names).blocks(9))

    with pytest.raises(DataError, match=f"{name} changed after it was opened"):
        write_answers(table, answers(), tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_json_lines_are_not_copied_from_a_later_version(saved):
    table = open_table(saved('{"x": 1}', "a.jsonl"))
    saved('{"x": 22}', "a.jsonl")
    with pytest.raises(DataError, match="changed after it was opened"):
        write_answers(table, [{"p": np.ones(1)}], None)
