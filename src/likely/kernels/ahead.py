"""Compiling the table model's later kernels on a spare core, while a first command does the rest.

Numba compiles one function at a time in a process, so another process puts them in the cache.
"""

import gc
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

# The longest first, and then from the last that a fit needs.
LATER = (
    "boosting.boost",
    "sorting.sort_runs",
    "student.subtract_falls",
    "partition.partition",
    "partition.nearest_others",
    "quasi_newton.advance",
    "normalise.normalise",
    "gaussian_conditionals.gaussian_column",
    "gaussian_conditionals.gaussian_fill",
    "boosting.add_trees",
)
_commands: list[ExitStack] = []


@contextmanager
def allowed() -> Iterator[None]:
    """For a program that owns its process. Whatever `start` starts ends with the block."""
    with ExitStack() as command:
        _commands.append(command)
        command.callback(_commands.pop)
        yield


def start() -> None:
    """Start the other process, if that is `allowed` and there is a core for it."""
    import subprocess

    from likely.threads import thread_count

    if _commands and thread_count() > 1:
        quiet = subprocess.DEVNULL
        with suppress(OSError):
            words = sys.executable, "-P", "-m", __name__
            process = subprocess.Popen(words, stdin=quiet, stdout=quiet, stderr=quiet)
            _commands[-1].enter_context(process)
            _commands[-1].callback(process.kill)


if __name__ == "__main__":
    gc.disable()
    for name in LATER:
        pkgutil.resolve_name(f"likely.kernels.{name}").compiled()
