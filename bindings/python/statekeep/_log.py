"""Logs, and their readers."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, Literal, TypeVar, cast, overload

from ._channel import StoreChannel
from ._errors import usage
from ._instances import conditions
from ._json import Encoded, Fields, data
from ._models import RecordModel, encode
from ._resource import Resource
from .types import Appended, Deleted, Packed, Positioned, Pruned, Repaired, Verification, Where

_CHUNK_LENGTH = 256 << 10

T = TypeVar("T")


class Log(Generic[T]):
    """One append-only JSON Lines file, plus its sealed segments. Without a file it is empty.

    Readers skip damage, and report it as warnings. With a model, they give its instances, and skip
    a record that does not fit it likewise.
    """

    def __init__(self, channel: StoreChannel, name: str, model: object = None) -> None:
        self._channel = channel
        self._fields: Fields = {"name": name}
        described = self._call("describe")
        self.name: str = described["name"]
        self.path: str = described["path"]
        self._model = None if model is None else RecordModel(model, channel, self.path)

    def __repr__(self) -> str:
        return f"<statekeep.Log {self.path!r}>"

    def append(self, record: T, *, buffered: bool = False) -> Appended:
        """Appends a record, which is durable when this returns. Threads share their syncs.

        With `buffered` the record survives a kill, and a power cut may drop it until the next
        flush. In a log with an `id`, an exact retry is a duplicate, and other content is a
        `ConflictError`.
        """
        if not isinstance(buffered, bool):
            raise usage("buffered must be a boolean")
        verb = "append_buffered" if buffered else "append"
        return cast(Appended, self._call(verb, record=self._data(record)))

    def append_all(self, records: Iterable[T]) -> Appended:
        """Appends all the records or none, in constant memory."""
        if not isinstance(records, Iterable) or isinstance(records, (str, bytes, Mapping)):
            raise usage("records must be a list, or another iterable of records")
        rest = map(self._data, records)
        appended = self._channel.call(
            "log.append_stream", self._fields, callback=lambda _: _next_chunk(rest)
        )
        return cast(Appended, appended)

    def get(self, id: object) -> T | None:
        """The record with this id, found through the index. The log must declare an `id`."""
        record = self._call("get", id=self._id(id))
        return cast(
            "T | None", self._model.read(record) if self._model and record is not None else record
        )

    def __len__(self) -> int:
        # `list(log)` asks for this too, and then its reader gives the same warnings.
        return cast(int, self._channel.call("log.count", self._fields, warns=False)["count"])

    def __bool__(self) -> bool:
        """A handle is true even if its log is empty."""
        return True

    def count(
        self, where: Where | None = None, *, after: str | None = None, before: str | None = None
    ) -> int:
        where = self._where(where)
        return cast(int, self._call("count", where=where, after=after, before=before)["count"])

    @overload
    def read(
        self,
        where: Where | None = None,
        *,
        after: str | None = None,
        before: str | None = None,
        tail: int | None = None,
        limit: int | None = None,
        newest_first: bool = False,
        follow: bool = False,
        cursors: Literal[False] = False,
    ) -> "Records[T]": ...
    @overload
    def read(
        self,
        where: Where | None = None,
        *,
        after: str | None = None,
        before: str | None = None,
        tail: int | None = None,
        limit: int | None = None,
        newest_first: bool = False,
        follow: bool = False,
        cursors: Literal[True],
    ) -> "Records[Positioned]": ...
    def read(
        self,
        where: Where | None = None,
        *,
        after: str | None = None,
        before: str | None = None,
        tail: int | None = None,
        limit: int | None = None,
        newest_first: bool = False,
        follow: bool = False,
        cursors: bool = False,
    ) -> "Records[Any]":
        """Streams records from the log as it is now.

        The cursors `after` and `before` bound the range, `where` picks in it, `tail` keeps the
        last so many, and `limit` ends. `follow` waits for more, from any process, until the reader
        or the store is closed. `cursors` gives each record with its cursor.
        """
        where = self._where(where)
        query = {key: value for key, value in locals().items() if key != "self"}
        return Records(self._channel, {**self._fields, **query}, model=self._model)

    def __iter__(self) -> "Records[T]":
        return self.read()

    def exists(self) -> bool:
        """Whether the log has a file, if only an empty one."""
        return bool(self.paths())

    def paths(self) -> list[str]:
        """The log's files as they are now, oldest first, for a tool such as DuckDB or polars."""
        return cast(list[str], self._call("paths"))

    def verify(self) -> Verification:
        """Checks every line, and compares the files with what statekeep wrote."""
        return cast(Verification, self._call("verify"))

    def prune(self, *, keep_segments: int | None = None) -> Pruned:
        """Removes sealed segments: those past `retain_days`, and all but `keep_segments`."""
        return cast(Pruned, self._call("prune", keep_segments=keep_segments))

    def pack(self) -> Packed:
        """Compresses the log to `NAME.jsonl.zst`. It reads as before, and a change unpacks it."""
        return cast(Packed, self._call("pack"))

    def repair(self) -> Repaired:
        """Rewrites the log without its damaged lines, which go to quarantine."""
        return cast(Repaired, self._call("repair"))

    def delete(self, where: Where) -> Deleted:
        """Removes the records that meet `where`, for good. Appends go on meanwhile."""
        return cast(Deleted, self._call("delete", where=self._where(where)))

    def replace(self, id: object, record: T) -> None:
        """Puts `record` in the place of the one with this id, or else is a `NotFoundError`."""
        self._call("replace", id=self._id(id), record=self._data(record, id))

    def rename(self, to: str) -> None:
        """Gives the log the name `to`, which must be free. This handle keeps the old name."""
        self._call("rename", to=to)

    def copy(self, to: str) -> None:
        """Copies the log to `to`, which must be free."""
        self._call("copy", to=to)

    def remove(self) -> None:
        """Removes the log, with all its segments."""
        self._call("remove")

    def _id(self, id: object) -> Encoded:
        return encode(id) if self._model else data(id)

    def _where(self, where: Where | None) -> Any:
        return conditions(where) if self._model else where

    def _data(self, record: object, replaces: object = None) -> Encoded:
        if not self._model:
            return data(record)
        old = None if replaces is None else self._call("get", id=encode(replaces))
        return self._model.encode(record, old)

    def _call(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"log.{verb}", {**self._fields, **fields})


