"""The exceptions, and the warning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .types import Issue


class Error(Exception):
    """What went wrong, where, and what to do about it. Match on `code`: messages may change."""

    __module__ = "statekeep"

    def __init__(
        self,
        message: str,
        *,
        code: str = "",
        hint: str | None = None,
        path: str | None = None,
        line: int | None = None,
        column: int | None = None,
        issues: Sequence[Issue] = (),
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.path = path
        self.line = line
        self.column = column
        self.issues = list(issues)

    def __str__(self) -> str:
        return _described(self.message, self.hint, self.path, self.line, self.column)


class NotFoundError(Error, LookupError):
    """`not_found`."""


class MissingKeyError(NotFoundError, KeyError):
    """`not_found`, from `document[path]`."""


class UsageError(Error, TypeError, ValueError):
    """`usage`: the call is malformed, or its store is closed."""


class InvalidError(Error, ValueError):
    """`invalid`, `too_large` or `too_deep`."""


class ConflictError(Error):
    """`conflict`, `id_conflict` or `exists`."""


class RefusedError(Error):
    """`identity_mismatch`, `held`, `archived`, `purged`, `too_new` or `in_use`."""


class LockTimeoutError(Error, TimeoutError):
    """`lock_timeout`."""


class DamagedError(Error):
    """`damaged`."""


class StorageError(Error, OSError):
    """`io`, `disk_full`, or `outcome_unknown`, after which the write may have applied."""


_CODES: dict[type[Error], str] = {
    NotFoundError: "not_found",
    UsageError: "usage",
    InvalidError: "invalid too_large too_deep",
    ConflictError: "conflict id_conflict exists",
    RefusedError: "identity_mismatch held archived purged too_new in_use",
    LockTimeoutError: "lock_timeout",
    DamagedError: "damaged",
    StorageError: "io disk_full outcome_unknown",
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}
for _kind in _CODES:
    # Tracebacks and pickles then use the public name.
    _kind.__module__ = "statekeep"


def error(code: str, message: str, **fields: Any) -> Error:
    return _KINDS.get(code, Error)(message, code=code, **fields)


def usage(message: str, hint: str | None = None) -> Error:
    return error("usage", message, hint=hint)


@dataclass(eq=False)
class StatekeepWarning(UserWarning):
    """Something that was skipped, repaired or overridden. It never holds a secret value."""

    __module__ = "statekeep"

    message: str
    code: str = ""
    hint: str | None = None
    path: str | None = None
    line: int | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        super().__init__(self.message)

    def __str__(self) -> str:
        return _described(self.message, self.hint, self.path, self.line)


def _described(message: str, hint: str | None, path: str | None, *position: int | None) -> str:
    place = ":".join(str(part) for part in (path, *position) if part is not None)
    if place:
        message = f"{place}: {message}" if path else f"line {place}: {message}"
    # Python prints it, and a file's name or key may hold a terminal's control characters.
    return re.sub("[\x00-\x1f\x7f-\x9f]", "\ufffd", f"{message} ({hint})" if hint else message)
