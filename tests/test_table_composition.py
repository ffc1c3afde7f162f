"""The table model's types, rules, trees and chain hold up however the model was come by."""

import functools
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import likely as lk

ROWS = 1200
REGIONS = {"Leeds": "north", "York": "north", "Bath": "south", "Hove": "south"}
TYPES = {
    "email": "identifier",
    "town": "label",
    "region": "label",
    "day": "date",
    "unit": "constant",
    "parts": "number",
    "labour": "number",
    "total": "number",
    "refund": "number",
    "x": "number",
    "y": "number",
    "grade": "label",  # only because the family says so
}
FAMILY = lk.table(types={"grade": "label"})
NOISE = 0.2


def curve(x):
    """Too wavy for a few clusters, so that only trees follow it."""
    return np.sin(3 * x)


def orders(rows, seed):
    rng = np.random.default_rng(seed)
    town, x = rng.choice(list(REGIONS), rows), rng.uniform(-3, 3, rows)
    parts, labour = rng.lognormal(4, 0.4, (2, rows)).round(2)
    days = np.datetime64("2023-01-01") + rng.integers(300, size=rows)
    return pd.DataFrame(
        {
            "email": [f"user{seed}.{row}@example.com" for row in range(rows)],
            "town": town,
            "region": list(map(REGIONS.get, town)),
            "day": pd.to_datetime(days).strftime("%d/%m/%Y"),
            "unit": "GBP",
            "parts": parts,
            "labour": labour,
            "total": (parts + labour).round(2),
            "refund": np.where(rng.random(rows) < 0.7, 0, rng.lognormal(3, 0.4, rows).round(2)),
            "x": x,
            "y": rng.normal(curve(x), NOISE),
            "grade": rng.choice([1, 2, 3], rows, p=[0.6, 0.3, 0.1]),
        }
    )


FITTED, UNSEEN = orders(ROWS, 0), orders(300, 1)
# A fifth of y is empty in every fit.
FITTED.loc[np.random.default_rng(2).random(ROWS) < 0.2, "y"] = np.nan
# Rows that break every rule and pattern, which must leave no trace where they do not count.
FALSE = orders(ROWS, 3).assign(y=lambda rows: -rows["y"], total=lambda rows: rows["parts"] + 5)
FALSE = FALSE.assign(region=FALSE["region"].to_numpy()[::-1], grade=4 - FALSE["grade"])


def fit(data, **options):
    return lk.fit(data, FAMILY, **options)


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.likely")
        return lk.load(path)


def from_file():
    with tempfile.TemporaryDirectory() as folder:
        FITTED.to_csv(path := Path(folder) / "orders.csv", index=False)
        return fit(path)


def weighted():
    both = pd.concat([FALSE, FITTED], ignore_index=True)
    return fit(both, weights=np.repeat([0, 1], ROWS) * (1 + np.arange(2 * ROWS) % 2))


def grouped():
    """Rules are those of all the groups, but each has its own trees and chain."""
    other = orders(450, 5).assign(y=lambda rows: -rows["y"], shop="other")
    return fit(pd.concat([other, FITTED.assign(shop="ours")], ignore_index=True), by="shop")


def holed():
    holes = np.random.default_rng(4).random(FITTED.shape) < 0.05
    return fit(FITTED.mask(holes & ~FITTED.columns.isin(["y"])))


WAYS = {
    "plain": lambda: fit(FITTED),
    "weights": weighted,
    "empty cells": holed,
    "save": lambda: reloaded(model_of("plain")),
    "by, then save": lambda: reloaded(grouped()),
    "save, then update": lambda: reloaded(fit(FITTED[:800])).update(FITTED[800:]),
    "file": from_file,
    "batches": lambda: fit(lk.batches(lambda: iter([FITTED[:300], FITTED[300:]]))),
    "dask": lambda: fit(dd.from_pandas(FITTED, 3)),
}


@functools.cache
def model_of(way):
    return WAYS[way]()


@pytest.fixture(params=WAYS)
def way(request):
    return request.param


@pytest.fixture
def model(way):
    return model_of(way)


@pytest.fixture
def group(way):
    return {"shop": "ours"} if way.startswith("by") else {}


@pytest.fixture
def rows(group):
    return UNSEEN.assign(**group)


def assert_sound(rows):
    """Every type and rule is kept."""
    assert (rows["region"] == rows["town"].map(REGIONS)).all()
    np.testing.assert_allclose(rows["total"], rows["parts"] + rows["labour"], atol=0.011)
    np.testing.assert_allclose(rows["parts"], rows["parts"].astype(float).round(2), atol=1e-9)
    assert (pd.to_datetime(rows["day"], format="%d/%m/%Y").dt.year == 2023).mean() > 0.95
    assert (rows["unit"] == "GBP").all()
    assert (rows["refund"] >= 0).all()


