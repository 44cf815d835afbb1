"""The store's lock, held over a `with` block by a thread of the bridge."""

import os
import threading
from collections.abc import Callable

from . import _native
from ._call import Call
from ._errors import usage
from ._waiting import may_wait

_engaged: dict[tuple[int, str], "WorkerThread"] = {}
"""By thread and store. A block may end on another thread than it began on."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_engaged.clear)


class WorkerThread:
    """While a thread is in a block, its calls to that store go to the thread that has the lock.

    So one that would wait for that very lock is refused at once.
    """

    def __init__(self, directory: str) -> None:
        self._native = _native.WorkerThread()
        self._key = (threading.get_ident(), directory)
        self._process = os.getpid()
        self._is_cancelled = False
        self.turn = threading.RLock()
        self.depth = 0

    @staticmethod
    def is_any_engaged() -> bool:
        return bool(_engaged)

    @staticmethod
    def engaged(directory: str) -> "WorkerThread | None":
        return _engaged.get((threading.get_ident(), directory)) if _engaged else None

    def call(self, call: Call, session: _native.Session, method: str, request: str) -> str:
        """Gives the call's reply, or the question that begins its block."""
        send = self._native.call_inside if self.depth else self._native.submit
        return self._exchange(call, lambda: send(session, method, request))

    def answer(self, call: Call, answer: str) -> str:
        """Ends the innermost block, and gives its call's reply."""
        return self._exchange(call, lambda: self._native.answer(answer), is_leaving=True)

    def _exchange(self, call: Call, send: Callable[[], None], is_leaving: bool = False) -> str:
        if self._process != os.getpid():
            raise usage("the block belongs to the parent process", "begin one after the fork")
        with self.turn:
            if self._is_cancelled:
                raise usage("the block was interrupted, and nothing of it was applied")
            try:
                send()
                self.depth -= is_leaving
                while (event := self._native.next(may_wait)).startswith("@"):
                    self.depth += 1
                    _engaged[self._key] = self
                    if event.startswith(("@change:", "@scope:")):
                        break
                    self._native.answer(call.answer(event[1:]))
                    self.depth -= 1
            except BaseException:
                # Ctrl-C or cancelling: the next event would be taken for another call's reply.
                self.cancel()
                raise
            if not self.depth:
                self._disengage()
            return event

    def abandon(self, call: Call) -> None:
        """Ends the innermost block with nothing applied."""
        if self._process == os.getpid() and not self._is_cancelled:
            call.warn(self.answer(call, "!an exception"))

    def cancel(self) -> None:
        if self._process == os.getpid():
            self._is_cancelled = True
            self._native.cancel()
            self._disengage()

    def _disengage(self) -> None:
        if _engaged.get(self._key) is self:
            del _engaged[self._key]
