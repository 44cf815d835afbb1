"""An open store."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from .. import _log, _store
from .._document import seconds
from ..types import State
from ._agents import Agents
from ._content import Collection, Document, Log, PlainFile
from ._mirror import Closing, Opening, lengthy, reading, writing
from ._remote import giving_remote
from ._streams import Records
from ._threads import Route, line, run
from ._transaction import Snapshot, Transaction

P = ParamSpec("P")
T = TypeVar("T")


def _streaming(
    method: Callable[Concatenate[Any, P], _log.Records[T]],
) -> Callable[Concatenate[Any, P], Records[T]]:
    def streaming(self: Any, /, *given: P.args, **named: P.kwargs) -> Records[T]:
        return Records(lambda: method(self._inner, *given, **named), self._route)

    streaming.__doc__ = method.__doc__
    return streaming


class Claim(Closing[_store.Claim]):
    """A named lock, or the claim to own a store. It also ends with its process."""

    async def release(self) -> None:
        await self._route.aside(self._inner.release, must_finish=True)

    _end = release


class Store(Closing[_store.Store]):
    """As `statekeep.Store`. The writes of one event loop apply in the order in which they began."""

    def __init__(self, inner: _store.Store) -> None:
        super().__init__(inner, Route(inner._channel.real_dir))
        self.dir = inner.dir

    async def close(self) -> None:
        """Closes the files, after the writes that have begun. Any later call is a `UsageError`."""
        await self._route.last(self._inner.close)

    _end = close

    @property
    def closed(self) -> bool:
        return self._inner.closed

    async def id(self) -> str | None:
        """`None` for an inspected directory that was never opened."""
        return await self._route.read(lambda: self._inner.id)

    async def state(self) -> State | None:
        """The state now, as any process last set it."""
        return await self._route.read(lambda: self._inner.state)

    async def clock_ms(self) -> int | None:
        """How long the store has been active under an owner, if the manifest gives it a clock."""
        return await self._route.read(lambda: self._inner.clock_ms)

    @overload
    def document(self, name: str) -> Document[Any]: ...
    @overload
    def document(self, name: str, model: type[T]) -> Document[T]: ...
    def document(self, name: str, model: Any = None) -> Document[Any]:
        """A document, as plain data or as the instances of a pydantic model or a dataclass."""
        return Document(self._inner.document(name, model), self._route)

    @overload
    def log(self, name: str) -> Log[Any]: ...
    @overload
    def log(self, name: str, model: type[T]) -> Log[T]: ...
    def log(self, name: str, model: Any = None) -> Log[Any]:
        """A log, of plain data or of the instances of a pydantic model or a dataclass."""
        return Log(self._inner.log(name, model), self._route)

    def file(self, name: str) -> PlainFile:
        """Any other file, text or binary, by its exact path under the data directory."""
        return PlainFile(self._inner.file(name), self._route)

    def collection(self, name: str) -> Collection[Any]:
        """The app's list of a collection that the manifest declares."""
        return Collection(self._inner.collection(name), self._route)

    def agents(self) -> Agents:
        """The agents kit."""
        return Agents(self._inner.agents(), self._route)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Holds the store's lock over a block, then durably commits all that it did.

        If the block raises or is cancelled, nothing is applied. Other writers wait meanwhile.
        """
        async with self._route.block(self._inner.transaction()) as transaction:
            yield Transaction(transaction, self._route)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        """Lets no commit happen during a block."""
        async with self._route.block(self._inner.snapshot()) as snapshot:
            yield Snapshot(snapshot, self._route)

    def lock(self, name: str, *, timeout: float | None = None) -> Opening[Claim]:
        """Takes a named lock, against every task, thread and process, within `timeout` seconds.

        It blocks no commit, and is not reentrant.
        """
        patience = seconds(timeout, self._inner._channel.context.lock_timeout)

        async def take() -> Claim:
            deadline = time.monotonic() + patience
            waiting, has_turn = line(self._route.directory, str(name)), False

            async def queue() -> None:
                nonlocal has_turn
                has_turn = await waiting.acquire()

            try:
                with suppress(asyncio.TimeoutError):
                    await (asyncio.wait_for(queue(), patience) if waiting.locked() else queue())
                left = max(0, deadline - time.monotonic())
                held = await run(
                    lambda: self._inner.lock(name, timeout=left), undo=_store.Claim.release
                )
            finally:
                if has_turn:
                    waiting.release()
            return Claim(held, self._route)

        return Opening(take)

    async def try_lock(self, name: str) -> Claim | None:
        """Takes a named lock if it is free now."""

        def give_up(held: _store.Claim | None) -> None:
            if held:
                held.release()

        held = await run(lambda: self._inner.try_lock(name), undo=give_up)
        return None if held is None else Claim(held, self._route)

    def own(self) -> Opening[Claim]:
        """Makes this the one owning process, which runs the clock. A second gets `in_use`."""

        async def take() -> Claim:
            held = await self._route.aside(self._inner.own, undo=_store.Claim.release)
            return Claim(held, self._route)

        return Opening(take)

    remote = giving_remote(_store.Store.remote)
    search = _streaming(_store.Store.search)
    scan = _streaming(_store.Store.scan)
    changes = _streaming(_store.Store.changes)
    documents = reading(_store.Store.documents)
    logs = reading(_store.Store.logs)
    log_details = reading(_store.Store.log_details)
    files = reading(_store.Store.files)
    collections = reading(_store.Store.collections)
    status = reading(_store.Store.status)
    audit = reading(_store.Store.audit)
    commit = writing(_store.Store.commit)
    hold = writing(_store.Store.hold)
    resume = writing(_store.Store.resume)
    archive = writing(_store.Store.archive)
    purge = writing(_store.Store.purge)
    flush = writing(_store.Store.flush)
    tidy = lengthy(_store.Store.tidy)
    erase = lengthy(_store.Store.erase)
    verify = lengthy(_store.Store.verify)
    backup = lengthy(_store.Store.backup)
    backup_credentials = lengthy(_store.Store.backup_credentials)
