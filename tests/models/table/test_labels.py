"""Labels, codes and identifiers in the table model."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import likely as lk


def test_thousands_of_labels_keep_their_shares():
    rng = np.random.default_rng(0)
    codes = np.where(
        rng.random(7000) < 0.3, rng.integers(3, size=7000), rng.integers(1500, size=7000)
    )
    data = pd.DataFrame(
        {"place": [f"P{code}" for code in codes], "x": rng.normal(5 * (codes == 0))}
    )
    model = lk.fit(data)
    shares = data["place"].value_counts(normalize=True)
    found = model.distribution.marginal("place").pdf(list(shares.index))
    assert found == pytest.approx(shares.to_numpy(), abs=0.003, rel=0.15)
    assert model.predict({"place": ["P0", "P77"]}, "x")["prediction"] == pytest.approx(
        [5, 0], abs=0.3
    )
    drawn = pd.Series(model.sample(70_000, seed=0)["place"]).value_counts(normalize=True)
    assert set(drawn.index) == set(shares.index[shares > 4.5 / 7000])  # the rarer are hidden
    assert drawn[["P0", "P1", "P2"]].tolist() == pytest.approx([0.1] * 3, abs=0.01)


def test_codes_keep_their_zeros_and_named_ones_are_labels(tmp_path):
    rng = np.random.default_rng(1)
    codes = [f"{code:05d}" for code in rng.choice(np.arange(1000, 9999), 30)]
    data = {"area": rng.choice(codes, 400), "zip": rng.choice(np.arange(98001, 98030), 400)}
    pd.DataFrame(data).assign(kg=rng.normal(size=400)).to_csv(tmp_path / "a.csv", index=False)
    model = lk.fit(tmp_path / "a.csv")
    assert model.types == {"area": "label", "zip": "label", "kg": "number"}
    assert set(model.sample(300, seed=0)["area"]) <= set(codes)


@pytest.mark.parametrize(
    ("name", "form"),
    [("contact", "secret{}@example.org"), ("customer", "secret{}"), ("tel", "+44 20 7946 {:04d}")],
)
def test_no_value_of_an_identifier_is_saved_shown_or_drawn(name, form, tmp_path):
    rng = np.random.default_rng(2)
    people = [form.format(k) for k in rng.integers(60, size=400)]
    model = lk.fit({name: people, "spend": rng.normal(size=400)})
    assert model.types[name] == "identifier"
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        text = archive.read("model.json").decode() + str(model)
    assert not any(person in text for person in people)
    assert not set(model.sample(500, seed=0)[name]) & set(people)


@pytest.mark.parametrize("form", [int, "S{}".format])
def test_a_column_that_predicts_others_is_no_identifier(form):
    rng = np.random.default_rng(3)
    stores = rng.integers(24, size=480)
    ids = [form(100 + store) for store in stores]
    assert lk.fit({"store_id": ids, "x": rng.normal(stores % 3 * 4)}).types["store_id"] == "label"
    assert lk.fit({"store_id": ids, "x": rng.normal(size=480)}).types["store_id"] == "identifier"


def test_types_overrule_each_reading():
    rng = np.random.default_rng(4)
    data = {"id": np.arange(80), "x": rng.normal(size=80), "kind": ["a", "b"] * 40}
    data["volts"] = [230] * 79 + [5]
    types = {"id": "number", "kind": "identifier", "volts": "constant"}
    model = lk.fit(data, lk.table(types=types))
    assert model.types == types | {"x": "number"}
    assert set(model.sample(200, seed=0)["volts"]) == {230}
    with pytest.raises(lk.DataError, match="Did you mean 'identifier'"):
        lk.table(types={"id": "identifer"})
