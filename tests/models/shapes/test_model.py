"""Models of shapes, on outlines made from known modes."""

import pickle
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import likely as lk


def outlines(count, seed=0, points=20, posed=True):
    """Ellipses with a dent, and the two numbers that made each."""
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, points, endpoint=False)
    causes = rng.normal(size=(count, 2))
    z = np.exp(1j * angles) * (1 + causes @ [0.08 * np.cos(2 * angles), 0.04 * np.sin(3 * angles)])
    z += rng.normal(0, 0.01, (count, points, 2)) @ [1, 1j]
    if posed:
        z = z * np.exp(rng.normal(size=(count, 2)) @ [0.5, 3j])[:, None] + rng.normal(
            0, 9, (count, 1)
        )
    return np.stack([z.real, z.imag], axis=-1), causes


def long(shapes):
    count, points, _ = shapes.shape
    index = {
        "shape": np.repeat(range(count), points),
        "landmark": np.tile(range(points), count) + 1,
    }
    return pd.DataFrame(index | {"x": shapes[..., 0].ravel(), "y": shapes[..., 1].ravel()})


def with_gaps(shapes):
    return np.where(np.random.default_rng(0).random((*shapes.shape[:2], 1)) < 0.2, np.nan, shapes)


def assert_same(a, b):
    assert a.distribution.mean == pytest.approx(b.distribution.mean, abs=1e-7)
    assert a.distribution.point_covariances == pytest.approx(
        b.distribution.point_covariances, rel=1e-5
    )


@pytest.fixture(scope="module")
def model():
    return lk.fit(outlines(60)[0], lk.shapes())


@pytest.mark.parametrize(("count", "points"), [(60, 60), (300, 8)])
def test_unseen_shapes_score_near_uniform_with_few_examples_or_many(count, points):
    model = lk.fit(outlines(count, points=points)[0], lk.shapes())
    tails = model.score(with_gaps(outlines(200, 1, points)[0]))["tail_probability"]
    assert stats.kstest(tails, "uniform").statistic < 0.2


def ragged(count, seed, points=300):
    """Outlines with far more modes than a few tens of examples can show."""
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, points, endpoint=False)
    waves = np.arange(2, 42)[:, None]
    modes = 0.1 * np.r_[np.cos(waves * angles) / waves, np.sin(waves * angles) / waves]
    z = np.exp(1j * angles) * (1 + rng.normal(size=(count, 80)) @ modes)
    return np.stack([z.real, z.imag], axis=-1) + rng.normal(0, 0.003, (count, points, 2))


@pytest.mark.parametrize("case", ["whole", "half", "noisy"])
@pytest.mark.parametrize("source", [ragged, lambda count, seed: outlines(count, seed, 300)[0]])
def test_far_more_points_than_examples_still_score_uniformly(source, case):
    tails = []
    for seed in range(12):
        model, new, noise = lk.fit(source(40, seed), lk.shapes()), source(15, 100 + seed), None
        if case == "half":
            new[:, 150:] = np.nan
        if case == "noisy":
            new /= new.std(axis=1).mean(axis=1)[:, None, None]
            new += np.random.default_rng(seed).normal(0, noise := 0.03, new.shape)
        tails += list(model.score(new, noise=noise)["tail_probability"])
    assert stats.kstest(tails, "uniform").statistic < 0.15
    assert np.mean(np.array(tails) < 0.01) < 0.04


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_handful_of_examples_do_not_make_every_other_shape_an_outlier(count):
    models = [lk.fit(outlines(count, seed)[0], lk.shapes()) for seed in range(10)]
    assert np.mean([own.score(outlines(10, 99)[0])["outlier"] for own in models]) < 0.05
    assert not models[0].score(outlines(count)[0])["outlier"].any()


def test_strays_among_the_examples_are_found_though_the_model_has_learnt_them():
    shapes = outlines(40, points=100, posed=False)[0]
    shapes[[3, 17], [20, 70]] += 0.3
    scores = lk.fit(shapes, lk.shapes()).score(shapes)
    assert list(np.flatnonzero(scores["outlier"])) == [3, 17]
    assert list(scores["reason"][[3, 17]]) == [20, 70]


def test_an_outlier_says_where_its_landmark_was_expected(model):
    shapes = 50 * outlines(2, 5, posed=False)[0] @ [[0, 1], [-1, 0]] + 400
    truth = shapes[0, 7].copy()
    shapes[0, 7] += 15
    scores = pd.DataFrame(model.score(shapes))
    assert scores["expected"][0] == pytest.approx(truth, abs=1.5)
    assert scores["expected"][1] is None


