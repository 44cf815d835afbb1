"""Readers and watches, which wait on the loop while there is nothing new."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from .. import _document, _log
from .._resource import Resource
from ..types import View
from ._threads import Route

_LONGEST_TIMER = 86_400

T = TypeVar("T")
R = TypeVar("R", bound=Resource)
Self = TypeVar("Self", bound="_Stream[Any]")


class _Stream(Generic[R]):
    """It begins with `async with`, or else when the first item is asked for."""

    def __init__(self, begin: Callable[[], R], route: Route) -> None:
        self._begin = begin
        self._route = route
        self._inner: R | None = None
        self._is_closed = False
        self._turn = asyncio.Lock()

    async def _opened(self) -> R:
        if self._inner is None:
            self._inner = await self._route.read(self._begin)
        if self._is_closed:
            self._inner.close()
        return self._inner

    async def close(self) -> None:
        """Ends it, also for a task that is waiting for more."""
        self._is_closed = True
        if self._inner is not None:
            self._inner.close()

    aclose = close

    async def __aenter__(self: Self) -> Self:
        async with self._turn:
            await self._opened()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __aiter__(self: Self) -> Self:
        return self


class Records(_Stream[_log.Records[T]]):
    """A reader, for `async for`. Its files close at its end, or when it is closed or dropped."""

    async def __anext__(self) -> T:
        async with self._turn:
            records = await self._opened()
            while records._is_open:
                if records._page:
                    return records._page.popleft()
                if records._is_caught_up:
                    await asyncio.sleep(records._interval)
                    await _pause(records, math.inf)
                # The page stays with the reader, so a cancelled wait loses no record.
                await self._route.read(records._load)
        raise StopAsyncIteration


class Watch(_Stream[_document.Watch]):
    """Waits for each change, until it or its store is closed."""

    _found: View | None = None

    async def wait(self, timeout: float | None = None) -> View | None:
        """The document after its next change, or `None` after `timeout` seconds or `close`."""
        deadline = time.monotonic() + _document.seconds(timeout, math.inf)
        async with self._turn:
            watch = await self._opened()

            def look() -> None:
                # It is kept here, so that a cancelled wait loses no change.
                self._found = self._found or watch.wait(0)

            await self._route.read(look)
            while not self._found and watch._is_open and (left := deadline - time.monotonic()) > 0:
                await _pause(watch, left)
                await self._route.read(look)
            found, self._found = self._found, None
            return found

    async def __anext__(self) -> View:
        if (view := await self.wait()) is None:
            raise StopAsyncIteration
        return view


async def _pause(resource: Resource, timeout: float) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        # The loop may have been closed with this task still waiting.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(woken.set)

    with resource._pause.waking(wake):
        timer = loop.call_later(min(timeout, _LONGEST_TIMER), woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()
