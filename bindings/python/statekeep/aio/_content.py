"""Documents, logs, plain files and collections."""

from __future__ import annotations

import builtins
import functools
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, BinaryIO, Literal, TypeVar, overload

from .. import _collection, _document, _file, _log
from .._document import Expected
from ..types import Appended, Content, KeyPath, Positioned, Where, Written
from ._mirror import Mirror, lengthy, reading, writing
from ._streams import Records, Watch
from ._threads import Route, from_loop

T = TypeVar("T")


class Document(Mirror[_document.Document[T]]):
    """As `statekeep.Document`."""

    def __init__(self, inner: _document.Document[T], route: Route) -> None:
        super().__init__(inner, route)
        self.name, self.path, self.secret = inner.name, inner.path, inner.secret

    @overload
    async def get(self) -> T: ...
    @overload
    async def get(self, path: KeyPath, default: object = None) -> Any: ...
    async def get(self, path: Any = None, default: object = None) -> Any:
        """The value at `path`, else `default`. Or the whole value, over its defaults."""
        return await self._route.read(lambda: self._inner.get(path, default))

    async def __getitem__(self, path: KeyPath) -> Any:
        return await self._route.read(lambda: self._inner[path])

    # Python would otherwise iterate by asking for 0, 1, 2 and so on.
    __iter__ = None

    def layer(self, name: str) -> Document[T]:
        """A handle that reads and writes only this one of the manifest's `layers`."""
        return Document(self._inner.layer(name), self._route)

    def watch(self) -> Watch:
        """The changes from the start of its `async with` block, or else from its first wait."""
        return Watch(self._inner.watch, self._route)

    def edit(self, *, if_revision: Expected = ...) -> AbstractAsyncContextManager[T]:
        """Gives the value to a block while other writers wait, and stores the difference."""
        return self._route.block(self._inner.edit(if_revision=if_revision))

    async def update(
        self, change: Callable[[T], object], *, if_revision: Expected = ...
    ) -> Written:
        """As `edit`, with a function that does not await. It runs on another thread."""
        return await self._route.write(lambda: self._inner.update(change, if_revision=if_revision))

    async def put(self, value: T, *, if_revision: Expected = ...) -> Written:
        """Replaces the whole value."""
        return await self._route.write(lambda: self._inner.put(value, if_revision=if_revision))

    has = reading(_document.Document.has)
    exists = reading(_document.Document.exists)
    view = reading(_document.Document.view)
    explain = reading(_document.Document.explain)
    text = reading(_document.Document.text)
    check_text = reading(_document.Document.check_text)
    history = reading(_document.Document.history)
    diff = reading(_document.Document.diff)
    quarantined = reading(_document.Document.quarantined)
    set = writing(_document.Document.set)
    unset = writing(_document.Document.unset)
    increment = writing(_document.Document.increment)
    put_text = writing(_document.Document.put_text)
    merge = writing(_document.Document.merge)
    patch = writing(_document.Document.patch)
    remove = writing(_document.Document.remove)
    undo = writing(_document.Document.undo)
    revert = writing(_document.Document.revert)
    rename = writing(_document.Document.rename)
    copy = writing(_document.Document.copy)


