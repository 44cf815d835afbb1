"""Ending a thread's wait from another thread, as a cancelled asyncio task does."""

import threading
from collections.abc import Callable
from typing import TypeVar

R = TypeVar("R")


class Interrupted(BaseException):
    """Ends a call as `KeyboardInterrupt` does."""


class _Thread(threading.local):
    stop: threading.Event | None = None


_thread = _Thread()


def may_wait() -> None:
    """The bridge calls this while it waits."""
    if _thread.stop is not None and _thread.stop.is_set():
        raise Interrupted


def until(stop: threading.Event, work: Callable[[], R]) -> R:
    """Runs `work`, whose waits end once `stop` is set."""
    _thread.stop = stop
    try:
        return work()
    finally:
        _thread.stop = None
