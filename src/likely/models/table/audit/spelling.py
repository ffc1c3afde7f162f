"""Labels that are slips of the pen for others, or that belong to no column like theirs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from likely.arrays import Flags, Floats, Label

_OUTNUMBERED, _FAR_OUTNUMBERED = 4, 20  # times, by the label that was meant
_FEW_ROWS = 15
_SHORTEST_WORD, _LONGEST_CODE, _LONGEST_LABEL = 4, 5, 80
_SEPARATOR = re.compile(r"[\s_]+|(?<=[^\W\d])[-.']|[.,;]$")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])")


class Speller:
    """Finds the commoner label that is one slip away from another."""

    def __init__(self, labels: Sequence[Label], counts: Floats) -> None:
        self._labels, self._counts = labels, counts
        # Among many short codes of one length, such as countries', some are alike by chance.
        lengths = np.bincount([len(str(label)) for label in labels], minlength=_LONGEST_CODE + 1)
        self._coded = len(labels) > 12 and lengths[: _LONGEST_CODE + 1].max() > 0.8 * len(labels)
        self._near = defaultdict[str, list[int]](list)
        for code in np.flatnonzero(counts >= _OUTNUMBERED).tolist():
            for key in _deletions(labels[code]):
                self._near[key].append(code)

    def meant(self, label: Label, count: float) -> int | None:
        """The code of the label that this one, which `count` rows have, is a misspelling of."""
        near = {code for key in _deletions(label) for code in self._near.get(key, ())}
        for code in sorted(near, key=lambda code: (-self._counts[code], code)):
            ratio = self._counts[code] / max(count, 1)
            least = _OUTNUMBERED if count <= _FEW_ROWS else _FAR_OUTNUMBERED
            typed, meant = str(label), str(self._labels[code])
            if self._coded and _bare(typed) != _bare(meant):
                continue
            if ratio >= least and _is_slip(typed, meant, ratio):
                return code
        return None


def outcasts(counts: Floats) -> Flags:
    """The labels of a row or two, where every other label is common."""
    rare = counts < 2.5
    return rare & bool((~rare).any() and counts[~rare].min() >= 30 * counts[rare].sum())


def _bare(text: str) -> str:
    return _SEPARATOR.sub("", text).casefold()


def _deletions(label: Label) -> set[str]:
    """Two texts share one of these if a letter was added, lost, changed or moved."""
    if not isinstance(label, str) or len(label) > _LONGEST_LABEL:
        return set()
    text = _bare(label)
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}


def _shared(first: str, second: str) -> int:
    """How many characters the two begin with alike."""
    return sum(1 for _ in takewhile(bool, map(str.__eq__, first, second)))


def _is_slip(typed: str, meant: str, ratio: float) -> bool:
    """Codes such as GasA and GasW, or zone 1 and zone 2, differ by one character on purpose."""
    first, second = _bare(typed), _bare(meant)
    if first == second:
        return len(second) >= _SHORTEST_WORD or ratio >= _FAR_OUTNUMBERED
    start = _shared(first, second)
    end = _shared(first[start:][::-1], second[start:][::-1])
    put, lost = first[start : len(first) - end], second[start : len(second) - end]
    swapped = len(put) == 2 and put == lost[::-1]
    if not (swapped or max(len(put), len(lost)) == 1) or (lost and not lost.isalpha()):
        return False
    if put and not put.isalpha() and (not lost or not end):
        return False
    if start == 0 and not swapped and len(second) < 7 and ratio < _FAR_OUTNUMBERED:
        return False  # Gambia and Zambia
    at = _shared(typed.lower(), meant.lower())
    if not lost and not end and not typed[at:].islower() and not meant.isupper():
        return False  # Grade and Grade A
    words = (word for word in _WORD.finditer(meant) if word.start() <= at < word.end() + (not lost))
    shortest = _SHORTEST_WORD - (len(put) != 1 or not lost) * (ratio >= _FAR_OUTNUMBERED)
    return any(len(word[0]) >= shortest + word[0].isupper() for word in words)
