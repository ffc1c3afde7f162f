import os
import subprocess
import sys

import numpy as np

import likely as lk
from likely.kernels.normal_draws import QuickGenerator

SAMPLING = """
import sys, likely as lk
from likely.kernels.lanes import LANES
assert LANES == 4
sys.stdout.buffer.write(lk.load(sys.argv[1]).sample(40_003, seed=0)["x0"].tobytes())
"""


def test_the_draws_are_box_and_mullers_in_groups_of_sixteen():
    radii, angles = np.random.default_rng(0).random((2, 2, 8)).transpose(1, 0, 2)
    turned = np.sqrt(-2 * np.log(1 - radii)) * np.exp(2j * np.pi * (angles - 0.5))
    draws = QuickGenerator(np.random.PCG64(0)).standard_normal(19)
    np.testing.assert_allclose(draws, np.c_[turned.real, turned.imag].ravel()[:19], atol=1e-13)


def test_a_large_sample_is_the_same_on_a_processor_with_narrow_vectors(tmp_path):
    model = lk.fit([1, 2, 6], lk.normal())
    model.save(path := tmp_path / "model.likely")
    settings = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    run = subprocess.run([sys.executable, "-c", SAMPLING, path], env=settings, capture_output=True)
    assert not run.returncode, run.stderr
    narrow = np.frombuffer(run.stdout)
    np.testing.assert_allclose(narrow, model.sample(40_003, seed=0)["x0"], atol=1e-12)
