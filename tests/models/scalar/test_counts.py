"""The families of counts and labels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likely as lk


def test_three_heads():
    heads, prior = [1, 1, 1], lk.Beta(2, 2)
    assert lk.fit(heads, lk.bernoulli()).parameters == {"p": 1}
    assert lk.fit(heads, lk.bernoulli(), method="map", prior=prior).parameters[
        "p"
    ] == pytest.approx(4 / 5)
    coin = lk.fit([True] * 3, lk.bernoulli(), prior=prior)
    assert coin.posterior == lk.Beta(5, 2)
    assert coin.distribution.pdf(1) == pytest.approx(5 / 7)
    assert coin.log_evidence == pytest.approx(np.log(2 / 4 * 3 / 5 * 4 / 6))
    assert coin.update([0, 1]).distribution.pdf(1) == pytest.approx(6 / 9)


def test_the_interval_at_the_edge_is_wilsons():
    expected = stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert lk.fit([1, 1, 1], lk.bernoulli()).intervals()["p"] == pytest.approx(tuple(expected))


def test_an_ab_test_is_a_difference_of_posteriors():
    a, b = (lk.fit([wins], lk.binomial(100), prior={"p": lk.Beta(1, 1)}) for wins in (20, 30))
    expected = stats.beta(21, 81).expect(stats.beta(31, 71).sf)
    assert (b.posterior - a.posterior).sf(0) == pytest.approx(expected)


def test_a_face_never_seen():
    rolls, die, flat = [1, 2, 2, 3, 5, 6], lk.categorical(range(1, 7)), lk.Dirichlet([1] * 6)
    assert lk.fit(rolls, die).distribution.pdf(4) == 0
    assert lk.fit(rolls, die, method="map", prior=flat).distribution.pdf(4) == 0
    assert lk.fit(rolls, die, prior=flat).distribution.pdf(4) == pytest.approx(1 / 12)


@pytest.mark.parametrize(
    ("labels", "prior"),
    [
        (["low", "mid", "high"], [1, 2, 7]),
        (None, {"low": 1, "mid": 2, "high": 7}),
        (["low", "mid", "high"], {"high": 7, "low": 1, "mid": 2}),
    ],
)
def test_prior_counts_land_on_their_labels(labels, prior):
    model = lk.fit(["high", "low", "low", "low"], lk.categorical(labels), prior=lk.Dirichlet(prior))
    assert model.posterior == lk.Dirichlet({"low": 4, "mid": 2, "high": 8})
    assert model.log_evidence == pytest.approx(np.log(7 / 10 * 1 / 11 * 2 / 12 * 3 / 13))


def test_an_unknown_label_is_named():
    with pytest.raises(lk.DataError, match="'hihg' in row 1"):
        lk.fit(["low", "hihg"], lk.categorical(["low", "high"]))
    with pytest.raises(lk.DataError, match="'low' in row 0"):
        lk.fit(["low", "high"], lk.categorical(), prior=lk.Dirichlet([1, 2]))
    with pytest.raises(lk.DataError, match=r"'hihg'\. Did you mean 'high'"):
        lk.fit(["low", "high"], lk.categorical()).score(["hihg"])


def test_undeclared_labels_grow():
    model = lk.fit(["bee", "bee"], lk.categorical()).update(["ant", "Bee "])
    assert model.parameters["probabilities"] == {"ant": 0.25, "bee": 0.75}


def test_trials_and_exposure_may_vary_by_row(tmp_path):
    rows = pd.DataFrame({"hits": [1, 8, 3], "size": [4, 10, 6]})
    shots = lk.fit(rows, lk.binomial("size"))
    assert shots.parameters["p"] == pytest.approx(0.6)
    expected = stats.binom.logpmf(rows.hits, rows["size"], 0.6)
    np.testing.assert_allclose(shots.score(rows).log_density, expected)
    assert shots.log_likelihood == pytest.approx(expected.sum())
    lk.fit([1, 8, 3], lk.poisson([4, 10, 6]), prior=lk.Gamma(1, 1)).save(tmp_path / "model")
    calls = lk.load(tmp_path / "model")
    assert calls.update([2], exposure=4).posterior == lk.Gamma(15, 25)
    predicted = calls.score([2, 9], exposure=[1, 5])["log_density"]
    np.testing.assert_allclose(predicted, stats.nbinom.logpmf([2, 9], 13, [21 / 22, 21 / 26]))
    assert calls.impute([np.nan, 3], exposure=[42, 1]).tolist() == pytest.approx([26, 3])
    with pytest.raises(lk.DataError, match="exposure="):
        calls.update([2])
    with pytest.raises(lk.DataError, match=r"has 5 \(trials 4\) in row 1"):
        lk.fit([1, 5], lk.binomial([4, 4]))


def test_huge_counts_keep_their_digits():
    assert lk.fit([1e14], lk.poisson()).update([1e14]).log_likelihood == pytest.approx(
        2 * -17.037034184163, rel=1e-12
    )


def test_multinomial_rows_may_have_different_totals():
    rows = np.array([[2, 0, 3], [10, 0, 5]])
    expected = sum(stats.multinomial.logpmf(row, row.sum(), [0.6, 0, 0.4]) for row in rows)
    assert lk.fit(rows, lk.multinomial()).log_likelihood == pytest.approx(expected)


@pytest.mark.parametrize("name", ["titanic", "ucb_admissions"])
def test_table_references_from_counts_and_from_rows(shared, references, name):
    reference, counts = references[name]["table"], pd.read_csv(shared / f"{name}.csv")
    rows = counts.loc[counts.index.repeat(counts.Freq)].drop(columns="Freq")
    for model in (
        lk.fit(shared / f"{name}.csv", lk.categorical(), weights="Freq"),
        lk.fit(rows, lk.categorical()),
    ):
        table = model.distribution
        assert model.total_weight == reference["total"]
        assert table.entropy() == pytest.approx(reference["entropy"]["joint"])
        for variable, shares in reference["marginals"].items():
            assert table.marginal(variable).probabilities == pytest.approx(shares)
        for pair, nats in reference["mutual_information"].items():
            assert lk.mutual_information(table, *pair.split(",")) == pytest.approx(nats)


def test_a_table_by_all_three_methods():
    rows = {"a": ["x", "x", "y"], "b": [0, 1, 1]}
    declared, prior = lk.categorical({"a": ["y", "x"], "b": [0, 1]}), lk.Dirichlet([2, 2, 2, 3])
    np.testing.assert_allclose(
        lk.fit(rows, declared).distribution.probabilities * 3, [[0, 1], [1, 1]]
    )
    found = lk.fit(rows, declared, method="map", prior=prior).distribution.probabilities
    np.testing.assert_allclose(found * 8, [[1, 2], [2, 3]])
    model = lk.fit(rows, lk.categorical(), method="bayes")
    np.testing.assert_allclose(model.distribution.probabilities * 5, [[1.5, 1.5], [0.5, 1.5]])
    assert model.predict({"a": ["y"]}, "b")["probability"] == pytest.approx([0.75])


def test_a_tables_empty_cells_are_summed_out():
    rows = {"a": ["x", "x", "y", "y", "x", "x"], "b": ["u", "v", "u", "u", None, None]}
    model = lk.fit(rows, lk.categorical())
    # P(a) comes from all six rows, and P(b | a) from the complete four.
    np.testing.assert_allclose(
        model.distribution.probabilities, [[1 / 3, 1 / 3], [1 / 3, 0]], atol=1e-10
    )
    assert model.log_likelihood == pytest.approx(4 * np.log(1 / 3) + 2 * np.log(2 / 3))
    assert model.impute({"a": [None], "b": ["v"]})["a"].tolist() == ["x"]


def test_a_table_too_large_to_hold_is_refused():
    with pytest.raises(lk.DataError, match="cells"):
        lk.fit(dict.fromkeys("abc", np.arange(1000)), lk.categorical())
