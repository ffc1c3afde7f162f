"""One type for each column of an output. It depends on every row, so the rows are staged first."""

import math
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from likely.data.cells.columns import Cells, Column, as_list, is_numeric
from likely.data.cells.spelling import PYTHON, Spelling
from likely.data.sources.arrow import ArrowColumn, as_strings, from_numbers, is_text
from likely.data.sources.source import Stored
from likely.data.writers.printing import Literals, Page, is_typeless, printed

_WHOLE = r"-?(0|[1-9]\d{0,14})"  # a leading zero or a plus sign makes a code
# The first form that a cell matches. Any other cell is a gap, such as NA, or else text.
_FORMS = {
    "fraction": r"-?(0|[1-9]\d{0,15})\.\d+([eE][-+]?\d\d?)?|-?\d(\.\d+)?[eE][-+]\d{1,3}|-?[iI]nf",
    "whole": _WHOLE,
    "long": r"-?[1-9]\d{15,17}",  # too long for a float
    "power": _WHOLE + r"[eE][-+]?\d\d?",  # 12E3 is a code, unless it is among fractions
    "boolean": "true|false",
}
_TOO_PRECISE = r"^[^eE]*[1-9](\.?\d){16}[.\d]*[1-9]0*$"
_MARKS = 100  # more ways to write a gap than any column has
# The narrowest type that holds cells of these forms.
_TYPES = [
    ({"boolean"}, pa.bool_()),
    ({"whole", "long"}, pa.int64()),
    ({"whole", "fraction"}, pa.float64()),
]


class _Loose(NamedTuple):
    """Cells as they were, and as JSON would spell them bare, unless the column is surely text."""

    texts: pa.Array
    bare: pa.Array | None


@dataclass
class _TypeEvidence:
    """The types of a column's typed runs of cells, and the forms of all its other cells."""

    types: list[pa.DataType] = field(default_factory=list)
    forms: set[str] = field(default_factory=set)
    has_nulls: bool = False

    def add(self, column: Column | Stored) -> pa.Array | _Loose:
        if isinstance(column, ArrowColumn):
            return self._typed(column.array)
        cells = column.cells() if isinstance(column, Stored) else column
        return self._typed(from_numbers(cells)) if is_numeric(cells) else self._loose(cells)

    def _typed(self, array: pa.Array) -> pa.Array:
        if array.type not in self.types:
            self.types.append(array.type)
        self.has_nulls |= array.null_count > 0
        return array

    def _loose(self, column: Column) -> _Loose:
        self.has_nulls = True
        texts = _texts(printed(column))
        blank = pc.equal(texts, "")
        if not is_typeless(column) and any(isinstance(cell, str) for cell in as_list(column)):
            self.forms.add("text")
            blank = pc.and_(blank, pa.array([not isinstance(c, str) for c in as_list(column)]))
        texts = pc.if_else(blank, None, texts)
        return _Loose(texts, None if "text" in self.forms else self._bare(column, texts))

    def _bare(self, column: Column, texts: pa.Array) -> pa.Array | None:
        spelling = column.spelling if isinstance(column, Cells) and is_typeless(column) else PYTHON
        bare = pc.ascii_trim_whitespace(texts)
        if spelling.decimal == ",":
            bare = pc.replace_substring(pc.replace_substring(bare, ".", "?"), ",", ".")
        if _any(pc.or_(pc.starts_with(bare, "."), pc.starts_with(bare, "-."))):
            bare = pc.replace_substring_regex(bare, r"^(-?)\.", r"\10.")
        odd = bare.is_valid()
        for form, pattern in _FORMS.items():
            if _any(odd) and _any(fits := pc.match_substring_regex(bare, f"^({pattern})$")):
                if _any(pc.and_(odd, fits)):
                    self.forms.add(form)
                odd = pc.and_not_kleene(odd, fits)
        others = as_strings(texts.filter(odd).unique()[:_MARKS])
        all_gaps = len(others) < _MARKS and all(_is_gap(text, spelling) for text in others)
        long = bare.filter(pc.greater(pc.binary_length(bare), 18))
        unsure = spelling.doubtful and "fraction" in self.forms  # 1.250 may be 1250
        if not all_gaps or unsure or _any(pc.match_substring_regex(long, _TOO_PRECISE)):
            self.forms.add("text")
            return None
        if others:
            self.forms.add("gap")
        return pc.if_else(odd, None, bare)

    @property
    def loose_type(self) -> pa.DataType:
        if not self.forms:
            return pa.null()
        forms = self.forms - ({"gap", "power"} if "fraction" in self.forms else {"gap"})
        return next((kind for allowed, kind in _TYPES if forms and forms <= allowed), pa.string())

    @property
    def type(self) -> pa.DataType:
        schemas = [pa.schema({"": kind}) for kind in (*self.types, self.loose_type)]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except pa.ArrowException:
            return pa.string()


