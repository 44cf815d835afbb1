"""What the bridge holds for the app until it is closed or dropped."""

import os
import weakref
from typing import Any, TypeVar

from ._channel import StoreChannel
from ._errors import UsageError
from ._json import Fields

POLL_SECONDS = 0.025
"""Waiting in Python, and not in the bridge, lets Ctrl-C and `close` in."""

R = TypeVar("R", bound="Resource")


class Resource:
    def __init__(self, channel: StoreChannel, method: str, fields: Fields) -> None:
        self._channel = channel
        self._fields = {"name": fields.get("name"), "id": channel.call(method, fields)}
        self._release = weakref.finalize(self, _release, channel, self._fields, os.getpid())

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
        try:
            return self._channel.call(method, {**self._fields, **fields})
        except UsageError:
            if self._is_open and not (ends_with_store and self._channel.is_closed):
                raise
            self.close()
            return None


def _release(channel: StoreChannel, fields: Fields, process: int) -> None:
    if process == os.getpid():
        channel.direct("store.release", fields)
