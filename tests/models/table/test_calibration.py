"""The table model's intervals and alarms mean what they say, on few rows and on heavy tails."""

import numpy as np
import pytest

import likely as lk


@pytest.mark.parametrize(("count", "width"), [(15, 1), (15, 3), (30, 1), (30, 3), (100, 2)])
def test_clean_normal_rows_are_covered_and_are_no_junk(count, width):
    new, covered, junk = np.random.default_rng(99).normal(size=(2000, width)), [], []
    for seed in range(16):
        model = lk.fit(rows := np.random.default_rng(seed).normal(size=(count, width)))
        found = model.predict(new, 0, level=0.9)
        covered.append(np.mean((found["lower"] <= new[:, 0]) & (new[:, 0] <= found["upper"])))
        junk.append(np.mean(model.assign(rows)["component"] < 0))
    assert 0.87 <= np.mean(covered) <= 0.94
    assert np.mean(junk) < 0.01


@pytest.mark.parametrize(("df", "width"), [(3, 1), (2, 3), (1, 2)])
def test_heavy_tails_raise_few_alarms(df, width):
    rows = np.random.default_rng(0).standard_t(df, (5300, width))
    assert lk.fit(rows[:300]).score(rows[300:])["outlier"].mean() < 0.004


def test_plain_groups_are_not_blurred_by_averaging():
    rng = np.random.default_rng(1)
    size = rng.integers(3, size=6000)
    model = lk.fit({"size": np.array(list("SML"))[size], "grams": rng.normal(100 * size + 100, 8)})
    found = model.predict({"size": list("SML")}, "grams", level=0.9)
    assert found["prediction"] == pytest.approx([100, 200, 300], abs=1)
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.645 * 8, rel=0.05)


def test_sorted_and_shuffled_rows_give_the_same_groups():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(300_000, 3))
    rows[-30_000:] += [4, 0, 3]
    for order in (rows, rng.permutation(rows)):
        assert lk.fit(order).distribution.weights == pytest.approx([0.9, 0.1], abs=0.005)


def test_a_wide_tables_summary_fits_on_a_screen():
    rng = np.random.default_rng(3)
    group = rng.integers(9, size=900)
    data = {f"measurement_{k}": rng.normal(size=900) for k in range(20)}
    data |= {f"size_{k}": rng.normal(20 * rng.permutation(9)[group]) for k in range(20)}
    lines = str(lk.fit(data, lk.table(9))).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert set(data) <= set(" ".join(lines).replace(",", " ").split())
    first_marks = [line.split()[2] for line in lines if line[:1].isdigit()]
    assert {mark.split("_")[0] for mark in first_marks} == {"size"}
