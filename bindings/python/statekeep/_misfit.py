"""Why a stored value is no instance of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Keys: TypeAlias = tuple[str, ...]

Loader: TypeAlias = Callable[[Any, Keys], Any]
"""Makes an instance from the JSON value at these keys, or raises `Misfits`."""


@dataclass(frozen=True)
class Misfit:
    keys: Keys
    message: str


class Misfits(Exception):
    def __init__(self, *found: Misfit) -> None:
        self.found = found


MISSING: Any = object()


def value_at(value: object, keys: Keys) -> Any:
    """The JSON value there, or `MISSING`."""
    for key in keys:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
    return value
