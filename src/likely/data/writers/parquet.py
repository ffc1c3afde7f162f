"""Rows as a Parquet file, with all that a Parquet input recorded of its columns."""

import itertools
import json
from collections.abc import Iterable
from gzip import GzipFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from likely.data.sources.parquet import ParquetSource
from likely.data.sources.parts import FilesSource
from likely.data.sources.source import Source
from likely.data.writers.printing import Page
from likely.data.writers.typed import arrow_batches


def write_parquet(pages: Iterable[Page], file: IO[bytes] | GzipFile, source: Source | None) -> None:
    batches = arrow_batches(pages)
    first = next(batches, pa.record_batch({"empty": pa.nulls(0)}))
    files = source.files if isinstance(source, FilesSource) else [source]
    original = files[0] if isinstance(files[0], ParquetSource) else None
    schema = pa.schema(_field(field, original) for field in first.schema)
    if original:
        schema = schema.with_metadata(_metadata(original, schema, alone=len(files) == 1))
    with pq.ParquetWriter(file, schema) as writer:
        for batch in itertools.chain([first], batches):
            writer.write_batch(pa.record_batch(batch.columns, schema))


def _field(field: pa.Field, original: ParquetSource | None) -> pa.Field:
    if original and field.name in original.schema.names:
        old = original.schema.field(field.name)
        return old.with_type(field.type).with_nullable(old.nullable or field.nullable)
    return pa.field(field.name, pa.string() if field.type == pa.null() else field.type)


def _metadata(original: ParquetSource, schema: pa.Schema, alone: bool) -> dict[bytes, Any]:
    """The input's metadata, less whatever pandas noted that is no longer so."""
    metadata = dict(original.schema.metadata or {})
    # Spark trusts its own note of the columns, and would not see the new ones.
    metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
    if not (notes := dict(original.notes)):
        return metadata
    retyped = {old.name for old in original.schema if old.type != schema.field(old.name).type}
    notes["columns"] = [
        own for own in notes.get("columns", ()) if own.get("field_name") not in retyped
    ]
    notes["columns"] += [
        {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
        | {"metadata": None}
        for name in original.ranges
    ]
    levels = (_level(own, original) for own in notes["index_columns"])
    notes["index_columns"] = [own for own in levels if alone or isinstance(own, str)]
    if [level.get("pandas_type") for level in notes.get("column_indexes", ())] != ["unicode"]:
        notes["column_indexes"] = []  # the new columns' names are text
    return metadata | {b"pandas": json.dumps(notes)}


def _level(note: Any, original: ParquetSource) -> Any:
    """The note of a level of the index. A named range is now a column, and goes by its name."""
    is_column = isinstance(note, dict) and str(note["name"]) in original.ranges
    return str(note["name"]) if is_column else note