class Log(Mirror[_log.Log[T]]):
    """As `statekeep.Log`."""

    def __init__(self, inner: _log.Log[T], route: Route) -> None:
        super().__init__(inner, route)
        self.name, self.path = inner.name, inner.path

    async def append(self, record: T, *, buffered: bool = False) -> Appended:
        """Appends a record, which is durable when this returns, unless it is `buffered`."""
        return await self._route.write(lambda: self._inner.append(record, buffered=buffered))

    async def append_all(self, records: Iterable[T] | AsyncIterable[T]) -> Appended:
        """Appends all the records or none. Later writes do not wait for an asynchronous source."""
        if isinstance(records, AsyncIterable):
            return await self._route.aside(
                functools.partial(self._inner.append_all, from_loop(records))
            )
        return await self._route.write(functools.partial(self._inner.append_all, records))

    async def get(self, id: object) -> T | None:
        """The record with this id. The log must declare an `id`."""
        return await self._route.read(lambda: self._inner.get(id))

    async def replace(self, id: object, record: T) -> None:
        """Puts `record` in the place of the one with this id, or else is a `NotFoundError`."""
        await self._route.write(lambda: self._inner.replace(id, record))

    @overload
    def read(
        self,
        where: Where | None = None,
        *,
        after: str | None = None,
        before: str | None = None,
        tail: int | None = None,
        limit: int | None = None,
        newest_first: bool = False,
        follow: bool = False,
        cursors: Literal[False] = False,
    ) -> Records[T]: ...
    @overload
    def read(
        self, where: Where | None = None, *, cursors: Literal[True], **query: Any
    ) -> Records[Positioned]: ...
    def read(self, where: Where | None = None, **query: Any) -> Records[Any]:
        """Streams records to `async for`, as `statekeep.Log.read` picks them."""
        return Records(lambda: self._inner.read(where, **query), self._route)

    def __aiter__(self) -> Records[T]:
        return self.read()

    count = reading(_log.Log.count)
    exists = reading(_log.Log.exists)
    paths = reading(_log.Log.paths)
    verify = lengthy(_log.Log.verify)
    prune = writing(_log.Log.prune)
    pack = writing(_log.Log.pack)
    repair = writing(_log.Log.repair)
    delete = writing(_log.Log.delete)
    rename = writing(_log.Log.rename)
    copy = writing(_log.Log.copy)
    remove = writing(_log.Log.remove)


class PlainFile(Mirror[_file.PlainFile]):
    """As `statekeep.PlainFile`."""

    def __init__(self, inner: _file.PlainFile, route: Route) -> None:
        super().__init__(inner, route)
        self.name, self.path, self.secret = inner.name, inner.path, inner.secret

    async def chunks(self) -> AsyncIterator[bytes]:
        """The bytes a chunk at a time, from the file as it is when the first is read."""
        chunks = self._inner.chunks()
        while chunk := await self._route.read(lambda: next(chunks, b"")):
            yield chunk

    async def put(
        self,
        content: Content | BinaryIO | Iterable[Content] | AsyncIterable[Content],
        *,
        if_revision: Expected = ...,
    ) -> Written:
        """Makes this the file's content. Later writes do not wait for an asynchronous source."""
        way = self._route.aside if isinstance(content, AsyncIterable) else self._route.write
        given = from_loop(content) if isinstance(content, AsyncIterable) else content
        return await way(lambda: self._inner.put(given, if_revision=if_revision))

    get = reading(_file.PlainFile.get)
    text = reading(_file.PlainFile.text)
    exists = reading(_file.PlainFile.exists)
    revision = reading(_file.PlainFile.revision)
    history = reading(_file.PlainFile.history)
    remove = writing(_file.PlainFile.remove)
    undo = writing(_file.PlainFile.undo)
    rename = writing(_file.PlainFile.rename)
    copy = writing(_file.PlainFile.copy)


class Items(Mirror[_collection.Items[T]]):
    """As `statekeep.Items`."""

    async def list(self) -> builtins.list[T]:
        return await self._route.read(self._inner.list)

    async def __aiter__(self) -> AsyncIterator[T]:
        for item in await self.list():
            yield item

    async def get(self, key: str) -> T | None:
        return await self._route.read(lambda: self._inner.get(key))

    def edit(self, key: str) -> AbstractAsyncContextManager[T]:
        """Gives one item to a block while other writers wait, and stores the difference."""
        return self._route.block(self._inner.edit(key))

    has_own_list = reading(_collection.Items.has_own_list)
    outdated = reading(_collection.Items.outdated)
    save = writing(_collection.Items[Any].save)
    update = writing(_collection.Items[Any].update)
    remove = writing(_collection.Items[Any].remove)
    duplicate = writing(_collection.Items[Any].duplicate)
    reset_item = writing(_collection.Items[Any].reset_item)
    reset = writing(_collection.Items[Any].reset)
    upgrade = writing(_collection.Items.upgrade)
    detach = writing(_collection.Items.detach)


class Collection(Items[T]):
    """As `statekeep.Collection`."""

    _inner: _collection.Collection[T]

    def __init__(self, inner: _collection.Collection[T], route: Route) -> None:
        super().__init__(inner, route)
        self.name = inner.name
        self.document = Document(inner.document, route)

    def scope(self, scope: str) -> Collection[T]:
        """A scope's list. It reads as the app's until its first write, and is never merged."""
        return Collection(self._inner.scope(scope), self._route)
