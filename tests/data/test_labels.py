"""Which texts are one label, and which are empty."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import likely as lk


def probabilities(data, family=None):
    distribution = lk.fit(data, family or lk.categorical()).distribution
    return {label: distribution.pdf(label) for label in distribution.labels}


@pytest.mark.parametrize(
    "labels",
    [
        ["AA", "Aa", "aa"],
        ["mW", "MW"],
        ["AABB", "Aabb", "aabb", "AaBb"],
        ["AAA", "Aaa"],
        ["type A", "type a"],
        ["5 mW laser", "5 MW laser"],
    ],
)
def test_codes_that_differ_by_case_stay_apart(labels):
    assert probabilities(labels) == pytest.approx(dict.fromkeys(labels, 1 / len(labels)))


@pytest.mark.parametrize(
    "labels",
    [["Female", "FEMALE", "female"], ["No", "NO"], ["New York", "NEW YORK"], ["Été", "ÉTÉ"]],
)
def test_a_word_in_several_cases_is_one_label_and_the_summary_says_so(labels, tmp_path):
    model = lk.fit([*labels, "other"], lk.categorical())
    assert model.distribution.pdf(labels[0]) == pytest.approx(1 - 1 / (len(labels) + 1))
    model.save(tmp_path / "a.likely")
    assert f"{labels[1]!r} as {labels[0]!r}" in repr(lk.load(tmp_path / "a.likely"))


def test_a_later_code_in_another_case_is_a_new_label():
    model = lk.fit(["mW"], lk.categorical()).update(["MW"])
    assert set(model.distribution.labels) == {"mW", "MW"}


@pytest.mark.parametrize("copies", [1, 400])
def test_a_categorical_column_is_exact(copies):
    cells = ["Female", "FEMALE", "FEMALE", "FEMALE"] * copies
    for data in (pd.Series(cells, dtype="category"), pl.Series(cells, dtype=pl.Categorical)):
        assert probabilities(data) == {"Female": 0.25, "FEMALE": 0.75}


def test_declared_labels_are_exact():
    family = lk.categorical(["Female", "FEMALE"])
    assert probabilities(["Female", "FEMALE"], family) == {"Female": 0.5, "FEMALE": 0.5}
    with pytest.raises(lk.DataError, match="declared"):
        lk.fit(["Female", "female"], family)
    with pytest.raises(lk.DataError, match="declared"):
        lk.fit(["Female"], family).update(["female"])


def test_a_regression_gives_each_declared_label_its_own_mean():
    kinds = pd.Categorical(["Ant", "ANT", "bee"] * 2)
    model = lk.fit(pd.DataFrame({"kind": kinds, "y": [1, 5, 9, 3, 7, 11]}), lk.regression("y"))
    predicted = model.predict({"kind": ["Ant", "ANT", "bee"]}, "y")["prediction"]
    assert predicted == pytest.approx([2, 6, 10])


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["ZA", "NA", "BW", "N/A"], ["ZA", "NA", "BW", None]),
        (["EMEA", "NA", "APAC"], ["EMEA", "NA", "APAC"]),
        (["Na", "K", "NA"], ["Na", "K", None]),
        (["MALE", "NA", "FEMALE"], ["MALE", None, "FEMALE"]),
        (["M", "NA", "F"], ["M", None, "F"]),
        (["YES", "NA", "NO"], ["YES", None, "NO"]),
    ],
)
def test_na_is_a_label_only_among_codes_like_it(contents, saved, cells, expected):
    path = saved("n,x\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert contents(path)["x"] == expected
    assert "NA" not in contents(lk.read(path, missing="NA"))["x"]


def test_filling_leaves_namibia(saved):
    path = saved("n,land\n" + "".join(f"{n % 7}.5,{'ZA' if n % 5 else 'NA'}\n" for n in range(30)))
    assert list(lk.fit(path, lk.table(1)).impute(path)["land"]).count("NA") == 6


def test_a_model_of_format_1_matches_labels_in_any_case():
    model = lk.load(Path(__file__).parents[1] / "api/saved/categorical_bayes.likely")
    odd, usual = model.score(["hIgH", "high"])["log_density"]
    assert odd == usual == pytest.approx(model.distribution.logpdf("high"))
    assert model.update(["hIgH"]).distribution.labels == ("low", "high")


@pytest.mark.parametrize(
    ("extra", "count"),
    [([], 0), (["SITE 7"], 0), (["site 7 "], 0), (["\tsite 7"], 0), ([""], 0), (["1", "1.0"], 1)],
)
def test_hundreds_of_labels_are_matched_as_a_few_are(extra, count):
    sites = [f"site {number}" for number in range(300)]
    model = lk.fit(sites + extra, lk.categorical())
    assert len(model.distribution.labels) == 300 + count
    assert len(model.update(["Site 8", "other"]).distribution.labels) == 301 + count


@pytest.fixture(scope="module")
def padded_sales():
    """Cheap sales are "WD ", as in Ames housing. The last two lack their type."""
    prices = [100.0 + at % 17 + 200 * (at % 2) for at in range(202)]
    return {"type": ["WD ", "New"] * 100 + [None, None], "price": prices}


@pytest.mark.parametrize("family", [lk.table(), lk.normal()], ids=["table", "grouped"])
@pytest.mark.parametrize(
    "frame",
    [dict, pd.DataFrame, pl.DataFrame, lambda own: pd.DataFrame(own).astype({"type": "category"})],
    ids=["dict", "pandas", "Polars", "categorical"],
)
def test_a_fill_is_padded_as_its_column_is(padded_sales, frame, family):
    known = {name: cells[:200] for name, cells in padded_sales.items()}
    model = lk.fit(known, family, by="type" if family.name == "normal" else None)
    assert list(model.impute(frame(padded_sales))["type"]) == ["WD ", "New"] * 101


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_filled_file_has_one_spelling_of_a_padded_label(padded_sales, suffix, tmp_path):
    given, model, out = (tmp_path / name for name in (f"in.{suffix}", "model", f"out.{suffix}"))
    getattr(pl.DataFrame(padded_sales), f"write_{suffix}")(given)
    lk.fit(given).save(model)
    words = [sys.executable, "-m", "likely", "impute", model, given, "-o", out]
    subprocess.run(words, check=True)
    assert getattr(pl, f"read_{suffix}")(out)["type"].to_list() == ["WD ", "New"] * 101


def test_a_prediction_equals_the_padded_label_that_was_fitted(padded_sales):
    sales = pd.DataFrame(padded_sales)
    found = lk.fit(sales).predict(sales, "type", probabilities=True)
    assert list(found["prediction"]) == ["WD ", "New"] * 101
    assert set(found) == {"prediction", "probability", "WD ", "New"}
