"""Turn unreliable data into a probability model, and ask it anything.

The public names are listed once, in `__init__.pyi`, where editors see them too. Each is loaded on
first use, so importing the package costs almost nothing.
"""

import importlib
import re
from pathlib import Path
from typing import Any

__version__ = "0.2.0"

_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: home for home, name in re.findall(r"^from (\S+) import \(?\s*(\w+)", _STUB, re.M)}
_ABSTRACT = ("Distribution", "Univariate", "Joint", "Event", "ScalarFamily")

__all__ = sorted(_HOMES)
_KINDS = [n for n in __all__ if re.match(r"likely\.(models|distributions)\.", _HOMES[n])]
FAMILIES = tuple(n for n in _KINDS if n.islower() and ".models." in _HOMES[n])
DISTRIBUTIONS = tuple(n for n in _KINDS if not n.islower() and n not in _ABSTRACT)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'likely' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "DISTRIBUTIONS", "FAMILIES", "__version__"]
