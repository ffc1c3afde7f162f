"""Bringing the JSON of an earlier format up to date, before anything is built from it."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Migration(NamedTuple):
    """From one version to the next. Every key is a name that the earlier version used.

    Attributes:
        kinds: the new name of each kind that was renamed.
        fields: for a kind, the new name of each field that was renamed.
    """

    kinds: Mapping[str, str]
    fields: Mapping[str, Mapping[str, str]]

    def applied(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.applied(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "kind" not in node:  # a user's keys and labels are in lists, so none is taken for a name
            return {tag: self.applied(content) for tag, content in node.items()}
        kind, names = node["kind"], self.fields.get(node["kind"], {})
        fields = {names.get(name, name): self.applied(v) for name, v in node["fields"].items()}
        return {"kind": self.kinds.get(kind, kind), "fields": fields}


# The first is from version 1 to version 2, and so on.
MIGRATIONS = [Migration(kinds={}, fields={})]
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrated(node: Any, version: int) -> Any:
    """A part of a file of this version, as the present version would have written it."""
    for migration in MIGRATIONS[version - 1 :]:
        node = migration.applied(node)
    return node
