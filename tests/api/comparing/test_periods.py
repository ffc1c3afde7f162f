"""One table's drift from period to period."""

import json

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.cli.main import run


@pytest.fixture(scope="module")
def feed():
    """A year in no order, in which sales rise for June alone and a shop opens in October."""
    rng = np.random.default_rng(0)
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=6000), "D")
    opened = (date.month >= 10) & (rng.random(6000) < 0.2)
    return pd.DataFrame(
        {
            "sales": rng.normal(50 + 10 * (date.month == 6), 10).round(),
            "date": date,
            "receipt_id": date.argsort().argsort(),
            "shop": np.where(opened, "new", rng.choice(["east", "west"], 6000)),
        }
    )


def test_each_change_is_found_in_the_period_in_which_it_came(feed):
    found = lk.compare(feed, over="date", every="month")
    assert found["period"].tolist() == [f"2024-{m:02}" for m in range(2, 13) for _ in range(4)]
    alarms = found.query("drift").set_index(["period", "column"])["note"]
    assert alarms.index[0] == ("2024-06", "sales")
    assert alarms["2024-10", "shop"] == "new labels 'new'"
    assert {column for period, column in alarms.index if period != "2024-06"} == {"shop"}
    assert found.query("period == '2024-10'")["column"].iloc[0] == "shop"


def test_a_period_is_compared_as_two_tables_would_be(feed):
    early = feed[feed["date"] < "2024-07"].assign(n=lambda table: 1 + table.index % 3)
    options = {"columns": ["sales", "shop"], "weights": "n"}
    found = lk.compare(early, over="date", every="month", **options).query("period == '2024-06'")
    expected = lk.compare(
        *(rows for _, rows in early.groupby(early["date"] >= "2024-06")), **options
    )
    for name in ("distance", "p_value"):
        np.testing.assert_allclose(found[name], expected[name])


@pytest.mark.parametrize(
    ("every", "second"),
    [("quarter", "2024-Q2"), (None, "2024-Q2"), ("week", "2024-01-08"), ("day", "2024-01-02")],
)
def test_periods_are_named_by_their_start(feed, every, second):
    rows = feed[feed["date"] < "2024-01-20"] if every in ("week", "day") else feed
    assert lk.compare(rows, over="date", every=every, columns="sales")["period"][0] == second


@pytest.mark.parametrize(
    ("times", "every", "periods"),
    [
        ([2009, 2007, 2008], None, [2008, 2009]),
        ([2009, 2007, 2008], "year", [2008, 2009]),
        ([5, 15, 19], 10, [10]),
        (["b", "c", "a"], None, ["b", "c"]),
        ([20240131, 20240201, 20240229], "month", ["2024-02"]),
    ],
)
def test_time_may_be_numbers_or_labels(times, every, periods):
    table = {"when": times * 20, "x": np.sin(np.arange(60))}
    assert lk.compare(table, over="when", every=every)["period"].tolist() == periods


def test_a_steady_feed_is_quiet_over_all_its_periods():
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(20):
        table = {"t": np.arange(600) // 50, "x": rng.normal(size=600), "y": rng.poisson(1, 600)}
        alarms += lk.compare(table, over="t")["drift"].any()
    assert alarms <= 2


def test_rows_without_a_time_are_named_in_a_warning(feed):
    with pytest.warns(lk.DataWarning, match="3 of the rows have no 'date'"):
        lk.compare(feed.assign(date=feed["date"].mask(feed.index < 3)), over="date")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": "date", "every": "fortnight"}, "must be one of"),
        ({"over": "date", "every": "year"}, "makes 1 period"),
        ({"over": "receipt_id"}, "makes 6,000 periods"),
        ({"over": "sales", "every": "month"}, "not dates"),
        ({"over": "shop", "every": 2}, "holds labels"),
        ({"over": "day"}, "no column 'day'"),
    ],
)
def test_periods_that_cannot_be_made_are_refused(feed, options, message):
    with pytest.raises(lk.DataError, match=message):
        lk.compare(feed, **options)


def test_the_command_takes_periods_and_ignores_columns(feed, tmp_path, capsys):
    def status(*arguments):
        with pytest.raises(SystemExit) as stop:
            run(["compare", str(path), "--fail-on-drift", *arguments])
        return stop.value.code, capsys.readouterr().out

    feed.to_csv(path := tmp_path / "feed.csv", index=False)
    code, printed = status("--over", "date", "--every", "month", "--ignore", "shop", "--json")
    found = pd.DataFrame(json.loads(printed)["comparison"]).query("drift")
    assert (code, found[["period", "column"]].values.tolist()) == (1, [["2024-06", "sales"]])
    assert status("--over", "receipt_id", "--every", "2000", "--ignore", "sales,shop")[0] == 0
    assert status()[0] == status(str(path), "--over", "date")[0] == 2
