"""The table model's answers by trees, on tables that no mixture of normals suits."""

import numpy as np
import pandas as pd
import pytest
import scipy

import likely as lk


def orders(count, seed=0):
    rng = np.random.default_rng(seed)
    shop, size = rng.integers(30, size=count), rng.uniform(0, 10, count).round(2)
    day = pd.Timestamp("2023-01-02") + pd.to_timedelta(rng.integers(364, size=count), "D")
    table = pd.DataFrame({"shop": [f"s{at}" for at in shop], "size": size, "day": day})
    table["fee"] = (fee_of(table) + rng.normal(0, 0.5, count)).round(2)
    table["rush"] = np.where((np.floor(size) % 2 == 0) ^ (rng.random(count) < 0.05), "yes", "no")
    table["refund"] = (rng.random(count) < size / 20) * rng.lognormal(3, 0.3, count).round(2)
    return table


def fee_of(table):
    shop = table["shop"].str[1:].astype(int)
    return (
        20
        + shop * 7 % 11
        + 5 * (np.floor(table["size"] / 2) % 2)
        + 4 * (table["day"].dt.day_of_week > 4)
    )


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


NEW = orders(1500, 1)


@pytest.fixture(scope="module")
def model():
    return lk.fit(orders(4000))


def test_steps_labels_and_weekdays_are_all_learnt(model):
    found = model.predict(NEW, "fee")
    assert rms(found["prediction"] - fee_of(NEW)) < 0.5  # of 4.4
    assert 0.86 < NEW["fee"].between(found["lower"], found["upper"]).mean() < 0.95
    assert np.allclose(found[["lower", "upper"]], found[["lower", "upper"]].round(2))
    assert (model.predict(NEW, "rush")["prediction"] == NEW["rush"]).mean() > 0.92


def test_a_pile_keeps_its_place_in_means_and_intervals(model):
    found = model.predict(NEW, "refund")
    assert rms(found["prediction"] - NEW["size"] / 20 * np.exp(3.045)) < 1.5  # of 3
    assert (found["lower"] == 0).all()
    assert (found["upper"][NEW["size"] > 3] > 15).all()


