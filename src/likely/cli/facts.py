"""What --json prints."""

import json
import math
from collections.abc import Mapping
from typing import Any

import likely


def print_json(facts: Mapping[str, Any]) -> None:
    print(json.dumps(plain(facts)))


def model_facts(model: Any) -> dict[str, Any]:
    names = "method rows total_weight columns log_likelihood bic log_evidence iterations converged"
    names += " log_evidence_error effective_size" * (model.effective_size is not None)
    facts = {name: getattr(model, name) for name in [*names.split(), "parameters"]}
    return {
        "family": repr(model.family),
        **facts,
        "types": model.types,
        "left_out": model._schema.left_out,
    }


def plain(value: Any) -> Any:
    """`value` in the types of JSON, in which a number that is not finite is its text."""
    import numpy as np  # not at the top, where it would slow --help

    if isinstance(value, likely.Distribution):
        return {"kind": value._kind, **plain(value.parameters)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int) else str(value)
