import subprocess
import sys
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from likely.data.batches import batches
from likely.data.table import open_table
from likely.errors import DataError

Point = namedtuple("Point", "a b")


def blocks(data, size=1000, **arguments):
    table = open_table(data)
    return list(table.rows(arguments.pop("columns", table.names), **arguments).blocks(size))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (2.5, {"x0": [2.5]}),
        ([1, None, Decimal("2.5"), "3"], {"x0": [1, None, 2.5, 3]}),
        (range(2), {"x0": [0, 1]}),
        ([(1, "a"), (2, None)], {"x0": [1, 2], "x1": ["a", None]}),
        (["Yes", " yes", "", "None", "NA"], {"x0": ["Yes", "Yes", None, "None", "NA"]}),
        (["caf\u00e9", "cafe\u0301"], {"x0": ["café", "café"]}),
        ([{"a": 1}, {"b": "u", "a": 2}], {"a": [1, 2], "b": [None, "u"]}),
        ([Point(1, 2)], {"a": [1], "b": [2]}),
        ({"a": 1, "b": "word"}, {"a": [1], "b": ["word"]}),
        (np.array([200, 255], np.uint8), {"x0": [200, 255]}),
        (np.array([1.5], ">f8"), {"x0": [1.5]}),
        (np.array([1.5], np.longdouble), {"x0": [1.5]}),
        (np.array([True, False]), {"x0": [True, False]}),
        (np.array(["a", "b"]), {"x0": ["a", "b"]}),
        (np.array([b"a", b""]), {"x0": ["a", None]}),
        (np.ma.masked_invalid([1, np.inf]), {"x0": [1, None]}),
        (np.array([(1, "u")], [("a", "i4"), ("b", "U1")]), {"a": [1], "b": ["u"]}),
    ],
)
def test_each_container_reads_as_its_cells(contents, data, expected):
    assert contents(data) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        ([[1, 2], [3]], "row 0 has 2 cells, but row 1 has 1"),
        ([1, [2, 3]], "row 0 is a lone value"),
        ([1j], "complex"),
        ({"a": [1j]}, "Complex"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 rows"),
        ({1: [1], "1": [2]}, "duplicate"),
        ({}, "no columns"),
        ([[0, 1], [2, -np.inf]], "'x1' is infinite in row 1"),
        ({"a": [1, 10**400]}, "'a' is infinite in row 1"),
        ({"mass": [1, 2, "12 kg"]}, "'mass' has '12 kg' in row 2"),
        (np.array(["2020-01-01"], "M8[ns]"), "not a number"),
        (iter([1]), "lk.batches"),
        (None, "NoneType"),
    ],
)
def test_bad_data_is_refused_with_its_cause(data, message):
    with pytest.raises(DataError, match=message):
        blocks(data)


@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [1, 3], [3, 2, 1, 0], [2]])
def test_blocks_of_a_float_array_are_views(columns):
    array = np.arange(80.0).reshape(20, 4)[::2]
    cut = blocks(array, 4, columns=[f"x{at}" for at in columns], weights=np.ones(10))
    assert [(block.offset, len(block)) for block in cut] == [(0, 4), (4, 4), (8, 2)]
    assert all(np.shares_memory(block.cells, array) for block in cut)
    assert_array_equal(np.concatenate([block.cells for block in cut]), array[:, columns])


def test_only_the_chosen_columns_need_be_finite():
    array = np.zeros((300_000, 4), np.float32)
    array[-1, 2] = np.inf
    assert blocks(array, columns=["x0", "x1", "x3"])[-1].cells.dtype == np.float64
    with pytest.raises(DataError, match="'x2' is infinite in row 299999"):
        blocks(array)


def test_kinds_tell_numbers_labels_dates_and_nothing_apart():
    table = open_table(
        {
            "odd": [1, 2, "oops"],
            "priced": ["$1", "$2", "$3"],
            "sparse": ["?", "?", 1],
            "flag": [True, None, False],
            "word": ["a", "b", "3"],
            "day": ["2020-01-02"] * 3,
            "month": ["13 Jan 2024", "January 14, 2024", "15-Jan-24"],
            "nested": [[1], [2], [3]],
            "blank": [None, np.nan, ""],
        }
    )
    expected = ["number"] * 3 + ["label"] * 2 + ["other"] * 3 + ["empty"]
    assert list(table.kinds().values()) == expected


