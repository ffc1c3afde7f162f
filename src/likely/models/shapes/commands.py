"""What the command line needs of a model of shapes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.answers import Columns
from likely.core.commands import Commands, label_in, number_in
from likely.core.predictor import NO_GAPS
from likely.errors import DataError
from likely.models.shapes.asking import ShapeAsking
from likely.models.shapes.fit import ShapesFit


class ShapeCommands(Commands):
    copies_data = False  # the answers have a row for each shape
    _fit: ShapesFit

    def given(self, pairs: Mapping[str, str]) -> dict[Any, Any]:
        """From such pairs as {"3": "1.5,2", "sex": "f"}."""
        shapes, values = self._fit.distribution, dict[Any, Any]()
        for key, text in pairs.items():
            if key not in shapes.attributes:
                values[label_in(key, shapes._names)] = [number_in(x) for x in text.split(",")]
            elif labels := shapes.attributes[key].labels:
                values[key] = label_in(text, labels)
            else:
                values[key] = number_in(text)
        return values

    def expected(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        return {"mean": self._fit.distribution.condition(given).mean}

    def print_expected(self, given: Mapping[Any, Any], typed: str) -> None:
        self._write(self.expected(given)["mean"], None)

    def write_imputations(
        self,
        data: Any,
        count: int,
        side: Columns,
        rng: np.random.Generator,
        path: Path | None,
        columns: list[str] | None,
    ) -> None:
        raise DataError(
            "--draws is for tables. For shapes, use --draw with another --seed each time."
        )

    def write_sample(
        self,
        n: int,
        given: Mapping[Any, Any],
        rng: np.random.Generator,
        path: Path | None,
        gaps: bool,
    ) -> None:
        if gaps:
            raise DataError(NO_GAPS)
        self._write(self._fit.distribution.condition(given).sample(n, rng), path)

    def _write(self, points: Floats, path: Path | None) -> None:
        ShapeAsking(self._schema, self._fit).read(points).write(path)
