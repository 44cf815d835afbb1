"""What a forked child must let go of."""

import os
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

_directories: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def note_open(handle: object, directory: str) -> None:
    _directories[handle] = directory


def _close_inherited_locks() -> None:
    """A lock lasts while any process has its open file, so a child would keep a dead parent's."""
    locks = set()
    for directory in set(_directories.values()):
        own = Path(directory, ".statekeep")
        with suppress(OSError):
            locks |= {_identity(it.stat()) for it in (*own.glob("*.lock"), *own.glob("locks/*"))}
    if not locks:
        return
    # The numbers stay taken, since the inherited handles still hold them.
    with suppress(OSError), open(os.devnull, "rb") as nothing:
        for descriptor in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                if _identity(os.fstat(descriptor)) in locks:
                    os.dup2(nothing.fileno(), descriptor, inheritable=False)


def _identity(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_dev, stat.st_ino


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_locks)