@pytest.mark.parametrize("known", [["shop"], ["size"], ["refund"], ["shop", "day"]])
def test_with_few_cells_known_the_rest_are_averaged_over(model, known):
    many = orders(60_000, 2)
    keys = {"shop": lambda t: t["shop"], "size": lambda t: t["size"] // 2}
    keys |= {"refund": lambda t: t["refund"] > 0, "day": lambda t: t["day"].dt.day_of_week > 4}
    by = [keys[name](many) for name in known]
    best = (many["fee"] - many["fee"].groupby(by).transform("mean"))[:3000]
    found, fees = (
        model.predict(many[known][:3000].reindex(columns=many.columns), "fee"),
        many["fee"][:3000],
    )
    assert rms(found["prediction"] - fees) < 1.06 * rms(best)
    assert fees.between(found["lower"], found["upper"]).mean() > 0.85
    # One shape serves many patterns, so it is wide where the noise has two modes.
    assert (found["upper"] - found["lower"]).mean() < 1.5 * np.ptp(best.quantile([0.05, 0.95]))


def test_empty_cells_are_drawn_together(model):
    drawn = model.impute(NEW.assign(size=np.nan, fee=np.nan, refund=np.nan), draw=True, seed=0)
    assert np.median(abs(drawn["fee"] - fee_of(drawn))) < 0.7
    for name in "size", "fee", "refund":
        assert scipy.stats.ks_2samp(drawn[name], NEW[name]).statistic < 0.07
        assert np.allclose(drawn[name], drawn[name].round(2))


def test_a_saved_model_answers_alike(model, tmp_path):
    model.save(path := tmp_path / "model")
    gappy = NEW.mask(np.random.default_rng(0).random(NEW.shape) < 0.3)
    pd.testing.assert_frame_equal(lk.load(path).impute(gappy), model.impute(gappy))
    assert path.stat().st_size < 1.5e6


def test_the_threads_change_no_answer(monkeypatch):
    answers = []
    for threads in "1", "3":
        monkeypatch.setenv("LIKELY_THREADS", threads)
        answers.append(lk.fit(orders(600)).predict(NEW, "fee"))
    pd.testing.assert_frame_equal(*answers)


def test_ten_updates_end_near_a_fresh_fit(model):
    rows = orders(4000)
    updated = lk.fit(rows[:1400])
    for first in range(1400, 4000, 260):
        updated = updated.update(rows[first : first + 260])
    for name in "size", "refund":
        errors = [rms(m.predict(NEW, name)["prediction"] - NEW[name]) for m in (updated, model)]
        assert errors[0] < 1.1 * errors[1]


def test_an_update_unlike_the_old_rows_does_not_efface_them():
    rows = orders(2400).sort_values("rush")
    updated = lk.fit(rows[:1800]).update(rows[1800:])
    assert (updated.predict(NEW, "rush")["prediction"] == NEW["rush"]).mean() > 0.85


def test_a_label_that_is_newer_than_the_trees_has_a_probability(model):
    updated = model.update(NEW[:40].assign(shop="new"))
    found = updated.predict(NEW[:40], "shop", probabilities=True).iloc[:, 2:]
    assert np.allclose(found.sum(axis=1), 1)
    assert found["new"].mean() > 0.005
    assert np.isfinite(updated.predict(NEW[:5].assign(shop="new"), "fee")).all(axis=None)


def test_the_reason_is_the_wrong_cell_and_what_is_expected_follows_the_steps(model):
    scores = model.score(NEW[:200].assign(fee=NEW["fee"] * 3))
    assert (scores["reason"] == "fee").all()
    assert rms(scores["expected"].astype(float) - fee_of(NEW[:200])) < 0.6


def test_only_the_chosen_columns_are_filled(model):
    gappy = NEW[:100].mask(np.random.default_rng(0).random((100, 6)) < 0.3)
    expected = gappy.assign(fee=model.impute(gappy)["fee"])
    for columns in "fee", ["fee"]:
        pd.testing.assert_frame_equal(model.impute(gappy, columns=columns), expected)
    for columns, message in ([], "columns is empty"), (["fees"], "no column 'fees'"):
        with pytest.raises(lk.DataError, match=message):
            model.impute(gappy, columns=columns)


@pytest.mark.parametrize("count", [300, 3000])
def test_importance_is_each_independent_cause_s_share_of_the_variance(count, tmp_path):
    a, b, other, noise = np.random.default_rng(0).normal(size=(4, count))
    model = lk.fit({"other": other, "b": b, "<a>": a, "y": 2 * a + b + noise})
    shares = model.importance("y")
    assert list(shares) == ["<a>", "b", "other"]
    assert list(shares.values()) == pytest.approx([4 / 6, 1 / 6, 0], abs=0.08)
    if count < 1000:
        model.report(path := tmp_path / "page.html")
        assert f"&lt;a&gt; ({shares['<a>']:.0%})" in path.read_text(encoding="utf-8")


def test_importance_is_refused_where_there_is_no_table_model():
    with pytest.raises(lk.DataError, match="needs the table model"):
        lk.fit(NEW[["size", "fee"]], lk.normal()).importance("fee")


@pytest.mark.parametrize("seed", range(8))
def test_an_amount_that_a_few_rows_have_is_predicted_within_reason(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    table["injured"] = np.arange(3000) < 24
    table["days"] = table["injured"] * (rng.random(3000) < 0.5) * rng.integers(1, 31, 3000)
    asked = table.assign(injured=True).head(200)
    found = lk.fit(table).predict(asked, "days")
    assert found["prediction"].mean() < 16  # the truth is 7.75
    assert found["lower"].median() == 0
