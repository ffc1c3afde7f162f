from datetime import date
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from likely.data.table import open_table
from likely.errors import DataError

CELLS = {
    "real": [1.5, None, 2.5],
    "whole": [1, None, 3],
    "money": [Decimal("1.10"), None, Decimal("2.25")],
    "flag": [True, None, False],
    "word": ["b", None, "a"],
    "group": ["2", None, "1"],
    "day": [date(2020, 1, 1)] * 3,
}


def as_pandas(cells):
    types = {"real": "Float64", "whole": "Int64", "flag": "boolean", "group": "category"}
    return pd.DataFrame(cells, index=range(10, 10 + len(cells["real"]))).astype(types)


def as_polars(cells):
    return pl.DataFrame(cells, schema_overrides={"group": pl.Categorical})


def as_arrow(cells):
    return pa.table(cells | {"group": pa.array(cells["group"]).dictionary_encode()})


def as_arrow_in_pandas(cells):
    return as_arrow(cells).to_pandas(types_mapper=pd.ArrowDtype)


every_library = pytest.mark.parametrize(
    "make", [as_pandas, as_polars, as_arrow, as_arrow_in_pandas]
)


@every_library
@pytest.mark.parametrize("copies", [1, 500])
def test_nullable_decimal_and_categorical_columns_read_alike(contents, make, copies):
    cells = {name: values * copies for name, values in CELLS.items()}
    expected = cells | {"money": [1.1, None, 2.25] * copies}
    del expected["day"]
    assert contents(make(cells)) == expected


@every_library
def test_answers_come_back_in_the_same_kind_with_nulls(make):
    frame = make(CELLS)
    answers = {"p": np.array([0.5, np.nan, 1]), "why": np.array([None, "real", None])}
    result = open_table(frame).wrap(answers | {"none": np.full(3, None)})
    assert type(result) is type(frame)
    assert nw.from_native(result).null_count().rows() == [(1, 2, 3)]
    assert list(getattr(result, "index", ())) == list(getattr(frame, "index", ()))


@every_library
def test_filling_keeps_observed_cells_and_the_dtypes_that_fit(make):
    frame = make(CELLS)
    new = {"real": 9.5, "whole": 7.0, "money": 0.125, "flag": True, "word": "c", "group": "3"}
    answers = {n: np.full(3, v, float if type(v) is float else object) for n, v in new.items()}
    before, after = nw.from_native(frame), nw.from_native(open_table(frame).filled(answers))
    assert after.row(1) == (*new.values(), date(2020, 1, 1))
    assert after.drop("money").row(0) == before.drop("money").row(0)
    assert after.drop("money", "group").schema == before.drop("money", "group").schema
    assert before["real"].null_count() == 1


@every_library
def test_whole_numbers_become_floats_to_hold_a_fraction(make):
    result = open_table(make(CELLS)).filled({"whole": np.full(3, 1.5)})
    assert nw.from_native(result)["whole"].to_list() == [1, 1.5, 3]


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, pd.array, pd.Index])
def test_a_lone_column_is_an_unnamed_table(contents, make):
    assert contents(make([1.0, None])) == {"x0": [1, None]}
    assert contents({"a": make([1.0, None])}) == {"a": [1, None]}


def test_a_series_fills_to_a_series_and_answers_as_a_frame():
    table = open_table(pd.Series([1, np.nan], index=["u", "v"], name="mass"))
    expected = pd.Series([1.0, 5.0], index=["u", "v"], name="mass")
    pd.testing.assert_series_equal(table.filled({"mass": np.array([5.0, 5.0])}), expected)
    assert table.wrap({"p": np.array([1, 2])}).to_dict() == {"p": {"u": 1, "v": 2}}


def test_pandas_names_need_not_be_text():
    frame = pd.DataFrame({2020: [np.nan], 2021: [2.0]})
    assert open_table(frame).filled({"2020": np.ones(1)}).to_dict("list") == {2020: [1], 2021: [2]}
    assert not open_table(pd.DataFrame(np.ones((2, 2)))).named


def test_a_frame_of_one_array_is_not_copied():
    frame = pd.DataFrame(np.ones((5, 2)), columns=["a", "b"])
    (block,) = open_table(frame).rows(["a", "b"]).blocks(10)
    assert np.shares_memory(block.cells, frame["a"].to_numpy())


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_odd_last_cell_after_a_long_empty_run_is_named(make):
    table = open_table(make({"mass": [None] * 250_000 + ["1", "2", "<0.5"]}))
    assert table.kinds() == {"mass": "number"}
    with pytest.raises(DataError, match=r"'<0\.5' in row 250002"):
        table.rows(["mass"])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "duplicate column names: 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), "duplicate column names: 'a'"),
        (pl.LazyFrame({"a": [1]}), "Collect it"),
        (pd.DataFrame({"a": [np.inf]}, index=["u"]), r"row 0 \(index u\)"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(contents, frame, message):
    with pytest.raises(DataError, match=message):
        contents(frame)


@pytest.mark.parametrize("labels", [["a", "b"], [1, 2]])
def test_the_nulls_of_a_long_arrow_dictionary_are_empty(contents, labels):
    cells = [labels[0], None, labels[1]] * 400
    series = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells).dictionary_encode()))
    assert contents(series.to_frame("x")) == {"x": cells}
