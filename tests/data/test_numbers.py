"""Numbers as people write them, the columns that only look like numbers, and stray cells."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest

import likely as lk
from likely.cli.main import run
from likely.data.table import open_table


def as_csv(cells, separator=","):
    return f"n{separator}x\n" + "".join(f'{n}{separator}"{x}"\n' for n, x in enumerate(cells))


@pytest.fixture(params=["list", "frame", "small", "large"])
def column(request, saved, monkeypatch):
    """Makes data with these cells as its column x."""
    if request.param == "large":
        monkeypatch.setattr("likely.data.sources.grids.delimited.LARGE_BYTES", 0)
    makers = {"list": lambda cells: {"x": cells}, "frame": lambda cells: pl.DataFrame({"x": cells})}
    return makers.get(request.param, lambda cells: saved(as_csv(cells)))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["120.96-", "(116.75)", "3", "\u22122"], [-120.96, -116.75, 3, -2]),
        (["-$120.96", "$-1", "($2.50)", "$(3)", "$4-"], [-120.96, -1, -2.5, -3, -4]),
        (["$1,234.50", "$2,000", " $ - ", "0", ""], [1234.5, 2000, 0, 0, None]),
        (["USD 116.75", "-3 USD"], [116.75, -3]),
        (["4.1%", "-0.5 %", "(2%)"], [4.1, -0.5, -2]),
        (["1,234.50", "1,234,567", "12"], [1234.5, 1234567, 12]),
        (["1.5", ".", "#DIV/0!"], [1.5, None, None]),
        (["05", "7", "12"], [5, 7, 12]),
    ],
)
def test_written_numbers_have_their_value(contents, column, cells, numbers):
    assert contents(column(cells))["x"] == numbers


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$1", "$2", "€3"], r"'€3' .* are in '\$'"),
        (["4.1%", "5%", "0.05"], "0.05.* are in '%'"),
        (["1", "2", "5%"], "'5%' .* have no unit"),
        (["1", "2", "-(3)"], "not a number"),
    ],
)
def test_a_column_written_in_two_ways_is_refused(contents, column, cells, message):
    with pytest.raises(lk.DataError, match=message):
        contents(column(cells))


def test_a_currency_that_changes_between_batches_is_refused():
    with pytest.raises(lk.DataError, match=r"'€3' in row 2 .* are in '\$'"):
        lk.fit(lk.batches(lambda: [["$1", "$2"], ["€3", "€4"]]), lk.normal())


@pytest.mark.usefixtures("either_size")
class TestMarks:
    @pytest.mark.parametrize(
        ("text", "cell", "mark", "expected"),
        [
            ('picks,pay\n"1,2","52,000"\n3,"61,500"\n', "52,000", ",", [52000, 61500]),
            ('picks,pay\n"1,2","$52,000"\n3,$5\n', "52,000", ",", [52000, 5]),
            ("shop\tpay\nA\t1,789 €\nB\t2 €\n", "1,789 €", ",", [1789, 2]),
            ("shop;pay\nA;1.250\nB;980\n", "1.250", ".", [1250, 980]),
            ("shop;pay\n" + "A;980\n" * 600 + "B;1.250\n", "1.250", ".", [980] * 600 + [1250]),
        ],
    )
    def test_a_mark_that_may_group_digits_is_asked_about(self, saved, text, cell, mark, expected):
        with pytest.raises(lk.DataError, match=f"{cell}' in line .*thousands='{mark}'.*decimal="):
            lk.fit(saved(text))
        rows = lk.read(saved(text), thousands=mark).rows(["pay"])
        assert rows.glance(1000).cells[:, 0].tolist() == expected

    @pytest.mark.parametrize(
        ("text", "options", "expected"),
        [
            ("a;x\n1,5;1,250\n2;980\n", {}, [1.25, 980]),
            ("a;x\n1.5;1.250\n2;980\n", {}, [1.25, 980]),
            ("a;x\n1;1.250\n2;980\n", {"decimal": "."}, [1.25, 980]),
            ("a,x\n1,1.250\n2,980\n", {}, [1.25, 980]),
            ("a;x\n1;1.250,50 €\n2;2.000 €\n3;9,50- €\n", {}, [1250.5, 2000, -9.5]),
            ('a,x\n1,"1,250.50"\n2,"2,000"\n', {}, [1250.5, 2000]),
            ("a,x\n1,(12 kg)\n2,3 kg\n", {"units": "kg"}, [-12, 3]),
        ],
    )
    def test_a_mark_that_the_file_settles_is_read(self, contents, saved, text, options, expected):
        assert contents(lk.read(saved(text), **options))["x"] == expected


ZIPS = [str(98000 + n) for n in range(300)]


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"],
        ["1"] * 9 + ["2-10", "11-100"],
        ["1", "2", "3", "refused"] * 5,
        ["9", "10", "11", "12"] * 200 + ["other"] * 3,
        [*ZIPS, "c168", "c118"],
        [f"{year} Nov" for year in range(1950, 2004)],
        [*ZIPS, "01432"],
        [*ZIPS, "98115-4820"],
        [*map(str, range(100, 140)), "136A"],
        [*ZIPS, *(f"PC {n}" for n in range(50))],
        [*map(str, range(30)), *["2, 5", "1, 3, 4"] * 2],
        [*(f"{n}.1" for n in range(30)), *["3.1.1"] * 4],
        [f"192.168.{n % 3}.{n}" for n in range(255)],
        [f"{n}.555.0100" for n in range(200, 260)],
        [f"48.{n}, 2.{n}" for n in range(100, 160)],
        [f"{feet}'{inches}" for feet in (5, 6) for inches in range(12)],
        [f"{1000 + n} B{'ABCDEFG'[n % 7]}" for n in range(60)],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_and_categories_among_numbers_are_labels(contents, column, cells):
    assert contents(column(cells))["x"] == cells


@pytest.mark.parametrize(
    "cells",
    [
        [*ZIPS, "12V"],
        [*ZIPS, "10-12"],
        [*ZIPS, "1.2.5", "4, 5"],
        [*ZIPS, *(f"5 {unit}" for unit in ("g", "kg", "mg", "lb", "oz", "t"))],
        ["1", "2", "3"] * 99 + ["x"],
        ["1", "2", "?"] * 9,
    ],
    ids=lambda cells: cells[-1],
)
def test_a_slip_leaves_a_column_of_numbers(column, cells):
    assert open_table(column(cells)).kinds()["x"] == "number"


RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame({"x": RNG.normal(50, 5, 60).round(2), "y": RNG.normal(size=60).round(2)})
CLEAN.loc[[3, 7, 9, 11], "x"] = np.nan
STRAYS = {3: "oops", 7: "<0.5", 9: "$5"}
CELLS = [STRAYS.get(row, "" if x != x else str(x)) for row, x in enumerate(CLEAN.x)]


@pytest.fixture(scope="module")
def model():
    return lk.fit(CLEAN, lk.table(1))


class TestStrays:
    def test_they_are_unknown_to_the_table_model_with_one_warning(self, model):
        named = r"'x' .* 3 other cells.*'oops', '<0.5', '\$5', first in row 3"
        with pytest.warns(lk.DataWarning, match=named) as caught:
            own = lk.fit(CLEAN.assign(x=CELLS), lk.table(1))
        assert len(caught) == 1
        assert own.log_likelihood == pytest.approx(model.log_likelihood)

    def test_a_named_family_refuses_them(self, column):
        with pytest.raises(lk.DataError, match=r"'oops' in (row 3|line 5)"):
            lk.fit(column(CELLS), lk.normal(), columns=["x"])

    @pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, "csv"])
    def test_filling_leaves_them(self, model, saved, form):
        data = {"x": CELLS, "y": CLEAN.y.tolist()}
        data = saved(pd.DataFrame(data).to_csv(index=False)) if form == "csv" else form(data)
        with pytest.warns(lk.DataWarning):
            cells = list(model.impute(data)["x"])
        assert {row: cells[row] for row in STRAYS} == STRAYS
        assert float(cells[11]) == pytest.approx(model.impute(CLEAN).x[11])

    @pytest.mark.usefixtures("either_size")
    def test_a_filled_file_keeps_them(self, model, saved, tmp_path, capfd):
        model.save(tmp_path / "m.likely")
        path = saved(CLEAN.assign(x=CELLS).to_csv(index=False))
        with pytest.raises(SystemExit):
            run(["impute", str(tmp_path / "m.likely"), str(path)])
        written, warned = capfd.readouterr()
        cells = [line.split(",")[0] for line in written.splitlines()[1:]]
        assert cells[:11] == CELLS[:11]
        assert float(cells[11]) == pytest.approx(model.impute(CLEAN).x[11])
        assert "'oops', '<0.5', '$5', first in line 5" in warned


@pytest.mark.parametrize("written", ["${}", "{} €", "USD {}", "{}%"])
def test_a_filled_column_is_still_written_one_way(contents, model, written):
    cells = [None if x != x else written.format(x) for x in CLEAN.x]
    with pytest.warns(lk.DataWarning, match="had no unit") if "%" in written else nullcontext():
        filled = contents(model.impute(CLEAN.assign(x=cells)))["x"]
    assert filled == pytest.approx(model.impute(CLEAN).x.tolist())


def test_flags_of_yes_and_no_are_not_advised_to_be_made_empty(saved):
    path = saved("hours,failed\n1.5,yes\n2.5,no\n4.5,yes\n")
    with pytest.raises(lk.DataError, match=r"'yes' in line 2 .* Write 1 for yes and 0 for no"):
        lk.fit(lk.censored("hours", observed="failed", data=path), lk.exponential())
