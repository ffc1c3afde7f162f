"""One row behind a service: records in, and answers that JSON takes out."""

import datetime
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats

import likely as lk

ROW = {
    "plan": "pro",
    "seats": 12,
    "monthly_fee": 118.5,
    "joined": "2023-03-04",
    "seen": "2024-01-20T10:30:00",
    "paid": True,
}
QUESTIONS = {
    "score": lambda model, rows: model.score(rows),
    "assign": lambda model, rows: model.assign(rows, probabilities=True),
    "audit": lambda model, rows: model.audit(rows),
    "impute": lambda model, rows: model.impute(rows),
    "draw": lambda model, rows: model.impute(rows, draw=True, seed=1),
    "number": lambda model, rows: model.predict(rows, "monthly_fee"),
    "label": lambda model, rows: model.predict(rows, "paid", probabilities=True),
    "date": lambda model, rows: model.predict(rows, "seen"),
}


@pytest.fixture(scope="module")
def accounts():
    rng, rows = np.random.default_rng(0), 450
    pro = rng.random(rows) < 0.5
    seats = rng.poisson(np.where(pro, 14, 5))
    return {
        "email": np.array([f"user{row}@example.com" for row in range(rows)]),
        "plan": np.where(pro, "pro", "basic"),
        "seats": seats,
        "monthly_fee": rng.normal(20 + 8 * seats, 3).round(2),
        "joined": np.datetime64("2023-01-01") + rng.integers(200, size=rows),
        "seen": np.datetime64("2024-01-01T00:00:00", "s") + rng.integers(4_000_000, size=rows),
        "paid": rng.random(rows) < np.where(pro, 0.9, 0.4),
    }


@pytest.fixture(scope="module")
def path(accounts, tmp_path_factory):
    lk.fit(accounts).save(saved := tmp_path_factory.mktemp("service") / "accounts.likely")
    return saved


@pytest.fixture(scope="module")
def model(path):
    return lk.load(path)


def sent(answers):
    """What a client reads."""
    return json.loads(json.dumps(lk.records(answers), allow_nan=False))


def without(*keys):
    return {key: value for key, value in ROW.items() if key not in keys}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("absent", [*zip(ROW), tuple(ROW)[1:]])
def test_an_absent_key_is_an_empty_cell(model, question, absent):
    row, ask = without(*absent), QUESTIONS[question]
    columns = {key: [row.get(key)] for key in ROW}
    assert sent(ask(model, row)) == sent(ask(model, [row])) == sent(ask(model, columns))


def test_each_record_of_a_list_may_lack_other_keys(model):
    rows = [without("plan", key) for key in ROW] + [{"email": "a@example.com"}, {}]
    alone = [sent(model.score(dict.fromkeys(ROW) | row))[0] for row in rows]
    assert sent(model.score(rows)) == [pytest.approx(one) for one in alone]


def test_impute_adds_the_absent_keys_and_keeps_the_others(model):
    row = {"seats": 15, "trace": {"hops": [1, None]}, "tags": [], "flags": ["a", "b"]}
    (filled,) = sent(model.impute(row))
    assert filled.items() >= row.items()
    assert filled.keys() == row.keys() | ROW.keys()
    assert (filled["plan"], filled["paid"]) == ("pro", True)
    assert filled["monthly_fee"] == pytest.approx(20 + 8 * 15, abs=3)
    assert datetime.datetime.fromisoformat(filled["joined"]).year == 2023
    assert datetime.datetime.fromisoformat(filled["seen"]).year == 2024
    (only,) = sent(model.impute(row, columns="plan"))
    assert (only["plan"], only["monthly_fee"]) == ("pro", None)


@pytest.mark.parametrize(
    "other",
    [
        {"seats": "12", "monthly_fee": "118.50"},
        {"seats": 12.0, "paid": "true"},
        {"joined": "2023-03-04T00:00:00", "seen": "2024-01-20T10:30:00.000Z"},
        {"seen": "2024-01-20T12:30:00+02:00"},
        {"seat": 3, "request": {"id": 7}},
    ],
)
def test_other_json_for_the_same_row_scores_the_same(model, other):
    assert sent(model.score(ROW | other)) == sent(model.score(ROW))


def test_keys_match_in_any_case_as_columns_do(model):
    row = without("seats")
    shouted = {key.upper(): value for key, value in row.items()}
    assert sent(model.score(shouted)) == sent(model.score(row))


def test_an_unseen_label_and_a_wrong_number_are_outliers_with_reasons(model):
    plain, label, fee = sent(model.score([ROW, ROW | {"plan": "x"}, ROW | {"monthly_fee": 1185}]))
    assert (plain["outlier"], plain["reason"], plain["expected"]) == (False, None, None)
    assert (label["outlier"], label["reason"], label["expected"]) == (True, "plan", "pro")
    assert (fee["reason"], fee["expected"]) == ("monthly_fee", pytest.approx(20 + 8 * 12, abs=3))
    (finding,) = sent(model.audit(without("plan") | {"joined": "1923-03-04"}))
    assert (finding["column"], finding["value"]) == ("joined", "1923-03-04T00:00:00")


@pytest.mark.parametrize("question", ["score", "assign", "audit", "impute", "label"])
@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("monthlyFee", "monthly_fee"),
        ("montly_fee", "monthly_fee"),
        ("seat", "seats"),
        ("paln", "plan"),
    ],
)
def test_a_near_spelling_of_an_absent_key_is_refused(model, question, key, meant):
    row = without(meant) | {key: ROW[meant]}
    with pytest.raises(lk.DataError, match=f"Row 0 lacks .*'{meant}', but has '{key}'"):
        QUESTIONS[question](model, row)
    with pytest.raises(lk.DataError, match=f"Row 2 lacks .*'{meant}', but has '{key}'"):
        QUESTIONS[question](model, [ROW, ROW, row, row])


