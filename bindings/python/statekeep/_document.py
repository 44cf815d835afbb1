"""Documents, and watches on them."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from types import EllipsisType
from typing import Any, Generic, TypeAlias, TypeVar, cast, overload

from ._callbacks import Editor, Responder, editable, updater
from ._channel import StoreChannel
from ._errors import InvalidError, MissingKeyError, StatekeepWarning, usage
from ._json import Encoded, Fields, data
from ._models import DocumentModel, encode
from ._resource import Resource
from .types import HistoryEntry, KeyPath, Provenance, Quarantined, Remark, View, Written

T = TypeVar("T")

Expected: TypeAlias = str | EllipsisType | None


def expecting(revision: Expected) -> Fields:
    return {"if_revision": None if revision is ... else data(revision)}


class Document(Generic[T]):
    """One JSON, JSON5, TOML or YAML file. A `KeyPath` names one value in it.

    Reads are cached, see outside edits, and give a fresh copy. A write is durable when it returns,
    and leaves the bytes that it does not concern alone. One that fails changes nothing, unless its
    code is `outcome_unknown`. With `if_revision`, it is a `ConflictError` unless the file is at
    that revision, or for `None` is absent.

    With a model, reads give its instances, and a write must fit it. The file keeps the keys that
    the model does not know, and a stored value that does not fit gives way to its default.
    """

    def __init__(
        self, channel: StoreChannel, name: str, layer: str | None = None, model: object = None
    ) -> None:
        self._channel = channel
        self._address: Fields = {"name": name, "layer": layer}
        self._fields: Fields = self._address
        described = self._call("describe")
        self.name: str = described["name"]
        self.path: str = described["path"]
        self.secret: bool = described["secret"]
        self._model = None
        if model is not None:
            self._model = DocumentModel(model, channel, described, self._address)
            # Writes and transactions name the model's validator. A plain read has no use for it.
            self._fields = {**self._address, "validator": self._model.validator}

    def __repr__(self) -> str:
        return f"<statekeep.Document {self.path!r}>"

    @overload
    def get(self) -> T: ...
    @overload
    def get(self, path: KeyPath, default: object = None) -> Any: ...
    def get(self, path: KeyPath | None = None, default: object = None) -> Any:
        """The value at `path`, else `default`. Or the whole value, over its defaults.

        With no file and no defaults, the whole value is a `NotFoundError`.
        """
        if self._model:
            return self._model.get(self._call, path, default)
        return self._channel.call("document.get", {**self._fields, "path": path}, default=default)

    def __getitem__(self, path: KeyPath) -> Any:
        if (value := self.get(path, ...)) is ...:
            hint = "use get(path, default) where it may be missing"
            message = f"there is no value at {path!r}"
            raise MissingKeyError(message, code="not_found", hint=hint, path=self.path)
        return value

    def __setitem__(self, path: KeyPath, value: object) -> None:
        self.set(path, value)

    def __delitem__(self, path: KeyPath) -> None:
        if not self.unset(path)["changed"]:
            raise MissingKeyError(
                f"nothing is stored at {path!r}", code="not_found", path=self.path
            )

    # Python would otherwise iterate by asking for 0, 1, 2 and so on.
    __iter__ = None

    def has(self, path: KeyPath) -> bool:
        """Whether there is a value at `path`, if only a default or `null`."""
        return self.get(path, ...) is not ...

    def __contains__(self, path: KeyPath) -> bool:
        return self.has(path)

    def exists(self) -> bool:
        """Whether there is a file, damaged or not."""
        return cast(bool, self._call("exists"))

    def view(self, revision: str | None = None) -> View:
        """The value with its revision and its problems: now, or at a revision of the history."""
        return self._view(self._call("view", **self._fields, revision=revision))

    def explain(self, path: KeyPath) -> Provenance:
        """What each layer and the defaults have at `path`, highest first, and which is used."""
        return cast(Provenance, self._call("explain", path=path))

    def layer(self, name: str) -> "Document[T]":
        """A handle that reads and writes only this one of the manifest's `layers`.

        It reads all of that file, guarded or not, so use it to edit settings and not to act on
        them. It has no model, as a layer is only a part of the value.
        """
        if not isinstance(name, str):
            raise usage("name must be a string")
        return Document(self._channel, cast(str, self._fields["name"]), name)

    def text(self) -> str | None:
        """The file's text, with its comments, damaged or not."""
        return cast(str | None, self._call("text"))

    def check_text(self, text: str) -> list[Remark]:
        """What `put_text` would find in this text, and where. Only an error refuses it."""
        return cast(list[Remark], self._call("check_text", **self._fields, text=text))

    def history(self) -> list[HistoryEntry]:
        """The last 50 revisions, newest first."""
        return cast(list[HistoryEntry], self._call("history"))

    def diff(self, from_: str | None = None, to: str | None = None) -> str:
        """A unified diff. By default it runs from the previous revision to the file as it is."""
        return cast(str, self._call("diff", **{"from": from_, "to": to})["diff"])

    def quarantined(self) -> list[Quarantined]:
        """The copies of this document's damaged bytes, newest first."""
        return cast(list[Quarantined], self._call("quarantined"))

    def watch(self) -> "Watch":
        """The changes from now on, whoever makes them."""
        return Watch(self._channel, self._address, self._view)

    def set(self, path: KeyPath, value: object, *, if_revision: Expected = ...) -> Written:
        """Stores `value` at `path`, even if it equals the default, and creates missing parents."""
        return self._write("set", if_revision, path=path, value=self._data(value))

    def unset(self, path: KeyPath, *, if_revision: Expected = ...) -> Written:
        """Removes the stored value at `path`, so that its default shows again."""
        return self._write("unset", if_revision, path=path)

    def increment(self, path: KeyPath, by: float = 1, *, if_revision: Expected = ...) -> Written:
        """Adds to the number at `path`, exactly. A missing one counts as 0."""
        return self._write("increment", if_revision, path=path, value=data(by))

    def edit(self, *, if_revision: Expected = ...) -> AbstractContextManager[T]:
        """Gives the value to a `with` block while other writers wait, and stores the difference.

        If the block raises, nothing is written.
        """
        return self._channel.edit("document.update", self._expecting(if_revision), self._editor)

    def update(self, change: Callable[[T], object], *, if_revision: Expected = ...) -> Written:
        """As `edit`, with a function that alters the value or returns a replacement."""
        fields = self._expecting(if_revision)
        return cast(Written, self._channel.update("document.update", fields, self._updater(change)))

    def put(self, value: T, *, if_revision: Expected = ...) -> Written:
        """Replaces the whole value. This works on a damaged file too, which goes to quarantine."""
        return self._write("put", if_revision, value=self._data(value))

    def put_text(self, text: str, *, if_revision: Expected = ...) -> Written:
        """Replaces the file with exactly this text, comments and all, once it is found valid."""
        return self._write("put_text", if_revision, text=text)

    def merge(self, patch: Mapping[str, object], *, if_revision: Expected = ...) -> Written:
        """Applies a JSON Merge Patch: objects merge, and `None` removes a key."""
        return self._write("merge", if_revision, value=self._data(patch))

    def patch(
        self, operations: Sequence[Mapping[str, object]], *, if_revision: Expected = ...
    ) -> Written:
        """Applies a JSON Patch, whole or not at all. A failed `test` is a `ConflictError`."""
        return self._write("patch", if_revision, value=self._data(operations))

    def remove(self, *, if_revision: Expected = ...) -> Written:
        """Removes the file. Its history stays, so `undo` brings it back."""
        return self._write("remove", if_revision)

    def undo(self, *, if_revision: Expected = ...) -> Written:
        """Goes back one revision. Repeating it walks further back, until a `NotFoundError`."""
        return self._write("undo", if_revision)

    def revert(self, revision: str, *, if_revision: Expected = ...) -> Written:
        """Writes the bytes of an earlier revision again."""
        return self._write("revert", if_revision, revision=revision)

    def rename(self, to: str) -> None:
        """Gives the document the name `to`, which must be free. This handle keeps the old name."""
        self._call("rename", to=to)

    def copy(self, to: str) -> None:
        """Copies the document to `to`, which must be free."""
        self._call("copy", to=to)

    def _expecting(self, revision: Expected) -> Fields:
        return {**self._fields, **expecting(revision)}

    def _write(self, verb: str, if_revision: Expected, **fields: object) -> Written:
        address = self._expecting(if_revision)
        if self._model:
            verb, fields = self._model.storable(self._call, verb, fields)
        if change := self._model and self._model.instead(self._call, verb, fields):
            return cast(Written, self._channel.update("document.update", address, change))
        return cast(Written, self._call(verb, **address, **fields))

    def _call(self, verb: str, /, **fields: object) -> Any:
        return self._channel.call(f"document.{verb}", {**self._address, **fields})

    def _data(self, value: object) -> Encoded:
        return encode(value) if self._model else data(value)

    @property
    def _editor(self) -> Editor:
        return self._model.edit if self._model else editable

    def _updater(self, change: Callable[[Any], object]) -> Responder:
        return updater(change, self._model.changed if self._model else None)

    def _view(self, shown: dict[str, Any]) -> View:
        return cast(View, {"value": None, **(self._model.shown(shown) if self._model else shown)})


