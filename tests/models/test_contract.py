"""What holds for every basic family."""

import itertools
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import likely as lk
from likely.core.uncertainty import flattened

SPREAD = [[2, 0.6], [0.6, 1]]
# The family, the truth, a conjugate prior if there is one, and whether updates are exact.
CASES = [
    (lk.normal(), lk.Normal(3, 2), lk.NormalInverseGamma(0, 1, 2, 1), True),
    (lk.normal(std=2), lk.Normal(3, 2), lk.Normal(0, 5), True),
    (
        lk.normal(),
        lk.MultivariateNormal([1, 2], SPREAD),
        lk.NormalInverseWishart([0, 0], 1, 4, SPREAD),
        True,
    ),
    (lk.normal("diagonal"), lk.MultivariateNormal([1, 2], [2, 1]), None, True),
    (lk.lognormal(), lk.LogNormal(1, 0.5), lk.NormalInverseGamma(0, 1, 2, 1), True),
    (lk.exponential(), lk.Exponential(0.3), lk.Gamma(2, 3), True),
    (lk.gamma(), lk.Gamma(2.5, 4), None, True),
    (lk.beta(), lk.Beta(2, 5), None, True),
    (lk.laplace(), lk.Laplace(1, 2), None, True),
    (lk.uniform(), lk.Uniform(-1, 3), None, True),
    (lk.bernoulli(), lk.Bernoulli(0.3), lk.Beta(2, 3), True),
    (lk.binomial(12), lk.Binomial(12, 0.4), lk.Beta(2, 3), True),
    (lk.poisson(), lk.Poisson(4), lk.Gamma(2, 1), True),
    (lk.negative_binomial(), lk.NegativeBinomial(3, 6), None, True),
    (lk.multinomial(), lk.Multinomial(6, [0.2, 0.3, 0.5]), lk.Dirichlet([1, 2, 3]), True),
    (lk.categorical(), lk.Categorical({"a": 0.3, "b": 0.7}), lk.Dirichlet({"b": 2, "a": 1}), True),
    (lk.weibull(), lk.Weibull(1.7, 40), None, False),
    (lk.weibull(shape=2), lk.Weibull(2, 40), None, False),
    (lk.student_t(), lk.StudentT(4, 10, 2), None, False),
    (lk.generalized_pareto(), lk.GeneralizedPareto(0.2, 3), None, False),
]
unlisted = runpy.run_path(Path(__file__).parents[1] / "unlisted_families.py")["unlisted"]
CASES += [(new.family, new.truth, None, new.exact) for new in unlisted(case[0] for case in CASES)]


def cases(keep=lambda prior, exact: True):
    chosen = [case[:3] for case in CASES if keep(*case[2:])]
    names = [f"{family}-{truth._kind}" for family, truth, _ in chosen]
    return pytest.mark.parametrize(("family", "truth", "prior"), chosen, ids=names)


def assert_same(a, b, rtol=1e-10):
    np.testing.assert_allclose(flattened(a.parameters), flattened(b.parameters), rtol=rtol)
    np.testing.assert_allclose(
        flattened(a.standard_errors), flattened(b.standard_errors), rtol=10 * rtol
    )
    assert (a.log_likelihood, a.bic) == pytest.approx((b.log_likelihood, b.bic), rel=rtol)
    assert a.log_evidence == (b.log_evidence and pytest.approx(b.log_evidence, rel=rtol))


@cases()
def test_the_likelihood_is_the_distributions_and_beats_the_truth(family, truth, prior):
    rows = truth.sample(300, seed=1)
    model = lk.fit(rows, family)
    assert model.log_likelihood == pytest.approx(model.distribution.logpdf(rows).sum(), rel=1e-11)
    assert model.log_likelihood >= truth.logpdf(rows).sum()
    np.testing.assert_allclose(model.score(rows)["log_density"], model.distribution.logpdf(rows))
    assert model.posterior == lk.Delta(model.parameters)


@cases()
def test_weight_three_equals_three_copies(family, truth, prior):
    rows, weights = truth.sample(120, seed=2), np.arange(120) % 4
    for given in {None, prior}:
        copies = lk.fit(np.repeat(rows, weights, axis=0), family, prior=given)
        assert_same(lk.fit(rows, family, weights=weights, prior=given), copies, 1e-7)


@cases()
def test_empty_rows_and_batches_change_nothing(family, truth, prior):
    rows = truth.sample(90, seed=3)
    blank = np.full((2, *rows.shape[1:]), None)
    pieces = lk.batches(lambda: iter([rows[:40], blank, rows[40:]]))
    model = lk.fit(pieces, family)
    assert_same(model, lk.fit(rows, family), 1e-7)
    assert_same(model.update(blank), model, 1e-7)
    assert model.rows == 90


