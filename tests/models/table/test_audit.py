"""The audit, on simulated houses with planted errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import likely as lk
from likely.models.table.audit.ranges import Range, bulk_range, natural_range
from likely.models.table.audit.spelling import Speller

TOWNS = np.array(["Gilbert", "Sawyer", "Edwards", "Mitchell"])


def houses(count, seed):
    rng = np.random.default_rng(seed)
    town, sold = rng.integers(4, size=count), rng.integers(1990, 2011, count)
    area = np.exp(rng.normal(7.2, 0.3, count)).round()
    price = (area * 100 * np.exp(rng.normal(0, 0.05, count))).round()
    fee = rng.integers(500, 9000, count)
    columns = {"town": TOWNS[town], "east": (town + rng.normal(0, 0.08, count)).round(3)}
    columns |= {"area": area, "price": price, "fee": fee, "total": price + fee}
    columns |= {"built": sold - rng.integers(25, size=count), "sold": sold}
    return pd.DataFrame(columns | {"month": rng.integers(1, 13, count)})


CLEAN = houses(1500, 0)
ERRORS = {
    "thousands": ("price", "unit or decimal slip", CLEAN.price / 1000),
    "tenfold": ("area", "unit or decimal slip", CLEAN.area * 10),
    "sign": ("area", "out of range", -CLEAN.area),
    "sentinel": ("fee", "sentinel", 0 * CLEAN.fee - 999),
    "misspelt": ("town", "misspelt label", CLEAN.town.str.slice_replace(2, 3)),
    "month": ("month", "out of range", 0 * CLEAN.month + 13),
    "built": ("built", "broken rule", CLEAN.sold + 2),
    "sum": ("total", "broken rule", CLEAN.total + 20_000),
    "halved": ("area", "at odds with the row", (CLEAN.area / 1.7).round()),
}
ROWS = dict(zip(ERRORS, np.arange(0, 1440, 16).reshape(10, -1).T, strict=True))


@pytest.fixture(scope="module")
def dirty():
    table = CLEAN.copy()
    for error, (name, _, wrong) in ERRORS.items():
        table.loc[ROWS[error], name] = wrong[ROWS[error]]
    return pd.concat([table, table[5:6]], ignore_index=True)


@pytest.fixture(scope="module")
def model(dirty):
    return lk.fit(dirty)


@pytest.fixture(scope="module")
def findings(model, dirty):
    return model.audit(dirty)


@pytest.mark.parametrize("error", ERRORS)
def test_ten_of_one_error_are_found_with_their_kind_and_no_other_cell_is_blamed(findings, error):
    name, kind, _ = ERRORS[error]
    found = findings[findings.row.isin(ROWS[error])]
    assert ((found.column == name) & (found.kind == kind)).sum() >= 8
    assert (found.column != name).sum() <= 1


def test_findings_are_worst_first_say_what_was_meant_and_spare_sound_rows(findings):
    names = ["row", "column", "value", "expected", "tail_probability", "kind", "note"]
    assert list(findings) == names
    assert findings.tail_probability.is_monotonic_increasing
    assert findings.tail_probability.max() < 0.001
    for error in "thousands", "misspelt":
        found = findings[findings.row.isin(ROWS[error])]
        assert found.expected.tolist() == CLEAN[ERRORS[error][0]][found.row].tolist()
    assert findings.iloc[-1][["row", "note"]].tolist() == [1500, "the same as row 5"]
    assert (~findings.row.isin(np.ravel([*ROWS.values()]))).sum() <= 6


def test_a_saved_model_knows_its_rows_in_any_order_and_format(model, dirty, findings, tmp_path):
    model.save(tmp_path / "houses.likely")
    dirty[::-1].to_csv(tmp_path / "houses.csv", index=False)
    found = lk.load(tmp_path / "houses.likely").audit(tmp_path / "houses.csv")
    assert sorted(1500 - found["row"][:-1]) == sorted(findings.row[:-1])


def test_a_new_file_is_judged_by_the_model_even_if_all_of_a_column_is_wrong(model):
    new = houses(200, 1).assign(area=lambda table: table.area * 100)
    new.loc[3, "town"], new.loc[4, "town"] = "Sawyre", "Paris"
    found = model.audit(pl.from_pandas(new)).to_pandas()
    assert ((found.column == "area") & (found.kind == "unit or decimal slip")).sum() >= 190
    towns = found[found.column == "town"].set_index("row")
    assert (towns.kind[3], towns.expected[3], towns.kind[4]) == (
        "misspelt label",
        "Sawyer",
        "out of range",
    )
    assert len(model.audit(houses(1000, 2))) <= 9


def every_type(count, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(count)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D")
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "normal": x + rng.standard_normal(count),
            "skewed": np.exp(x + rng.standard_normal(count)).round(2),
            "heavy": rng.standard_t(2, count),
            "count": rng.poisson(np.exp(x / 2)),
            "claim": (rng.random(count) < 0.2) * rng.gamma(1, 900, count).round(),
            "percent": (100 * rng.beta(5, 1, count)).round(1),
            "rating": np.clip((3 + x + rng.standard_normal(count)).round(), 1, 5),
            "flag": x + rng.logistic(size=count) / 3 > 0,
            "shop": [f"shop {k}" for k in np.minimum(rng.zipf(1.5, count), 60)],
            "day": days,
            "gappy": np.where(rng.random(count) < 0.3, np.nan, x + rng.normal(0, 0.2, count)),
            "constant": 7,
        }
    )


@pytest.mark.parametrize("count", [50, 300, 1500])
def test_at_most_twice_the_level_of_clean_cells_are_findings(count):
    table = every_type(count, count)
    fitted = lk.fit(table)
    for rows in table, every_type(1000, 1):
        tails = fitted.audit(rows, 0.01).tail_probability
        assert len(tails) <= 0.02 * rows.size
        assert (tails < 0.001).sum() <= 0.002 * rows.size


def test_strays_and_other_spellings_are_found_as_they_are_written_with_no_warning():
    table = every_type(60, 0)[["normal", "day"]].assign(sex=["male", "female"] * 30)
    fitted, table = lk.fit(table), table.astype(str).astype(object)
    table.loc[7, "normal"], table.loc[8, "day"], table.loc[10, "sex"] = "high", "soon", "MALE"
    table.loc[11, "normal"] = None
    assert fitted.audit(table)[["row", "value", "kind"]].to_numpy().tolist() == [
        [7, "high", "not a number"],
        [8, "soon", "not a number"],
        [10, "MALE", "misspelt label"],
    ]


def test_rows_are_repeats_only_if_no_column_differs_and_chance_would_not_do_it():
    rng = np.random.default_rng(0)
    coarse = pd.DataFrame(rng.integers(3, size=(200, 4)), columns=list("abcd"))
    fitted = lk.fit(coarse, lk.normal())
    assert fitted.audit(coarse, 1e-4).empty
    named = coarse.assign(who=[f"person {at}" for at in range(200)])
    assert fitted.audit(pd.concat([named, named[9:10]]), 0.001).note.tolist() == [
        "the same as row 9"
    ]


def test_each_group_judges_its_own_rows():
    table = houses(400, 3)[["town", "east", "area", "price"]]
    table = table[table.town.isin(TOWNS[:2])].reset_index(drop=True)
    table.loc[150, "price"] *= 1000
    fitted = lk.fit(table, by="town")
    table.loc[20, "town"] = "Paris"
    found = fitted.audit(table).set_index("row")
    assert (found.column[150], found.kind[150]) == ("price", "unit or decimal slip")
    assert found.value[20] == "Paris"


@pytest.mark.parametrize(
    ("family", "columns"),
    [
        (lk.normal(), ["area", "price"]),
        (lk.lognormal(), ["price"]),
        (lk.regression("price", ["area"]), None),
    ],
)
def test_any_model_of_rows_names_the_wrong_cell(family, columns):
    table = CLEAN[:100].copy()
    fitted = lk.fit(table, family, columns=columns)
    table.loc[42, "price"] *= 10
    assert fitted.audit(table, 1e-6)[["row", "column"]].to_numpy().tolist() == [[42, "price"]]
    assert fitted.audit(table[:0]).empty


@pytest.mark.parametrize(
    ("typed", "meant", "is_slip"),
    [
        *(("Gilbret", "Gilbert", True), ("Gilber", "Gilbert", True), ("Mael", "Male", True)),
        *(("north ames", "North_Ames", True), ("Gi1bert", "Gilbert", True)),
        *(("GasW", "GasA", False), ("zone 2", "zone 1", False), ("Type B", "Type A", False)),
        *(("Gambia", "Zambia", False), ("A-", "A+", False), ("Female", "Male", False)),
        *(("Grade A", "Grade", False), ("v10", "v1", False), ("1.5", "15", False)),
    ],
)
def test_a_slip_of_the_pen_is_told_from_a_code(typed, meant, is_slip):
    assert Speller([meant], np.array([100.0])).meant(typed, 10) == (0 if is_slip else None)


def test_a_range_ends_at_a_cliff_and_not_in_a_tail():
    rng = np.random.default_rng(0)
    hours = np.r_[rng.integers(24, size=3000), [25] * 10, -2]
    assert natural_range(np.sort(hours) * 1.0) == (0, 23)
    assert natural_range(np.sort(np.r_[rng.uniform(0, 100, 900), 104, 120, 130])).high == 100
    for sound in rng.poisson(7, 3000), rng.uniform(0, 103, 3000), rng.integers(1, 33, 3000):
        assert natural_range(np.sort(sound) * 1.0).high == np.inf
    assert bulk_range(np.sort(rng.lognormal(0, 2, 3000))) == Range()
    assert 2010 < bulk_range(np.sort(np.r_[CLEAN.built, [19_650.0] * 10])).high < 19_650


@pytest.mark.parametrize("count", [1500, 40_000])
def test_the_common_rows_of_a_coarse_table_are_no_findings(count):
    rng = np.random.default_rng(0)
    deck, crew = rng.integers(1, 5, count), rng.random(count) < 0.7
    saved = rng.random(count) < np.where(crew, 0.2, 0.9 - deck / 10)
    table = pd.DataFrame({"deck": deck, "crew": crew, "saved": saved})
    model = lk.fit(table)
    assert model.audit(table).empty
    assert model.audit(table[: count // 5]).empty


def test_columns_that_decide_each_other_do_not_make_repeats_rare():
    age = np.random.default_rng(0).geometric(0.1, 400)
    coins = pd.DataFrame({"year": 2004 - age, "age": age})
    assert "repeated row" not in set(lk.fit(coins).audit(coins).kind)


def test_a_level_that_a_small_table_happens_to_lack_is_no_finding():
    counts = {68: 1, 69: 4, 71: 4, 72: 9, 73: 8, 74: 18, 75: 11, 76: 6, 77: 10, 78: 7}
    pulse = np.repeat(list(counts), list(counts.values()))
    table = pd.DataFrame({"pulse": pulse, "day": np.random.default_rng(0).normal(size=len(pulse))})
    found = lk.fit(table).audit(pd.DataFrame({"pulse": [70, 79, 740], "day": 0.0}))
    assert found.value.tolist() == [740]


def test_what_is_expected_is_a_value_that_the_column_can_have():
    rng = np.random.default_rng(0)
    price = rng.uniform(0, 100, 600).round(2)
    table = pd.DataFrame({"price": price, "bids": (101 - price + rng.random(600)).round(1)})
    found = lk.fit(table).audit(pd.DataFrame({"price": [99.9, 99.9], "bids": [60.0, 140.0]}))
    assert len(found) >= 2
    assert found.expected.min() >= 0