def test_measurements_outnumbered_by_one_word_are_still_numbers():
    assert open_table(["ND"] * 30 + list(range(10))).kinds() == {"x0": "number"}


def test_columns_are_found_by_exact_name_then_loosely():
    table = open_table({"Mass ": 1, "a": 2, "A": 3})
    assert table.find(["mass", "A", 1, -1]) == ("Mass ", "A", "a", "A")
    for column, message in [("mas", "Did you mean"), (" a", "could be"), (3, "position 3")]:
        with pytest.raises(DataError, match=message):
            table.find([column])


def test_labels_extend_the_known_ones_and_keep_their_type():
    (block,) = blocks([[3, 0.5], [1, 0.5], [2, 0.5]], labels={"x0": [1]})
    assert_array_equal(block.cells[:, 0], [1, 0, 2])
    assert repr(block.labels) == "{0: (1, 3, 2)}"


def test_text_matches_a_known_number_or_boolean_but_a_code_does_not():
    (block,) = blocks(["7", "007", "FALSE", "2.5"], labels={"x0": [False, 7, 2.5]})
    assert_array_equal(block.cells[:, 0], [1, 3, 0, 2])


def test_a_long_array_of_labels_is_coded_in_order_of_appearance():
    array = np.repeat([5, np.nan, 2, 9], 30_000)
    (block,) = blocks(array, 10**6, labels={"x0": ()})
    assert_array_equal(block.cells[:, 0], np.repeat([0, np.nan, 1, 2], 30_000))
    assert block.labels == {0: (5, 2, 9)}


def test_weights_side_values_and_absent_columns_travel_with_their_rows():
    data = {"x": [1, 2, 3], "w": [4, 5, 6]}
    side = {"trials": 10, "exposure": [7, 8, None]}
    _, last = blocks(data, 2, columns=["y", "x"], absent=["y"], weights="W", side=side)
    assert_array_equal(last.cells, [[np.nan, 3]])
    assert_array_equal([last.weights, *last.side.values()], [[6], [10], [np.nan]])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "length of weights is 1, but the data has 2 rows"),
        ([1, 1, 1], "length of weights is 3"),
        ([1, np.nan], "row 1.* is missing"),
        ([1, -2], "row 1.* is negative"),
        ([1, np.inf], "infinite in row 1"),
        ([1, "heavy"], "'heavy' in row 1"),
        ([[1, 1], [1, 1]], "one value for each row"),
    ],
)
def test_bad_weights_are_refused_with_their_row(streamed, weights, message):
    with pytest.raises(DataError, match=message):
        blocks(batches(lambda: [[1], [2]]) if streamed else [1, 2], weights=weights)


def test_filling_an_array_keeps_its_shape_and_dtype_and_leaves_the_original():
    array = np.array([[1, np.nan], [np.nan, 4]], np.float32)
    result = open_table(array).filled({"x1": np.array([8.0, 9.0])})
    assert_array_equal(result, np.array([[1, 8], [np.nan, 4]], np.float32), strict=True)
    assert np.isnan(array[0, 1])


def test_filling_lists_and_dicts_gives_arrays():
    numbers = np.array([8.0, 9.0])
    assert_array_equal(open_table([1, None]).filled({"x0": numbers}), [1.0, 9.0], strict=True)
    table = open_table({"n": [None, 2], "s": ["a", None]})
    result = table.filled({"n": numbers, "s": np.array(["y", "z"], object)})
    assert_array_equal(result["n"], [8.0, 2.0], strict=True)
    assert list(result["s"]) == ["a", "z"]


def test_a_large_text_file_is_read_and_written_without_arrow(saved):
    path = str(saved("a,b\n" + "1.5,x\n" * 100_000))
    script = (
        "import sys, likely; from likely.data.writers.writing import write_answers;"
        f"table = likely.read({path!r}); table.kinds();"
        f"write_answers(table, [], {path!r} + '.tsv');"
        "assert 'duckdb' in sys.modules and not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_small_file_loads_no_heavy_library(penguins):
    script = (
        "import sys; from likely.data.table import open_table;"
        f"list(open_table({str(penguins)!r}).rows(['year']).blocks(9));"
        "assert not {'duckdb', 'narwhals', 'numba', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
