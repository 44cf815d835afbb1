"""A process that ends checkpoints its open stores, which Python may never drop."""

import atexit
from typing import Protocol
from weakref import WeakSet


class _Open(Protocol):
    def before_exit(self) -> None: ...


open_stores: WeakSet[_Open] = WeakSet()


@atexit.register
def _checkpoint_all() -> None:
    for store in list(open_stores):
        store.before_exit()
