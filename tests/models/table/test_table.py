"""The table model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, stats
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import likely as lk

NUMBERS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture(scope="module")
def birds(penguins):
    return pd.read_csv(penguins)


@pytest.fixture(scope="module")
def model(birds):
    return lk.fit(birds)


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    size = rng.normal(size=600)
    return pd.DataFrame(
        {
            "order": np.arange(1, 601),
            "customer_id": rng.permutation(9000)[:600],
            "note": [f"note {n}" for n in range(600)],
            "day": pd.date_range("2020-01-01", periods=600),
            "shop": "only",
            "price": np.exp(size + rng.normal(0, 0.3, 600)),
            "refund": rng.exponential(20, 600) * (rng.random(600) < 0.3),
            "items": rng.poisson(np.exp(1.5 + size / 2)),
            "stars": rng.integers(1, 6, 600),
            "change": size + rng.normal(size=600),
            "member": size > 0.5,
        }
    )


@pytest.fixture(scope="module")
def shop_model(shop):
    return lk.fit(shop)


def test_columns_are_read_sensibly_and_shown(shop, shop_model):
    assert shop_model.types == (
        dict.fromkeys(["order", "customer_id", "note"], "identifier")
        | dict.fromkeys(["price", "refund", "items", "change", "stars"], "number")
        | {"day": "date", "shop": "constant", "member": "label"}
    )
    lines = str(shop_model).splitlines()
    assert "Left out (identifiers): order, customer_id, note" in lines
    assert [line.split()[0] for line in lines if "log scale" in line][:2] == ["price", "refund"]
    overruled = lk.fit(shop, lk.table(1, {"stars": "label", "Price": "ignore"})).types
    assert (overruled["stars"], overruled["price"]) == ("label", "ignore")


@pytest.mark.parametrize("draw", [False, True])
def test_filled_and_sampled_cells_are_valid(shop, shop_model, draw):
    gappy = shop.mask(np.random.default_rng(1).random(shop.shape) < 0.3)
    filled = shop_model.impute(gappy, draw, 0 if draw else None)
    pd.testing.assert_frame_equal(filled.mask(gappy.isna()), gappy, check_dtype=False)
    for rows in (filled, pd.DataFrame(shop_model.sample(5000, seed=0))):
        assert rows[shop_model.columns].notna().all(axis=None)
        assert (rows["items"] % 1 == 0).all()
        assert rows[["price", "refund", "items"]].min(axis=None) >= 0
        assert set(rows.stars) == {1, 2, 3, 4, 5}
        assert rows.price.mean() == pytest.approx(shop.price.mean(), rel=0.15)


def test_a_log_scale_has_its_density_in_the_users_units():
    one = lk.fit(lk.LogNormal(2, 1).sample(2000, seed=0))
    assert integrate.quad(one.distribution.pdf, 0, np.inf)[0] == pytest.approx(1, abs=1e-4)
    found = one.score([7.0, -1.0])
    assert found["log_density"][0] == pytest.approx(
        stats.lognorm.logpdf(7, 1, scale=np.e**2), abs=0.05
    )
    assert found["outlier"].tolist() == [False, True]


def test_the_distribution_agrees_with_the_row_wise_answers(birds, model):
    rows = birds.dropna()[:5]
    np.testing.assert_allclose(model.score(rows).log_density, model.distribution.logpdf(rows))
    assert model.score(birds).log_density.sum() == pytest.approx(model.log_likelihood)
    given = {"species": "Gentoo", "bill_depth_mm": 15.0}
    row = {name: [given.get(name)] for name in model.columns}
    rest, mass = model.distribution.condition(given), model.predict(row, "body_mass_g")
    assert rest.marginal("body_mass_g").interval(0.9) == pytest.approx(
        (*mass["lower"], *mass["upper"])
    )
    assert model.predict(row, "sex", probabilities=True)["male"] == pytest.approx(
        [rest.marginal("sex").pdf("male")]
    )
    gentoo = birds.body_mass_g[birds.species == "Gentoo"].dropna()
    heavy = model.distribution.condition({"species": "Gentoo"}).marginal("body_mass_g").sf(5500)
    assert heavy == pytest.approx(np.mean(gentoo > 5500), abs=0.05)


def test_few_clean_birds_are_flagged_and_spoiled_ones_get_their_reason(birds, model):
    assert model.score(birds).outlier.mean() <= 0.01
    spoiled = birds.copy()
    spoiled.loc[0, "body_mass_g"] /= 1000
    spoiled.loc[1, "bill_length_mm"] *= 10
    spoiled.loc[200, "species"] = "Chinstrap"
    found = lk.fit(spoiled).score(spoiled, level=0.01).loc[[0, 1, 200]]
    assert found.reason.tolist() == ["body_mass_g", "bill_length_mm", "species"]
    assert found.expected[200] == "Gentoo"
    assert found.expected[1] == pytest.approx(39.5, abs=4)


def test_tail_probabilities_are_close_to_uniform(model):
    rows = pd.DataFrame(model.sample(6000, seed=0))
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.15)
    assert stats.kstest(model.score(rows).tail_probability, "uniform").statistic < 0.03


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_a_new_label_is_unusual_and_an_update_learns_it(birds, model, kind):
    rows = birds[:40].assign(island="Anvers")
    found = model.score(kind(rows))
    assert set(found["reason"]) == {"island"}
    assert np.isfinite(found["log_density"].to_numpy()).all()
    assert set(model.impute(kind(rows))["island"]) == {"Anvers"}
    assert model.update(rows).score(rows).outlier.mean() < 0.1


def test_hidden_species_are_found_as_groups(birds):
    groups = lk.fit(birds.drop(columns="species")).assign(birds).component
    assert groups.nunique() <= 8
    assert pd.crosstab(groups, birds.species).max(axis=1).sum() >= 0.97 * 344


def test_held_out_species_and_intervals(birds):
    right, inside = [], []
    for fold in range(4):
        test = birds[birds.index % 4 == fold].dropna()
        trained = lk.fit(birds.drop(test.index))
        right += (trained.predict(test, "species").prediction == test.species).tolist()
        for name in NUMBERS:
            found = trained.predict(test, name)
            inside += test[name].between(found.lower, found.upper).tolist()
    assert np.mean(right) >= 0.97
    assert 0.86 <= np.mean(inside) <= 0.94


def test_fills_beat_the_iterative_imputer(birds):
    whole = birds.dropna()[NUMBERS]
    gappy = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.2)
    peer = IterativeImputer(max_iter=100, tol=0.01).fit_transform(gappy)
    ours, theirs = (
        (((fill - whole) / whole.std()) ** 2).sum(axis=None)
        for fill in (lk.fit(gappy).impute(gappy), peer)
    )
    assert ours < 0.95**2 * theirs


def test_weights_are_frequencies_and_zero_is_none(birds, model):
    junk = pd.concat([birds, birds[:30].assign(species="None", body_mass_g=-0.5)])
    weighted = lk.fit(junk, weights=np.arange(374) < 344)
    assert weighted.log_likelihood == pytest.approx(model.log_likelihood, rel=2e-3)
    assert weighted.distribution.marginal("species").labels == ("Adelie", "Chinstrap", "Gentoo")


def test_an_update_comes_close_to_the_fit_to_all_rows(birds, model):
    shuffled = birds.sample(frac=1, random_state=0)
    updated = lk.fit(shuffled[:200]).update(shuffled[200:])
    assert updated.rows == 344
    assert updated.score(birds).log_density.mean() == pytest.approx(
        model.log_likelihood / 344, abs=0.15
    )


def test_more_rows_than_the_search_holds():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=20_000)
    rows = {
        "x": rng.normal(6 * group),
        "y": rng.normal(group % 2),
        "kind": np.array(list("abc"))[group],
    }
    found = lk.fit(rows)
    truth = np.log(1 / 3) - 2 * stats.norm.entropy()
    assert found.log_likelihood / 20_000 == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize(
    "part",
    [
        lambda birds: birds.sample(10, random_state=0),
        lambda birds: birds[["bill_depth_mm"]],
        lambda birds: birds[["species"]],
        lambda birds: birds[["species", "island", "sex"]],
        lambda birds: birds.assign(twice=2 * birds.bill_depth_mm),
        lambda _: pd.DataFrame(np.random.default_rng(0).normal(size=(40, 80))).add_prefix("c"),
    ],
    ids=["ten rows", "one number", "one label", "labels", "collinear", "wide"],
)
def test_awkward_tables_give_a_usable_model(birds, part, tmp_path):
    rows = part(birds)
    lk.fit(rows).save(tmp_path / "model")
    found = lk.load(tmp_path / "model")
    scores = found.score(rows)
    assert np.isfinite(scores.log_density).all()
    assert scores.outlier.mean() <= 0.03
    assert pd.DataFrame(found.sample(20, seed=0)).notna().all(axis=None)
    assert (
        found.impute(rows.mask(np.eye(*rows.shape, dtype=bool)))[found.columns]
        .notna()
        .all(axis=None)
    )


def test_a_table_with_nothing_to_model_says_why():
    with pytest.raises(lk.DataError, match=r"'a' \(constant\), 'id' \(identifiers\)"):
        lk.fit({"a": [1.5] * 9, "id": range(9)})


@pytest.mark.parametrize("sentinel", [99999, 1e9, -1e12])
@pytest.mark.parametrize("count", [150, 12_000])
def test_sentinel_cells_are_the_only_outliers(sentinel, count):
    for seed in range(3):
        rows = np.random.default_rng(seed).normal(size=(count, 3))
        rows[:2, 0] = sentinel
        found = lk.fit(rows)
        outliers = found.score(rows, level=1e-5)["outlier"]
        assert outliers[:2].all()
        assert outliers.sum() <= 3
        assert found.assign(rows[:2] * 1e3)["component"].tolist() == [-1, -1]
        assert abs(found.predict(rows[2:200], 0)["prediction"]).max() < 1


def test_an_update_learns_a_new_group_and_follows_drift(birds):
    gentoo = birds[birds.species == "Gentoo"]
    grown = lk.fit(birds.drop(gentoo.index)).update(gentoo)
    assert grown.distribution.marginal("species").pdf("Gentoo") == pytest.approx(
        124 / 344, abs=0.03
    )
    assert grown.score(gentoo).outlier.mean() < 0.03
    moved = birds.assign(bill_depth_mm=birds.bill_depth_mm + 30)
    for _ in range(5):
        grown = grown.update(moved, forget=0.3)
    assert grown.distribution.marginal("bill_depth_mm").mean == pytest.approx(47.15, abs=0.5)


def test_a_log_scale_has_sane_moments_and_zeros_keep_their_share(shop, shop_model):
    pair = shop_model.distribution.marginal(["price", "change"])
    assert pair.marginal("price").mean == pytest.approx(shop.price.mean(), rel=0.1)
    assert pair.covariance[1, 1] == pytest.approx(shop.change.var(), rel=0.1)
    assert np.mean(shop_model.sample(4000, seed=0)["refund"] == 0) == pytest.approx(0.7, abs=0.05)
    assert np.isfinite(shop_model.update(shop[:1].assign(price=0.0)).bic)


def test_odd_weights_and_few_rows_still_fit(birds):
    assert np.isfinite(lk.fit(birds, weights=np.full(344, 1 / 344)).log_likelihood)
    assert np.isfinite(lk.fit(birds[4:14], lk.table(3)).log_likelihood)
    assert lk.fit(["a", "b"] * 50).score(["new"])["expected"].tolist() in (["a"], ["b"])


def test_unnamed_groups_keep_their_columns():
    rows = np.random.default_rng(0).normal(size=(80, 2)) + np.repeat([[0], [9]], 40, axis=0)
    rows = np.column_stack([np.repeat([0, 1], 40), rows])
    assert (
        lk.fit(rows, lk.normal(), by=0).predict(rows, 0)["prediction"].tolist()
        == rows[:, 0].tolist()
    )
