"""The errors and warnings that users see."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any

_LONGEST = 700


class _Brief(Exception):
    """However long a value that it quotes, a message keeps only its start and its remedy.

    It also keeps no escape codes, since a traceback prints it as it is.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(printable(shortened(message, _LONGEST)))


class DataError(_Brief, ValueError):
    """The input cannot be used. The message names the cause, the place and the remedy."""


class ConvergenceWarning(_Brief, UserWarning):
    """A fit stopped short of convergence, or could only end on a degenerate answer."""


class DataWarning(_Brief, UserWarning):
    """A few cells could not be read, and count as unknown. The message names them."""


def shortened(text: str, most: int) -> str:
    """`text` without its middle, if it has over `most` characters."""
    kept = (most - 5) // 2
    return text if len(text) <= most else f"{text[:kept]} ... {text[-kept:]}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    every = list(items)
    shown = ", ".join(shortened(repr(item), 60) for item in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def unknown(kind: str, name: object, known: Iterable[object]) -> DataError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    choices = list(known)
    spellings = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), spellings, n=1)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return DataError(f"There is no {kind} {name!r}.{hint} The choices are {listed(choices)}.")


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a user's cannot drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class MissingExtraError(DataError, ImportError):
    """An optional library is not installed. The command line reports it as it does bad input."""


def optional(module: str, extra: str, purpose: str) -> Any:
    """Import a module that one of the package's extras brings, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra!r} extra, since there is no module {error.name!r}. "
            f'In a clone of likely, run: pip install ".[{extra}]"'
        ) from None
