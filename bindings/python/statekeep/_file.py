"""Plain files."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, cast

from ._channel import StoreChannel
from ._document import Expected, expecting
from ._errors import usage
from ._json import Fields
from ._resource import Resource
from .types import Content, HistoryEntry, Written

_CHUNK_BYTES = 1 << 20


class PlainFile:
    """One file of any content, such as `MEMORY.md` or an attachment.

    A write replaces the whole file, and is durable when it returns. It is an `InvalidError` if the
    name is that of a document or a log. `if_revision` is as for a `Document`.
    """

    def __init__(self, channel: StoreChannel, name: str) -> None:
        self._channel = channel
        self._fields: Fields = {"name": name}
        about = self._call("describe")
        self.name: str = about["name"]
        self.path: str = about["path"]
        self.secret: bool = about["secret"]

    def __repr__(self) -> str:
        return f"<statekeep.PlainFile {self.path!r}>"

    def get(self) -> bytes:
        """All the bytes. With no file, it is a `NotFoundError`."""
        return b"".join(self.chunks())

    def text(self) -> str:
        """The content, read as UTF-8."""
        return self.get().decode()

    def chunks(self) -> Iterator[bytes]:
        """The bytes a chunk at a time, from the file as it is when the first is read."""
        with Resource(self._channel, "file.read", self._fields) as reader:
            while chunk := self._channel.call("file.next_chunk", reader._fields):
                yield base64.b64decode(chunk)

    def exists(self) -> bool:
        return cast(bool, self._call("exists"))

    def revision(self) -> str | None:
        """The hash of the bytes, for `if_revision`. `None` if there is no file."""
        return cast(str | None, self._call("revision"))

    def history(self) -> list[HistoryEntry]:
        """The revisions that are kept, newest first."""
        return cast(list[HistoryEntry], self._call("history"))

    def put(
        self, content: Content | BinaryIO | Iterable[Content], *, if_revision: Expected = ...
    ) -> Written:
        """Makes this the file's content. An open file or an iterator needs little memory."""
        pieces, fields = _encoded(content), {**self._fields, **expecting(if_revision)}
        written = self._channel.call("file.put", fields, callback=lambda _: next(pieces, ""))
        return cast(Written, written)

    def remove(self, *, if_revision: Expected = ...) -> Written:
        """Removes the file. Its history stays, so `undo` brings it back."""
        return cast(Written, self._call("remove", **expecting(if_revision)))

    def undo(self, *, if_revision: Expected = ...) -> Written:
        """Goes back one revision. Repeating it walks further back, until a `NotFoundError`."""
        return cast(Written, self._call("undo", **expecting(if_revision)))

    def rename(self, to: str) -> None:
        """Gives the file the name `to`, which must be free. This handle keeps the old name."""
        self._call("rename", to=to)

    def copy(self, to: str) -> None:
        """Copies the file to `to`, which must be free."""
        self._call("copy", to=to)

    def _call(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"file.{verb}", {**self._fields, **fields})


def bytes_of(content: object) -> bytes:
    if isinstance(content, (bytes, bytearray, memoryview)):
        return bytes(content)
    if not isinstance(content, str):
        raise usage(f"a file's content must be bytes or a string, not {type(content).__name__}")
    try:
        return content.encode()
    except UnicodeEncodeError:
        raise usage("the text has half a surrogate pair", "encode it yourself") from None


def _chunks_of(content: object) -> Iterator[object]:
    if hasattr(content, "read"):
        # Iterating over a file gives lines, and a binary file's may be of any length.
        while (chunk := content.read(_CHUNK_BYTES)) not in (b"", ""):
            yield chunk
    elif isinstance(content, (str, bytes, bytearray, memoryview, Mapping)):
        yield content
    else:
        yield from content if isinstance(content, Iterable) else [content]


def _encoded(content: object) -> Iterator[str]:
    for chunk in map(bytes_of, _chunks_of(content)):
        for at in range(0, len(chunk), _CHUNK_BYTES):
            yield base64.b64encode(chunk[at : at + _CHUNK_BYTES]).decode()
