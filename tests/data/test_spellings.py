"""Dates and amounts with a known value, spelt as people spell them and then mangled."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import likely as lk
from likely.cli.main import run
from likely.data.cells.columns import Cells
from likely.data.cells.date_columns import Dates
from likely.data.cells.dates import spelling_of
from likely.data.cells.leniency import Leniency
from likely.data.cells.spelling import Spelling

DAYS = st.sampled_from(
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%y", "%d. %m. %Y"),
        *("%d-%b-%y", "%d%b%y", "%d %B %Y", "%B %d, %Y", "%a, %d %b %Y", "%A, %B %d, %Y"),
    ]
)
CLOCKS = st.sampled_from(
    [
        *("", " %H:%M", ", %H:%M", " %I:%M %p", " %I:%M%p", " %H:%M:%S.%f", "T%H:%M:%SZ"),
        *(" %H:%M:%S GMT", " %H:%M:%S +0000", "T%H:%M+00:00"),
    ]
)
SLIPS = st.tuples(
    st.integers(0, 40), st.integers(0, 2), st.text("0139-+/:., TZ()%$eW\0٣", max_size=2)
)
SIGNS = st.sampled_from(["-{}", "\u2212{}", "({})", "{}-", "{}"])
UNITS = st.sampled_from(["{}", "${}", "$ {}", "{} €", "£{}", "{}%", "{}\xa0%", "USD {}", "{} kr"])
RATES = np.round(1 + np.arange(60) * 7.3 % 39, 1)


def mangled(text, slip):
    at, dropped, typed = slip
    at %= len(text)
    return text[:at] + typed + text[at + dropped :]


def seconds(spelling, cells):
    return Dates(spelling, Leniency(strays=True)).read(Cells(cells), "day", str)


def dated(days, **types):
    cells = {"day": days, "x": np.arange(len(days)) % 7.5}
    return lk.fit(cells, lk.table(components=1, types=types))


def earliest_and_latest(model):
    return [
        str(np.datetime64(int(end), "s"))[:10] for end in model.distribution.marginal("day").support
    ]


@given(DAYS, CLOCKS, st.sampled_from([1931, 1955, 1990, 2015]), st.integers(0, 99), SLIPS)
@settings(max_examples=40)
def test_written_dates_have_their_value_whatever_slip_is_among_them(day, clock, year, seed, slip):
    rng = np.random.default_rng(seed)
    steps = zip(range(0, 18_000, 300), rng.integers(1440, size=60).tolist(), strict=True)
    truth = [datetime(year, 1, 1) + timedelta(d, 60 * m * bool(clock)) for d, m in steps]
    cells = [moment.strftime(day + clock) for moment in truth]
    cells.append(mangled(cells[seed % 60], slip))
    found = seconds(spelling_of(cells), cells)
    assert found[:60].tolist() == [(m - datetime(1970, 1, 1)).total_seconds() for m in truth]


@given(st.integers(1, 10**11), SIGNS, UNITS, st.booleans(), st.booleans(), SLIPS)
@settings(max_examples=300)
def test_a_written_amount_has_its_value_and_a_mangled_one_has_its_digits_or_none(
    cents, sign, unit, comma, grouped, slip
):
    digits = f"{cents / 100:{',' * grouped}.2f}"
    digits = digits.translate(str.maketrans(",.", ".,")) if comma else digits
    spelling, text = Spelling(decimal="," if comma else "."), sign.format(unit.format(digits))
    assert spelling.number(text) == (cents if sign == "{}" else -cents) / 100
    sort, number = spelling.sorted_number(text := mangled(text, slip))
    if sort == "number" and number and "e" not in text:
        typed = "".join(filter(str.isdigit, text))
        assert f"{abs(number):.14e}"[:16].replace(".", "").strip("0") == typed.strip("0")
        assert (number < 0) == any(mark in text for mark in "-\u2212(")


@pytest.mark.parametrize("unit", ["${}", "{}%", "{} €", "USD {}"])
def test_a_filled_files_negative_amounts_are_not_made_text(unit, saved, tmp_path):
    cells = [f"({unit.format(rate)})" for rate in RATES]
    lk.fit({"x": cells}, lk.normal()).save(model := tmp_path / "model")
    path, out = saved(f"n,x\n1,{cells[0]}\n2,\n"), tmp_path / "out.csv"
    with pytest.raises(SystemExit, match="0"):
        run(["impute", str(model), str(path), "-o", str(out)])
    fill = out.read_text().splitlines()[-1].removeprefix("2,")
    assert Spelling().number(fill) == pytest.approx(-RATES.mean())


def test_dates_with_day_and_month_the_other_way_round_are_refused():
    model = dated(list(pd.date_range("2024-01-01", periods=60).strftime("%m/%d/%Y")))
    with pytest.raises(lk.DataError, match=r"'13/02/2024' in row 1 .* '%d/%m/%Y'"):
        model.score({"day": ["01/02/2024", "13/02/2024"], "x": [1, 2]})
    with pytest.warns(lk.DataWarning, match="1 cell read as unknown: '13/02/2024'"):
        model.score({"day": ["02/25/2024", "13/02/2024"], "x": [1, 2]})


def test_a_late_row_of_a_sorted_log_settles_day_and_month(monkeypatch):
    monkeypatch.setattr("likely.models.table.reading.columns.SAMPLED_ROWS", 200)
    days = pd.date_range("2024-01-01", periods=15).strftime("%d/%m/%Y")
    model = dated([days[0]] * 200 + list(days) * 10)
    assert earliest_and_latest(model) == ["2024-01-01", "2024-01-15"]


def test_a_frames_date_is_filled_by_a_model_of_text_with_the_day_first():
    days = pd.date_range("2024-03-01", periods=14).repeat(3)
    model = dated(list(days.strftime("%d/%m/%Y")))
    filled = model.impute(pd.DataFrame({"day": pd.to_datetime([None]), "x": [3.0]}))
    assert days[0] <= filled["day"][0] <= days[-1]


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%Y%m%d"])
def test_a_column_of_a_date_type_stays_one_whatever_the_models_spelling(pattern, tmp_path):
    days = pd.date_range("2024-03-01", periods=14).repeat(3)
    (model := dated(list(days.strftime(pattern)))).save(saved := tmp_path / "model")
    rows = {"day": [None, days[0].date()], "x": [3.0, 4.0]}
    pd.DataFrame(rows).to_parquet(path := tmp_path / "rows.parquet")
    with pytest.raises(SystemExit, match="0"):
        run(["impute", str(saved), str(path), "-o", str(out := tmp_path / "out.parquet")])
    for filled in (model.impute(rows), model.impute(pd.DataFrame(rows)), pd.read_parquet(out)):
        assert days[0].date() < filled["day"][0] < days[-1].date()


def test_years_of_two_digits_keep_their_century_in_a_saved_model(tmp_path):
    days = list(pd.date_range("1950-06-20", "1999-06-20", periods=50).strftime("%d/%m/%y"))
    dated(days).save(tmp_path / "model")
    model = lk.load(tmp_path / "model")
    assert earliest_and_latest(model) == ["1950-06-20", "1999-06-20"]
    scores = model.score({"day": ["20/06/55", "1955-06-20"], "x": [1, 1]})["log_density"]
    assert scores[0] == scores[1]


def test_a_year_of_two_digits_that_may_come_first_is_warned_of():
    with pytest.warns(lk.DataWarning, match="year first. .* '%y-%m-%d'"):
        dated(list(pd.date_range("2024-03-01", periods=60).strftime("%y-%m-%d")))
    months = dated(list(pd.date_range("2001-01-01", periods=240, freq="MS").strftime("%d-%m-%y")))
    assert earliest_and_latest(months) == ["2001-01-01", "2020-12-01"]


def test_a_pattern_may_put_the_day_after_the_year():
    model = dated([f"2024-0{day}-03" for day in range(1, 10)] * 3, day="%Y-%d-%m")
    assert earliest_and_latest(model) == ["2024-03-01", "2024-03-09"]


@pytest.mark.parametrize("pattern", ["%d/%d/%Y", "%Q", "100%"])
def test_a_pattern_that_reads_nothing_is_refused(pattern):
    with pytest.raises(lk.DataError, match="no pattern of dates"):
        lk.table(types={"day": pattern})


@pytest.mark.parametrize("family", [None, lk.normal()])
@pytest.mark.parametrize(
    ("fitted", "asked", "warning"),
    [
        ("{}%", ["3%"], None),
        ("{}%", np.array([3.0]), None),
        ("{}", ["$3"], None),
        ("{}%", np.array([0.03]), "about 0.03, but .* percentages of about 20%"),
        ("{}", ["3%"], "is in '%', but .* had no unit"),
        ("${}", ["€3"], r"is in '€', but .* were in '\$'"),
    ],
)
def test_numbers_in_another_unit_than_the_fits_are_warned_of(
    family, fitted, asked, warning, tmp_path
):
    lk.fit({"x": list(map(fitted.format, RATES))}, family).save(tmp_path / "model")
    model = lk.load(tmp_path / "model")
    if warning:
        with pytest.warns(lk.DataWarning, match=warning):
            model.score({"x": asked})
    else:
        expected = lk.fit({"x": RATES}, family).score({"x": [3]})["log_density"]
        assert model.score({"x": asked})["log_density"] == pytest.approx(expected)