def assert_drawn_as_the_truth(rows, way):
    assert_sound(rows)
    grades = (
        ["1", "2", "3"] if way == "file" else [1, 2, 3]
    )  # a file's labels are as it spells them
    assert sorted(set(rows["grade"])) == grades
    assert (rows["refund"] == 0).mean() == pytest.approx(0.7, abs=0.12)
    assert (rows["grade"] == grades[0]).mean() == pytest.approx(0.6, abs=0.1)
    assert 0.8 * NOISE < (rows["y"] - curve(rows["x"])).std() < 2 * NOISE


def test_types(model, group):
    assert model.types == TYPES | dict.fromkeys(group, "label")


def test_rules(model, group):
    rules = " ".join(map(str, (model.groups["ours"] if group else model).rules))
    assert "total = parts + labour" in rules
    assert "town decides region" in rules


def test_predict_follows_a_curve_and_a_rule(model, rows):
    found = model.predict(rows, "y")
    assert (found["prediction"] - curve(rows["x"])).std() < NOISE
    assert rows["y"].between(found["lower"], found["upper"]).mean() == pytest.approx(0.9, abs=0.07)
    np.testing.assert_allclose(
        model.predict(rows, "total")["prediction"], rows["total"], atol=0.011
    )


def test_impute_fills_just_the_columns_that_are_named(model, rows):
    filled = model.impute(
        rows.assign(region=None, total=np.nan, y=np.nan), columns=["region", "total"]
    )
    assert_sound(filled)
    assert filled["y"].isna().all()


def test_impute_draws(model, rows, way):
    hidden = dict.fromkeys(["region", "day", "unit", "labour", "total", "refund", "y", "grade"])
    assert_drawn_as_the_truth(model.impute(rows.assign(**hidden), draw=True, seed=0), way)


def test_sample_keeps_conditions_and_gaps(model, group, way):
    given = group | {"town": ["Leeds", "Bath"], "x": (0, None)}
    drawn = pd.DataFrame(model.sample(400, given, seed=0))
    assert_drawn_as_the_truth(drawn, way)
    assert set(drawn["town"]) == {"Leeds", "Bath"}
    assert (drawn["x"] >= 0).all()
    assert not drawn["email"].isin(FITTED["email"]).any()
    gaps = pd.DataFrame(model.sample(600, group, seed=0, gaps=True)).isna().mean()
    assert gaps["y"] == pytest.approx(0.2, abs=0.06)
    assert gaps["x"] == pytest.approx(0.05 * (way == "empty cells"), abs=0.03)


def spoiled(rows):
    rows = rows.copy()
    rows.loc[3, "region"] = "north" if rows["region"][3] == "south" else "south"
    rows.loc[5, "total"] += 20
    rows.loc[7, "town"] += "x"
    rows.loc[9, "y"] = 12
    return rows


def test_score_and_audit_find_the_spoiled_cells_and_few_others(model, rows):
    outliers = set(np.flatnonzero(model.score(spoiled(rows), level=0.005)["outlier"]))
    assert outliers >= {3, 5, 7, 9}
    assert len(outliers) <= 4 + 0.02 * len(rows)
    found = model.audit(spoiled(rows), level=0.005).set_index("row")
    assert len(found) <= 4 + 0.005 * rows.size
    assert found.loc[[3, 5, 7], "kind"].tolist() == ["broken rule", "broken rule", "misspelt label"]
    assert found.loc[9, "column"] == "y"


def test_a_total_that_adds_up_makes_no_row_odder():
    model, sound = model_of("plain"), orders(5000, 6)
    flagged = [model.score(rows)["outlier"] for rows in (sound, sound.assign(total=np.nan))]
    assert flagged[0].sum() <= flagged[1].sum() < 0.005 * len(sound)


def test_an_odd_amount_that_keeps_its_rule_is_not_what_is_expected():
    row = UNSEEN.iloc[0].to_dict() | {"parts": 50, "labour": 5000, "total": 5050}
    (score,) = lk.records(model_of("plain").score(row))
    assert score["reason"] in ("labour", "total")
    assert 40 < score["expected"] < 150


@pytest.mark.parametrize(("dtype", "label"), [(pl.String, 1), (pl.Null, 1), (pl.Categorical, "1")])
def test_an_empty_column_takes_labels_in_their_own_type_unless_it_is_categorical(dtype, label):
    rows = pl.DataFrame(lk.records(UNSEEN[:1])).with_columns(grade=pl.lit(None, dtype))
    assert model_of("plain").impute(rows)["grade"].to_list() == [label]
