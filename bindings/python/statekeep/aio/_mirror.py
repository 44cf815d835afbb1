"""Making an awaitable method from a blocking one, with its signature and its documentation."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ._threads import Route

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
C = TypeVar("C", bound="Closing[Any]")

Blocking = Callable[Concatenate[Any, P], R]
Awaited = Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]


class Mirror(Generic[S]):
    """Stands for a blocking handle."""

    def __init__(self, inner: S, route: Route) -> None:
        self._inner = inner
        self._route = route

    def __repr__(self) -> str:
        return repr(self._inner).replace("<statekeep.", "<statekeep.aio.", 1)


def unwrapped(value: Any) -> Any:
    return value._inner if isinstance(value, Mirror) else value


def _awaited(way: str, method: Blocking[P, R]) -> Awaited[P, R]:
    @functools.wraps(method)
    async def awaited(self: Any, /, *given: P.args, **named: P.kwargs) -> R:
        handles = {key: unwrapped(each) for key, each in named.items()}
        work = functools.partial(method, self._inner, *map(unwrapped, given), **handles)
        result: R = await getattr(self._route, way)(work)
        return result

    return awaited


def reading(method: Blocking[P, R]) -> Awaited[P, R]:
    return _awaited("read", method)


def writing(method: Blocking[P, R]) -> Awaited[P, R]:
    return _awaited("write", method)


def lengthy(method: Blocking[P, R]) -> Awaited[P, R]:
    return _awaited("lengthy", method)


def for_handles(
    method: Callable[Concatenate[Any, Any, P], R],
) -> Callable[Concatenate[Any, Mirror[Any] | str, P], Coroutine[Any, Any, R]]:
    """For a method of a block, whose first argument is a handle or a name."""
    return _awaited("read", method)


class Closing(Mirror[S], ABC):
    """What an `async with` block ends."""

    @abstractmethod
    async def _end(self) -> None: ...

    async def __aenter__(self: C) -> C:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._end()


class Opening(Generic[C]):
    """Await it, or give it to `async with`, which ends it after the block."""

    def __init__(self, begin: Callable[[], Awaitable[C]]) -> None:
        self._begin = begin
        self._opened: list[C] = []

    def __await__(self) -> Generator[Any, None, C]:
        return self._begin().__await__()

    async def __aenter__(self) -> C:
        self._opened.append(await self._begin())
        return self._opened[-1]

    async def __aexit__(self, *exception: object) -> None:
        await self._opened.pop()._end()
