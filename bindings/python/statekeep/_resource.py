"""What the bridge holds for the app until it is closed or dropped."""

import os
import weakref
from typing import Any, TypeVar

from ._channel import StoreChannel
from ._errors import UsageError
from ._json import Fields
from ._ticks import Pause

R = TypeVar("R", bound="Resource")


class Resource:
    def __init__(self, channel: StoreChannel, method: str, fields: Fields) -> None:
        self._channel = channel
        self._fields = {"name": fields.get("name"), "id": channel.call(method, fields)}
        self._pause = Pause(channel.ticks)
        held = (channel, self._fields, self._pause, os.getpid())
        self._release = weakref.finalize(self, _release, *held)

    @property
    def _is_open(self) -> bool:
        return self._release.alive

    def close(self) -> None:
        """Ends it. Any thread may call this, also while another is waiting for more."""
        self._release()

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _poll(self, method: str, ends_with_store: bool, **fields: object) -> Any:
        """Gives `None` once it is closed."""
        # A standalone file's session still answers after it was closed.
        if ends_with_store and self._channel.is_closed:
            self.close()
            return None
        try:
            return self._channel.call(method, {**self._fields, **fields})
        except UsageError:
            if self._is_open and not (ends_with_store and self._channel.is_closed):
                raise
            self.close()
            return None


def _release(channel: StoreChannel, fields: Fields, pause: Pause, process: int) -> None:
    if process == os.getpid():
        pause.end()
        channel.direct("store.release", fields)
