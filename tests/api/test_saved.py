"""A model that any release saved still opens, and answers as it did."""

import json
import pickle
import re
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

import likely as lk
from likely.api.field_types import mistyped
from likely.core.migrations import migrated
from likely.registry import kind_called, own_kinds

SAVED = runpy.run_path(Path(__file__).with_name("saved_cases.py"))
RELEASED = sorted(path.stem for path in SAVED["FOLDER"].glob("*.likely"))


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_file_gives_its_old_answers(name):
    expected = json.loads((SAVED["FOLDER"] / f"{name}.json").read_text())
    found = SAVED["answers"](name, model := SAVED["opened"](name))
    if name.startswith("table"):  # its update searches afresh, and must only do as well as it did
        assert found["updated"] > expected.pop("updated") - 0.1
    for question, answer in expected.items():
        # An update draws a sampled posterior afresh, so it has the sampler's error.
        error = 0.02 if question == "updated" and model.effective_size else 0
        assert answer is None or found[question] == pytest.approx(answer, rel=1e-6, abs=error)


def kinds_in(path):
    with zipfile.ZipFile(path) as archive:
        index = json.loads(archive.read("model.json"))
    return set(re.findall(r'{"kind": "(\w+)"', json.dumps(migrated(index, index["version"]))))


def test_every_kind_that_a_model_can_hold_is_in_a_fixture_or_a_newer_case():
    files = (SAVED["folder_of"](name) / f"{name}.likely" for name in SAVED["CASES"])
    found = set().union(*map(kinds_in, files))
    # Samples are no prior, and a posterior or a hurdle is rebuilt.
    assert own_kinds().keys() - found == {"Samples", "Hurdle"}


def test_the_fields_of_every_kind_can_be_checked():
    parts = (kind_called(name) for name in own_kinds())
    for part in (part for part in parts if not issubclass(part, lk.Distribution | lk.Family)):
        assert mistyped(part, {"no_such_field": 1}) == ["no_such_field"]


@pytest.fixture(scope="module", params=[name for name in SAVED["CASES"] if name != "custom_priors"])
def fresh(request, tmp_path_factory):
    """A case's name, its model as this release fits it, and that model's file."""
    model, path = SAVED["fitted"](request.param), tmp_path_factory.mktemp("saved") / "model"
    model.save(path)
    return request.param, model, path


def test_a_saved_or_pickled_model_answers_alike(fresh):
    name, model, path = fresh
    copies = [lk.load(path, model.family if name.startswith("custom") else None)]
    if name not in ("custom", "custom_ranks", "regression_own"):  # their functions are in no module
        copies.append(pickle.loads(pickle.dumps(model)))
        assert pickle.loads(pickle.dumps(model.family)) == model.family
    rows = SAVED["exact"](name)
    for copy in copies:
        assert str(copy) == str(model)
        if name == "priors":  # its mixture over draws is slow to score
            assert copy.distribution == model.distribution
        else:
            np.testing.assert_equal(copy.score(rows), model.score(rows))


def test_a_file_holds_no_rows_unless_the_model_is_made_of_them(fresh):
    name, _, path = fresh
    rows = SAVED["exact"](name)
    for cells in map(np.ravel, rows.values() if isinstance(rows, dict) else [rows]):
        # A whole number could be in the file by chance, and tallies of counts and labels are there.
        values = np.unique(cells[cells % 1 > 0]) if cells.dtype == float else []
        found = SAVED["found_in"](path, values)
        if name.startswith("kernel_density"):
            assert found == len(values)
        elif name in ("groups_summed", "groups_pooled"):  # each group's least and greatest
            assert found <= 4
        else:  # a column's least, greatest and middle value
            assert found <= 3
