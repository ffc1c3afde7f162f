"""Shapes against R's `shapes` package, and against shapes that the model has not seen."""

import numpy as np
import pytest
from scipy import linalg, stats

import likely as lk


def landmarks(path):
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    return rows[:, 2:].reshape(int(rows[:, 0].max()), int(rows[:, 1].max()), -1)


def unit(shape):
    centred = shape - shape.mean(axis=0)
    return centred / np.linalg.norm(centred)


@pytest.mark.parametrize("name", ["digit3", "mice_outlines", "dna"])
def test_alignment_matches_r(shared, references, name):
    expected = references[name]["gpa_full"]
    model = lk.fit(shared / f"{name}.csv", lk.shapes())
    own, mean = model.distribution, unit(model.distribution.mean)
    assert 100 * own.explained_variance[:5] == pytest.approx(expected["percent_variance"], rel=1e-5)
    assert own.marginal(1).mean == pytest.approx(own.mean[0])  # the file's own numbers
    fits = model.align(shared / f"{name}.csv").reshape(model.rows, -1)
    axes = np.linalg.svd(fits - fits.mean(axis=0), full_matrices=False)[2]
    for mode, axis in zip(own.modes[:4], axes, strict=False):
        assert abs(unit(mode).ravel() @ axis) == pytest.approx(1)
    rho = [np.arccos(np.vdot(unit(fit), mean)) for fit in model.align(shared / f"{name}.csv")]
    assert rho == pytest.approx(expected["rho"], abs=1e-6)
    theirs = np.array(expected["mean_shape"])
    assert mean @ linalg.orthogonal_procrustes(mean, theirs)[0] == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("name", ["digit3", "mice_outlines"])
def test_hidden_points_of_an_unseen_shape_are_filled_well_with_honest_regions(shared, name):
    shapes, rng = landmarks(shared / f"{name}.csv"), np.random.default_rng(0)
    count, errors, plain, distances = shapes.shape[1], [], [], []
    for out, shape in enumerate(shapes):
        own = lk.fit(np.delete(shapes, out, axis=0), lk.shapes()).distribution
        for _ in range(150 // len(shapes)):
            hidden, seen = np.split(rng.permutation(count), [count // 4])
            after = own.condition({at: shape[at] for at in seen}, align=True)
            misses = (after.mean - shape)[hidden]
            spread = np.linalg.inv(after.point_covariances[hidden])
            distances += list(np.einsum("pa,pab,pb->p", misses, spread, misses))
            errors += list(np.linalg.norm(misses, axis=1))
            design, target = np.c_[own.mean @ [1, 1j], np.ones(count)], shape @ [1, 1j]
            posed = design @ np.linalg.lstsq(design[seen], target[seen])[0]
            plain += list(abs(posed - target)[hidden])
    held = np.mean(np.array(distances) < stats.chi2(2).ppf(0.9))
    assert np.mean(errors) <= 0.6 * np.mean(plain)
    assert 0.85 <= held <= 0.96


def test_a_vertebra_tells_its_group(shared):
    family = lk.shapes(attributes=shared / "mice_groups.csv")
    model = lk.fit(shared / "mice_outlines.csv", family)
    groups = np.loadtxt(shared / "mice_groups.csv", str, delimiter=",", skiprows=1)[:, 1]
    assert (
        np.mean(model.predict(shared / "mice_outlines.csv", "group")["prediction"] == groups) > 0.8
    )
