import os
import subprocess
import sys

import pytest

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
