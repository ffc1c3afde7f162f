"""Columns of numbers in the table model: steps, bounds, piles, levels, sentinels and constants."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likely as lk

ROWS = 1500


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    hours = rng.uniform(0, 10, ROWS).round(2)
    return pd.DataFrame(
        {
            "hours": hours,
            "charge": np.minimum(40 + 8 * hours + rng.normal(0, 6, ROWS), 100).round(1),
            "claim": np.where(rng.random(ROWS) < 0.9, 0, rng.lognormal(6.4, 0.4, ROWS)).round(),
            "change": np.where(rng.random(ROWS) < 0.4, 0, rng.normal(0, 5, ROWS)),
            "week": np.where(rng.random(ROWS) < 0.5, 40, rng.normal(38, 9, ROWS).round()),
            "loan": 250 * rng.integers(4, 200, ROWS),
            "month": rng.integers(1, 13, ROWS),
            "stars": np.clip(np.round(hours / 2 + rng.normal(1, 0.7, ROWS)), 1, 5),
            "share": rng.beta(0.9, 0.9, ROWS),
        }
    )


@pytest.fixture(scope="module")
def model(table):
    return lk.fit(table)


@pytest.fixture(scope="module")
def drawn(model):
    return pd.DataFrame(model.sample(10_000, seed=0))


@pytest.fixture(scope="module", params=["sampled", "filled", "drawn fills"])
def made(request, table, model, drawn):
    if request.param == "sampled":
        return drawn
    gappy = table.mask(np.random.default_rng(1).random(table.shape) < 0.4)
    return model.impute(gappy) if request.param == "filled" else model.impute(gappy, True, 0)


def test_new_cells_keep_steps_and_bounds(made):
    assert (made["hours"] == made["hours"].round(2)).all()
    assert (made["loan"] % 250 == 0).all()
    assert made["charge"].max() == 100
    assert set(made["month"]) == set(range(1, 13))
    assert set(made["stars"]) == {1, 2, 3, 4, 5}
    assert made["share"].between(0, 1, "neither").all()
    assert made[["hours", "claim", "loan"]].min(axis=None) >= 0


@pytest.mark.parametrize(
    ("column", "value"), [("charge", 100), ("claim", 0), ("change", 0), ("week", 40), ("stars", 5)]
)
def test_a_pile_has_its_share_as_a_probability(table, model, drawn, column, value):
    share = pytest.approx(np.mean(table[column] == value), abs=0.025)
    assert np.mean(drawn[column] == value) == share
    assert model.distribution.marginal(column).pdf(value) == share


def test_each_cdf_is_that_of_the_draws_with_nothing_outside(model, drawn):
    for name, values in drawn.items():
        column, values = model.distribution.marginal(name), np.sort(values)
        below = values.searchsorted(values[::100], "right") / len(values)
        assert column.cdf(values[::100]) == pytest.approx(below, abs=0.03), name
    outside = [
        ("claim", -1e-9, "cdf"),
        ("charge", 100, "sf"),
        ("share", 0, "cdf"),
        ("month", 12, "sf"),
    ]
    assert [getattr(model.distribution.marginal(n), side)(x) for n, x, side in outside] == [0] * 4
    assert model.distribution.marginal("claim").quantile(0.5) == 0


def test_rare_claims_are_predicted_by_their_mean_and_are_no_junk(table, model):
    found, claims = model.predict(table, "claim", level=0.9), table[table["claim"] > 0]
    assert found["prediction"].mean() == pytest.approx(table["claim"].mean(), rel=0.05)
    assert (found["lower"] == 0).all()
    assert model.score(claims)["outlier"].mean() < 0.03
    assert (model.assign(claims)["component"] >= 0).mean() > 0.97


def test_a_cap_is_likelier_where_the_line_passes_it(model, table):
    rows = table[:2].assign(hours=[2.0, 9.5], stars=None)
    found = model.predict(rows, "charge")
    assert found["prediction"].tolist() == pytest.approx([56, 100], abs=2.5)
    assert found["upper"][1] == 100


def test_ratings_keep_their_order(model, table):
    rows = table[:3].assign(hours=[2.0, 4.0, 6.0], charge=None)
    assert model.predict(rows, "stars")["prediction"].tolist() == pytest.approx([2, 3, 4], abs=0.3)


def test_a_value_past_a_bound_that_the_data_press_on_is_an_outlier(model, table):
    rows = table[:3].copy()
    rows.loc[0, "month"], rows.loc[1, "charge"], rows.loc[2, "claim"] = 13, 101, -5
    assert model.score(rows)["reason"].tolist() == ["month", "charge", "claim"]


def test_single_precision_finds_the_same_piles_and_steps():
    rng = np.random.default_rng(2)
    x = np.where(rng.random(600) < 0.3, 0.1, rng.normal(3, 0.5, 600).round(2))
    model = lk.fit({"x": x})
    assert model.score({"x": x.astype(np.float32)})["log_density"] == pytest.approx(
        model.score({"x": x})["log_density"], abs=1e-3
    )
    assert "steps of 0.01" in str(lk.fit({"x": x.astype(np.float32)}))


def test_a_falling_line_goes_on_below_zero():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 10, 300)
    found = lk.fit({"x": x, "y": 90 - 8 * x + rng.normal(size=300)}).predict({"x": [15, 30]}, "y")
    assert found["prediction"] == pytest.approx([-30, -150], rel=0.1)
    assert (found["lower"] < found["prediction"]).all()
    assert (found["upper"] < 0).all()


def test_one_wild_cell_makes_no_wild_prediction():
    rows = np.random.default_rng(4).normal(size=(80, 4))
    found = lk.fit(rows).predict([[0, 0, 0, 5000]], 0)
    assert abs(found["prediction"][0]) < 2


@pytest.mark.parametrize("code", [-999, 9999, -200, -9])
def test_a_sentinel_is_unknown_until_overruled(code):
    rng = np.random.default_rng(5)
    air = rng.normal(15, 3, 600).round(1)
    soil = (0.6 * air + 4 + rng.normal(0, 1, 600)).round(1)
    data = pd.DataFrame({"air": air, "soil": np.where(rng.random(600) < 0.2, code, soil)})
    model = lk.fit(data)
    assert model.predict({"air": [15]}, "soil")["prediction"][0] == pytest.approx(13, abs=0.3)
    assert model.predict({"soil": [code]}, "air")["prediction"][0] == pytest.approx(15, abs=0.5)
    assert code not in model.sample(2000, seed=0)["soil"]
    assert model.impute(data).equals(data)
    assert f"{code} in soil" in str(model)
    assert "types={'soil': 'number'}" in str(model)
    literal = lk.fit(data, lk.table(types={"soil": "number"})).update(data)
    assert literal.distribution.marginal("soil").pdf(code) == pytest.approx(0.2, abs=0.04)


def test_a_pile_at_an_ordinary_value_is_no_sentinel():
    rng = np.random.default_rng(6)
    price = np.where(rng.random(600) < 0.2, 999, rng.lognormal(6.5, 0.5, 600).round())
    assert lk.fit({"price": price}).distribution.pdf(999) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(("usual", "other"), [(230, 231), ("main", "annex")])
def test_a_constant_is_filled_and_drawn_and_a_change_is_an_outlier(usual, other):
    data = pd.DataFrame({"amps": np.random.default_rng(7).normal(8, 1, 40), "fixed": usual})
    model = lk.fit(data)
    assert model.types["fixed"] == "constant"
    assert set(model.impute(data.assign(fixed=None))["fixed"]) == {usual}
    assert set(model.sample(9, seed=0)["fixed"]) == {usual}
    found = model.score({"amps": [8, 8], "fixed": [usual, other]})
    assert (found["outlier"].tolist(), found["expected"][1]) == ([False, True], usual)
    assert not model.score({"amps": [8]})["outlier"][0]


@pytest.mark.parametrize("stray", ["n.d.", np.inf])
def test_a_stray_cell_is_unknown_and_stays_as_it_is(stray):
    x = stats.norm.ppf((np.arange(60) + 0.5) / 60).tolist()
    data = pd.DataFrame({"x": [*x, stray], "y": [*x, 0.0]})
    with pytest.warns(lk.DataWarning, match=str(stray)):
        model = lk.fit(data)
    with pytest.warns(lk.DataWarning):
        assert model.impute(data)["x"][60] == stray


def test_counts_with_a_crowded_value_and_a_thin_tail_are_drawn_in_their_shares():
    visits = np.random.default_rng(0).negative_binomial(0.7, 0.2, 600)
    drawn = lk.fit(pd.DataFrame({"visits": visits}), lk.table()).sample(10_000, seed=0)["visits"]
    for count in range(4):
        assert np.mean(drawn == count) == pytest.approx(np.mean(visits == count), abs=0.03)
