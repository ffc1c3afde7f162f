"""Dates, times and running numbers in the table model."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import likely as lk

FIRST = pd.Timestamp("2021-01-01")


@pytest.fixture(scope="module")
def stays():
    rng = np.random.default_rng(0)
    start, nights = (
        FIRST + pd.to_timedelta(rng.integers(0, 600, 300), "D"),
        rng.integers(1, 15, 300),
    )
    end = start + pd.to_timedelta(nights, "D")
    return pd.DataFrame({"start": start, "end": end, "bill": (80 * nights + rng.normal(0, 9, 300))})


@pytest.fixture(scope="module")
def model(stays):
    return lk.fit(stays)


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y %I:%M %p",
        "%B %d, %Y",
        "%d.%m.%y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y%m%d",
    ],
)
def test_a_file_gives_the_frames_fit_and_keeps_its_spelling(stays, model, pattern, tmp_path):
    text = stays.assign(**{name: stays[name].dt.strftime(pattern) for name in ("start", "end")})
    text.to_csv(path := tmp_path / "stays.csv", index=False)
    found = lk.fit(path)
    assert found.types == {"start": "date", "end": "date", "bill": "number"}
    assert found.log_likelihood == pytest.approx(model.log_likelihood)
    text[:1].assign(end=None, bill=400).to_csv(path, index=False)
    end = (stays["start"][0] + pd.Timedelta(days=5)).strftime(pattern)
    assert str(found.impute(path)["end"][0]).removesuffix(".0") == end


@pytest.mark.parametrize("unit", [1, 1000])
def test_epoch_numbers_are_dates(stays, unit):
    seconds = (stays["start"] - pd.Timestamp(0)).dt.total_seconds()
    found = lk.fit({"x": seconds * unit, "bill": stays["bill"]})
    assert found.types["x"] == "date"
    assert (found.sample(50, seed=0)["x"] % (86_400 * unit) == 0).all()


def test_amounts_of_a_billion_are_no_dates():
    revenue = np.random.default_rng(1).normal(1.5e9, 2e8, 200).round()
    assert lk.fit({"revenue": revenue}).types == {"revenue": "number"}


@pytest.mark.parametrize(
    "kind",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: {name: column.to_numpy() for name, column in frame.items()},
        lambda frame: frame.assign(end=frame["end"].dt.tz_localize("UTC").dt.tz_convert("+09:00")),
    ],
    ids=["pandas", "polars", "arrow", "numpy", "zoned"],
)
def test_a_date_is_filled_in_its_own_type(stays, model, kind):
    rows = stays[:2].assign(bill=400.0)
    gappy = rows.assign(end=rows["end"].mask([True, False]))
    rows.loc[0, "end"] = rows["start"][0] + pd.Timedelta(days=5)
    assert list(model.impute(kind(gappy))["end"]) == list(kind(rows)["end"])


def test_parquet_dates_are_read(stays, model, tmp_path):
    stays.assign(start=stays["start"].dt.date).to_parquet(path := tmp_path / "stays.parquet")
    assert lk.fit(path).log_likelihood == pytest.approx(model.log_likelihood)


def test_the_span_between_two_dates_predicts_and_is_kept(stays, model):
    assert (model.predict(stays, "bill")["prediction"] - stays["bill"]).std() < 15
    drawn = pd.DataFrame(model.sample(500, given={"start": dt.date(2021, 6, 1)}, seed=0))
    assert (drawn["start"] == "2021-06-01").all()
    assert (drawn["end"] >= drawn["start"]).all()
    assert (drawn["end"] - drawn["start"]).dt.days.mean() == pytest.approx(7.5, abs=1)


def test_later_rows_are_ordinary_unless_their_span_is_not(stays, model):
    years = pd.Timedelta(days=3000)
    later = stays.assign(start=stays["start"] + years, end=stays["end"] + years)
    assert not model.score(later)["outlier"].any()
    assert model.score(later.assign(end=later["end"] + years / 10))["outlier"].all()


def test_trend_weekday_and_season_predict_the_next_year(tmp_path):
    rng = np.random.default_rng(2)
    days = pd.date_range(FIRST, periods=4 * 365)
    truth = np.arange(len(days)) / 40 + 20 * (days.day_of_week > 4) + 15 * np.cos(days.month / 1.91)
    data = pd.DataFrame({"day": days, "sales": 100 + truth + rng.normal(0, 2, len(days))})
    lk.fit(data[:1095]).save(tmp_path / "model")
    model, later = lk.load(tmp_path / "model"), data[1095:]
    assert "by season, by weekday" in str(model)
    errors = model.predict(later, "sales")["prediction"] - later["sales"]
    assert np.sqrt(np.mean(errors**2)) < later["sales"].std() / 2.5
    assert model.score(later)["outlier"].mean() < 0.01


def test_draws_keep_office_hours_and_the_ends_of_months():
    rng = np.random.default_rng(3)
    opened = pd.bdate_range(FIRST, periods=90)[rng.integers(90, size=400)]
    opened += pd.to_timedelta(rng.integers(9 * 60, 17 * 60, 400), "min")
    closed = pd.date_range(FIRST, periods=20, freq="ME")[rng.integers(20, size=400)]
    drawn = pd.DataFrame(lk.fit({"opened": opened, "closed": closed}).sample(1000, seed=0))
    assert (
        np.mean((drawn["opened"].dt.day_of_week < 5) & drawn["opened"].dt.hour.between(9, 16))
        > 0.96
    )
    assert drawn["closed"].dt.is_month_end.all()


def test_a_pattern_settles_day_and_month_and_other_text_is_named():
    data = {"day": [f"0{1 + k % 9}/0{1 + k % 7}/2024" for k in range(63)], "x": np.arange(63.0) % 5}
    given = lk.fit(data, lk.table(types={"day": "%d/%m/%Y"}))
    assert given.distribution.marginal("day").support[1] == pd.Timestamp("2024-07-09").timestamp()
    with pytest.warns(lk.DataWarning, match="1 cell read as unknown: 'soon'"):
        given.score({"day": ["soon"], "x": [1]})
    with pytest.raises(lk.DataError, match="no usual spelling of dates"):
        lk.fit({"day": list("abab"), "x": [1, 2, 3, 4.5]}, lk.table(types={"day": "date"}))


def test_a_placeholder_date_is_unknown(stays):
    data = stays.assign(end=stays["end"].mask(stays.index % 10 == 0, pd.Timestamp("1900-01-01")))
    model = lk.fit(data)
    assert "1900-01-01 in end" in str(model)
    assert model.sample(500, seed=0)["end"].min() > FIRST


@pytest.mark.parametrize("name", ["year", "x"])
def test_years_with_a_trend_predict_and_later_ones_are_ordinary(name):
    years = np.arange(1800, 2021)
    model = lk.fit(
        {name: years, "level": years / 100 + np.random.default_rng(4).normal(0, 0.1, 221)}
    )
    assert model.predict({name: [2050]}, "level")["prediction"][0] == pytest.approx(20.5, abs=0.15)
    found = model.score({name: [2300, 2300], "level": [23, 40]})
    assert found["outlier"].tolist() == [False, True]
    assert set(model.sample(2000, seed=0)[name]) <= set(years)