class Watch(Resource, Iterator[View]):
    """Waits for each change, until it or its store is closed.

    Quick changes may arrive as one, and the last always arrives. Damage is a warning.
    """

    def __init__(self, channel: StoreChannel, fields: Fields, view: Callable[[Any], View]) -> None:
        super().__init__(channel, "document.watch", fields)
        self._view = view

    def wait(self, timeout: float | None = None) -> View | None:
        """The document after its next change, or `None` after `timeout` seconds or `close`."""
        deadline = time.monotonic() + seconds(timeout, math.inf)
        while (view := self._look()) is None:
            left = deadline - time.monotonic()
            if left <= 0 or not self._is_open:
                return None
            self._pause.wait(left)
        return view

    def _look(self) -> View | None:
        shown = self._poll("document.next_change", ends_with_store=True)
        try:
            return None if shown is None else self._view(shown)
        except InvalidError as misfit:
            # An outside edit must not end the watch.
            warning = StatekeepWarning(misfit.message, misfit.code, misfit.hint, misfit.path)
            self._channel.context.warn(warning)
            return None

    def __next__(self) -> View:
        if (view := self.wait()) is None:
            raise StopIteration
        return view


def seconds(timeout: float | None, default: float) -> float:
    if timeout is not None and not (isinstance(timeout, (int, float)) and timeout >= 0):
        raise usage("timeout must be a number, 0 or more")
    return default if timeout is None else timeout
