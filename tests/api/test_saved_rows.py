"""A file keeps the fitted rows only on request, and its model answers without them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import likely as lk
from likely.cli.facts import plain

SAVED = runpy.run_path(Path(__file__).with_name("saved_cases.py"))
X, Y, U, KINDS, GAMMA = (SAVED[name] for name in ("X", "Y", "U", "KINDS", "GAMMA"))
PAIR, COUNTS, SIDE = SAVED["PAIR"], SAVED["COUNTS"], np.round(0.1 + U[2] / 3, 5)
NORMAL = {"mean": lk.Laplace(0, 5), "std": GAMMA}
LABELLED = PAIR | {"kind": KINDS}
BY = {"by": "kind", "columns": ["x"]}


def mapped(prior, **options):
    return {"prior": prior, "method": "map", **options}


# Those whose sums are all that the likelihood needs.
SUMMED = {
    "normal": ({"x": X}, lk.normal(), mapped(NORMAL)),
    "weighted": (
        {"x": X, "w": SIDE},
        lk.lognormal(),
        mapped({"log_mean": GAMMA, "log_std": GAMMA}, weights="w"),
    ),
    "gamma": ({"x": X}, lk.gamma(), mapped({"shape": GAMMA, "rate": GAMMA})),
    "exposure": (
        {"n": COUNTS, "days": Y},
        lk.poisson("days"),
        mapped({"rate": lk.LogNormal(0, 2)}),
    ),
    "trials": (
        {"n": np.floor(X), "of": 20 + COUNTS},
        lk.binomial("of"),
        mapped({"p": lk.Uniform(0, 0.9)}),
    ),
    "vector": (PAIR, lk.normal(), mapped(SAVED["CLOUD"])),
    "line": (LABELLED, lk.regression("y"), mapped(SAVED["LINE"] | {"kind": lk.Normal(0, 5)})),
    "groups": (LABELLED, lk.normal(), mapped(NORMAL, **BY)),
}
UNSUMMED = {
    "laplace": ({"x": X}, lk.laplace(), {}),
    "laplace_weights": ({"x": X}, lk.laplace(scale=2), {"weights": SIDE}),
    "laplace_groups": (LABELLED, lk.laplace(), BY),
    "laplace_priors": ({"x": X}, lk.laplace(scale=2), {"prior": {"location": GAMMA}}),
    "weibull": ({"x": X}, lk.weibull(shape=1), mapped({"scale": GAMMA})),
    "scipy": ({"x": X}, lk.from_scipy("gumbel_r"), {}),
    "scipy_groups": (LABELLED, lk.from_scipy("gumbel_r"), BY),
    "custom": (X, lk.custom(SAVED["decay"]), {"prior": {"rate": GAMMA}}),
    "noise": ({"x": X}, lk.normal(), mapped(NORMAL, noise=SIDE)),
    "gaps": (SAVED["GAPPY"], lk.normal(), mapped(SAVED["CLOUD"])),
    "censored": (lk.censored(X, X + SIDE), lk.normal(), mapped(NORMAL)),
    "heavy_line": (PAIR, lk.regression("y", loss="student_t", df=4), mapped(SAVED["LINE"])),
}
NEVER_HELD = {
    "laplace_mixture": ({"x": X}, lk.mixture(lk.laplace(), 2), {}),
    "laplace_censored": (lk.censored(X, observed=U[2] < 0.8), lk.laplace(), {}),
    "laplace_distance": ({"x": X}, lk.laplace(), {"method": "bhattacharyya"}),
    "mixture_noise": (PAIR, lk.mixture(components=2), {"noise": np.c_[SIDE, SIDE]}),
    "exposures": (COUNTS, lk.poisson(SIDE), {}),
}
CASES = SUMMED | UNSUMMED | NEVER_HELD


def reloaded(model, path, **options):
    model.save(path, **options)
    return lk.load(path, model.family if model.family.name == "custom" else None)


def outcome(question, model):
    try:
        return plain(question(model))
    except lk.DataError as error:
        return str(error)


@pytest.mark.parametrize("name", CASES)
def test_a_file_holds_no_rows_and_answers_every_question(name, tmp_path):
    data, family, options = CASES[name]
    model = lk.fit(data, family, **options)
    loaded = reloaded(model, path := tmp_path / "model")
    groups = 2 if "by" in options else 1  # each has a least, a greatest and a middle value
    assert max(SAVED["found_in"](path, own) for own in (X, Y, SIDE, X + SIDE)) <= 3 * groups
    rows = X if "censored" in name else data
    side = {"exposure": SIDE} if name == "exposures" else {}
    assert str(loaded) == str(model)
    np.testing.assert_equal(loaded.score(rows, **side), model.score(rows, **side))
    for question in [
        lambda own: (own.parameters, own.bic, own.log_evidence, own.rows, own.total_weight),
        lambda own: (own.standard_errors, own.intervals()),
        lambda own: own.sample(3, seed=0),
        lambda own: own.predict(rows, own.columns[0]),
        lambda own: own.impute({column: [None] for column in own.columns}, draw=True, seed=0),
    ]:
        assert outcome(question, loaded) == outcome(question, model)
    loaded.save(tmp_path / "again", rows=True)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", SUMMED)
def test_an_update_goes_on_from_the_sums(name, tmp_path):
    data, family, options = SUMMED[name]
    first, rest = ({k: v[part] for k, v in data.items()} for part in (slice(25), slice(25, None)))
    model, other = (lk.fit(rows, family, **options) for rows in (first, rest))
    loaded, weights = reloaded(model, tmp_path / "model"), options.get("weights")
    whole = lk.fit(data, family, **options)
    for found, expected in [
        (loaded.update(rest, weights), whole),
        (loaded.merge(other), whole),
        (other.merge(loaded), whole),
        (loaded.update(rest, weights, forget=0), other),
        (loaded.update(rest, weights, forget=0.5), model.update(rest, weights, forget=0.5)),
    ]:
        assert (found.rows, found.total_weight) == pytest.approx(
            (expected.rows, expected.total_weight)
        )
        assert found.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-3)


def test_a_posterior_goes_on_from_the_sums(tmp_path):
    prior = {"rate": lk.Mixture([0.5, 0.5], [GAMMA, GAMMA])}  # conjugate, but not seen to be
    first = reloaded(lk.fit(COUNTS[:25], lk.poisson(), prior=prior), tmp_path / "model")
    model, exact = first.update(COUNTS[25:]), stats.gamma(2 + COUNTS.sum(), scale=1 / 61)
    assert model.intervals()["rate"] == pytest.approx(exact.interval(0.95), abs=0.2 * exact.std())
    evidence = lk.fit(COUNTS, lk.poisson(), prior=GAMMA).log_evidence
    assert model.log_evidence == pytest.approx(evidence, abs=0.05)
    assert first.update([None]).posterior == first.posterior


@pytest.mark.parametrize("name", [name for name in UNSUMMED if name != "scipy_groups"])
def test_an_update_that_needs_the_rows_says_so_and_they_are_kept_on_request(name, tmp_path):
    data, family, options = UNSUMMED[name]
    model = lk.fit(data, family, **options)
    bare = reloaded(model, tmp_path / "bare")
    for step in (lambda: bare.update(data), lambda: bare.merge(model), lambda: model.merge(bare)):
        with pytest.raises(lk.DataError, match=r"without its rows.*rows=True"):
            step()
    whole = reloaded(model, tmp_path / "whole", rows=True)
    assert SAVED["found_in"](tmp_path / "whole", X) == len(X)
    assert whole.update(data).parameters.keys() == model.parameters.keys()
    assert whole.merge(model).rows == 2 * model.rows


@pytest.mark.parametrize("name", ["gamma", "laplace", "scipy"])
def test_the_likelihood_is_drawn_without_the_rows(name, tmp_path):
    data, family, options = CASES[name]
    loaded = reloaded(lk.fit(data, family, **options), tmp_path / "model")
    loaded.report(tmp_path / "page.html")
    assert "The likelihood of" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_sums_cannot_take_rows_that_have_none(tmp_path):
    bare = reloaded(lk.fit(X, lk.normal(), **mapped(NORMAL)), tmp_path / "model")
    with pytest.raises(lk.DataError, match="without its rows"):
        bare.update(lk.censored(X, X + 1))
    bare = reloaded(lk.fit(X, lk.laplace()), tmp_path / "model")
    with pytest.raises(lk.DataError, match="without its rows"):
        lk.fit(lk.censored(X, observed=U[2] < 0.8), lk.laplace()).merge(bare)


@pytest.mark.parametrize("name", ["laplace", "scipy", "custom", "normal_noise_prior"])
def test_saving_a_released_file_again_drops_its_rows(name, tmp_path):
    assert SAVED["found_in"](SAVED["FOLDER"] / f"{name}.likely", X) == len(X)
    SAVED["opened"](name).save(tmp_path / "model")
    assert SAVED["found_in"](tmp_path / "model", X) <= 3


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_custom_tail_is_the_share_of_rows_as_unusual_and_gives_few_away(decimals, tmp_path):
    rows = stats.expon(scale=3).rvs(2000, random_state=0).round(decimals)
    model = lk.fit(rows, lk.custom(SAVED["decay"]), **mapped({"rate": GAMMA}))
    scores = reloaded(model, tmp_path / "model").score(rows)
    ranks = (rows >= rows[:, None]).sum(axis=1)
    assert (abs(scores["tail_probability"] * 2001 - 1 - ranks) <= 1 + np.sqrt(ranks)).all()
    assert decimals == 0 or SAVED["found_in"](tmp_path / "model", scores["log_density"]) <= 3
    assert model.score([1e3])["tail_probability"] == pytest.approx([1 / 2001])


def test_another_function_is_noticed_without_the_rows(tmp_path):
    lk.fit(X, lk.custom(SAVED["decay"]), **mapped({"rate": GAMMA})).save(tmp_path / "model")
    with pytest.raises(lk.DataError, match="not the function"):
        lk.load(tmp_path / "model", lk.custom(lambda data, rate: SAVED["decay"](data, 2 * rate)))


def test_a_function_that_needs_all_its_rows_and_gives_their_sum_can_be_saved(tmp_path):
    def steps(data, std):
        return stats.norm(0, std).logpdf(np.r_[data[1], np.diff(data)]).sum()

    model = lk.fit(X, lk.custom(steps), **mapped({"std": GAMMA}))
    loaded = reloaded(model, tmp_path / "model")
    assert loaded.parameters == model.parameters
    with pytest.raises(lk.DataError, match="each one's log-likelihood"):
        loaded.score([1.0, 2.0])
