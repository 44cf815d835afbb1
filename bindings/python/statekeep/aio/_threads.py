"""Where each call runs, so that the event loop never waits for a lock or a sync."""

import asyncio
import functools
import os
import threading
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from .._waiting import Interrupted, may_wait, until

R = TypeVar("R")


@functools.cache
def _pool(kind: str) -> Executor:
    """Tasks wait in line on the loop, so a line has one thread at most, and few ever start."""
    return ThreadPoolExecutor({"reads": 16, "waits": 1024}[kind], f"statekeep-{kind}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)

_lines: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


def line(*key: object) -> asyncio.Lock:
    """The tasks of this loop that wait for the same thing, in the order in which they came."""
    return _lines.setdefault((asyncio.get_running_loop(), *key), asyncio.Lock())


async def run(
    work: Callable[[], R],
    pool: Executor | None = None,
    *,
    undo: Callable[[R], object] | None = None,
    must_finish: bool = False,
) -> R:
    """Runs `work` on a thread. Cancelling ends its waits, and returns once the thread is free.

    If it has succeeded all the same, `undo` is given its result.
    """
    stop = threading.Event()
    job = (pool or _pool("waits")).submit(copy_context().run, until, stop, work)
    done = asyncio.wrap_future(job)
    try:
        await asyncio.wait([done])
    except asyncio.CancelledError:
        if not must_finish:
            stop.set()
            job.cancel()
        while not done.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([done])
        if not done.cancelled() and done.exception() is None and undo:
            await run(functools.partial(undo, done.result()), pool, must_finish=True)
        raise
    return done.result()


@dataclass
class _Block:
    """The package knows who is inside a block by the thread, so each block has its own."""

    thread: Executor
    has_ended: bool = False


_blocks: ContextVar[Mapping[str, _Block]] = ContextVar("blocks")
"""By store. A task that begins inside a block is inside it too, as `wait_for` and `gather` need."""


@dataclass(frozen=True)
class Route:
    """The ways to call one store."""

    directory: str

    def _block(self) -> _Block | None:
        block = _blocks.get({}).get(self.directory)
        return block if block and not block.has_ended else None

    async def read(self, work: Callable[[], R]) -> R:
        return await self.aside(work, _pool("reads"))

    async def write(self, work: Callable[[], R]) -> R:
        """Runs after the writes that were begun earlier."""
        async with self._turn():
            return await self.aside(work)

    async def lengthy(self, work: Callable[[], R]) -> R:
        """Runs after the writes that were begun earlier, and holds up no later one."""
        await self._earlier_writes()
        return await self.aside(work)

    async def last(self, work: Callable[[], R]) -> R:
        """As `lengthy`, for work that ends something, and so runs even in a cancelled task."""
        try:
            await self._earlier_writes()
        finally:
            result = await self.aside(work, must_finish=True)
        return result

    async def _earlier_writes(self) -> None:
        async with self._turn():
            pass

    def _turn(self) -> AbstractAsyncContextManager[None]:
        return nullcontext() if self._block() else line(self.directory)

    async def aside(
        self,
        work: Callable[[], R],
        pool: Executor | None = None,
        undo: Callable[[R], object] | None = None,
        must_finish: bool = False,
    ) -> R:
        """Runs beside the writes. Inside a block nothing waits for a lock, so work finishes."""
        block = self._block()
        pool = block.thread if block else pool
        return await run(work, pool, undo=undo, must_finish=must_finish or block is not None)

    @asynccontextmanager
    async def block(self, manager: AbstractContextManager[R]) -> AsyncIterator[R]:
        """Holds the store's lock over an `async with` block."""
        outer = self._block()
        block = outer or _Block(ThreadPoolExecutor(1, "statekeep-block"))

        def finish(_: R) -> None:
            manager.__exit__(None, None, None)

        def abandon(_: R) -> None:
            manager.__exit__(Interrupted, Interrupted(), None)

        try:
            # The next in line waits for the store's lock itself, and so has its timeout.
            async with self._turn():
                value = await run(
                    manager.__enter__, block.thread, undo=abandon, must_finish=bool(outer)
                )
            earlier = _blocks.get({})
            _blocks.set({**earlier, self.directory: block})
            end = abandon
            try:
                yield value
                end = finish
            finally:
                _blocks.set(earlier)
                block.has_ended = not outer
                await run(functools.partial(end, value), block.thread, must_finish=True)
        finally:
            if not outer:
                block.thread.shutdown(wait=False)


def from_loop(source: AsyncIterable[R]) -> Iterator[R]:
    """Lets a thread read an asynchronous iterable of this loop."""
    loop, items, end = asyncio.get_running_loop(), aiter(source), object()

    async def following() -> Any:
        return await anext(items, end)

    def each() -> Iterator[R]:
        while True:
            item = asyncio.run_coroutine_threadsafe(following(), loop)
            try:
                while not wait([item], timeout=0.02).done:
                    may_wait()
            finally:
                item.cancel()
            if item.result() is end:
                return
            yield item.result()

    return each()
