"""Collections, alone and in transactions."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar, cast

from ._callbacks import editable, updater
from ._channel import StoreChannel
from ._document import Document
from ._errors import usage
from ._json import Fields, data
from ._scope import Scope
from .types import Upgraded

T = TypeVar("T")


class Items(Generic[T]):
    """One list of keyed items. Writes give the item as it is stored.

    To write to a key that no item has is a `NotFoundError`.
    """

    def __init__(self, route: StoreChannel | Scope, fields: Fields) -> None:
        self._route = route
        self._fields = fields

    def list(self) -> builtins.list[T]:
        return cast(list[T], self._call("list"))

    def __iter__(self) -> Iterator[T]:
        return iter(self.list())

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> T | None:
        return cast("T | None", self._call("get", key=key))

    def has_own_list(self) -> bool:
        """Whether this list has a file."""
        return cast(bool, self._call("has_own_list"))

    def outdated(self) -> builtins.list[str]:
        """The keys of the items whose shipped form has changed since they were seeded."""
        return cast(list[str], self._call("outdated"))

    def save(self, item: T) -> T:
        """Replaces the item that has this one's key, or adds it at the end."""
        return cast(T, self._call("save", item=data(item)))

    def edit(self, key: str) -> AbstractContextManager[T]:
        """Gives one item to a `with` block while other writers wait, and stores the difference."""
        return self._route.edit("collection.update", {**self._fields, "key": key}, editable)

    def update(self, key: str, change: Callable[[T], object]) -> T:
        """As `edit`, with a function that alters the item or returns a replacement."""
        fields = {**self._fields, "key": key}
        return cast(T, self._route.update("collection.update", fields, updater(change)))

    def remove(self, key: str) -> T:
        """A built-in returns, unless the manifest says `"missing": "stay_deleted"`."""
        return cast(T, self._call("remove", key=key))

    def duplicate(self, key: str) -> T:
        """Adds a copy named `KEY-copy`, else `KEY-copy-2` and so on."""
        return cast(T, self._call("duplicate", key=key))

    def reset_item(self, key: str) -> T:
        """Puts one built-in back as it is shipped."""
        return cast(T, self._call("reset_item", key=key))

    def reset(self) -> builtins.list[T]:
        """Replaces this whole list with the built-ins. Its document can undo that."""
        return cast(list[T], self._call("reset"))

    def upgrade(self, key: str | None = None) -> builtins.list[Upgraded]:
        """Merges what a release changed into one item, or into every outdated one."""
        return cast(list[Upgraded], self._call("upgrade", key=key))

    def detach(self) -> bool:
        """Gives a scope its own copy of the app's list. False if it had one, which it keeps."""
        return cast(bool, self._call("detach"))

    def _call(self, verb: str, **fields: object) -> Any:
        return self._route.call(f"collection.{verb}", {**self._fields, **fields})


class Collection(Items[T]):
    """The app's list, or a scope's. Each write is durable when it returns."""

    def __init__(self, channel: StoreChannel, name: str, scope: str | None = None) -> None:
        super().__init__(channel, {"name": name, "scope": scope})
        self._channel = channel
        described = self._call("describe")
        self.name: str = described["name"]
        self.document: Document[list[T]] = Document(channel, described["file"])
        """This list's file, for its history, undo and watch."""

    def __repr__(self) -> str:
        return f"<statekeep.Collection {self.document.path!r}>"

    def scope(self, scope: str) -> Collection[T]:
        """A scope's list. It reads as the app's until its first write, and is never merged."""
        if not isinstance(scope, str):
            raise usage("scope must be a string")
        return Collection(self._channel, self.name, scope)
