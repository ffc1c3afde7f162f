"""What the commands do differently for a model of shapes."""

from typing import Any

from likely.cli import options
from likely.errors import DataError


class ShapeFiles(str):
    """The path of a TPS file or of meshes, which stands where a table would, with no columns."""

    names = ()


def opened(path: str, reading: dict[str, Any]) -> ShapeFiles | None:
    from likely.data.shapes.files import is_shape_file

    if not is_shape_file(path):
        return None
    if reading:
        raise DataError(f"--{next(iter(reading))} is for reading a table, and {path} is not one.")
    return ShapeFiles(path)


def given_points(given: list[str] | None, model: Any) -> dict[Any, Any]:
    """The values in ["3=1.5,2", "sex=f", ...]."""
    own, values = model.distribution, dict[Any, Any]()
    landmarks = {str(name): name for name in own._names}
    for key, text in options.pairs_in(given or [], "--given").items():
        if key not in own.attributes:
            values[landmarks.get(key, key)] = [options.number_in(x) for x in text.split(",")]
        elif labels := own.attributes[key].labels:
            values[key] = {str(label): label for label in labels}.get(text, text)
        else:
            values[key] = options.number_in(text)
    return values
