import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

matplotlib.use("agg")
SAVED = runpy.run_path(str(Path(__file__).parent.parent / "api" / "saved_cases.py"))


def pytest_generate_tests(metafunc):
    if "kind_of_model" in metafunc.fixturenames:
        metafunc.parametrize("kind_of_model", SAVED["CASES"])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def saved():
    """A saved model of this name, and its data."""
    return lambda name: (SAVED["opened"](name), SAVED["CASES"][name][0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)
