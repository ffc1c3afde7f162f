"""Drift is judged on columns as the table model reads them, by a table or a model of it."""

import numpy as np
import pandas as pd
import pytest

import likely as lk


def orders(month, count=1500, delay=3, seed=0):
    """One month of a process that does not change."""
    rng = np.random.default_rng([month, seed])
    day = pd.Timestamp(2024, month, 1) + pd.to_timedelta(rng.integers(28, size=count), "D")
    region, price = rng.choice(list("NESW"), count), rng.lognormal(3, 0.7, count)
    return pd.DataFrame(
        {
            "order_id": 10_000 * month + np.arange(count),
            "email": [f"user{k}@example.com" for k in 999 * month + rng.integers(99, size=count)],
            "ordered": day.strftime("%d/%m/%Y"),
            "shipped": day + pd.to_timedelta(rng.poisson(delay, count), "D"),
            "region": region,
            "price": np.where(rng.random(count) < 0.4, price.round(-1), price.round(2)),
            "weight": (np.sin(price / 4) + (region == "N") + rng.normal(3, 0.2, count)).round(1),
            "discount": rng.choice([0.05, 0.1, 0.3, np.nan], count),
        }
    )


def alarms(*arguments, **options):
    found = pd.DataFrame(lk.compare(*arguments, **options)).query("drift")
    return dict(zip(found["column"], found["note"], strict=True))


@pytest.fixture(scope="module")
def model():
    return lk.fit(orders(1), lk.table(2))  # too few groups to follow the rows


@pytest.fixture(params=["table", "model"])
def january(request, model):
    return model if request.param == "model" else orders(1)


def test_later_months_of_one_process_are_quiet(january):
    assert not alarms(january, orders(1))
    assert not alarms(orders(2), january)
    assert sum(bool(alarms(january, orders(month))) for month in range(2, 13)) <= 1


@pytest.mark.parametrize(
    "stored",
    [
        lambda x: x.astype("float32"),
        lambda x: x * 3 / 10 / 0.3,
        lambda x: x.astype("f4").astype("f8").round(9),
    ],
    ids=["float32", "arithmetic", "printed"],
)
def test_the_last_digits_of_rounded_numbers_are_no_change(january, stored):
    table, names = orders(1), ["price", "weight", "discount"]
    table[names] = stored(table[names])
    assert not alarms(january, table)


@pytest.mark.parametrize(
    ("old", "new"), [([1e9], [1e9 + 5]), (1e9 + np.arange(9) / 7, 1e9 + 3 + np.arange(9) / 7)]
)
def test_a_change_is_found_far_from_the_origin(old, new):
    assert alarms({"x": np.resize(old, 90)}, {"x": np.resize(new, 90)}).keys() == {"x"}


def tenth(column, value):
    return column.mask(np.arange(len(column)) % 10 == 0, value)


@pytest.mark.parametrize(
    ("name", "change", "note"),
    [
        ("price", lambda t: t.price * 1.3, "median"),
        ("weight", lambda t: tenth(t.weight, -999), "share of -999: 0.0% to 10.0%"),
        ("weight", lambda t: tenth(t.weight, np.nan), "empty cells 0.0% to 10.0%"),
        ("region", lambda t: tenth(t.region, "N"), "share of 'N'"),
        ("region", lambda t: tenth(t.region, "Z"), "new labels 'Z'"),
        ("discount", lambda t: tenth(t.discount, 0.5), "share of 0.5: 0.0% to 10.0%"),
        ("ordered", lambda t: tenth(t.ordered, "01/01/1970"), "empty cells 0.0% to 10.0%"),
        (
            "shipped",
            lambda t: t.shipped + pd.Timedelta(days=2),
            "days after ordered: median 3 to 5",
        ),
    ],
)
def test_a_real_change_comes_first_and_is_named(january, name, change, note):
    table = orders(2)
    found = alarms(january, table.assign(**{name: change(table)}))
    assert found.keys() - {"(joint)"} == {name}
    assert note in found[name]


def test_a_model_notices_a_broken_relation(model):
    table = orders(2)
    found = alarms(model, table.assign(region=table.region.to_numpy()[::-1]))
    assert found.keys() == {"(joint)"}
    assert "region=N and weight" in found["(joint)"]


