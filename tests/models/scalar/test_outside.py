"""A family that is written through public names alone, and the Rayleigh family."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import special, stats

import likely as lk
from likely import registry
from likely.models.scalar.rayleigh import rayleigh


@lk.saveable
@dataclass(frozen=True)
class Gumbel(lk.Univariate):
    location: float
    scale: float

    support = (-np.inf, np.inf)

    def logpdf(self, x):
        z = (x - self.location) / self.scale
        return -z - np.exp(-z) - np.log(self.scale)

    def logcdf(self, x):
        return -np.exp((self.location - x) / self.scale)

    def quantile(self, p):
        return self.location - self.scale * np.log(-np.log(p))


@lk.saveable
class gumbel(lk.ScalarFamily):
    distribution = Gumbel
    ranges = {"location": (-np.inf, np.inf), "scale": (0, np.inf)}  # noqa: RUF012

    def rough_fit(self, values, weights):
        return Gumbel(np.median(values), np.std(values))


class scored(gumbel):
    def information(self, at):
        g = np.euler_gamma
        return np.array([[1, g - 1], [g - 1, np.pi**2 / 6 + (1 - g) ** 2]]) / at.scale**2


@dataclass(frozen=True)
class Failures(lk.Univariate):
    p: float

    support, discrete = (0, np.inf), True

    def logpdf(self, x):
        return np.log(self.p) + special.xlog1py(x, -self.p)


class failures(lk.ScalarFamily):
    distribution, ranges = Failures, {"p": (0, 1)}

    def rough_fit(self, values, weights):
        return Failures(0.5)


X = stats.gumbel_r(5, 2).rvs(400, random_state=1)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("family", [gumbel(), scored()], ids=str)
def test_the_fit_is_scipys_in_any_units(family, unit):
    model = lk.fit(X * unit, family)
    location, scale = np.array(stats.gumbel_r.fit(X)) * unit
    assert model.parameters == pytest.approx(
        {"location": location, "scale": scale}, rel=1e-5, abs=0
    )
    # The textbook variances, which the observed information gives only roughly.
    factors = np.array([1 + 6 * (1 - np.euler_gamma) ** 2 / np.pi**2, 6 / np.pi**2])
    np.testing.assert_allclose(
        list(model.standard_errors.values()),
        scale * np.sqrt(factors / len(X)),
        rtol=1e-5 if family == scored() else 0.05,
    )


def test_weights_censoring_and_fixed_parameters():
    weights = np.arange(len(X)) % 3
    copies = stats.gumbel_r.fit(X.repeat(weights))
    assert list(lk.fit(X, gumbel(), weights=weights).parameters.values()) == pytest.approx(copies)
    seen = np.minimum(X, 7)
    expected = stats.gumbel_r.fit(stats.CensoredData.right_censored(seen, X > 7))
    found = lk.fit(lk.censored(seen, observed=X <= 7), gumbel()).parameters
    assert list(found.values()) == pytest.approx(expected, rel=1e-4)
    fixed = lk.fit(X, gumbel(scale=2)).parameters["location"]
    assert fixed == pytest.approx(-2 * math.log(np.exp(-X / 2).mean()))


def test_a_family_of_counts_with_a_bounded_parameter():
    counts = np.array([0, 0, 1, 3, 2, 0, 7, 1.0])
    assert lk.fit(counts, failures()).parameters["p"] == pytest.approx(8 / 22, rel=1e-6)
    posterior = lk.fit(counts, failures(), prior={"p": lk.Uniform(-1, 2)})
    assert posterior.parameters["p"] == pytest.approx(9 / 24, abs=0.01)  # Beta(9, 15)
    with pytest.raises(lk.DataError, match=r"has 0\.5 in .* needs whole numbers of 0 or more"):
        lk.fit([1, 0.5], failures())


def test_a_support_that_moves_is_refused():
    with pytest.raises(lk.DataError, match="support of GeneralizedPareto moves"):

        class pareto(lk.ScalarFamily):
            distribution = lk.GeneralizedPareto
            ranges = {"shape": (-1, 1), "scale": (0, np.inf)}  # noqa: RUF012


def test_a_file_names_the_package_that_it_needs(tmp_path, monkeypatch):
    model = lk.fit(X, gumbel())
    model.save(path := tmp_path / "model")
    assert lk.load(path).parameters == model.parameters
    monkeypatch.delitem(registry._KINDS, registry.name_of(gumbel))
    with pytest.raises(lk.DataError, match=r"holds a 'gumbel' of the package .* First import"):
        lk.load(path)
    with pytest.raises(lk.DataError, match=r"cannot name scored\. Put @lk\.saveable"):
        lk.fit(X, scored()).save(path)


class bare(rayleigh):
    def information(self, at):
        return None


@pytest.mark.parametrize(("family", "error"), [(lk.rayleigh(), 1e-12), (bare(), 1e-3)], ids=str)
def test_rayleigh_has_the_textbook_fit_and_error(family, error):
    x = stats.rayleigh(scale=100).rvs(500, random_state=2)
    model, scale = lk.fit(x, family), math.sqrt(np.mean(x**2) / 2)
    assert model.parameters["scale"] == pytest.approx(scale)
    assert model.standard_errors["scale"] == pytest.approx(scale / 2 / math.sqrt(500), rel=error)
    assert lk.rank(x).table["family"][0] == "rayleigh"
