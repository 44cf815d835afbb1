"""The shapes of arguments and results. Results are plain dicts, as the CLI's `--json` gives."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ._results import *  # noqa: F403
from ._results import State as State

FilePath: TypeAlias = str | os.PathLike[str]

AppSource: TypeAlias = Mapping[str, Any] | FilePath | None
"""A manifest, a preset's name, a manifest's path, or any other name, which gets the defaults.

With `None` and a `dir`, the store's own copy of its manifest rules.
"""

KeyPath: TypeAlias = str | Sequence[str | int]
"""A place in a document.

Text is dotted (`ui.theme`, `steps[0].run`) and is read against the data, or is a JSON Pointer if
it starts with `/`. A list of keys and indexes is exact.
"""

Content: TypeAlias = bytes | bytearray | memoryview | str
"""A file's content. A string is stored as UTF-8."""

Where: TypeAlias = Mapping[str, object] | str | Sequence["Where"]
"""Paths with the values that they must have, a comparison such as `"n>=3"`, or all of a list."""


class FileChange(TypedDict):
    """A document or a log was written. `exists` is false after a removal."""

    kind: Literal["document", "log"]
    name: str
    exists: bool


class StateChange(TypedDict):
    kind: Literal["state"]
    state: State


class ClockChange(TypedDict):
    kind: Literal["clock"]
    clock_ms: int


StoreChange: TypeAlias = FileChange | StateChange | ClockChange


class Resolved(TypedDict):
    pipeline: dict[str, Any]
    agents: list[dict[str, Any]]
    commands: list[dict[str, Any]]
    envelopes: list[dict[str, Any]]
