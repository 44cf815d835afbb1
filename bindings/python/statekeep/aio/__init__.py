"""statekeep for asyncio. Its event loop never waits for a lock or a sync.

Each class has the methods of its namesake in `statekeep`. Use `await` for a call, `async with` for
a block or a lock, and `async for` for a reader or a watch. Errors and results are the same.
"""

from ._agents import Agents, Envelope, KitList, Projects
from ._app import App, Backups, inspect, load_env, open, standalone
from ._content import Collection, Document, Items, Log, PlainFile
from ._remote import Remote, Watcher
from ._store import Claim, Store
from ._streams import Records, Watch
from ._transaction import Snapshot, Transaction

__all__ = [
    "Agents",
    "App",
    "Backups",
    "Claim",
    "Collection",
    "Document",
    "Envelope",
    "Items",
    "KitList",
    "Log",
    "PlainFile",
    "Projects",
    "Records",
    "Remote",
    "Snapshot",
    "Store",
    "Transaction",
    "Watch",
    "Watcher",
    "inspect",
    "load_env",
    "open",
    "standalone",
]
