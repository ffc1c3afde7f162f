import csv
import json
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from likely.data.table import open_table
from likely.data.writing import write_answers, write_table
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
