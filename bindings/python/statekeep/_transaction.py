"""What a `with` block of a transaction or a snapshot is given."""

from __future__ import annotations

import base64
import builtins
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar, cast

from ._callbacks import editable, updater
from ._collection import Collection, Items
from ._document import Document
from ._errors import usage
from ._file import PlainFile, bytes_of
from ._json import data
from ._log import Log, Records
from ._models import Reader, encode
from ._scope import Scope
from .types import Appended, Commit, Content, KeyPath, Where

T = TypeVar("T")

Entry: TypeAlias = Document[Any] | Log[Any] | PlainFile | str
"""What can be removed, renamed or copied. A name is a log's if it ends in `.jsonl`."""


def _subject_of(entry: object) -> str:
    kinds = ((Log, "log"), (PlainFile, "file"), (str, "named"))
    return next((subject for kind, subject in kinds if isinstance(entry, kind)), "document")


class _Reads:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def get(
        self, document: Document[Any] | str, path: KeyPath | None = None, default: object = None
    ) -> Any:
        if isinstance(document, Document) and document._model:
            return document._model.get(self._reader(document), path, default)
        fields = {**self._scope.address(document), "path": path}
        return self._scope.call("document.get", fields, default=default)

    def exists(self, document: Document[Any] | str) -> bool:
        return cast(bool, self._call("document.exists", document))

    def _reader(self, document: object) -> Reader:
        return lambda verb, /, **fields: self._call(f"document.{verb}", document, **fields)

    def _call(self, method: str, target: object, **fields: object) -> Any:
        return self._scope.call(method, {**self._scope.address(target), **fields})


class Transaction(_Reads):
    """Changes to any documents, logs and files of one store, applied together or not at all.

    Each method acts as the one of the same name on the document, log or file, which is given by
    handle or by name. Reads see the transaction's own changes. A call that raises leaves the
    transaction as it was, and validation comes at the end.
    """

    _result: Commit | None = None

    @property
    def result(self) -> Commit:
        """What was committed, once the block has ended."""
        if self._result is None:
            raise usage("the transaction has not been committed", "ask after its block")
        return self._result

    def set(self, document: Document[Any] | str, path: KeyPath, value: object) -> None:
        self._write("set", document, value, path=path)

    def unset(self, document: Document[Any] | str, path: KeyPath) -> None:
        self._call("document.unset", document, path=path)

    def increment(self, document: Document[Any] | str, path: KeyPath, by: float = 1) -> None:
        self._write("increment", document, by, path=path)

    def edit(self, document: Document[T] | str) -> AbstractContextManager[T]:
        editor = document._editor if isinstance(document, Document) else editable
        return self._scope.edit("document.update", self._scope.address(document), editor)

    def update(self, document: Document[T] | str, change: Callable[[T], object]) -> None:
        respond = document._updater(change) if isinstance(document, Document) else updater(change)
        self._scope.update("document.update", self._scope.address(document), respond)

    def put(self, document: Document[T] | str, value: T) -> None:
        self._write("put", document, value)

    def merge(self, document: Document[Any] | str, patch: Mapping[str, object]) -> None:
        self._write("merge", document, patch)

    def patch(
        self, document: Document[Any] | str, operations: Sequence[Mapping[str, object]]
    ) -> None:
        self._write("patch", document, operations)

    def test(self, document: Document[Any] | str, path: KeyPath, value: object) -> None:
        """Changes nothing, and is a `ConflictError` unless the value at `path` equals `value`."""
        self._write("test", document, value, path=path)

    def remove(self, document: Entry) -> None:
        self._call(f"{_subject_of(document)}.remove", document)

    def rename(self, entry: Entry, to: str) -> None:
        self._call(f"{_subject_of(entry)}.rename", entry, to=to)

    def copy(self, entry: Entry, to: str) -> None:
        self._call(f"{_subject_of(entry)}.copy", entry, to=to)

    def get_file(self, file: PlainFile | str) -> bytes | None:
        encoded = self._call("file.get", file)
        return None if encoded is None else base64.b64decode(encoded)

    def put_file(self, file: PlainFile | str, content: Content) -> None:
        self._call("file.put", file, base64=base64.b64encode(bytes_of(content)).decode())

    def delete_records(self, log: Log[Any] | str, where: Where) -> None:
        self._call("log.delete", log, where=log._where(where) if isinstance(log, Log) else where)

    def replace_record(self, log: Log[T] | str, id: object, record: T) -> None:
        texts = (
            (log._id(id), log._data(record, id))
            if isinstance(log, Log)
            else (data(id), data(record))
        )
        self._call("log.replace", log, id=texts[0], record=texts[1])

    def once(self, key: str, request: object = None) -> bool:
        """Applies the transaction once for `key`.

        If it gives `True`, the key was committed before, and nothing is applied now. The same key
        with another `request` is a `ConflictError`.
        """
        return cast(bool, self._scope.call("store.once", {"key": key, "request": data(request)}))

    def append(self, log: Log[T] | str, record: T) -> Appended:
        """If all of a transaction's records are exact retries, nothing in it is applied again."""
        text = log._data(record) if isinstance(log, Log) else data(record)
        return cast(Appended, self._call("log.append", log, record=text))

    def items(self, collection: Collection[T] | str) -> Items[T]:
        return Items(self._scope, self._scope.address(collection))

    def _write(self, verb: str, document: object, value: object, **fields: object) -> None:
        model = document._model if isinstance(document, Document) else None
        fields["value"] = encode(value) if model else data(value)
        if model:
            verb, fields = model.storable(self._reader(document), verb, fields)
        if change := model and model.instead(self._reader(document), verb, fields):
            self._scope.update("document.update", self._scope.address(document), change)
        else:
            self._call(f"document.{verb}", document, **fields)


class Snapshot(_Reads):
    """One moment of a store. While it lasts, plain reads through any handle see that moment too."""

    def list(self, collection: Collection[T] | str) -> builtins.list[T]:
        return cast(list[T], self._call("collection.list", collection))

    def read(self, log: Log[T] | str, where: Where | None = None, **query: Any) -> Records[T]:
        """As `Log.read`. The reader ends where the log does now, so it can be read later."""
        name = cast(str, self._scope.address(log)["name"])
        model = log._model.kind if isinstance(log, Log) and log._model else None
        return cast("Records[T]", Log(self._scope.channel, name, model).read(where, **query))