@cases(lambda prior, exact: exact)
def test_row_by_row_in_batches_merged_or_at_once_agree(family, truth, prior):
    rows = truth.sample(60, seed=4)
    for given in {None, prior}:
        whole, first = lk.fit(rows, family, prior=given), lk.fit(rows[:20], family, prior=given)
        assert_same(first.update(rows[20:45]).update(rows[45:]), whole)
        assert_same(first.merge(lk.fit(rows[20:], family, prior=given)), whole)
        for at in range(20, 60):
            first = first.update(rows[at : at + 1])
        assert_same(first, whole)


@cases(lambda prior, exact: exact)
def test_forgetting_multiplies_the_earlier_weights(family, truth, prior):
    rows = truth.sample(60, seed=5)
    faded = lk.fit(rows[:30], family, prior=prior).update(rows[30:], forget=0.25)
    weighted = lk.fit(rows, family, prior=prior, weights=[0.25] * 30 + [1] * 30)
    np.testing.assert_allclose(flattened(faded.parameters), flattened(weighted.parameters))
    assert faded.log_evidence is None


@cases(lambda prior, exact: not exact)
@pytest.mark.parametrize("seed", range(4))
def test_approximate_updates_end_within_a_fifth_of_a_standard_error(family, truth, prior, seed):
    rows = truth.sample(10_000, seed)
    whole, model = lk.fit(rows, family), lk.fit(rows[:100], family)
    for batch in rows.reshape(100, 100)[1:]:
        model = model.update(batch)
    for found in (model, lk.fit(rows[:5000], family).merge(lk.fit(rows[5000:], family))):
        gaps = abs(flattened(found.parameters) - flattened(whole.parameters))
        assert (gaps <= flattened(whole.standard_errors) / 5).all()
        assert found.rows == 10_000


@cases(lambda prior, exact: prior is not None)
def test_the_evidence_is_the_product_of_the_predictions(family, truth, prior):
    rows = truth.sample(12, seed=6)
    models = [lk.fit(rows[:count], family, prior=prior) for count in range(1, 13)]
    for count, (before, after) in enumerate(itertools.pairwise(models), start=1):
        predicted = before.distribution.logpdf(rows[count])
        assert after.log_evidence - before.log_evidence == pytest.approx(predicted, abs=1e-10)
    for name, value in models[-1].parameters.items():
        marginal = models[-1].posterior.marginal(name)
        np.testing.assert_allclose(np.ravel(marginal.mean), flattened({name: value}))


@cases()
def test_ninety_percent_intervals_cover_at_two_hundred_rows(family, truth, prior):
    rng, covered = np.random.default_rng(7), []
    for _ in range(1200):
        model = lk.fit(truth.sample(200, rng), family)
        low, high = (
            flattened(dict(enumerate(end)))
            for end in zip(*model.intervals(0.9).values(), strict=True)
        )
        true = flattened({name: truth.parameters[name] for name in model.parameters})
        covered.append(((low <= true) & (true <= high))[low < high])
    rates = np.mean(covered, axis=0)
    assert rates.min() >= 0.87
    assert rates.max() <= 0.93


@cases()
def test_the_interval_of_a_parameter_is_its_own_interval(family, truth, prior):
    for given in {None, prior}:
        model = lk.fit(truth.sample(2000, seed=8), family, prior=given)
        name = next(name for name, error in model.standard_errors.items() if np.any(error))
        found = model.interval_of(lambda d, name=name: flattened({name: getattr(d, name)})[0])
        low, high = (flattened({name: end})[0] for end in model.intervals()[name])
        assert found == pytest.approx((low, high), abs=0.25 * (high - low))
        errors = np.sqrt(model.parameter_covariance.diagonal())
        np.testing.assert_allclose(errors, flattened(model.standard_errors))


@cases()
def test_a_saved_or_pickled_model_does_all_that_it_did(family, truth, prior, tmp_path):
    rows = truth.sample(80, seed=9)
    for given, method in {(None, "ml"), (prior, "map" if prior else "ml"), (prior, None)}:
        model = lk.fit(rows[:50], family, prior=given, method=method)
        model.score(rows)
        model.save(tmp_path / "model", rows=True)
        for copy in (lk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert (copy.distribution, str(copy)) == (model.distribution, str(model))
            assert_same(copy.update(rows[50:]), model.update(rows[50:]), 1e-14)
            np.testing.assert_equal(copy.sample(5, seed=0), model.sample(5, seed=0))
