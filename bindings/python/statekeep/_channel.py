"""The ways to call a session, and the choice among them that keeps a thread from deadlocking."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ._call import Call, Context
from ._callbacks import Editor, Responder
from ._errors import usage
from ._fork import note_open
from ._json import Fields, request
from ._native import Session
from ._ticks import Ticks
from ._waiting import may_wait
from ._worker_thread import WorkerThread


class Channel:
    """A session of an app. In a forked child it becomes a new one."""

    def __init__(self, context: Context, session: Session) -> None:
        self.context = context
        self._sessions = {os.getpid(): session}
        self._origin = session

    @property
    def session(self) -> Session:
        process = os.getpid()
        # Threads may race here, and all must end up with the same one.
        return self._sessions.get(process) or self._sessions.setdefault(process, self._renew())

    def _renew(self) -> Session:
        return self._origin.renewed()

    def call(
        self,
        method: str,
        fields: Fields | None = None,
        *,
        callback: Responder | None = None,
        default: object = None,
        warns: bool = True,
    ) -> Any:
        call = Call(self.context, callback, warns)
        text = request(fields) if fields else "{}"
        if WorkerThread.is_any_engaged() and (worker := self._engaged_worker()):
            return call.result(worker.call(call, self.session, method, text), default)
        return call.result(self.session.call(method, text, call.answer, may_wait), default)

    def direct(
        self, method: str, fields: Fields | None = None, session: Session | None = None
    ) -> Any:
        """For a call that takes no lock of the store."""
        call, session = Call(self.context), session or self.session
        return call.result(session.call(method, request(fields or {}), call.answer, may_wait))

    def _engaged_worker(self) -> WorkerThread | None:
        return WorkerThread.engaged(os.path.realpath(self.direct("app.paths")["data"]["path"]))

    def sibling(self) -> "Channel":
        return Channel(self.context, self.session.sibling())


@dataclass
class Block:
    """The time during which the app's code holds the store's lock."""

    worker: WorkerThread
    json: str
    """What the block was given, and at its end what it gives back."""
    result: Any = None


class StoreChannel(Channel):
    """A session with an open store, or with a standalone file."""

    def __init__(self, app: Channel, method: str, fields: Fields | None = None) -> None:
        opener = app.sibling()
        opened = opener.call(method, fields)
        super().__init__(app.context, opener.session)
        self.dir: str = opened["dir"]
        self.real_dir: str = opened["real_dir"]
        self.is_inspected = method == "app.inspect"
        self.is_closed = False
        # A store that was created in the parent is only opened in a child.
        self._reopening = ("app.open", None) if method == "app.init" else (method, fields)
        self._ticks: dict[int, Ticks] = {}
        note_open(self, self.real_dir)

    @property
    def ticks(self) -> Ticks:
        """Each process has its own, since a forked child lacks the thread."""
        process = os.getpid()
        if process not in self._ticks:
            self._ticks.setdefault(process, Ticks(self.session.notifier()))
        return self._ticks[process]

    def _renew(self) -> Session:
        session = super()._renew()
        if not self.is_closed:
            self.direct(*self._reopening, session=session)
        return session

    def _engaged_worker(self) -> WorkerThread | None:
        return WorkerThread.engaged(self.real_dir)

    def close(self) -> None:
        if self._engaged_worker():
            raise usage("a store cannot be closed inside its block", "close it after the block")
        self.is_closed = True
        self.direct("store.close")
        self.ticks.end()

    def before_exit(self) -> None:
        # A forked child that has not used the store has nothing to checkpoint.
        if not self.is_closed and os.getpid() in self._sessions:
            self.call("store.before_exit", warns=False)

    @contextmanager
    def block(self, method: str, fields: Fields | None = None) -> Iterator[Block]:
        """Makes a call that waits, holding the lock, until the `with` block has ended."""
        worker, call = self._engaged_worker() or WorkerThread(self.real_dir), Call(self.context)
        depth = worker.depth
        try:
            event = worker.call(call, self.session, method, request(fields or {}))
            if not event.startswith("@"):
                call.result(event)
            block = Block(worker, event.partition(":")[2])
            yield block
            if worker.depth > depth + 1:
                worker.cancel()
                message = "the block ended before one that began inside it, and neither applied"
                raise usage(message, "do not await or yield inside a block")
            block.result = call.result(worker.answer(call, block.json or "null"))
        finally:
            if worker.depth == depth + 1:
                worker.abandon(call)
            elif worker.depth > depth:
                worker.cancel()

    @contextmanager
    def edit(self, method: str, fields: Fields, editor: Editor) -> Iterator[Any]:
        with self.block(method, fields) as block:
            value, finish = editor(block.json)
            yield value
            block.json = finish(value)

    def update(self, method: str, fields: Fields, change: Responder) -> Any:
        with self.block(method, fields) as block:
            block.json = change(block.json)
        return block.result
