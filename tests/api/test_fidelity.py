"""`lk.fidelity` tells a good synthetic table from a poor one, and from a copy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likely as lk


def people(seed, count=1500, shift=0.0):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, count))
    paid, owed = rng.integers(0, 500, (2, count))
    return pd.DataFrame(
        {
            "email": [f"p{seed}.{row}@mail.com" for row in range(count)],
            "x": x + shift,
            "y": 0.9 * x + 0.436 * noise,
            "<b>side": rng.choice(["left", "<script>"], count),
            "paid": paid,
            "owed": owed,
            "due": paid + owed,
        }
    )


REAL, UNSEEN = people(0), people(1)


def test_another_sample_of_the_same_process_passes():
    found = lk.fidelity(REAL, people(2), UNSEEN)
    assert found.detected == pytest.approx(0.5, abs=0.04)
    assert found.nearer == pytest.approx(0.5, abs=0.05)
    assert found.columns["distance"].max() < 0.05
    assert (found.copies, found.broken, found.identifiers) == (0, 0, {"email": 0})
    assert [line[:4] for line in str(found).splitlines()] == ["good"] * 5


def test_a_shift_has_its_hellinger_distance_and_its_auc():
    found = lk.fidelity(REAL[["x", "paid"]], people(2, shift=1.0), UNSEEN)
    assert found.columns["column"][0] == "x"
    assert found.columns["distance"][0] == pytest.approx(np.sqrt(1 - np.exp(-1 / 8)), abs=0.04)
    assert found.detected == pytest.approx(stats.norm.cdf(2**-0.5), abs=0.04)
    assert "POOR  Realism" in str(found)


def test_a_lost_relation_shows_in_its_pair_and_a_broken_rule_is_counted():
    other = people(2)
    other["y"] = other["y"].to_numpy()[::-1]
    other.loc[:149, "due"] += 7
    found = lk.fidelity(REAL, other)
    assert found.columns["distance"].max() < 0.05
    assert (found.pairs["first"][0], found.pairs["second"][0]) == ("x", "y")
    assert found.rules["rule"].tolist() == ["due = paid + owed"]
    assert found.broken == pytest.approx(0.1)
    assert found.nearer is None


def test_gaps_in_other_places_are_detected():
    other = people(2)
    assert lk.fidelity(REAL, other.assign(x=other["x"].mask(other["paid"] < 250))).detected > 0.7


def test_copies_and_near_copies_are_found():
    found = lk.fidelity(REAL, pd.concat([REAL[:300], people(2)[:1200]]), UNSEEN)
    assert (found.copies, found.unseen_copies) == (pytest.approx(0.2), 0)
    assert found.identifiers == {"email": 300}
    assert "POOR  Copies" in str(found)
    blurred = lk.fidelity(REAL, REAL.assign(x=REAL["x"] + 1e-3), UNSEEN)
    assert blurred.copies == 0
    assert blurred.nearer > 0.99
    assert "POOR  Nearness" in str(blurred)


def test_rows_that_coincide_by_chance_are_no_fault():
    real, drawn, unseen = np.random.default_rng(0).integers(0, 3, (3, 600, 2))
    found = lk.fidelity(real, drawn, unseen)
    assert (found.copies, found.unseen_copies, found.nearer) == (1, 1, 0.5)
    assert "POOR" not in str(found)


def test_the_page_has_pictures_and_keeps_text_as_text(tmp_path):
    few = ["x", "<b>side"]
    lk.fidelity(REAL[few], people(2)[few], UNSEEN[few], report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<img") == 5  # two columns, two tables' relations, and nearness
    assert "&lt;b&gt;side" in page
    assert "<b>side" not in page
    assert "not differential privacy" in page


@pytest.mark.parametrize(
    ("synthetic", "why"),
    [
        (UNSEEN.drop(columns="y"), "synthetic table lacks 'y'"),
        (UNSEEN[:0], "synthetic table has no rows"),
        (lk.fit([1.0, 2, 4], lk.normal()), "not a model"),
    ],
)
def test_what_cannot_be_compared_is_refused(synthetic, why):
    with pytest.raises(lk.DataError, match=why):
        lk.fidelity(REAL, synthetic)
