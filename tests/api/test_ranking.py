import numpy as np
import pytest

import likely as lk


@pytest.mark.parametrize(
    ("truth", "name"),
    [
        (lk.Normal(0, 1), "normal"),
        (lk.Weibull(2.5, 3), "weibull"),
        (lk.LogNormal(0, 1), "lognormal"),
        (lk.StudentT(3, 0, 1), "student_t"),
        (lk.Beta(0.7, 2), "beta"),
        (lk.Poisson(40), "poisson"),
        (lk.NegativeBinomial(2, 5), "negative_binomial"),
    ],
    ids=str,
)
def test_the_true_family_comes_first(truth, name):
    ranking = lk.rank(truth.sample(3000, seed=0))
    table = ranking.table
    assert table["family"][0] == name == ranking[0].family.name
    assert table["bic"].tolist() == sorted(model.bic for model in ranking)
    assert table["weight"].sum() == pytest.approx(1)
    assert len({model.distribution.discrete for model in ranking}) == 1


@pytest.mark.parametrize(
    ("family", "truth", "spoil"),
    [
        (lk.normal(), lk.Normal(0, 1), lambda x: x),
        (lk.normal(), lk.Normal(0, 1.5), np.round),
        (lk.gamma(), lk.Gamma(2, 1), lambda x: x),
        (lk.student_t(), lk.StudentT(3, 0, 1), lambda x: x),
        (lk.laplace(), lk.Laplace(0, 1), lambda x: x),
        (lk.poisson(), lk.Poisson(3), lambda x: x),
        (
            lk.weibull(),
            lk.Weibull(2, 1),
            lambda x: lk.censored(np.minimum(x, 1.3), observed=x < 1.3),
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_the_p_value_allows_for_the_fitted_parameters(family, truth, spoil):
    rng = np.random.default_rng(0)
    p = np.array(
        [lk.rank(spoil(truth.sample(200, rng)), [family]).table["p_value"][0] for _ in range(200)]
    )
    assert 0.04 < np.mean(p < 0.1) < 0.17
    assert 0.4 < np.mean(p < 0.5) < 0.62


def test_the_user_learns_when_nothing_fits():
    two_bumps = lk.Mixture([0.5, 0.5], [lk.Normal(5, 1), lk.Normal(12, 1)])
    ranking = lk.rank(two_bumps.sample(300, seed=0))
    assert ranking.table["p_value"].max() < 1e-4
    assert "None of these fits" in str(ranking)


def test_rounded_measurements_get_densities():
    assert (
        lk.rank(np.round(lk.Normal(170, 7).sample(500, seed=0)))[0].distribution.discrete is False
    )


def test_weights_are_copies():
    x, weights = lk.Gamma(3, 1).sample(60, seed=0), np.arange(60) % 3
    a, b = lk.rank(x, weights=weights).table, lk.rank(np.repeat(x, weights)).table
    for column in ("bic", "aic", "p_value"):
        np.testing.assert_allclose(a[column], b[column], rtol=1e-3)


def test_a_density_is_never_ranked_beside_a_mass():
    with pytest.raises(lk.DataError, match="beside a mass"):
        lk.rank([1, 2, 2, 5], [lk.poisson(), lk.normal()])


@pytest.mark.parametrize("zeros", [10, 30, 200])
def test_a_fit_that_collapses_onto_zeros_is_not_ranked_and_they_are_named(zeros):
    values = np.r_[np.zeros(zeros), lk.LogNormal(0, 1).sample(100, seed=0)]
    ranking = lk.rank(values)
    assert all(model.converged for model in ranking)
    assert max(model.distribution.pdf(0) for model in ranking) < 100
    assert ranking.table["family"][0] == "hurdle(lognormal())"
    assert f"zeros: {zeros} of the {zeros + 100} values" in ranking.notes[0]


def test_a_fit_that_did_not_converge_is_left_out_with_a_note():
    class hasty(lk.weibull):
        def fit(self, rows, settings):
            return super().fit(rows, settings._replace(max_iterations=1))

    ranking = lk.rank(lk.Gamma(9, 1).sample(200, seed=0), [hasty(), lk.normal()])
    assert ranking.table["family"].tolist() == ["normal"]
    assert "did not converge" in ranking.notes[0]


def test_a_collapsed_mixture_is_left_out():
    values = np.r_[np.zeros(50), np.ones(50)]
    ranking = lk.rank(values, [lk.mixture(components=2), lk.normal()])
    assert ranking.table["family"].tolist() == ["normal"]
    assert "collapsed" in ranking.notes[0]


def test_the_note_about_zeros_names_each_family_of_positive_values():
    note = lk.rank([0, 0, 0.4, 1.5, 2.25, 3.5, 0.7, 1.1]).notes[0]
    assert "rule out beta, gamma, lognormal, rayleigh and weibull." in note
