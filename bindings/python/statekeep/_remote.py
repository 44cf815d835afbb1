"""A store's remote: continuous replication, restoring to any moment, and two-way sync."""

from __future__ import annotations

import atexit
import os
from datetime import datetime, timedelta
from typing import Any, cast

from ._channel import Channel
from .types import (
    FilePath,
    PointInfo,
    PointRestored,
    Pushed,
    RemoteAdded,
    RemotePruned,
    RemoteStatus,
    RemoteVerified,
    Side,
    SyncConflict,
    Synced,
)


class Remote:
    """The store's own remote, or the one at a location."""

    def __init__(
        self,
        channel: Channel,
        location: FilePath | None = None,
        passphrase: str | None = None,
        identity: str | None = None,
        no_encryption: bool = False,
    ) -> None:
        self._channel = channel
        key = {"passphrase": passphrase, "identity": identity, "no_encryption": no_encryption}
        self._fields = {"location": location, **key}

    def add(self, *, two_way: bool = False) -> RemoteAdded:
        """Makes this the store's remote, creating it if there is none. It sends no point.

        With `two_way`, several machines write, and each calls `sync`.
        """
        return cast(RemoteAdded, self._call("add", two_way=two_way))

    def remove(self) -> None:
        """Forgets the store's remote. Nothing is deleted there."""
        self._call("remove")

    def push(self) -> Pushed:
        """Sends a point, if anything has changed.

        If another machine has sent one since, it raises `ConflictError`.
        """
        return cast(Pushed, self._call("push"))

    def sync(self, *, allow_removals: bool = False) -> Synced:
        """Merges with a two-way remote, in both directions.

        Without `allow_removals`, a sync that would remove most files raises `ConflictError`.
        """
        return cast(Synced, self._call("sync", allow_removals=allow_removals))

    def conflicts(self) -> list[SyncConflict]:
        """What has given way on this machine in a sync and is not resolved, oldest first."""
        return cast(list[SyncConflict], self._call("conflicts"))

    def resolve(self, id: str, keep: Side) -> SyncConflict:
        """Settles a conflict for `"mine"` or `"theirs"`. The next sync sends any change."""
        return cast(SyncConflict, self._call("resolve", id=id, keep=keep))

    def watch(self, *, every: timedelta | float | None = None) -> Watcher:
        """Pushes every so many seconds, through any outage, until it is stopped or Python exits.

        The default is 1. A two-way remote is synced, by default every 30.
        A failure is a warning, and shows in the store's status while it lasts.
        """
        return Watcher(self._channel, self._call("watch", every=_seconds(every)))

    def restore(
        self,
        *,
        point: str | None = None,
        at: datetime | str | None = None,
        replace: bool = False,
        new_id: bool = False,
        only: str | None = None,
    ) -> PointRestored:
        """Restores a point into the data directory, which no process may have open.

        With `at`, that is the newest at or before the time. Text is like `2026-03-01T10:00Z` or
        `2h ago`, and a `datetime` without a zone is local time. The other options are as for
        `Backups.restore`.
        """
        time = at.astimezone().isoformat() if isinstance(at, datetime) else at
        options = {"replace": replace, "new_id": new_id, "only": only}
        return cast(PointRestored, self._call("restore", point=point, at=time, **options))

    def takeover(self) -> Pushed:
        """Makes this store's content the newest point, whoever sent the last. Others stay."""
        return cast(Pushed, self._call("takeover"))

    def log(self, name: str | None = None, *, limit: int = 1000) -> list[PointInfo]:
        """The points, newest first. With a name, only those that changed it."""
        return cast(list[PointInfo], self._call("log", name=name, limit=limit))

    def status(self) -> RemoteStatus:
        """The lag, the last success and failure, and the remote's size."""
        return cast(RemoteStatus, self._call("status"))

    def verify(self) -> RemoteVerified:
        """Reads back all that the kept points need. Damage is a `DamagedError`."""
        return cast(RemoteVerified, self._call("verify"))

    def prune(
        self,
        *,
        all_but_newest: bool = False,
        keep_all: timedelta | float | None = None,
        keep_hourly: timedelta | float | None = None,
        keep_daily: timedelta | float | None = None,
    ) -> RemotePruned:
        """Drops the points that retention does not keep. Pushes do so by themselves.

        A period, in seconds, holds from now on. `all_but_newest` sends the whole store as a new
        point, and leaves no byte of any earlier one.
        """
        given = {"keep_all": keep_all, "keep_hourly": keep_hourly, "keep_daily": keep_daily}
        periods = {name: _seconds(period) for name, period in given.items()}
        return cast(RemotePruned, self._call("prune", all_but_newest=all_but_newest, **periods))

    def _call(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"remote.{verb}", {**self._fields, **fields})


def _seconds(period: timedelta | float | None) -> float | None:
    return period.total_seconds() if isinstance(period, timedelta) else period


class Watcher:
    """Pushing or syncing that goes on in the background. A `with` block stops it at its end."""

    def __init__(self, channel: Channel, id: int) -> None:
        self._channel = channel
        self._id = id
        self._process = os.getpid()
        atexit.register(self.stop)

    def stop(self) -> Pushed | None:
        """Sends a last point.

        It gives `None` if it had stopped, if the store has no remote by now, and in a forked child.
        """
        atexit.unregister(self.stop)
        if self._process != os.getpid():
            return None
        return cast(Pushed | None, self._channel.call("remote.stop", {"id": self._id}))

    def __enter__(self) -> Watcher:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
