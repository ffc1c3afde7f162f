"""Random small tables with planted rules, degenerate columns and extreme sizes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import likely as lk


def planted(seed, count, unit, origin):
    rng = np.random.default_rng(seed)
    a, b, low, gap = rng.integers(100, size=(4, count))
    town, insured = rng.integers(6, size=count), rng.random(count) < 0.5
    return pd.DataFrame(
        {
            "a": a * unit,
            "b": b * unit,
            "total": (a + b) * unit,
            "low": (low := (origin + low + rng.random(count)) * unit),
            "high": low + gap * rng.random(count) * unit,
            "town": np.array(list("pqrstu"))[town],
            "region": np.array(list("xyz"))[town // 2],
            "insured": np.where(insured, "yes", "no"),
            "premium": np.where(insured, rng.lognormal(size=count) * unit, np.nan),
            "constant": unit,
            "once": np.where(np.arange(count), np.nan, unit),
        }
    )


@given(
    st.integers(0, 99),
    st.sampled_from([200, 2, 5, 30]),
    st.sampled_from([1, 0.01, 1e-9, 1e14, 1e100]),
    st.sampled_from([0, -50, 1e8]),
)
@example(0, 200, 1, 1e8)
@example(1, 200, 1e-9, 1e8)
@settings(max_examples=6)
def test_any_table_answers_and_keeps_its_rules(tmp_path_factory, seed, count, unit, origin):
    table, path = planted(seed, count, unit, origin), tmp_path_factory.mktemp("planted") / "model"
    lk.fit(table).save(path)
    model = lk.load(path)
    gaps = table.mask(np.random.default_rng(seed).random(table.shape) < 0.3)
    assert str(model.audit(table))
    made = [model.sample(50, seed=0), model.impute(gaps), model.impute(gaps, draw=True, seed=0)]
    made = list(map(pd.DataFrame, made))
    assert list(map(len, made)) == [50, count, count]
    for rows in made if count == 200 else ():  # fewer rows are not enough to be sure of a rule
        np.testing.assert_allclose((rows.a + rows.b) / unit, rows.total / unit, atol=1e-3)
        assert ((rows.low - rows.high) / unit < 1e-3).all()
        assert ["xxyyzz"["pqrstu".index(town)] for town in rows.town] == list(rows.region)
        assert rows.premium[rows.insured == "no"].isna().all()


@pytest.mark.parametrize(
    ("sizes", "fault"),
    [
        ((np.arange(60) % 3 - 7) * 1e151, "far apart"),
        ((np.arange(60) % 3 - 7) * 1e-151, "close"),
        (np.r_[1e200, np.arange(59) * 7.3 % 39 - 9], r"far apart \(they reach 1e\+200"),
    ],
)
def test_numbers_that_cannot_be_squared_are_refused_by_name(sizes, fault):
    with pytest.raises(lk.DataError, match=f"column 'size' are too {fault}"):
        lk.fit({"size": sizes, "kind": list("abcdef") * 10})


@pytest.mark.parametrize("column", ["a", "low"])
@pytest.mark.parametrize("size", [1e6, 1e12, 1e30])
def test_one_wild_cell_in_any_column_hides_no_sum(column, size):
    table = planted(0, 200, 1.0, 0)[["a", "b", "total", "low"]]
    table.loc[0, column] = size
    assert "total = a + b" in str(lk.fit(table, lk.table(components=1)).rules)
