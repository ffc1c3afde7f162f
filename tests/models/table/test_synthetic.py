"""Drawn rows: their form, their likeness to the data, conditions on them, and what they hide."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likely as lk


def bookings(count, seed):
    rng = np.random.default_rng(seed)
    town, nights, age = (rng.integers(*ends, count) for ends in ((0, 45), (1, 15), (18, 80)))
    start = pd.bdate_range("2022-01-03", periods=400)[rng.integers(0, 400, count)]
    room, extras = (nights * rng.normal(80, 8, count)).round(2), rng.integers(0, 300, count)
    drives, income = rng.random(count) < 0.55, (age * 800 * rng.lognormal(0, 0.2, count)).round(-2)
    minutes = rng.integers(0, 200, count) * 1440 + rng.integers(36, 68, count) * 15
    return pd.DataFrame(
        {
            "id": np.arange(count) + 1,
            "guest": [f"G-{code:05d}" for code in rng.permutation(50_000)[:count]],
            "email": [f"u{code}@mail.com" for code in rng.integers(0, count // 2, count)],
            "income": np.where(rng.random(count) < np.where(age < 35, 0.6, 0.05), np.nan, income),
            "district": [f"d{code // 3}" for code in town],
            "town": [f"t{code}" for code in town],
            "start": start,
            "end": (start + pd.to_timedelta(nights, "D")).strftime("%d/%m/%Y"),
            "called": pd.Timestamp("2021-01-01") + pd.to_timedelta(minutes, "min"),
            "total": (room + extras).round(2),
            "room": room,
            "extras": extras,
            "engine": np.where(drives, rng.normal(1600, 250, count).round(), np.nan),
            "travel": np.where(drives, "car", "walk "),
            "age": age,
            "tip": np.where(rng.random(count) < 0.4, 0, rng.choice([4.99, 9.99, 20, 50], count)),
            "volts": 230,
            "remark": [" ".join(rng.choice(list("abcdefgh"), 7)) for _ in range(count)],
        }
    )


@pytest.fixture(scope="module")
def real():
    data = bookings(2000, 0)
    data.loc[5, ["income", "town"]] = 9_876_500, "Lonely"
    return data


@pytest.fixture(scope="module")
def model(real):
    return lk.fit(real)


@pytest.fixture(scope="module")
def drawn(model):
    return pd.DataFrame(model.sample(20_000, seed=0, gaps=True))


def nights_of(rows):
    return (pd.to_datetime(rows["end"], format="%d/%m/%Y") - rows["start"]).dt.days


def test_draws_have_every_column_in_its_order_type_and_spelling(real, drawn, model):
    assert list(drawn) == list(real)
    assert all(drawn[name].dtype.kind == real[name].dtype.kind for name in real)
    assert set(drawn["travel"]) == {"car", "walk "}
    assert set(drawn["volts"]) == {230}
    assert drawn["remark"].isna().all()
    assert "Left empty in draws: 'remark'" in str(model)


def test_identifiers_are_fresh_and_unique_where_the_real_ones_are(real, drawn):
    for name in ("id", "guest", "email"):
        assert not set(drawn[name]) & set(real[name])
        assert drawn[name].nunique() / len(drawn) == pytest.approx(
            real[name].nunique() / 2000, 0.01
        )
    assert drawn["id"].is_unique
    assert drawn["guest"].is_unique
    assert drawn["guest"][:5000].str.fullmatch(r"G-\d{5}").all()
    assert drawn["email"].str.endswith("@example.invalid").all()


@pytest.mark.parametrize(
    ("spelled", "form"),
    [
        (lambda k: f"{k:04d}-{'ABCDEFG'[k % 7]}{'KLM'[k % 3]}", r"\d{4}-XX"),
        (lambda k: f"{k * 7919 % 900 + 100}-555-{k:04d}", r"\d{3}-\d{3}-\d{4}"),
        (lambda k: f"{k * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}", r"0{29}\d{3}"),
        (lambda k: f"{'abcdefg'[k % 7] * (k % 5 + 1)} {k:x}z", r"made-up key \d+"),
    ],
)
def test_an_identifier_keeps_its_shape(spelled, form):
    keys = [spelled(k) for k in range(1, 101)]
    new = lk.fit({"key": keys, "x": np.random.default_rng(0).normal(size=100)}).sample(500)["key"]
    assert pd.Series(new).str.fullmatch(form).all()
    assert len(set(new) - set(keys)) == 500


def test_draws_keep_steps_bounds_piles_and_rules(drawn):
    assert np.allclose(drawn["total"], drawn["room"] + drawn["extras"], rtol=0, atol=1e-6)
    assert (drawn["room"] == drawn["room"].round(2)).all()
    assert (drawn["income"].dropna() % 100 == 0).all()
    assert (drawn["age"].min(), drawn["age"].max()) == (18, 79)
    assert set(drawn["tip"]) == {0, 4.99, 9.99, 20, 50}
    assert np.mean(drawn["tip"] == 0) == pytest.approx(0.4, abs=0.03)
    assert (drawn["town"].str[1:].astype(int) // 3 == drawn["district"].str[1:].astype(int)).all()
    assert (drawn["engine"].isna() == (drawn["travel"] != "car")).all()


def test_dates_keep_their_spans_weekdays_and_hours(drawn):
    assert set(nights_of(drawn)) == set(range(1, 15))
    assert np.corrcoef(nights_of(drawn), drawn["room"])[0, 1] > 0.96
    assert drawn["start"].dt.day_of_week.max() == 4
    assert set(drawn["called"].dt.hour) == set(range(9, 17))
    assert set(drawn["called"].dt.minute) == {0, 15, 30, 45}


def test_gaps_fall_as_in_the_data_and_only_on_request(model, drawn):
    shares = drawn["income"].isna().groupby(drawn["age"] < 35).mean()
    assert shares.tolist() == pytest.approx([0.05, 0.6], abs=0.05)
    full = pd.DataFrame(model.sample(10_000, seed=0))
    assert full["income"].notna().all()
    assert (full["engine"].isna() == (full["travel"] != "car")).all()
    # The young are not lost with their gaps, and they earn less.
    assert np.mean(full["age"] < 35) == pytest.approx(17 / 62, abs=0.03)
    assert (full["income"] / full["age"])[full["age"] < 35].median() == pytest.approx(800, rel=0.08)


def test_one_person_s_value_or_label_does_not_come_back(real, drawn, model, tmp_path):
    assert "Lonely" not in set(drawn["town"])
    assert drawn["income"].max() < 1.2 * real["income"].nlargest(2).min()
    model.save(tmp_path / "model.likely")
    with zipfile.ZipFile(tmp_path / "model.likely") as file:
        saved = b"".join(map(file.read, file.namelist()))
    for secret in (b"9876500", np.float64(9_876_500).tobytes(), b"mail.com"):
        assert secret not in saved


def test_a_small_table_hides_its_lone_label_and_count_and_has_gaps():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"job": rng.choice(["a", "b"], 150), "visits": rng.integers(0, 5, 150)})
    data["kg"] = np.where(np.arange(150) % 5, rng.normal(70, 9, 150), np.nan)
    data.loc[0, ["job", "visits"]] = "king", 9
    new = pd.DataFrame(lk.fit(data).sample(5000, seed=0, gaps=True))
    assert set(new["job"]) == {"a", "b"}
    assert new["visits"].max() == 4
    assert new["kg"].isna().mean() == pytest.approx(0.2, abs=0.02)


def test_each_column_agrees_with_the_distribution_and_with_predict(model):
    new = pd.DataFrame(model.sample(20_000, seed=1))
    for name in ("income", "total", "room", "extras", "engine", "age", "tip"):
        x = np.sort(new[name].dropna().to_numpy(float))
        points = x[::100]
        found = model.distribution.marginal(name).cdf(points)
        assert abs(found - x.searchsorted(points, "right") / len(x)).max() < 0.03, name
    asked = pd.DataFrame({"age": [60]}).reindex(columns=model.columns)
    given = model.sample(5000, given={"age": 60}, seed=0)["income"]
    assert given.mean() == pytest.approx(model.predict(asked, "income")["prediction"][0], rel=0.1)


def test_a_classifier_cannot_tell_the_draws_and_they_are_no_nearer_to_the_data(real, drawn):
    found = lk.fidelity(real, drawn[:2000], bookings(1000, 1))
    assert found.detected < 0.6
    assert found.nearer < 0.56
    assert found.copies == found.broken == 0


@pytest.fixture(scope="module")
def normals():
    """x and z are standard, and y = (x + z + noise) / sqrt(3)."""
    x, z, noise = np.random.default_rng(2).normal(size=(3, 6000))
    return {"x": x, "y": (x + z + noise) / 3**0.5, "z": z}


@pytest.fixture(scope="module")
def of_normals(normals):
    return lk.fit(normals)


@pytest.mark.parametrize(
    ("given", "column", "mean", "variance"),
    [
        ({"x": 1.0}, "y", 3**-0.5, 2 / 3),
        ({"y": 1.0}, "x", 3**-0.5, 2 / 3),
        ({"z": -1.0, "y": 0.5}, "x", (0.5 * 3**0.5 + 1) / 2, 1 / 2),
        ({"y": (1, None)}, "y", *stats.truncnorm(1, np.inf).stats()),
        ({"y": (1, None)}, "x", 1.525 * 3**-0.5, 2 / 3 + 0.199 / 3),
        ({"z": (None, 0), "x": 0.0}, "y", -0.798 * 3**-0.5, (1 + 0.363) / 3),
        ({"x": 4.5}, "y", 4.5 * 3**-0.5, 2 / 3),  # beyond the data
    ],
)
def test_draws_follow_the_conditional_distribution(of_normals, given, column, mean, variance):
    new = of_normals.sample(6000, given=given, seed=0)[column]
    assert new.mean() == pytest.approx(mean, abs=0.1)
    assert new.var() == pytest.approx(variance, rel=0.15)


def test_conditions_reach_back_through_rules_spans_and_gaps(model):
    def given(**values):
        return pd.DataFrame(model.sample(1500, given=values, seed=0))

    assert set(given(district="d3")["town"]) == {"t9", "t10", "t11"}
    assert set(given(town=["t0", "t3"])["district"]) == {"d0", "d1"}
    assert set(given(engine=1500)["travel"]) == {"car"}
    rows = given(total=600)
    assert np.allclose(rows["room"] + rows["extras"], 600)
    rows = given(end="15/06/2022")
    assert set(rows["end"]) == {"15/06/2022"}
    assert nights_of(rows).between(1, 14).all()
    rows = given(start=("2022-03-01", "2022-03-31"), room=(900, None))
    assert set(rows["start"].dt.month) == {3}
    assert rows["room"].min() >= 900
    assert nights_of(rows).mean() == pytest.approx(12.6, abs=0.6)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"town": "t3", "district": "d7"}, "town decides district"),
        ({"town": "t3", "district": ["d7", "d8"]}, "town decides district"),
        ({"engine": 1500, "travel": "walk"}, "engine is empty where travel is walk"),
        ({"total": 100, "room": (200, 300)}, "total = "),
        ({"start": "2022-06-01", "end": "01/05/2022"}, "start is always before end"),
        ({"age": (90, 99)}, "18 to 79"),
        ({"age": (30.2, 30.8)}, "whole"),
        ({"volts": 110}, "always 230"),
        ({"age": (40, 30)}, "ends below its start"),
        ({"age": (1, 2, 3)}, r"\(low, high\)"),
        ({"start": "soon"}, "must be a date"),
        ({"room": (5000, 5001)}, "Fewer than 1 row in 10,000"),
    ],
)
def test_an_impossible_condition_says_why(model, given, why):
    with pytest.raises(lk.DataError, match=why):
        model.sample(10, given=given)


def test_any_model_takes_ranges_and_only_the_table_has_gaps(normals):
    model = lk.fit(normals, lk.normal())
    new = model.sample(5000, given={"y": (1, None)}, seed=0)
    assert new["y"].min() >= 1
    assert new["x"].mean() == pytest.approx(1.525 * 3**-0.5, abs=0.07)
    with pytest.raises(lk.DataError, match="gaps=True needs the table model"):
        model.sample(5, gaps=True)


def test_a_saved_model_draws_the_same_rows_on_any_threads(model, drawn, tmp_path, monkeypatch):
    model.save(tmp_path / "model.likely")
    monkeypatch.setenv("LIKELY_THREADS", "3")
    again = lk.load(tmp_path / "model.likely").sample(20_000, seed=0, gaps=True)
    pd.testing.assert_frame_equal(pd.DataFrame(again), drawn)


def prices(count, seed, shop="a"):
    """Heaped on amounts that end in .99, which no mixture of normals would draw."""
    rng = np.random.default_rng(seed)
    size = rng.normal(20, 4, count)
    heaped = np.where(rng.random(count) < 0.8, np.floor(size / 2) * 2 + 0.99, size).round(2)
    return pd.DataFrame({"shop": rng.choice([shop, "b"], count), "size": size, "price": heaped})


def heaped_share(model, **options):
    return np.mean(np.rint(model.sample(5000, seed=0, **options)["price"] * 100) % 100 == 99)


def test_weights_are_copies_and_batches_are_one_table():
    data, weights = prices(400, 0), np.arange(400) % 4
    copies = data.loc[data.index.repeat(weights)]
    batches = lk.batches(lambda: (copies[first : first + 70] for first in range(0, 600, 70)))
    fits = lk.fit(data, weights=weights), lk.fit(copies[::-1]), lk.fit(batches)
    first, *others = (fit.sample(200, seed=0)["price"].tolist() for fit in fits)
    assert others == [first, first]


def test_updates_keep_the_draws_lifelike_and_up_to_date():
    model = lk.fit(prices(1000, 0))
    for seed in range(1, 5):
        model = model.update(prices(250, seed, "c"))
    model = model.update(prices(3, 9))
    assert heaped_share(model) == pytest.approx(0.8, abs=0.05)
    assert np.mean(model.sample(5000, seed=0)["shop"] == "c") == pytest.approx(0.25, abs=0.03)
    assert heaped_share(model, given={"shop": "c"}) == pytest.approx(0.8, abs=0.06)
    faded = model.update(prices(600, 7, "c"), forget=0.1).sample(5000, seed=0)
    assert np.mean(faded["shop"] == "a") == pytest.approx(50 / 800, abs=0.02)


def test_an_update_without_a_column_leaves_no_gaps_in_it():
    model = lk.fit(prices(1000, 0)).update(prices(250, 1).assign(size=np.nan))
    assert not np.isnan(model.sample(2000, seed=0)["size"]).any()
    assert np.isnan(model.sample(4000, seed=0, gaps=True)["size"]).mean() == pytest.approx(0.2, 0.2)


def test_many_small_updates_are_drawn_too():
    model = lk.fit(prices(600, 0))
    for seed in range(1, 4):
        model = model.update(prices(100, seed, "c"))
    assert np.mean(model.sample(5000, seed=0)["shop"] == "c") == pytest.approx(1 / 6, abs=0.04)


def test_groups_draw_from_their_own_chains_in_the_table_s_order():
    model = lk.fit(prices(1400, 0), by="shop")
    assert list(model.sample(3, gaps=True)) == ["shop", "size", "price"]
    assert heaped_share(model, given={"size": (15, 25)}) == pytest.approx(0.8, abs=0.05)


def test_a_model_of_format_1_takes_ranges_but_has_no_gaps():
    model = lk.load(Path(__file__).parents[2] / "api" / "saved" / "table.likely")
    name = next(name for name, kind in model.types.items() if kind == "number")
    middle = float(model.distribution.marginal(name).median)
    assert model.sample(50, given={name: (middle, None)})[name].min() >= middle
    with pytest.raises(lk.DataError, match="Fit it again"):
        model.sample(5, gaps=True)


def test_a_small_table_keeps_its_zeros_where_a_label_does_not_apply():
    rng = np.random.default_rng(0)
    refund = (rng.random(300) < 0.3) * rng.lognormal(3, 0.5, 300).round(2)
    reason = pd.Series(rng.choice(["late", "broken", "wrong", "dear"], 300)).where(refund > 0)
    desk = reason.map({"late": "post", "broken": "post", "wrong": "shop", "dear": "sales"})
    table = pd.DataFrame({"reason": reason, "refund": refund, "desk": desk.fillna("shop")})
    found = pd.DataFrame(lk.fit(table).sample(3000, seed=0))
    assert (found.refund == 0).mean() == pytest.approx((refund == 0).mean(), abs=0.05)
    assert (found.reason.isna() == (found.refund == 0)).all()


def test_a_small_far_cluster_does_not_stretch_a_column():
    rng = np.random.default_rng(0)
    y = np.r_[rng.normal(0, 0.4, 65), rng.normal(10, 0.4, 10)].round(1)
    found = lk.fit(pd.DataFrame({"y": y, "x": rng.normal(size=75)})).sample(3000, seed=0)
    assert found["y"].max() < 70