def test_a_default_that_floods_an_identifier_is_found_and_no_value_is_shown(tmp_path):
    table, page = orders(2), tmp_path / "page.html"
    table.loc[:600, "email"], table.loc[:100, "order_id"] = "none@example.com", -999
    assert alarms(orders(1), table, report=page).keys() == {"email", "order_id"}
    assert "example.com" not in page.read_text(encoding="utf-8")


def test_dates_that_stay_in_their_range_are_compared():
    rng = np.random.default_rng(0)
    old, same, new = (
        {"born": np.datetime64("1950") + (18_000 * rng.beta(a, 1, 900)).astype("m8[D]")}
        for a in (1, 1, 1.5)
    )
    assert not alarms(old, same)
    assert alarms(old, new)["born"].startswith("median 197")


def test_each_side_may_spell_its_dates_in_its_own_way():
    days = [{"day": [text] * 50, "x": np.arange(50) % 7} for text in ("12/05/2024", "13/05/2024")]
    assert not alarms(*days)


def test_stray_cells_are_unknown_and_named(january):
    table = orders(2).astype({"price": object})
    table.loc[[3, 9], "price"] = "oops"
    with pytest.warns(lk.DataWarning, match="'oops'"):
        assert not alarms(january, table)


def test_the_worst_come_first_and_ignored_columns_do_not(january):
    table = orders(2)
    table = table.assign(price=table.price * 1.3, discount=table.discount + 1, extra=1)
    assert list(alarms(january, table, ignore="extra")) == ["discount", "price"]
    assert list(alarms(january, table, ignore=["extra", "Discount"])) == ["price"]


def test_every_alarm_has_a_note():
    rng = np.random.default_rng(1)
    a, b = (
        {"x": rng.normal(size=80), "y": rng.poisson(2, 80), "z": rng.choice(list("abc"), 80)}
        for _ in range(2)
    )
    b["x"][:40] = np.round(b["x"][:40])
    found = [alarms(a, b, 0.999, 0, columns=name) for name in a]
    found.append(alarms(a, b | {"y": b["x"] * 0.3 + b["y"]}, 0.999, 0))
    assert sum(map(len, found)) >= 3
    assert all(note for one in found for note in one.values())


def test_a_saved_or_updated_model_stands_for_all_its_rows(model, tmp_path):
    model.save(tmp_path / "model.likely")
    dear = orders(2).assign(price=lambda table: table.price * 3)
    updated = lk.load(tmp_path / "model.likely").update(dear[:20]).update(dear[20:])
    assert not alarms(updated, pd.concat([orders(1), dear]))
    assert "price" in alarms(updated, orders(3))
    assert "price" in alarms(model, updated)
    assert not alarms(model.update(dear, forget=1e-6), dear)


def test_two_models_of_one_source_agree_though_their_labels_differ_in_order(model):
    later = orders(2)
    later.loc[0, "region"] = "A"
    assert not alarms(model, lk.fit(later, lk.table(1)))


def test_a_model_of_many_rows_is_held_to_those_that_it_sampled():
    rng = np.random.default_rng(2)
    old, new = ({"x": rng.uniform(size=60_000), "y": rng.poisson(3, 60_000)} for _ in range(2))
    model = lk.fit(old, lk.table(1), weights=1 + np.arange(60_000) % 3)
    assert not alarms(model, new, min_distance=0)
    assert alarms(model, new | {"x": new["x"] ** 1.2}).keys() == {"x"}


def test_a_profile_holds_no_value_that_few_rows_have():
    rng = np.random.default_rng(3)
    table = {"x": rng.lognormal(size=203), "y": np.r_[rng.integers(3, size=201), 0.37, 81.3]}
    kept = lk.fit(table, lk.table(1))._fit.profile.centroids
    assert kept.shape[1] <= 203 // 5 + 3
    assert not np.isin([*table["x"], 0.37, 81.3], kept).any()


def test_a_model_that_learnt_a_few_rows_at_a_time_is_quiet():
    rng = np.random.default_rng(4)
    old, new = rng.exponential(size=(2, 600, 2))
    model = lk.fit(old[:24], lk.table(1))
    for rows in np.split(old[24:], 48):
        model = model.update(rows)
    assert not alarms(model, new)
    assert alarms(model, new * [1, 1.6]).keys() == {"x1"}
