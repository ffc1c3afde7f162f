"""Fixtures for the reference data, and settings for the whole run."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"

# Numba checks no bounds unless told to. Its cache ignores the setting, so tests keep their own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / "build" / "checked-kernels")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def penguins():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared/data are not here")
    return SHARED


@pytest.fixture(scope="session")
def references(shared):
    return json.loads((shared / "references.json").read_text())
