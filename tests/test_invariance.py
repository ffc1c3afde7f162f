"""What must not change any family's answers: units, origin, order, weights for copies, threads."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pytest
from scipy import stats

import likely as lk
from likely import threads
from likely.inference.em.em import EM

RNG, ROWS = np.random.default_rng(0), 160


def rounded(values):
    """On a grid so coarse that a far origin loses none of their digits."""
    return np.ceil(values * 2**16) / 2**16


SIDE = RNG.integers(2, size=ROWS)
CLOUDS = lk.MultivariateStudentT(8, [0, 0, 0], [[2, 1, 0], [1, 2, 1], [0, 1, 2]]).sample(ROWS, RNG)
CLOUDS = rounded(CLOUDS + np.outer(SIDE, [9, -9, 4]))
WHOLE = dict(zip("xyz", CLOUDS.T, strict=True))
GAPPY = {name: np.where(RNG.random(ROWS) < 0.12, np.nan, own) for name, own in WHOLE.items()}
ONE, TWO_PEAKS = {"x": rounded(RNG.standard_t(4, ROWS))}, {"x": WHOLE["x"]}
POSITIVE = {"x": rounded(RNG.gamma(3, 1, ROWS) * (1 + 7 * SIDE))}
COUNTS = {"x": RNG.poisson(2 + 9 * SIDE), "y": RNG.poisson(9 - 6 * SIDE)}
KIND = {"kind": np.array(["a", "b"])[SIDE ^ (RNG.random(ROWS) < 0.1)]}
LABELS = {"x": np.array(["p", "q", "r"])[np.minimum(COUNTS["x"] // 4, 2)]} | KIND


class Case(NamedTuple):
    """`moves` has u if the family takes any unit, c any for each column, and o any origin."""

    data: dict[str, Any]
    family: lk.Family
    moves: str = "uco"
    options: Any = None


def pair(family=None, **options):
    return lk.mixture(family or lk.normal(), 2, **options)


BAYES = {"method": "bayes"}
CASES = {
    **{
        name: Case(ONE, getattr(lk, name)())
        for name in ("normal", "student_t", "laplace", "uniform")
    },
    **{
        name: Case(POSITIVE, getattr(lk, name)(), "u")
        for name in ("lognormal", "gamma", "weibull", "exponential", "generalized_pareto")
    },
    "beta": Case({"x": POSITIVE["x"] / 100}, lk.beta(), ""),
    "bernoulli": Case({"x": SIDE}, lk.bernoulli(), ""),
    "binomial": Case({"x": COUNTS["x"]}, lk.binomial(30), "", BAYES),
    "poisson": Case({"x": COUNTS["x"]}, lk.poisson(), ""),
    "negative_binomial": Case({"x": COUNTS["x"]}, lk.negative_binomial(), ""),
    "categorical": Case(LABELS, lk.categorical(), ""),
    "scipy": Case(ONE, lk.from_scipy(stats.logistic)),
    "closest": Case(ONE, lk.normal(), options={"method": "bhattacharyya"}),
    "normal_bayes": Case(WHOLE, lk.normal(), options=BAYES),
    "normal_gaps": Case(GAPPY, lk.normal()),
    "normal_diagonal": Case(GAPPY, lk.normal("diagonal")),
    "normal_isotropic": Case(GAPPY, lk.normal("isotropic"), "uo"),
    "normal_noise": Case(GAPPY, lk.normal(), options={"noise": 0.3}),
    "student_gaps": Case(GAPPY, lk.student_t()),
    "mixture": Case(GAPPY, pair()),
    "mixture_auto": Case(TWO_PEAKS, lk.mixture()),
    "mixture_diagonal": Case(GAPPY, pair(lk.normal("diagonal"))),
    "mixture_shared": Case(GAPPY, pair(shared_covariance=True)),
    "mixture_background": Case(GAPPY, pair(background=True)),
    "mixture_bayes": Case(GAPPY, pair(), options=BAYES),
    "mixture_noise": Case(GAPPY, pair(), options={"noise": 0.3}),
    "mixture_student": Case(GAPPY, pair(lk.student_t())),
    "mixture_gamma": Case(POSITIVE, pair(lk.gamma()), "u"),
    "mixture_poisson": Case(COUNTS, pair(lk.poisson()), ""),
    "table": Case(GAPPY | KIND, lk.table(2)),
    "groups": Case(GAPPY | KIND, lk.normal(), options={"by": "kind"}),
    **{name: Case(GAPPY, lk.robust(name)) for name in ("mcd", "huber", "tukey")},
    **{
        f"regression_{loss}": Case(WHOLE | KIND, lk.regression("x", loss=loss))
        for loss in ("squared", "huber", "tukey", "student_t")
    },
    "histogram": Case(GAPPY, lk.histogram()),
    "kernel_density": Case(WHOLE, lk.kernel_density()),
}
# The table model averages the peaks that its search meets, and takes no start.
SEARCH_FREE = [name for name in CASES if name != "table"]


def fitted(name, data, units=None, **more):
    """The model, and the noise that its questions take."""
    case = CASES[name]
    options = dict(case.options or {})
    if "noise" in options:
        options["noise"] = {n: options["noise"] * (units or {}).get(n, 1) for n in data}
    return lk.fit(data, case.family, **options, **more), {"noise": options.get("noise")}


def answers(name, model, side, units=None, origin=0):
    """What the model says of the case's first rows, turned back into the case's own units."""
    units = units or {}
    plain = {column: own[:30] for column, own in CASES[name].data.items()}
    rows, unit = moved(plain, units, origin), units.get("x", 1)
    scored, told = model.score(rows, **side), model.predict(rows, "x", **side)
    modelled = {"x"} if name.startswith("regression") else units
    volume = sum(np.log(units[c]) * ~np.isnan(plain[c]) for c in units if c in modelled)
    found = {"density": scored["log_density"] + volume, "tail": scored["tail_probability"]}
    if "probability" in told:
        return found | {"probability": told["probability"]}
    rows["x"] = np.where(np.arange(30) % 2, np.nan, rows["x"])
    told["filled"] = model.impute(rows, **side)["x"]
    return found | {key: values / unit - origin for key, values in told.items()}


def moved(data, units, origin):
    return {
        name: (own + origin) * units[name] if name in units else own for name, own in data.items()
    }


@functools.cache
def usual(name):
    model, side = fitted(name, CASES[name].data)
    return model, answers(name, model, side)


def assert_alike(found, expected, **tolerances):
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(
            found[key], expected[key], 0, tolerances.get(key, 1e-4), err_msg=key
        )


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.moves])
@pytest.mark.parametrize(("unit", "origin"), [(1e-100, 1e8), (1e100, -1e8)])
def test_units_and_origin_change_the_answers_by_just_that_much(name, unit, origin):
    data, _, moves, _ = CASES[name]
    others = 1 / unit if "c" in moves else unit
    units = {column: unit if column == "x" else others for column in data if column != "kind"}
    origin *= "o" in moves and name != "table"  # which puts only positive columns on a log scale
    model, side = fitted(name, moved(data, units, origin), units)
    assert_alike(answers(name, model, side, units, origin), usual(name)[1])


@pytest.mark.parametrize("name", SEARCH_FREE)
def test_the_order_of_rows_and_columns_changes_nothing(name):
    order, (first, expected) = np.random.default_rng(1).permutation(ROWS), usual(name)
    model, side = fitted(name, {c: own[order] for c, own in reversed(CASES[name].data.items())})
    assert (model.log_likelihood, model.bic) == pytest.approx((first.log_likelihood, first.bic))
    # A mixture's tails are judged from fixed points, which fall elsewhere in another order.
    assert_alike(answers(name, model, side), expected, tail=0.01)


def numbers_of(value):
    if isinstance(value, lk.Distribution):
        return numbers_of(value.parameters)
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in numbers_of(item)]
    return [] if value is None or isinstance(value, str) else np.ravel(value).tolist()


@pytest.mark.parametrize("name", SEARCH_FREE)
def test_weights_are_copies(name):
    data, weights = CASES[name].data, np.arange(ROWS) % 4
    weighted, side = fitted(name, data, weights=weights)
    copies, _ = fitted(name, {column: own.repeat(weights) for column, own in data.items()})
    assert numbers_of(weighted.parameters) == pytest.approx(
        numbers_of(copies.parameters), rel=1e-4, abs=1e-6
    )
    assert_alike(answers(name, weighted, side), answers(name, copies, side))


# One of each way of reading rows. Robust fits and densities have such a test of their own.
THREADED = [
    *("normal", "student_t", "gamma", "negative_binomial", "normal_gaps", "normal_noise"),
    *("mixture_gamma", "table", "regression_squared"),
]


@pytest.mark.parametrize("name", THREADED)
def test_the_number_of_threads_changes_no_bit(name, monkeypatch):
    data = CASES[name].data
    picks = np.random.default_rng(2).integers(ROWS, size=300_000 if len(data) == 1 else 70_000)
    data, found = {column: own[picks] for column, own in data.items()}, []
    brief = {"max_iterations": 2, "tolerance": 0} if name.startswith(("mix", "table")) else {}
    threads._pool.cache_clear()
    for count in "13":
        monkeypatch.setenv("LIKELY_THREADS", count)
        model, side = fitted(name, data, **brief)
        found.append(
            (model.log_likelihood, numbers_of(model.parameters), answers(name, model, side))
        )
    np.testing.assert_equal(*found)
    assert threads._pool.cache_info().currsize  # the rows were enough to need the pool


def poor(*parts):
    return lk.Mixture([0.9, 0.1], parts)


def clouds(kind):
    return poor(*(kind([at, 0, 0], 50 * np.eye(3), ["x", "y", "z"]) for at in (0, 1)))


NORMALS = clouds(lk.MultivariateNormal)
STARTS = {
    **dict.fromkeys(["mixture", "mixture_diagonal", "mixture_shared"], NORMALS),
    **dict.fromkeys(["mixture_background", "mixture_bayes", "mixture_noise"], NORMALS),
    "mixture_student": clouds(functools.partial(lk.MultivariateStudentT, 30)),
    "student_gaps": lk.Mixture([1], [lk.MultivariateStudentT(30, [20, 0, 0], np.eye(3))]),
    "mixture_gamma": poor(lk.Gamma(1, 1), lk.Gamma(1, 0.9)),
    "mixture_poisson": poor(*(lk.Product([lk.Poisson(r)] * 2, ["x", "y"]) for r in (1, 2))),
}


@pytest.mark.parametrize("name", STARTS)
def test_no_step_of_em_lowers_its_objective(name, monkeypatch):
    passes, one_pass = [], EM.__call__
    monkeypatch.setattr(EM, "__call__", lambda em, at: passes.append(em) or one_pass(em, at))
    fitted(name, CASES[name].data, weights=np.random.default_rng(3).exponential(size=ROWS))
    em, objectives = passes[-1], []
    point = em.point(STARTS[name])[None]
    for _ in range(40):
        objectives.append((found := em(point)).objective[0])
        point += found.step
    assert np.diff(objectives).min() > -1e-9
    assert objectives[-1] > objectives[0] + 10