def _is_gap(text: str, spelling: Spelling) -> bool:
    """Whether null says all that the cell does. A spreadsheet's #DIV/0! says more."""
    number = spelling.number(text)
    is_error = text.startswith("#") and text.endswith(("!", "?"))
    return number is not None and math.isnan(number) and not is_error


def _any(flags: pa.Array) -> bool:
    return flags.true_count > 0


def _texts(texts: list[str]) -> pa.Array:
    try:
        return pa.array(texts, pa.string())
    except UnicodeError:  # JSON can spell half of a character
        return pa.array([text.encode(errors="backslashreplace") for text in texts], pa.string())


def _staged(
    pages: Iterable[Page], typeless_only: bool
) -> Iterator[tuple[Page, list[tuple[Any, _TypeEvidence]]]]:
    """Each page, once all have been seen, and its staged columns with all the evidence."""
    evidence: list[_TypeEvidence] = []
    count = 0
    with tempfile.TemporaryFile() as file:
        for page in pages:
            evidence = evidence or [_TypeEvidence() for _ in page.names]
            columns = [
                column if typeless_only and not is_typeless(column) else own.add(column)
                for column, own in zip(page.columns, evidence, strict=True)
            ]
            pickle.dump((replace(page, columns=()), columns), file, pickle.HIGHEST_PROTOCOL)
            count += 1
        file.seek(0)
        for _ in range(count):
            page, columns = pickle.load(file)  # the file has no name: only this wrote to it
            yield page, list(zip(columns, evidence, strict=True))


def arrow_batches(pages: Iterable[Page]) -> Iterator[pa.RecordBatch]:
    """The rows, all with one schema."""
    for page, columns in _staged(pages, typeless_only=False):
        schema = pa.schema(
            pa.field(name, own.type, nullable=own.has_nulls)
            for name, (_, own) in zip(page.names, columns, strict=True)
        )
        yield pa.record_batch([_cast(*pair) for pair in columns], schema)


def _cast(column: pa.Array | _Loose, evidence: _TypeEvidence) -> pa.Array:
    kind = evidence.type
    if not isinstance(column, _Loose):
        if is_text(kind) and not is_text(column.type):
            texts = _texts(printed(ArrowColumn(column, PYTHON).cells()))
            column = pc.if_else(column.is_valid(), texts, None)
        return column if column.type == kind else column.cast(kind, safe=False)
    if column.bare is None or is_text(kind):
        return column.texts.cast(kind)
    if not evidence.forms:
        return pa.nulls(len(column.texts), kind)
    return column.bare.cast(evidence.loose_type).cast(kind, safe=False)


def json_pages(pages: Iterable[Page]) -> Iterator[Page]:
    """The rows, with each column of a text file as numbers or as text throughout."""
    for page, columns in _staged(pages, typeless_only=True):
        yield replace(page, columns=[_for_json(*pair) for pair in columns])


def _for_json(column: Any, evidence: _TypeEvidence) -> Column | Stored:
    if not isinstance(column, _Loose):
        return column
    # Many readers of JSON take every number as a float.
    if column.bare is None or is_text(evidence.loose_type) or "long" in evidence.forms:
        return ArrowColumn(column.texts, PYTHON)
    return Literals(as_strings(column.bare))