def test_score_ignores_pose_and_names_a_stray_landmark(model):
    shape = outlines(1, 5, posed=False)[0][0]
    shape[7] += 0.2
    scores = model.score([shape, 1e3 * shape @ [[0, 1], [-1, 0]] + 1e6, shape * [1, -1]])
    assert scores["log_density"][0] == pytest.approx(scores["log_density"][1])
    assert scores["outlier"].all()
    assert list(scores["reason"][:2]) == [7, 7]


def test_impute_answers_in_each_shapes_frame_and_kind(model):
    truth = outlines(8, 2)[0]
    gappy = with_gaps(truth)
    filled = model.impute(gappy)
    assert (filled == gappy)[~np.isnan(gappy)].all()
    assert (abs(filled - truth).max(axis=(1, 2)) < 0.07 * truth.std(axis=1).max(axis=1)).all()
    assert model.impute(gappy[0]) == pytest.approx(filled[0])
    assert (model.impute(gappy, draw=True, seed=0) != filled)[np.isnan(gappy)].all()
    tabled = lk.fit(long(outlines(60)[0]), lk.shapes())
    frame = long(gappy).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(tabled.impute(frame).sort_index(), long(filled))
    assert tabled.impute(long(gappy).dropna())["x"] == pytest.approx(filled[..., 0].ravel())


def test_examples_with_gaps_give_nearly_the_same_model(model):
    gappy = lk.fit(with_gaps(outlines(60)[0]), lk.shapes())
    own = gappy.distribution
    assert own.mean == pytest.approx(model.distribution.mean, abs=0.02)
    tails = gappy.score(outlines(150, 1)[0])["tail_probability"]
    assert stats.kstest(tails, "uniform").statistic < 0.15
    assert own.modes[0] == pytest.approx(model.distribution.modes[0], abs=0.01) or (
        -own.modes[0] == pytest.approx(model.distribution.modes[0], abs=0.01)
    )


@pytest.mark.parametrize("spoil", [np.array, with_gaps])
def test_weights_are_copies(spoil):
    shapes, weights = spoil(outlines(15)[0]), np.arange(15) % 4
    weighted = lk.fit(shapes, lk.shapes(), weights=weights)
    assert_same(weighted, lk.fit(np.repeat(shapes, weights, axis=0), lk.shapes()))
    table = long(shapes).assign(n=np.repeat(weights, 20))
    assert_same(weighted, lk.fit(table, lk.shapes(), weights="n"))


def test_update_merge_and_batches_equal_one_fit(model):
    shapes = outlines(60)[0]
    first = lk.fit(shapes[:25], lk.shapes())
    assert_same(first.update(shapes[25:]), model)
    assert_same(first.merge(lk.fit(shapes[25:], lk.shapes())), model)
    table = long(shapes)
    assert_same(lk.fit(lk.batches(lambda: iter([table[:110], table[110:]])), lk.shapes()), model)


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_units_change_the_model_by_just_that_much(model, factor):
    own = lk.fit(factor * outlines(60)[0], lk.shapes()).distribution
    assert own.point_covariances / factor**2 == pytest.approx(model.distribution.point_covariances)


def test_without_scale_size_is_the_first_mode():
    shapes = outlines(40)[0]
    own = lk.fit(shapes, lk.shapes(scale=False)).distribution
    assert abs(stats.pearsonr(own.modes[0].ravel(), own.mean.ravel())[0]) > 0.99
    after = own.condition(dict(enumerate(shapes[0, :12])), align=True)
    assert after.mean == pytest.approx(shapes[0], abs=0.1)


