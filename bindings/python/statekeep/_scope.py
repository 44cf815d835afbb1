"""Calls inside a transaction or a snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._call import Call
from ._callbacks import Editor, Responder
from ._channel import StoreChannel
from ._errors import usage
from ._json import Encoded, Fields, request
from ._worker_thread import WorkerThread


class Scope:
    """Has the calls of a `StoreChannel`. Any thread may make them, until the block ends."""

    def __init__(self, channel: StoreChannel, worker: WorkerThread, prefix: str = "") -> None:
        self.channel = channel
        self._worker: WorkerThread | None = worker
        self._prefix = prefix

    def end(self) -> None:
        if worker := self._worker:
            with worker.turn:
                self._worker = None

    def address(self, target: object) -> Fields:
        """The fields that name a document, log or collection, given by handle or by name."""
        self._current_worker()
        channel = getattr(target, "_channel", None)
        if not isinstance(channel, StoreChannel):
            return {"name": target}
        if channel.real_dir != self.channel.real_dir:
            raise usage(f"{target!r} belongs to another store", "a transaction covers one store")
        fields: Fields = getattr(target, "_fields", {})
        return fields

    def call(self, method: str, fields: Fields, *, default: object = None) -> Any:
        call, text = Call(self.channel.context), request(fields)
        with self._current_worker().turn:
            reply = self._current_worker().call(
                call, self.channel.session, self._prefix + method, text
            )
        return call.result(reply, default)

    @contextmanager
    def edit(self, method: str, fields: Fields, editor: Editor) -> Iterator[Any]:
        before = self._begin(method, fields)
        value, finish = editor(before)
        yield value
        self._finish(method, fields, before, finish(value))

    def update(self, method: str, fields: Fields, change: Responder) -> Any:
        before = self._begin(method, fields)
        return self._finish(method, fields, before, change(before))

    def _begin(self, method: str, fields: Fields) -> str:
        return str(self.call(method.replace(".", ".begin_"), fields))

    def _finish(self, method: str, fields: Fields, before: str, after: str) -> Any:
        fields = {**fields, "before": before, "after": Encoded(after)}
        return self.call(method.replace(".", ".end_"), fields)

    def _current_worker(self) -> WorkerThread:
        if self._worker is None:
            raise usage("the transaction or snapshot has ended", "use it only inside its block")
        return self._worker
