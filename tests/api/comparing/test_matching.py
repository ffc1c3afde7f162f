"""Matching rows to known sources."""

import numpy as np
import pytest

import likely as lk


def tilted(r, shift=0, names=None):
    return lk.MultivariateNormal([shift, 0], [[1, r], [r, 1]], names)


@pytest.mark.parametrize(
    "sources",
    [
        [lk.Normal(0, 1), lk.Normal(0.5, 1), lk.Normal(0, 2), lk.Laplace(2, 1)],
        [lk.Poisson(3), lk.NegativeBinomial(3, 3), lk.Poisson(6)],
        [lk.Categorical({"a": p, "b": 1 - p}) for p in (0.5, 0.3, 1)],
        [tilted(0.5), tilted(0), tilted(0.5, 1), tilted(-0.6)],
    ],
)
def test_distances_from_a_large_sample_approach_the_closed_forms(sources):
    found = lk.match(sources[0].sample(100_000, seed=1), sources[::-1])
    assert list(found) == list(range(len(sources)))[::-1]
    expected = [lk.bhattacharyya(sources[0], other) for other in sources]
    np.testing.assert_allclose(list(found.values()), expected, rtol=0.06, atol=0.004)


def test_far_candidates_keep_their_order():
    x = lk.Normal(0, 1).sample(30, seed=2)
    assert list(lk.match(x, {m: lk.Normal(m, 1) for m in (900, 0, -80, 5)})) == [0, 5, -80, 900]
    rows = tilted(0).sample(30, seed=2)
    assert list(lk.match(rows, {m: tilted(0, m) for m in (900, 0, 80, 2)})) == [0, 2, 80, 900]


@pytest.mark.parametrize("x", [[3], [3.2], [3, 3, None]])
def test_one_value_is_enough(x):
    assert list(lk.match(x, [lk.Normal(0, 1), lk.Normal(3, 1)])) == [1, 0]


@pytest.mark.parametrize("family", [lk.normal(), lk.kernel_density(), lk.histogram()], ids=str)
def test_each_species_matches_its_own_model_by_column_name(family, penguins):
    pandas = pytest.importorskip("pandas")
    groups = dict(list(pandas.read_csv(penguins).groupby("species")))
    columns = ["bill_length_mm", "bill_depth_mm", "body_mass_g"]
    models = {name: lk.fit(rows[::2], family, columns=columns) for name, rows in groups.items()}
    for name, rows in groups.items():
        batch = rows[1::2].iloc[:, ::-1].copy()
        batch.loc[batch.index[::3], "body_mass_g"] = None
        assert next(iter(lk.match(batch, models))) == name


def test_numbers_and_labels_match_together():
    def source(p):
        parts = [
            lk.Product([lk.Normal(m, 1), lk.Categorical({"a": q, "b": 1 - q})], ["x", "k"])
            for m, q in ((0, p), (3, 1 - p))
        ]
        return lk.Mixture([0.5, 0.5], parts)

    assert list(
        lk.match(source(0.9).sample(200, seed=3), {p: source(p) for p in (0.1, 0.5, 0.9)})
    ) == [0.9, 0.5, 0.1]


@pytest.mark.parametrize("sources", [[lk.Normal(0, 1), lk.Normal(1, 1)], [tilted(0.5), tilted(0)]])
def test_weight_three_equals_three_copies(sources):
    rows, weights = sources[0].sample(200, seed=4), np.arange(200) % 4
    copies = lk.match(np.repeat(rows, weights, axis=0), sources)
    assert lk.match(rows, sources, weights=weights) == pytest.approx(copies)


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        ({}, "one or more"),
        ({"a": lk.normal()}, "model or a distribution"),
        ([lk.Normal(0, 1)], "of 1 column"),
        ([tilted(0, names=["x", "z"])], "of 'x', 'z'"),
    ],
)
def test_bad_candidates_are_refused(candidates, message):
    with pytest.raises(lk.DataError, match=message):
        lk.match({"x": [1, 2], "y": [3, 5]}, candidates)
