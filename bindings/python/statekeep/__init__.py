"""An app's local state with the guarantees of a database, in files that people can open.

Start at `open` or `load_env`. The shapes of results are in `statekeep.types`, and
`statekeep.aio` has all of it for asyncio.
"""

from typing import TYPE_CHECKING

from . import types
from ._agents import Agents, Envelope, KitList, Projects
from ._app import App, inspect, load_env, open, parse_env, standalone
from ._backups import Backups
from ._collection import Collection, Items
from ._document import Document, Watch
from ._env import Env
from ._errors import (
    ConflictError,
    DamagedError,
    Error,
    InvalidError,
    LockTimeoutError,
    NotFoundError,
    RefusedError,
    StatekeepWarning,
    StorageError,
    UsageError,
)
from ._file import PlainFile
from ._log import Log, Records
from ._remote import Remote, Watcher
from ._sandbox import Sandbox, sandbox
from ._store import Claim, Store
from ._transaction import Snapshot, Transaction

if TYPE_CHECKING:
    from . import aio as aio
else:

    def __getattr__(name: str) -> object:
        # Importing asyncio takes longer than importing all the rest.
        if name != "aio":
            raise AttributeError(f"module 'statekeep' has no attribute {name!r}")
        return __import__("statekeep.aio", fromlist=["open"])


__all__ = [
    "Agents",
    "App",
    "Backups",
    "Claim",
    "Collection",
    "ConflictError",
    "DamagedError",
    "Document",
    "Env",
    "Envelope",
    "Error",
    "InvalidError",
    "Items",
    "KitList",
    "LockTimeoutError",
    "Log",
    "NotFoundError",
    "PlainFile",
    "Projects",
    "Records",
    "RefusedError",
    "Remote",
    "Sandbox",
    "Snapshot",
    "StatekeepWarning",
    "StorageError",
    "Store",
    "Transaction",
    "UsageError",
    "Watch",
    "Watcher",
    "inspect",
    "load_env",
    "open",
    "parse_env",
    "sandbox",
    "standalone",
    "types",
]
