import numpy as np
import pytest

import likely as lk

CENTRES = np.array([[0.0, 0, 0], [8, 8, 0], [16, -4, 8]])
JUNK = {
    "none": lambda rng: np.empty((0, 3)),
    "uniform": lambda rng: rng.uniform(-30, 40, (150, 3)),
    "plenty": lambda rng: rng.uniform(-30, 40, (600, 3)),
    "far": lambda rng: rng.normal(size=(40, 3)) * 1e3,
    "wild": lambda rng: rng.normal(size=(4, 3)) * 1e9,
    "code": lambda rng: np.full((3, 3), 1e9),
    "cell": lambda rng: rng.normal(size=(10, 3)) + np.array([1e9, 0, 0]),
    "both": lambda rng: np.vstack([rng.uniform(-30, 40, (100, 3)), rng.normal(size=(3, 3)) * 1e9]),
    "scales": lambda rng: rng.normal(size=(60, 3)) * np.geomspace(1e2, 1e9, 60)[:, None],
}


def spoiled(junk, seed=0):
    rng = np.random.default_rng(seed)
    clean = CENTRES.repeat([600, 500, 400], axis=0) + rng.normal(size=(1500, 3))
    return np.vstack([clean, JUNK[junk](rng)])


def check(model, cells, width=3):
    *clusters, _ = model.distribution.components
    assert len(clusters) == 3
    for part, centre in zip(clusters, CENTRES, strict=True):
        assert part.mean == pytest.approx(centre[:width], abs=0.2)
        spread = part.covariance if width > 1 else part.variance
        assert spread == pytest.approx(np.eye(width).squeeze(), abs=0.3)
    components = model.assign(cells)["component"]
    assert np.mean(components[:1500] == -1) < 0.01
    gaps = np.linalg.norm(cells[:, None] - CENTRES[:, :width], axis=2).min(axis=1)
    assert (components[gaps > 7] == -1).all()
    assert model.score(cells)["outlier"][gaps > 7].all()


@pytest.mark.parametrize("method", ["ml", "bayes"])
@pytest.mark.parametrize("components", [3, "auto"])
@pytest.mark.parametrize("junk", JUNK)
def test_junk_neither_distorts_a_cluster_nor_gets_its_own(junk, components, method):
    cells = spoiled(junk)
    check(lk.fit(cells, lk.mixture(components=components, background=True), method=method), cells)


@pytest.mark.parametrize("junk", ["uniform", "wild"])
@pytest.mark.parametrize(
    ("family", "shared", "width"),
    [
        (lk.normal(), False, 1),
        (lk.normal(), True, 3),
        (lk.normal("diagonal"), False, 3),
        (lk.normal("isotropic"), True, 3),
        (lk.student_t(), False, 3),
    ],
)
def test_every_form_of_cluster_takes_a_background(family, shared, width, junk):
    cells = spoiled(junk)[:, :width]
    model = lk.fit(cells, lk.mixture(family, 3, shared_covariance=shared, background=True))
    check(model, cells, width)


def test_a_model_with_a_background_does_all_that_others_do(tmp_path):
    cells = spoiled("uniform")
    family = lk.mixture(components=3, background=True)
    model = lk.fit(cells, family)
    assert "background" in repr(model)
    assert model.distribution.logpdf(cells).sum() == pytest.approx(model.log_likelihood)
    assert lk.fit(cells, family, start=model.distribution).bic == pytest.approx(model.bic)
    assert np.std(model.sample(4000, seed=0)["x0"]) == pytest.approx(cells[:, 0].std(), rel=0.2)
    model.save(tmp_path / "model")
    check(lk.load(tmp_path / "model").update(spoiled("uniform", 1)), cells)


@pytest.mark.parametrize("first", ["none", "uniform"])
def test_junk_that_first_comes_in_an_update_distorts_nothing(first):
    model = lk.fit(spoiled(first), lk.mixture(components=3, background=True))
    cells = spoiled("both", 1)
    check(model.update(cells), cells)


def test_wild_rows_do_not_spoil_predictions():
    cells = spoiled("code")
    model = lk.fit(cells, lk.mixture(components=3, background=True))
    assert np.std(model.predict(cells[:1500], 2)["prediction"] - cells[:1500, 2]) < 1.1
    cells[:1500, 2] = np.nan
    assert abs(model.impute(cells)[:1500, 2]).max() < 10


def test_a_small_far_cluster_is_not_junk():
    cells = spoiled("wild")
    cells[:60] += 1e4
    found = lk.fit(cells, lk.mixture(background=True)).distribution
    assert found.weights * len(cells) == pytest.approx([540, 500, 400, 60, 4], abs=4)


@pytest.mark.parametrize("method", ["ml", "bayes"])
def test_more_rows_than_the_search_sees_and_empty_cells_change_nothing(method):
    rng = np.random.default_rng(0)
    cells = np.vstack([spoiled("both", seed) for seed in range(12)])
    gappy = np.where(rng.random(cells.shape) < 0.1, np.nan, cells)
    check(lk.fit(gappy, lk.mixture(components=3, background=True), method=method), cells[:1603])


def test_other_families_refuse_a_background():
    with pytest.raises(lk.DataError, match="background=True is for"):
        lk.fit([1, 2, 3, 9, 10], lk.mixture(lk.poisson(), 2, background=True))
