import pickle

import numpy as np
import pytest

import likely as lk

ROWS = 4000
RNG = np.random.default_rng(0)
OWN = RNG.random(ROWS) < 0.35
CLOUDS = RNG.normal(size=(ROWS, 3)) * (1 + OWN[:, None] / 2) + 4 * OWN[:, None]
GAPPY = np.where(RNG.random(CLOUDS.shape) < 0.15, np.nan, CLOUDS)
HEAVY = RNG.normal(size=(ROWS, 2)) / np.sqrt(RNG.chisquare(4, (ROWS, 1)) / 4) + 9 * OWN[:, None]
POSITIVE = RNG.gamma(6, 1 + 5 * OWN)
ANSWERS = RNG.random((ROWS, 5)) < np.where(OWN, 0.85, 0.2)[:, None]
CASES = {
    "full": (CLOUDS, lk.normal(), {}),
    "gappy": (GAPPY, lk.normal(), {}),
    "shared": (CLOUDS, lk.normal(), {"shared_covariance": True}),
    "background": (CLOUDS, lk.normal(), {"background": True}),
    "diagonal": (GAPPY, lk.normal("diagonal"), {}),
    "isotropic": (CLOUDS, lk.normal("isotropic"), {}),
    "column": (CLOUDS[:, 0], lk.normal(), {}),
    "known std": (CLOUDS[:, 0], lk.normal(std=1), {}),
    "map": (CLOUDS, lk.normal(), {}),
    "bayes": (GAPPY, lk.normal(), {}),
    "student": (HEAVY, lk.student_t(), {}),
    "student column": (HEAVY[:, 0], lk.student_t(4), {}),
    "laplace": (HEAVY[:, 0], lk.laplace(), {}),
    "gamma": (POSITIVE, lk.gamma(), {}),
    "lognormal": (POSITIVE, lk.lognormal(), {}),
    "weibull": (POSITIVE, lk.weibull(), {}),
    "beta": (RNG.beta(3 + 9 * OWN, 12 - 9 * OWN), lk.beta(), {}),
    "exponential": (RNG.exponential(1 + 20 * OWN), lk.exponential(), {}),
    "poisson": (RNG.poisson(2 + 9 * OWN), lk.poisson(), {}),
    "negative binomial": (RNG.poisson(POSITIVE * 3), lk.negative_binomial(), {}),
    "binomial": (RNG.binomial(12, 0.2 + 0.5 * OWN), lk.binomial(12), {}),
    "bernoulli": (ANSWERS * 1, lk.bernoulli(), {}),
    "multinomial": (
        RNG.multinomial(9, np.where(OWN[:, None], [0.7, 0.2, 0.1], [0.1, 0.3, 0.6])),
        lk.multinomial(),
        {},
    ),
    "labels": (np.where(ANSWERS, "yes", "no"), lk.categorical(), {}),
}


def fitted(case, rows):
    data, family, options = CASES[case]
    method = case if case in ("map", "bayes") else "ml"
    return lk.fit(data[:rows], lk.mixture(family, 2, **options), method=method)


def shortfall(model, case, rows):
    """In nats, from the fit to all the rows."""
    whole = fitted(case, rows)
    assert (model.rows, model.total_weight) == (whole.rows, pytest.approx(whole.total_weight))
    return whole.log_likelihood - model.score(CASES[case][0][:rows])["log_density"].sum()


@pytest.mark.parametrize("case", CASES)
def test_an_update_ends_near_the_fit_to_all_rows(case, tmp_path):
    fitted(case, 400).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(lk.load(tmp_path / "model").update(CASES[case][0][400:])))
    assert shortfall(model, case, ROWS) < 6
    assert model.log_likelihood == pytest.approx(fitted(case, ROWS).log_likelihood, abs=30)


@pytest.mark.parametrize("case", CASES)
def test_updates_row_by_row_end_near_it_too(case):
    model = fitted(case, 200)
    for row in range(200, 320):
        model = model.update(CASES[case][0][row : row + 1])
    assert shortfall(model, case, 320) < 3


def test_one_component_updates_exactly():
    model = lk.fit(CLOUDS[:50], lk.mixture(components=1)).update(
        CLOUDS[50:], weights=np.full(ROWS - 50, 2)
    )
    weights, (found,) = np.r_[[1] * 50, [2] * (ROWS - 50)], model.distribution.components
    assert found.covariance == pytest.approx(np.cov(CLOUDS.T, fweights=weights, ddof=0))


def test_forgetting_follows_a_drift():
    model = fitted("full", 400)
    for step in range(1, 10):
        model = model.update(CLOUDS[400 * step :][:400] + 0.3 * min(step, 5), forget=0.3)
    assert model.distribution.components[0].mean == pytest.approx([1.5] * 3, abs=0.2)


def test_a_label_that_was_declared_but_not_yet_seen_is_taken_in():
    row, family = (
        np.array([["maybe", "no", "no", "no", "no"]]),
        lk.categorical(["yes", "no", "maybe"]),
    )
    model = lk.fit(CASES["labels"][0][:400], lk.mixture(family, 2)).update(row)
    assert model.distribution.marginal(0).pdf("maybe") == pytest.approx(1 / 401, rel=0.05)
    with pytest.raises(lk.DataError, match="labels="):
        fitted("labels", 400).update(row)


def test_an_outcome_that_had_not_been_seen_is_taken_in():
    answers = np.column_stack([ANSWERS, np.arange(ROWS) >= 3000]) * 1
    model = lk.fit(answers[:3000], lk.mixture(lk.bernoulli(), 2)).update(answers[3000:])
    assert model.distribution.marginal(5).mean == pytest.approx(0.25, abs=0.01)


def test_values_outside_the_family_are_refused():
    with pytest.raises(lk.DataError, match="-1"):
        fitted("gamma", 400).update([3, -1])
