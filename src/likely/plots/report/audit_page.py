"""The page of an audit."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from typing import Any

from likely.core.audit.auditing import Audit
from likely.core.audit.findings import Finding, Kind, grouped
from likely.plots.report.page import number, page

_MOST_LISTED, _LEAST_OF_A_GROUP, _MOST_RELATED = 5000, 10, 4


def write_audit_page(audit: Audit, path: str | os.PathLike[str], title: str | None) -> None:
    groups = grouped(audit.findings)
    room = max(_MOST_LISTED // max(len(groups), 1), _LEAST_OF_A_GROUP)
    room = _MOST_LISTED if len(audit.findings) <= _MOST_LISTED else room
    script = (resources.files("likely.plots.report") / "templates" / "audit.js").read_text("utf-8")
    with page(path, "audit.html") as shown:
        shown |= {
            "title": title,
            "audit": audit,
            "suspect": len({one.row for one in audit.findings}),
            "kinds": Counter(one.kind.value for one in audit.findings).most_common(),
            "columns": Counter(one.column for one in audit.findings if one.column).most_common(),
            "groups": [_group(*key, alike, room) for key, alike in groups.items()],
            "script": script,
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        }


def _group(column: str | None, kind: Kind, alike: Sequence[Finding], room: int) -> dict[str, Any]:
    names = Counter(name for one in alike for name, _ in one.related)
    related = [name for name, _ in names.most_common(_MOST_RELATED)]
    rows = [
        {
            "finding": one,
            "value": _text(one.value),
            "expected": _text(one.expected),
            "related": [dict(one.related).get(name, "") for name in related],
        }
        for one in alike[:room]
    ]
    return {"column": column, "kind": kind.value, "count": len(alike), "related": related} | {
        "rows": rows
    }


def _text(cell: Any) -> str:
    return "" if cell is None else number(cell)
