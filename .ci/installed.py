"""Build the wheel, install it outside the checkout, and try it there as a user would.

newest: on the newest Python that can be had, with the newest libraries.
oldest: on the oldest Python allowed, with each library and extra at its declared lower bound.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

Version = tuple[int, ...]

ROOT = Path(__file__).resolve().parent.parent
DECLARED = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PROJECT = DECLARED["project"]
OLDEST = tuple(map(int, PROJECT["requires-python"].removeprefix(">=").split(".")))
EXTRAS = [
    requirement
    for extra, requirements in PROJECT["optional-dependencies"].items()
    if extra not in ("dev", "benchmark")
    for requirement in requirements
]
FIXTURES = "tests/api/test_saved.py::test_a_released_file_gives_its_old_answers"
OF_EXTRAS = [
    "tests/test_docs.py::test_python_examples_run",
    "tests/test_docs.py::test_shell_examples_run",
    "tests/models/likelihood/test_custom.py::test_arviz_gets_equal_draws_from_the_posterior",
]
# These would bring in the checkout's code, or kernels that it compiled.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "NUMBA_"))}


def run(*words: str | Path, folder: Path = ROOT, **variables: str) -> str:
    """The command's output, which a failure carries with it."""
    options = {"stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    return subprocess.check_output(words, cwd=folder, env=ENVIRONMENT | variables, **options)


def pip_install(python: Path, *words: str | Path) -> None:
    run(python, "-m", "pip", "install", "--no-compile", "--only-binary", ":all:", *words)


def version_of(python: Path) -> Version:
    """Empty for a pre-release, or for one that does not run, as pyenv's shims may not."""
    try:
        found = re.fullmatch(r"Python (\d+)\.(\d+)\.\d+\s*", run(python, "--version"))
    except (OSError, subprocess.CalledProcessError):
        return ()
    return tuple(map(int, found.groups())) if found else ()


def local_pythons() -> dict[Version, Path]:
    paths = [path for folder in os.get_exec_path() for path in Path(folder).glob("python3.*")]
    paths = [path for path in paths if re.fullmatch(r"python3\.\d+", path.name)]
    if shutil.which("pyenv"):
        paths += Path(run("pyenv", "root").strip()).glob("versions/*/bin/python3")
    found = {version_of(path): path for path in [*paths, Path(sys.executable)]}
    return {version: path for version, path in found.items() if version >= OLDEST}


def conda_python(wanted: str, prefix: Path) -> Path | None:
    if not shutil.which("micromamba"):
        return None
    try:
        run("micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", wanted)
    except subprocess.CalledProcessError as error:
        print(f"micromamba did not get {wanted}:\n{error.output[-500:]}")
        return None
    return prefix / "bin" / "python"


def spelled(version: Version) -> str:
    return ".".join(map(str, version))


def newest_pythons(folder: Path) -> Iterator[Path]:
    """From the newest down, since the libraries' wheels come some months after a Python."""
    local = local_pythons()
    wanted = newer = f"python>={spelled(max(local))}"
    while python := conda_python(wanted, Path(tempfile.mkdtemp(dir=folder), "python")):
        yield python
        if not (version := version_of(python)):
            break
        wanted = f"{newer},<{spelled(version)}.0a0"
    yield from (local[version] for version in sorted(local, reverse=True))


def oldest_pythons(folder: Path) -> Iterator[Path]:
    wanted = f"python={spelled(OLDEST)}"
    if python := local_pythons().get(OLDEST) or conda_python(wanted, folder / "python"):
        yield python


def pinned(requirements: list[str]) -> list[str]:
    return [requirement.replace(">=", "==") for requirement in requirements]


def environment(pythons: Iterator[Path], requirements: list[str], folder: Path) -> Path:
    """The interpreter of a new environment, made by the first Python that has these libraries."""
    for python in pythons:
        try:
            run(python, "-m", "venv", "--clear", folder)
            pip_install(folder / "bin" / "python", *requirements)
        except subprocess.CalledProcessError as error:
            print(f"Python {spelled(version_of(python))} will not do:\n{error.output[-1500:]}")
        else:
            return folder / "bin" / "python"
    sys.exit("No suitable Python was found that can install the libraries.")


def check(oldest: bool, folder: Path) -> None:
    chosen = pinned if oldest else list
    libraries = chosen(PROJECT["dependencies"])
    pythons = (oldest_pythons if oldest else newest_pythons)(folder)
    python = environment(pythons, libraries, folder / "venv")

    tools = folder / "tools"
    pip_install(python, "--target", tools, *chosen(DECLARED["build-system"]["requires"]))
    run(python, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, PYTHONPATH=str(tools))
    pip_install(python, *folder.glob("*.whl"))
    versions = run(python, "-m", "pip", "list", "--format=freeze", "--disable-pip-version-check")
    print(run(python, "--version").strip(), *versions.split())

    away = folder / "away"
    for name in ("docs", "examples", "tests"):
        shutil.copytree(ROOT / name, away / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("README.md", "Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, away)
    # Before the tests' own libraries are there to hide an undeclared one.
    run(python, "tests/doc_examples.py", folder=away)
    print("The README's examples ran.")

    pip_install(python, "pytest", "pandas", *libraries, *(pinned(EXTRAS) if oldest else ()))
    # An old library may use what a newer one has deprecated.
    tests = [FIXTURES, *OF_EXTRAS, "-Wignore::DeprecationWarning"] if oldest else [FIXTURES]
    print(run(python, "-m", "pytest", "-q", "--tb=short", "--noconftest", *tests, folder=away))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", choices=["newest", "oldest"])
    with tempfile.TemporaryDirectory(prefix="likely-") as temporary:
        try:
            check(parser.parse_args().libraries == "oldest", Path(temporary))
        except subprocess.CalledProcessError as failure:
            sys.exit(f"{failure.output}\n{failure}")