def test_a_field_that_is_known_to_be_another_is_no_misspelling():
    lag, weight = np.random.default_rng(0).normal(size=(2, 50))
    model = lk.fit({"lag_1": lag, "weight": weight}, lk.normal())
    alone = model.score({"lag_1": [0.5], "weight": [None]})["log_density"]
    rows = [{"lag_1": 0.5, "weights": 1}, {"weight": 0, "weights": 1}]
    assert model.score(rows)["log_density"][0] == pytest.approx(alone[0])
    assert model.update({"lag_1": 0.5, "weights": 3}, weights="weights").total_weight == 53
    assert sent(model.impute({"weight": 0.5, "lag_2": 1}))[0].keys() == {"weight", "lag_1", "lag_2"}


@pytest.mark.parametrize(
    "rows", [{}, [{}], {"email": "a@example.com"}, {"id": 1, "body": ROW}, [ROW, {"foo": 1}]]
)
def test_a_record_with_none_of_the_columns_is_refused(model, rows):
    with pytest.raises(lk.DataError, match=r"none of the model's columns \('plan', 'seats'"):
        model.score(rows)


def test_a_table_that_lacks_a_column_is_still_refused(model, tmp_path):
    frame = pd.DataFrame([without("seats")])
    frame.to_json(file := tmp_path / "rows.jsonl", orient="records", lines=True)
    for table in (frame, frame.to_dict("list"), file):
        with pytest.raises(lk.DataError, match="needs column 'seats'"):
            model.score(table)
    with pytest.raises(lk.DataError, match="'seats' has 2 rows"):
        model.score(ROW | {"seats": [1, 2]})


def test_a_normal_gives_a_record_the_density_of_the_keys_that_it_has(accounts):
    cells = np.column_stack([accounts["seats"], accounts["monthly_fee"]])
    truth = scipy.stats.norm(cells[:, 1].mean(), cells[:, 1].std()).logpdf(100)
    named = lk.fit(accounts, lk.normal(), columns=["seats", "monthly_fee"])
    for fit, key in ((named, "monthly_fee"), (lk.fit(cells, lk.normal()), "x1")):
        assert sent(fit.score({key: 100}))[0]["log_density"] == pytest.approx(truth)


def test_a_record_without_its_group_is_averaged_over_the_groups(accounts):
    model = lk.fit(accounts, lk.poisson(), columns="seats", by="plan")
    pro, seats = accounts["plan"] == "pro", accounts["seats"]
    truth = sum(own.mean() * scipy.stats.poisson(seats[own].mean()).pmf(9) for own in (pro, ~pro))
    assert sent(model.score({"seats": 9}))[0]["log_density"] == pytest.approx(np.log(truth))


def test_a_record_still_needs_its_trials():
    model = lk.fit({"won": [3, 5], "tried": [10, 10]}, lk.binomial("tried"))
    assert sent(model.predict({"tried": 50}, "won"))[0]["prediction"] == pytest.approx(20)
    with pytest.raises(lk.DataError, match="'tried'"):
        model.score({"won": 3})


def test_answers_to_records_are_still_arrays(model):
    scores = model.score([ROW, ROW | {"seats": 900}])
    assert scores["reason"][scores["outlier"]].tolist() == ["seats"]


def test_records_holds_only_the_types_of_json():
    table = {
        "float": np.array([0.5, np.nan, -np.inf], np.float32),
        "masked": np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        "day": np.array(["2024-01-31", "NaT", "1900-01-01"], "M8[D]"),
        "time": np.array(["2024-01-31T10:30", "NaT", "2024-01-31T00:00:00.25"], "M8[ns]"),
        "mixed": [np.True_, pd.NA, {1: (np.int8(2), np.inf)}],
        "other": [Decimal("1.25"), pd.NaT, datetime.time(9, 5)],
    }
    most = sys.float_info.max
    assert [list(row.values()) for row in sent(table)] == [
        [0.5, 1, "2024-01-31", "2024-01-31T10:30:00", True, 1.25],
        [None] * 6,
        [-most, 3, "1900-01-01", "2024-01-31T00:00:00.250000", {"1": [2, most]}, "09:05:00"],
    ]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, lambda x: pl.DataFrame(x).to_arrow()])
def test_records_takes_each_kind_of_frame(kind):
    when = datetime.datetime(2024, 1, 31, 10, 30)
    frame = kind({"n": [1, 2], "x": [0.5, None], "label": ["a", None], "when": [when, None]})
    assert json.dumps(lk.records(frame)) == (
        '[{"n": 1, "x": 0.5, "label": "a", "when": "2024-01-31T10:30:00"}, '
        '{"n": 2, "x": null, "label": null, "when": null}]'
    )


def test_concurrent_calls_on_a_model_just_loaded_equal_those_made_in_turn(path, accounts):
    rng = np.random.default_rng(1)
    rows = [
        {key: value for key, value in row.items() if key == "plan" or rng.random() < 0.6}
        | ({"seats": 90} if rng.random() < 0.3 else {})
        for row in lk.records(accounts)[:40]
    ]
    calls = [(ask, row) for row in rows for ask in QUESTIONS.values()]
    alone, shared, interval = lk.load(path), lk.load(path), sys.getswitchinterval()
    # In reverse, so that an answer that depends on earlier calls differs too.
    expected = [sent(ask(alone, row)) for ask, row in reversed(calls)][::-1]
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda call: sent(call[0](shared, call[1])), calls)) == expected
    finally:
        sys.setswitchinterval(interval)
