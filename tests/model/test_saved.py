"""A model that any release saved still opens, and answers as it did."""

import json
import runpy
from pathlib import Path

import pytest

SAVED = runpy.run_path(Path(__file__).with_name("saved_cases.py"))


@pytest.mark.parametrize("name", SAVED["CASES"])
def test_a_released_file_gives_its_old_answers(name):
    expected = json.loads((SAVED["FOLDER"] / f"{name}.json").read_text())
    found = SAVED["answers"](name, SAVED["opened"](name))
    for question, answer in expected.items():
        assert answer is None or found[question] == pytest.approx(answer, rel=1e-6)
