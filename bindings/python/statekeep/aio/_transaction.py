"""What an `async with` block of a transaction or a snapshot is given."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeAlias, TypeVar

from .. import _transaction
from ..types import Appended, Commit, Where
from ._content import Collection, Document, Items, Log
from ._mirror import Mirror, for_handles, unwrapped
from ._streams import Records

T = TypeVar("T")

_Tx: TypeAlias = _transaction.Transaction


class Transaction(Mirror[_Tx]):
    """As `statekeep.Transaction`, with `await` before each call."""

    @property
    def result(self) -> Commit:
        """What was committed, once the block has ended."""
        return self._inner.result

    def edit(self, document: Document[T] | str) -> AbstractAsyncContextManager[T]:
        return self._route.block(self._inner.edit(unwrapped(document)))

    def items(self, collection: Collection[T] | str) -> Items[T]:
        return Items(self._inner.items(unwrapped(collection)), self._route)

    async def update(self, document: Document[T] | str, change: Callable[[T], object]) -> None:
        await self._route.read(lambda: self._inner.update(unwrapped(document), change))

    async def put(self, document: Document[T] | str, value: T) -> None:
        await self._route.read(lambda: self._inner.put(unwrapped(document), value))

    async def append(self, log: Log[T] | str, record: T) -> Appended:
        return await self._route.read(lambda: self._inner.append(unwrapped(log), record))

    async def once(self, key: str, request: object = None) -> bool:
        """Applies the transaction once for `key`. It gives `True` if that was done before."""
        return await self._route.read(lambda: self._inner.once(key, request))

    get = for_handles(_Tx.get)
    exists = for_handles(_Tx.exists)
    set = for_handles(_Tx.set)
    unset = for_handles(_Tx.unset)
    increment = for_handles(_Tx.increment)
    merge = for_handles(_Tx.merge)
    patch = for_handles(_Tx.patch)
    test = for_handles(_Tx.test)
    remove = for_handles(_Tx.remove)
    rename = for_handles(_Tx.rename)
    copy = for_handles(_Tx.copy)
    get_file = for_handles(_Tx.get_file)
    put_file = for_handles(_Tx.put_file)
    delete_records = for_handles(_Tx.delete_records)
    replace_record = for_handles(_Tx.replace_record)


class Snapshot(Mirror[_transaction.Snapshot]):
    """As `statekeep.Snapshot`."""

    def read(self, log: Log[T] | str, where: Where | None = None, **query: Any) -> Records[T]:
        """As `Log.read`. The reader must begin inside the block, and may go on after it."""
        return Records(lambda: self._inner.read(unwrapped(log), where, **query), self._route)

    get = for_handles(_transaction.Snapshot.get)
    exists = for_handles(_transaction.Snapshot.exists)
    list = for_handles(_transaction.Snapshot.list)
