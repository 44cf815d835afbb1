"""An open store."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast, overload

from ._agents import Agents
from ._channel import StoreChannel
from ._collection import Collection
from ._document import Document
from ._file import PlainFile
from ._json import data
from ._log import Log, Records
from ._remote import Remote
from ._scope import Scope
from ._transaction import Snapshot, Transaction
from .types import (
    AuditEntry,
    Commit,
    Created,
    DocumentInfo,
    Erased,
    FileInfo,
    FilePath,
    Hit,
    LogDetails,
    LogInfo,
    Purged,
    Scanned,
    State,
    Status,
    StoreChange,
    Tidied,
    Verification,
    Where,
)

T = TypeVar("T")

_CHANGES_SECONDS = 0.2
"""Each look costs a `stat` for every file."""


class Store:
    """An open data directory. Any number of handles, threads and processes may share one.

    A forked child, or a process that is sent it by pickle, opens it again for itself.
    """

    def __init__(self, channel: StoreChannel, reopen: Callable[[], "Store"]) -> None:
        self._channel = channel
        self._reopen = reopen
        self.dir: str = channel.dir

    def __repr__(self) -> str:
        return f"<statekeep.Store {self.dir!r}{', closed' if self.closed else ''}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the watches and closes the files. Any later call is a `UsageError`."""
        self._channel.close()

    @property
    def closed(self) -> bool:
        return self._channel.is_closed

    @property
    def id(self) -> str | None:
        """`None` for an inspected directory that was never opened."""
        return cast(str | None, self._call("id"))

    @property
    def state(self) -> State | None:
        """The state now, as any process last set it."""
        return cast("State | None", self._call("state"))

    @property
    def clock_ms(self) -> int | None:
        """How long the store has been active under an owner, if the manifest gives it a clock."""
        return cast(int | None, self._call("clock_ms"))

    @overload
    def document(self, name: str) -> Document[Any]: ...
    @overload
    def document(self, name: str, model: type[T]) -> Document[T]: ...
    def document(self, name: str, model: object = None) -> Document[Any]:
        """A document, which needs no declaration and no file yet. Its ending may be left out.

        With a pydantic model or a dataclass, it is read and written as instances of that.
        """
        return Document(self._channel, name, model=model)

    @overload
    def log(self, name: str) -> Log[Any]: ...
    @overload
    def log(self, name: str, model: type[T]) -> Log[T]: ...
    def log(self, name: str, model: object = None) -> Log[Any]:
        """A log, which needs no declaration and no file yet. Its ending may be left out.

        With a pydantic model or a dataclass, its records are instances of that.
        """
        return Log(self._channel, name, model)

    def file(self, name: str) -> PlainFile:
        """Any other file, text or binary, by its exact path under the data directory."""
        return PlainFile(self._channel, name)

    def collection(self, name: str) -> Collection[Any]:
        """The app's list of a collection that the manifest declares."""
        return Collection(self._channel, name)

    def agents(self) -> Agents:
        """The agents kit. It is an `InvalidError` unless the manifest has `"kits": ["agents"]`."""
        return Agents(self._channel)

    def documents(self) -> list[DocumentInfo]:
        """Every document that has a file, each with the gravest thing that is wrong with it."""
        return cast(list[DocumentInfo], self._call("documents"))

    def logs(self, glob: str | None = None) -> list[LogInfo]:
        """The logs that have a file, and match `glob`. No log is opened."""
        return cast(list[LogInfo], self._call("logs", glob=glob))

    def log_details(
        self, glob: str | None = None, *, select: Sequence[str] = (), limit: int | None = None
    ) -> list[LogDetails]:
        """The logs, newest first, each with its number of records and its first and last one."""
        details = self._call("log_details", glob=glob, select=select, limit=limit)
        return cast(list[LogDetails], details)

    def search(
        self,
        text: str,
        glob: str | None = None,
        *,
        regex: bool = False,
        case_sensitive: bool = False,
        where: Where | None = None,
        select: Sequence[str] = (),
        limit: int | None = None,
    ) -> Records[Hit]:
        """Streams the records that have `text` in one of their strings, newest log first.

        With `regex`, the text has the syntax of Rust's `regex`, which has no look-around.
        """
        query = {key: value for key, value in locals().items() if key != "self"}
        return Records(self._channel, query, "search.text")

    def scan(
        self,
        glob: str | None = None,
        *,
        where: Where | None = None,
        select: Sequence[str] = (),
        limit: int | None = None,
    ) -> Records[Scanned]:
        """Streams the records of many logs, newest log first.

        `select` cuts each down to those paths, nested as they were, before it crosses into Python.
        """
        query = {key: value for key, value in locals().items() if key != "self"}
        return Records(self._channel, query, "search.scan")

    def files(self, glob: str | None = None) -> list[FileInfo]:
        """The files that are no documents or logs, and match `glob`."""
        return cast(list[FileInfo], self._call("files", glob=glob))

    def collections(self) -> list[str]:
        """The names of the declared collections."""
        return cast(list[str], self._call("collections"))

    def changes(self) -> Records[StoreChange]:
        """Follows the documents, the logs, the state and the clock from now on.

        It sees any process's changes, until it or the store is closed. Quick ones may come as one.
        """
        return Records(self._channel, {"follow": True}, "changes.follow", interval=_CHANGES_SECONDS)

    def status(self) -> Status:
        return cast(Status, self._call("status"))

    def audit(self) -> list[AuditEntry]:
        """The changes of state, prunes, repairs and backups, oldest first."""
        return cast(list[AuditEntry], self._call("audit"))

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Holds the store's lock over a `with` block, then durably commits all that it did.

        If the block raises, nothing is applied. Keep it short, as other writers wait.
        """
        with self._channel.block("store.transaction") as block:
            scope = Scope(self._channel, block.worker, "tx.")
            try:
                yield (transaction := Transaction(scope))
            finally:
                scope.end()
        transaction._result = block.result

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Lets no commit happen during a `with` block."""
        with self._channel.block("store.snapshot") as block:
            scope = Scope(self._channel, block.worker)
            try:
                yield Snapshot(scope)
            finally:
                scope.end()

    def commit(
        self, operations: Sequence[Mapping[str, object]], *, once: str | None = None
    ) -> Commit:
        """One transaction from a list of operations, as the CLI's `commit` takes them.

        With `once` it is applied once, however often it is sent with that key within a day.
        """
        return cast(Commit, self._call("commit", operations=data(operations), once=once))

    def lock(self, name: str, *, timeout: float | None = None) -> "Claim":
        """Takes a named lock, against every thread and process, waiting `timeout` seconds at most.

        It blocks no commit, and is not reentrant.
        """
        id = self._channel.direct("store.lock", {"name": name, "timeout": timeout})
        return Claim(self._channel, "store.unlock", id)

    def try_lock(self, name: str) -> "Claim | None":
        """Takes a named lock if it is free now."""
        id = self._channel.direct("store.try_lock", {"name": name})
        return None if id is None else Claim(self._channel, "store.unlock", id)

    def own(self) -> "Claim":
        """Makes this the one owning process, which runs the clock. A second gets `in_use`."""
        return Claim(self._channel, "store.release", self._call("own"))

    def remote(
        self,
        location: FilePath | None = None,
        *,
        passphrase: str | None = None,
        identity: str | None = None,
        no_encryption: bool = False,
    ) -> Remote:
        """As `App.remote`."""
        return Remote(self._channel, location, passphrase, identity, no_encryption)

    def hold(self, reason: str | None = None) -> None:
        """Refuses writes until `resume`, also through the handles that are open in any process."""
        self._call("hold", reason=reason)

    def resume(self, reason: str | None = None) -> None:
        self._call("resume", reason=reason)

    def archive(self, confirm: str, reason: str | None = None) -> None:
        """Refuses writes for good. `confirm` must be the store's id."""
        self._call("archive", confirm=confirm, reason=reason)

    def purge(self, confirm: str, reason: str | None = None) -> Purged:
        """Removes the documents and logs of a held or archived store. `confirm` must be its id."""
        return cast(Purged, self._call("purge", confirm=confirm, reason=reason))

    def tidy(self, *, dry_run: bool = False) -> Tidied:
        """Packs and removes old logs, as the manifest's retention says."""
        return cast(Tidied, self._call("tidy", dry_run=dry_run))

    def erase(self, text: str, *, dry_run: bool = False) -> Erased:
        """Replaces a text of at least 8 characters with `[erased]`, while writers go on.

        It reaches every file that is not secret, and every copy that the store keeps. `elsewhere`
        lists what may still hold the text.
        """
        return cast(Erased, self._call("erase", text=text, dry_run=dry_run))

    def verify(self) -> Verification:
        """Reads every document and log, and reports what is wrong. It changes nothing."""
        return cast(Verification, self._call("verify"))

    def flush(self) -> None:
        """Makes every write so far durable, buffered appends included."""
        self._call("flush")

    def backup(
        self,
        location: FilePath,
        *,
        keep: int | None = None,
        recipients: Sequence[str] = (),
        passphrase: str | None = None,
    ) -> Created:
        """Writes one cut of the data, without secrets, to a file, a folder or S3, beside writers.

        In a folder, only the newest `keep` of this store stay. It is encrypted to the age public
        keys in `recipients` (`age1…`), or with the passphrase.
        """
        return self._back_up("create", location, keep, recipients, passphrase)

    def backup_credentials(
        self,
        location: FilePath,
        *,
        keep: int | None = None,
        recipients: Sequence[str] = (),
        passphrase: str | None = None,
    ) -> Created:
        """Writes the secret files to a backup of their own, which must be encrypted."""
        return self._back_up("create_credentials", location, keep, recipients, passphrase)

    def _back_up(self, verb: str, *options: object) -> Created:
        fields = dict(zip(("location", "keep", "recipients", "passphrase"), options, strict=True))
        return cast(Created, self._channel.call(f"backup.{verb}", fields))

    def _call(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"store.{verb}", fields)


class Claim:
    """A named lock, or the claim to own a store. It also ends with its process."""

    def __init__(self, channel: StoreChannel, method: str, id: int) -> None:
        self._release: Callable[[], None] = lambda: channel.call(method, {"id": id})
        self._process = os.getpid()

    def release(self) -> None:
        """In a forked child this does nothing, since the claim is the parent's."""
        if self._process == os.getpid():
            self._release()

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()
