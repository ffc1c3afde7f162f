import os
import pkgutil
import subprocess
import sys

import pytest

from likely.kernels import ahead

KERNEL = """
from likely.kernels.compiling import kernel

@kernel
def doubled(x: float) -> float:
    return 2 * x

print(doubled(1.5))
"""


def zeroed_code(content):
    """As a block lost in a crash leaves it, which still unpickles."""
    start = content.index(b"doubled") + 100
    return content[:start] + bytes(500) + content[start + 500 :]


@pytest.mark.parametrize(
    ("suffix", "damage"), [("nbi", lambda _: b""), ("nbc", zeroed_code)], ids=["index", "code"]
)
def test_a_damaged_cache_file_is_replaced(tmp_path, suffix, damage):
    (script := tmp_path / "doubling.py").write_text(KERNEL)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    settings.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)

    def compiles():
        run = subprocess.run([sys.executable, script], env=settings, capture_output=True, text=True)
        assert run.stdout == "3.0\n", run.stderr
        return "compiling" in run.stderr

    compiles()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


AHEAD = """
import os, pathlib, sys, time
from contextlib import nullcontext
from likely.kernels import ahead
from likely.kernels.compiling import kernel

@kernel
def doubled(x: float) -> float:
    return 2 * x

started = []
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))
with ahead.allowed() if sys.argv[1] == "command" else nullcontext():
    doubled(1.5)
    cache, began = pathlib.Path(os.environ["NUMBA_CACHE_DIR"]), time.monotonic()
    while started and not any(cache.rglob("boosting.*.nbc")) and time.monotonic() < began + 200:
        time.sleep(0.1)
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("alone")
"""


@pytest.mark.parametrize(
    ("caller", "threads", "helped"), [("command", 2, 1), ("command", 1, 0), ("library", 2, 0)]
)
def test_only_a_command_with_a_spare_core_compiles_ahead(tmp_path, caller, threads, helped):
    (script := tmp_path / "doubling.py").write_text(AHEAD)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "LIKELY_THREADS": str(threads)}
    run = subprocess.run([sys.executable, script, caller], env=settings, capture_output=True)
    assert run.stdout == b"alone\n", run.stderr
    assert len(list(tmp_path.rglob("boosting.*.nbc"))) == helped


@pytest.mark.parametrize("name", ahead.LATER)
def test_what_is_compiled_ahead_is_a_kernel(name):
    assert callable(pkgutil.resolve_name(f"likely.kernels.{name}").compiled)
