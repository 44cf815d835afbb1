"""The shapes of arguments and results. Results are plain dicts, as the CLI's `--json` gives."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

FilePath: TypeAlias = str | os.PathLike[str]

AppSource: TypeAlias = Mapping[str, Any] | FilePath | None
"""A manifest, a preset's name, a manifest's path, or any other name, which gets the defaults.

With `None` and a `dir`, the store's own copy of its manifest rules.
"""

Where: TypeAlias = Mapping[str, object] | str | Sequence["Where"]
"""Paths with the values that they must have, a comparison such as `"n>=3"`, or all of a list."""

State: TypeAlias = Literal["active", "held", "archived", "purged"]


class Issue(TypedDict):
    """One finding of a validation. `where` is a JSON Pointer, except in the agents kit."""

    level: Literal["error", "warning"]
    where: str
    message: str


class _Place(TypedDict, total=False):
    hint: str
    path: str
    line: int


class Problem(_Place):
    """A warning or an error, as data."""

    code: str
    message: str


class Check(_Place):
    id: str
    level: Literal["ok", "warning", "error"]
    message: str


class Written(TypedDict):
    revision: str | None
    changed: bool


class Appended(TypedDict):
    appended: int
    duplicates: int


class Commit(Appended):
    revisions: dict[str, str]
    replayed: bool
    """Every append was an exact retry, so the transaction had been applied before, and not now."""


class View(TypedDict):
    """A document at one moment."""

    value: Any
    """`None` with no file and no defaults."""
    revision: str | None
    issues: list[Issue]
    damage: Problem | None
    """What is wrong with the file, if the value is the last good revision or the defaults."""


class HistoryEntry(TypedDict):
    revision: str
    at: str
    source: str
    bytes: int


class Quarantined(TypedDict):
    path: str
    at: str
    bytes: int


class Upgraded(TypedDict):
    key: str
    item: Any
    kept: list[str]
    """The fields that both sides changed, where the user's value stayed."""


class Positioned(TypedDict):
    cursor: str
    """For `after` and `before`. It is opaque, and survives sealing and restore."""
    record: Any


class Verification(TypedDict):
    records: int
    problems: list[Problem]


class Pruned(TypedDict):
    removed: list[str]
    bytes: int


class Repaired(TypedDict):
    damaged_lines: int
    salvaged: int
    accepted: int
    quarantined: list[str]


class _FileInfo(TypedDict):
    name: str
    bytes: int
    modified_at: str


class _MayHaveProblem(TypedDict, total=False):
    problem: Problem


class DocumentInfo(_FileInfo, _MayHaveProblem):
    secret: bool


class LogInfo(_FileInfo):
    segments: int


class Status(TypedDict):
    app: str
    dir: str
    id: str | None
    state: State | None
    created_at: str | None
    clock_ms: int | None
    documents: list[DocumentInfo]
    logs: list[LogInfo]


class _AuditDetails(TypedDict, total=False):
    reason: str
    target: str


class AuditEntry(_AuditDetails):
    at: str
    action: str
    user: str


class Purged(TypedDict):
    removed: list[str]
    left: list[str]


class Directory(TypedDict):
    path: str
    source: Literal["option", "env", "peek", "default"]
    variable: str


class Paths(TypedDict):
    data: Directory
    config: Directory


class Edited(TypedDict):
    path: str
    changed: bool


class EnvFile(TypedDict):
    layer: str
    path: str
    exists: bool
    guarded: bool
    skipped: list[Problem]


class _Origin(TypedDict, total=False):
    path: str
    line: int
    alias: str


class Candidate(_Origin):
    """One value that a layer has for a key."""

    layer: str
    status: Literal["used", "shadowed", "blank", "blocked"]
    reason: str
    value: str


class Explanation(TypedDict):
    key: str
    candidates: list[Candidate]
    files: list[EnvFile]


class _Archive(TypedDict):
    location: str
    id: str | None
    created_at: str
    files: int
    bytes: int


class Created(_Archive):
    skipped_secrets: list[str]
    removed: list[str]
    """The older backups that `keep` removed."""


class Backup(_Archive):
    name: str
    app: str | None
    encrypted: bool


class Restored(TypedDict):
    backup: Backup
    previous: str | None
    """The directory that holds the replaced files."""


class RestoredCredentials(TypedDict):
    location: str
    restored: list[str]
    unchanged: list[str]
    previous: list[str]


class RenderedPhase(TypedDict):
    phase: str
    agent: str
    model: str
    systemPrompt: str
    userPrompt: str


class Resolved(TypedDict):
    pipeline: dict[str, Any]
    agents: list[dict[str, Any]]
    commands: list[dict[str, Any]]
    envelopes: list[dict[str, Any]]