def test_attributes_move_the_shape_and_are_predicted_by_it(tmp_path):
    def measures(causes):
        age = 40 + 10 * causes[:, 0] + np.random.default_rng(len(causes)).normal(0, 3, len(causes))
        return {"age": age, "sex": np.where(causes[:, 1] > 0, "f", "m")}

    (shapes, causes), (fresh, later) = outlines(120), outlines(200, 1)
    fitted = lk.fit(shapes, lk.shapes(attributes=measures(causes)))
    fitted.save(tmp_path / "model.likely")
    model, truth = lk.load(tmp_path / "model.likely"), measures(later)
    assert model.distribution.condition({"age": 50}).mean == pytest.approx(
        pickle.loads(pickle.dumps(fitted)).distribution.condition({"age": 50}).mean
    )
    own, women = model.distribution, model.align(shapes)[causes[:, 1] > 0].mean(axis=0)
    given = own.condition({"sex": "f"})
    assert np.linalg.norm(given.mean - women) < 0.3 * np.linalg.norm(own.mean - women)
    assert given.condition({0: own.mean[0]}).marginal("sex").pdf("f") == 1
    assert own.marginal("sex").pdf("f") == pytest.approx(np.mean(causes[:, 1] > 0))
    ages = model.predict(fresh, "age")
    assert 0.84 < np.mean((ages["lower"] < truth["age"]) & (truth["age"] < ages["upper"])) < 0.97
    assert np.std(ages["prediction"] - truth["age"]) < 3.7
    assert np.mean(model.predict(fresh, "sex")["prediction"] == truth["sex"]) > 0.9
    assert model.update(fresh, attributes=truth).rows == 320
    assert repr(model) == repr(fitted)
    assert model.distribution == fitted.distribution


def test_a_custom_likelihood_of_points_gives_the_conjugate_answer(model):
    prior = lk.ShapeDistribution(model.distribution.mean, model.distribution.modes[:2], 0)
    seen = prior.sample(1, seed=3)[0, :6]

    def log_likelihood(data, outline):
        return stats.norm(outline[:, :6], 0.05).logpdf(data).sum(axis=2)

    found = lk.fit(seen, lk.custom(log_likelihood, vectorized=True), prior={"outline": prior})
    exact = prior.condition(dict(enumerate(seen)), 0.05)
    assert found.parameters["outline"] == pytest.approx(exact.mean, abs=0.004)
    assert found.log_evidence == pytest.approx(
        lk.ShapeDistribution(prior.mean[:6], prior.root[:, :6], 0.05**2).logpdf(seen), abs=0.1
    )


def test_the_plot_has_the_mean_and_each_mode(model):
    matplotlib.use("agg")
    figure = model.plot(modes=2)
    figure.canvas.draw()
    assert [panel.get_title()[:6] for panel in figure.axes] == ["Mean, ", "Mode 1", "Mode 2"]
    assert len(figure.axes[0].collections[0].get_offsets()) == 20
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        (np.ones((19, 2)), "Shape 2 has 19 points"),
        (np.full((20, 2), 0.7), "Shape 2 has no extent"),
        (np.r_[[[1, 2]], np.full((19, 2), np.nan)], "Shape 2 has 1 known point, too few"),
        (np.full((20, 2), np.inf), "shape 2 is infinite"),
    ],
)
def test_a_bad_shape_is_named(model, spoilt, message):
    shapes = list(outlines(5)[0])
    shapes[2] = spoilt
    for call in (lambda data: lk.fit(data, lk.shapes()), model.score, model.impute):
        with pytest.raises(lk.DataError, match=message):
            call(shapes)


def test_what_cannot_work_is_refused(tmp_path, monkeypatch):
    shapes = outlines(5)[0]
    (tmp_path / "a.ply").touch()
    monkeypatch.setitem(sys.modules, "trimesh", None)
    for data, options, message in [
        (long(shapes)[:-1], {}, "Shape 4 has 19 points"),
        (pd.concat([long(shapes), long(shapes)[:1]]), {}, "Shape 0 has landmark 1 twice"),
        ([shapes[0], 2 * shapes[0] + 1], {}, "same apart from pose"),
        (shapes[:1], {}, "2 or more shapes"),
        (shapes, {"noise": 0.1}, "takes no noise.*residual"),
        (shapes, {"by": "group"}, "takes no by.*attributes="),
        (tmp_path, {}, r'pip install "\.\[mesh\]"'),
    ]:
        with pytest.raises(lk.DataError, match=message):
            lk.fit(data, lk.shapes(), **options)


def test_calls_for_tables_say_what_to_do_with_shapes(model, tmp_path):
    shapes = outlines(5)[0]
    model.write(shapes, path := tmp_path / "a.tps")
    for given in (shapes, list(shapes), path, model):
        with pytest.raises(lk.DataError, match="not for whole shapes"):
            lk.compare(given, long(shapes))
    for given in [(shapes,), (path,), (long(shapes), [lk.shapes()])]:
        with pytest.raises(lk.DataError, match="not for whole shapes"):
            lk.rank(*given)
    with pytest.raises(lk.DataError, match="no mixture of shapes"):
        lk.fit(shapes, lk.mixture(lk.shapes()))
