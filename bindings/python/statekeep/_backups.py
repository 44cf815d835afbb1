"""Reading and restoring backups."""

from __future__ import annotations

import builtins
from typing import Any, cast

from ._channel import Channel
from ._json import Fields
from .types import Backup, Restored, RestoredCredentials


class Backups:
    """A backup's file, or a folder of them, where `verify` and `restore` take the newest."""

    def __init__(self, channel: Channel, fields: Fields) -> None:
        self._channel = channel
        self._fields = fields

    def list(self) -> builtins.list[Backup]:
        """Newest first."""
        return cast(list[Backup], self._call("list"))

    def verify(self) -> Backup:
        """Reads the whole backup. A bad one is a `DamagedError`."""
        return cast(Backup, self._call("verify"))

    def restore(
        self, *, replace: bool = False, new_id: bool = False, only: str | None = None
    ) -> Restored:
        """Verifies, then restores into the data directory, which no process may have open.

        Without `replace`, restoring over data fails with the code `exists`. `only` brings back
        just the documents, logs and files that match a glob, as one transaction, and the store may
        then be open.
        """
        return cast(Restored, self._call("restore", replace=replace, new_id=new_id, only=only))

    def restore_credentials(self, *, replace: bool = False) -> RestoredCredentials:
        """Restores the secret files from a backup of credentials."""
        return cast(RestoredCredentials, self._call("restore_credentials", replace=replace))

    def _call(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"backup.{verb}", {**self._fields, **fields})
