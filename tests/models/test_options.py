from functools import partial

import numpy as np
import pandas as pd
import pytest

import likely as lk

X = lk.Gamma(3, 1).sample(40, seed=0)
PAIR = {"x": X, "y": X**0.5 + X[::-1]}


def shifted(shift):
    return lambda data, mean: -((data - mean - shift) ** 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: lk.binomial(np.array([5, n])),
        lambda n: lk.binomial(pd.Series([5, n, None])),
        lambda n: lk.poisson(np.array([5.0, n])),
        lambda n: lk.mixture(lk.binomial(np.array([5, n])), 2),
        lambda n: lk.histogram(np.linspace(0, n, 30)),
        lambda n: lk.histogram({"x": np.r_[:2000, 2000 + n, 3000:5000]}),
        lambda n: lk.kernel_density(np.eye(2) * n),
        lambda n: lk.from_scipy("expon", loc=1 + n * 1e-9),
        lambda n: lk.custom(shifted(n)),
        lambda n: lk.custom(partial(np.add, n)),
        lambda n: lk.regression("y", loss=lambda residual: n * residual**2),
        lambda n: lk.Binomial(np.r_[:500, n], 0.5),
        lambda n: lk.KernelDensity(np.r_[:500, n], 1),
        lambda n: lk.Delta({"x": np.r_[:500, n]}),
    ],
)
def test_things_are_equal_just_when_their_arguments_are(make):
    assert make(7) == make(7)
    assert hash(make(7)) == hash(make(7))
    assert make(7) != make(8)


def test_a_list_of_trials_equals_its_array():
    assert lk.binomial([5, 7]) == lk.binomial(np.array([5.0, 7.0])) != lk.binomial(5)


@pytest.mark.parametrize(
    ("data", "family", "message"),
    [
        (X, lk.student_t(df=1e-320), "df=1e-320 is too small"),
        (X, lk.mixture(lk.student_t(df=1e-10)), "df=1e-10 is too small"),
        (PAIR, lk.regression("y", loss="student_t", df=1e-320), "df=1e-320 is too small"),
        (X, lk.kernel_density(1e300), r"bandwidth=1e\+300 is too large"),
        (PAIR, lk.kernel_density({"x": 1, "y": 1e-320}), "bandwidth=1e-320 is too small"),
        (PAIR, lk.robust("huber", 1e-100), "cutoff=1e-100 is too small"),
        (PAIR, lk.robust("tukey", 1e300), r"cutoff=1e\+300 is too large"),
        (X, lk.normal(mean=-1e300), r"mean=-1e\+300 is too large"),
        (X, lk.normal(std=1e-320), "std=1e-320 is too small"),
        (X, lk.lognormal(log_mean=1e100), r"log_mean=1e\+100 is too large"),
        ([1, 2], lk.poisson(1e-320), "exposure=1e-320 is too small"),
        ([1, 2], lk.negative_binomial(size=1e-100), "size=1e-100 is too small"),
    ],
)
def test_an_absurd_option_is_named(data, family, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(data, family)


def test_a_message_keeps_its_cause_and_remedy_but_not_a_long_value():
    many = lk.Mixture([0.005] * 200, [lk.Normal(at, 1) for at in range(200)])
    assert len(repr(many)) > 3000
    with pytest.raises(lk.DataError, match=r"^forget must be .*std=1\)\]\)\.$") as caught:
        lk.fit(X, lk.normal()).update(X, forget=many)
    assert len(str(caught.value)) <= 700
    with pytest.raises(lk.DataError, match=r"choices are 'x+ \.\.\. x+', 'y'"):
        lk.fit({"x" * 3000: X, "y": X}, lk.normal(), columns="z")