class Records(Resource, Iterator[T]):
    """A reader. Its files close at its end, or when it is closed or dropped."""

    def __init__(
        self,
        channel: StoreChannel,
        query: Fields,
        method: str = "log.read",
        model: RecordModel | None = None,
        interval: float = 0,
    ) -> None:
        """An `interval` is the least time between two pages, where each has all that is new."""
        super().__init__(channel, method, query)
        self._next_page = f"{method.partition('.')[0]}.next_page"
        self._follows = query.get("follow") is True
        self._with_cursors = query.get("cursors")
        self._model = model
        self._interval = interval
        self._is_caught_up = False
        self._page: deque[T] = deque()

    def __next__(self) -> T:
        while self._is_open:
            if self._page:
                return self._page.popleft()
            if self._is_caught_up:
                time.sleep(self._interval)
                self._pause.wait(math.inf)
            self._load()
        raise StopIteration

    def _load(self) -> None:
        """Fetches a page, which is empty while a followed log is quiet."""
        page = self._poll(self._next_page, self._follows, cursors=self._with_cursors)
        if page is None:
            self.close()
        else:
            self._page.extend(self._model.page(page, self._with_cursors) if self._model else page)
        self._is_caught_up = page == [] or self._interval > 0


def _next_chunk(records: Iterator[str]) -> str:
    lines, length = [], 0
    for record in records:
        lines.append(record + "\n")
        length += len(lines[-1])
        if length >= _CHUNK_LENGTH:
            break
    return "".join(lines)
