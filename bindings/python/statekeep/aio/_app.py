"""The way in: an app, and the functions that make one on the way to its store or env."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar, overload

from .. import _app, _backups, _store
from .._env import Env
from ..types import AppSource, FilePath
from ._content import Document
from ._mirror import Mirror, Opening, lengthy, reading, writing
from ._remote import giving_remote
from ._store import Store
from ._threads import Route, run

P = ParamSpec("P")
T = TypeVar("T")

_NO_STORE = Route("")
"""Orders the writes that belong to no store, which are those to `.env` files."""


def _opened(begin: Callable[[], _store.Store]) -> Opening[Store]:
    async def opened() -> Store:
        return Store(await run(begin, undo=_store.Store.close))

    return Opening(opened)


class Backups(Mirror[_backups.Backups]):
    """As `statekeep.Backups`."""

    list = lengthy(_backups.Backups.list)
    verify = lengthy(_backups.Backups.verify)
    restore = lengthy(_backups.Backups.restore)
    restore_credentials = lengthy(_backups.Backups.restore_credentials)


class App(Mirror[_app.App]):
    """As `statekeep.App`, with the same options."""

    def __init__(self, app: AppSource, **options: Any) -> None:
        super().__init__(_app.App(app, **options), _NO_STORE)
        self.name = self._inner.name

    def open(self) -> Opening[Store]:
        """Opens the store, creating it or adopting the files that are there."""
        return _opened(self._inner.open)

    def inspect(self) -> Opening[Store]:
        """Opens the store to read it. The directory may be read-only or missing."""
        return _opened(self._inner.inspect)

    def init(self, id: str | None = None) -> Opening[Store]:
        """As `open`, and gives a new store this id. It also starts again after a purge."""
        return _opened(lambda: self._inner.init(id))

    def backups(
        self, location: FilePath, *, identity: str | None = None, passphrase: str | None = None
    ) -> Backups:
        """The backups in a file, a folder or `s3://bucket/key`."""
        inner = self._inner.backups(location, identity=identity, passphrase=passphrase)
        return Backups(inner, self._route)

    remote = giving_remote(_app.App.remote)
    paths = reading(_app.App.paths)
    env = reading(_app.App.env)
    doctor = lengthy(_app.App.doctor)
    set_env = writing(_app.App.set_env)
    unset_env = writing(_app.App.unset_env)
    trust = writing(_app.App.trust)
    untrust = writing(_app.App.untrust)


def _opening(begin: Callable[P, _store.Store]) -> Callable[P, Opening[Store]]:
    @functools.wraps(begin)
    def opening(*given: P.args, **named: P.kwargs) -> Opening[Store]:
        return _opened(lambda: begin(*given, **named))

    return opening


def _loading(load: Callable[P, Env]) -> Callable[P, Coroutine[Any, Any, Env]]:
    @functools.wraps(load)
    async def loading(*given: P.args, **named: P.kwargs) -> Env:
        return await run(lambda: load(*given, **named))

    return loading


@overload
def standalone(path: FilePath, model: None = None, **options: Any) -> Document[Any]: ...
@overload
def standalone(path: FilePath, model: type[T], **options: Any) -> Document[T]: ...
def standalone(path: FilePath, model: Any = None, **options: Any) -> Document[Any]:
    """As `statekeep.standalone`, with the same options."""
    inner = _app.standalone(path, model, **options)
    return Document(inner, Route(inner._channel.real_dir))


open = _opening(_app.open)
inspect = _opening(_app.inspect)
load_env = _loading(_app.load_env)
