"""A table model's answers obey its rules."""

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.sklearn import Imputer

ROWS = 900


@pytest.fixture(scope="module")
def jobs():
    rng = np.random.default_rng(0)
    parts, labour = rng.lognormal(4, 0.8, (2, ROWS)).round(2)
    town, drives = rng.integers(45, size=ROWS), rng.random(ROWS) < 0.5
    return pd.DataFrame(
        {
            "parts": parts,
            "labour": labour,
            "total": (parts + labour).round(2),
            "town": [f"t{code}" for code in town],
            "district": [f"d{code // 3}" for code in town],
            "travel": np.where(drives, "car", "walk"),
            "engine": np.where(drives, rng.normal(1600, 250, ROWS).round(), np.nan),
        }
    )


@pytest.fixture(scope="module")
def model(jobs):
    return lk.fit(jobs)


def assert_obeyed(rows):
    assert rows["total"].to_numpy() == pytest.approx(rows["parts"] + rows["labour"], abs=1e-6)
    assert (rows["town"].str[1:].astype(int) // 3 == rows["district"].str[1:].astype(int)).all()
    assert (rows["engine"].isna() == (rows["travel"] == "walk")).all()


def test_rules_are_listed_shown_and_saved(model, jobs, tmp_path):
    model.save(tmp_path / "model")
    for found in (model, lk.load(tmp_path / "model")):
        assert sorted(str(rule).split(" (")[0] for rule in found.rules) == [
            "engine is empty where travel is walk",
            "total = parts + labour",
            "town decides district",
        ]
        assert "total = parts + labour (no exceptions in 900 rows)" in str(found)
        assert "do not apply: engine" in str(found)
    assert lk.fit(jobs[:200], lk.table(1, rules=False)).rules == ()


@pytest.mark.parametrize("given", [{}, {"total": 150, "district": "d3", "travel": "car"}])
def test_draws_obey_them(model, given):
    assert_obeyed(pd.DataFrame(model.sample(1000, given, seed=0)))


@pytest.mark.parametrize("draw", [False, True])
def test_fills_obey_them(model, jobs, draw):
    gappy = jobs.mask(np.random.default_rng(1).random(jobs.shape) < 0.3)
    assert_obeyed(model.impute(gappy, draw, 0 if draw else None))


def test_a_decided_cell_is_predicted_exactly(model, jobs):
    assert model.predict(jobs, "labour")["prediction"].to_numpy() == pytest.approx(jobs["labour"])
    assert (model.predict(jobs, "district")["prediction"] == jobs["district"]).all()


def test_a_broken_rule_is_an_outlier_with_the_cell_that_would_mend_it(model, jobs):
    found = model.score(jobs[:1].assign(district="d14" if jobs["district"][0] != "d14" else "d0"))
    assert (found["reason"][0], found["expected"][0]) == ("district", jobs["district"][0])


def test_a_columns_distribution_is_that_of_its_cells_that_apply(model):
    drawn = pd.DataFrame(model.sample(10_000, seed=0))
    for name in ("parts", "total", "engine"):
        points = drawn[name].quantile([0.1, 0.3, 0.5, 0.7, 0.9])
        found = model.distribution.marginal(name).cdf(points)
        assert found == pytest.approx(points.index.to_numpy(), abs=0.03)


def test_an_update_drops_a_rule_that_has_stopped_holding(model, jobs):
    later = model.update(jobs[:100].assign(total=jobs["total"] + np.arange(ROWS) % 7 + 1))
    assert [rule for rule in later.rules if "total =" in str(rule)] == []
    assert len(later.rules) == 2


def test_the_scikit_learn_imputer_fills_cells_that_do_not_apply(jobs):
    filled = Imputer().fit_transform(jobs[["travel", "engine"]])
    assert filled["engine"].between(700, 2500).all()
