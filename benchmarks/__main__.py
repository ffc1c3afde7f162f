"""`python -m benchmarks [SUITE ...]` prints a table for each suite, or for all of them."""

import importlib
import sys
import warnings
from pathlib import Path

from benchmarks.timing import HEADER

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))

warnings.simplefilter("ignore")
for name in sys.argv[1:] or SUITES:
    if name not in SUITES:
        sys.exit(f"There is no suite {name!r}. The suites are: {', '.join(SUITES)}.")
    print(f"\n### {name}\n\n{HEADER}", flush=True)
    for row in importlib.import_module(f"benchmarks.suites.{name}").rows():
        print(row, flush=True)
