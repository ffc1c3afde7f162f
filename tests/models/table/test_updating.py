"""Updating a table model in steps of any size ends near a fresh fit."""

import numpy as np
import pandas as pd
import pytest

import likely as lk


@pytest.fixture(scope="module")
def birds(penguins):
    return pd.read_csv(penguins)


@pytest.fixture(scope="module")
def fresh(birds):
    return lk.fit(birds).score(birds)["log_density"].mean()


def stepped(rows, first, step):
    model = lk.fit(rows[:first])
    for start in range(first, len(rows), step):
        model = model.update(rows[start : start + step])
    return model


@pytest.mark.parametrize("step", [1, 11, 124])
def test_a_new_species_is_learnt(birds, fresh, step):
    model = stepped(birds.sort_values("species", kind="stable"), 220, step)
    assert model.rows == 344
    assert model.score(birds)["log_density"].mean() == pytest.approx(fresh, abs=0.3)
    assert (model.predict(birds, "species")["prediction"] == birds["species"]).mean() > 0.98


@pytest.mark.parametrize("order", ["body_mass_g", "year"])
def test_rows_may_come_in_any_order_from_a_small_start(birds, fresh, order):
    model = stepped(birds.sort_values(order, kind="stable"), 50, 7)
    assert model.score(birds)["log_density"].mean() == pytest.approx(fresh, abs=0.7)
    assert model.score(birds)["outlier"].mean() < 0.01


@pytest.mark.parametrize("step", [4, 300])
def test_columns_that_were_constant_are_learnt(step):
    rng = np.random.default_rng(0)
    x, later = rng.normal(size=450), np.arange(450) >= 150
    load = np.where(later, 10 + 3 * x + rng.normal(0, 0.5, 450), 0)
    rows = pd.DataFrame({"x": x, "load": load, "mode": np.where(later, "busy", "idle")})
    model = stepped(rows, 150, step)
    assert model.types == {"x": "number", "load": "number", "mode": "label"}
    found = model.predict({"x": [1, 1], "mode": ["busy", "idle"]}, "load")
    assert found["prediction"] == pytest.approx([13, 0], abs=1)


def test_one_odd_row_does_not_vouch_for_itself_nor_stay_in_the_file(birds, tmp_path):
    odd = birds[:1].assign(bill_length_mm=91.37, bill_depth_mm=5.21)
    lk.fit(birds).update(odd).save(path := tmp_path / "model")
    assert lk.load(path).score(odd)["outlier"].all()
    assert np.float64(5.21).tobytes() not in path.read_bytes()


def test_a_table_of_one_running_number_updates():
    years = pd.DataFrame({"year": np.r_[[1974] * 150, 1975:2011]})
    assert "372 rows" in str(lk.fit(years).update(years))
