"""The way in: an app, and the functions that make one on the way to its store or env."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, cast, overload

from ._backups import Backups
from ._call import Context
from ._callbacks import check_callback, separate
from ._channel import Channel, StoreChannel
from ._document import Document
from ._env import Env
from ._errors import StatekeepWarning
from ._exit import open_stores
from ._json import Fields, data
from ._native import Session
from ._remote import Remote
from ._sandbox import Sandbox, variables_of
from ._store import Store
from .types import AppSource, Check, Edited, FilePath, Paths

T = TypeVar("T")

OnWarning: TypeAlias = Callable[[StatekeepWarning], object] | None


class App:
    """Where an app's state lives, and what is in it. Making one touches no directory.

    Args:
        sandbox: For tests: the app sees only this home, working directory and environment.
        dir: The data directory, whatever the variables say.
        config_dir: The config directory, which holds the secrets.
        service: Insists that an option or a variable names the config directory.
        lock_timeout: The seconds to wait for a lock. The default is 30.
        on_warning: Hears what was skipped, repaired or overridden, in place of `warnings.warn`.
    """

    def __init__(
        self,
        app: AppSource,
        *,
        sandbox: Sandbox | None = None,
        dir: FilePath | None = None,
        config_dir: FilePath | None = None,
        service: bool = False,
        lock_timeout: float | None = None,
        on_warning: OnWarning = None,
    ) -> None:
        if on_warning is not None:
            check_callback(on_warning, "on_warning")
        options: dict[str, object] = {
            "dir": dir,
            "config_dir": config_dir,
            "service": service,
            "lock_timeout": lock_timeout,
        }
        self._source = app
        self._variables = dict(os.environ) if sandbox is None else variables_of(sandbox)
        self._options: dict[str, Any] = {**options, "sandbox": sandbox, "on_warning": on_warning}
        if sandbox is not None:
            options |= {"sandbox": sandbox.cwd, "variables": self._variables}
        if isinstance(app, Mapping):
            plain, places, functions = separate(app)
            described: Fields = {"app": data(plain), "functions": places}
        else:
            described, functions = {"app": data(None) if app is None else app}, []
        self._channel = Channel(
            Context(functions, on_warning, 30 if lock_timeout is None else lock_timeout), Session()
        )
        self.name: str = self._channel.direct("app.describe", {**described, **options})

    def __repr__(self) -> str:
        return f"<statekeep.App {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(App, self._source, **self._options), ()

    def paths(self) -> Paths:
        """The data and config directories, and what chose each. They need not exist yet."""
        return cast(Paths, self._channel.direct("app.paths"))

    def env(
        self,
        *,
        files: Sequence[FilePath] = (),
        expand: bool = False,
        override: bool = False,
        project: bool = True,
    ) -> Env:
        """Reads the variables from the process and the `.env` files. It changes neither.

        Args:
            files: Reads these files, the first one highest, in place of the app's.
            expand: Expands `${NAME}`, whatever the manifest says.
            override: Lets every file outrank the process.
            project: `False` leaves out the working directory's file.
        """
        fields = {"files": files, "expand": expand, "override": override, "project": project}
        return Env(self._channel, self._variables, fields)

    def open(self) -> Store:
        """Opens the store, creating it or adopting the files that are there."""
        return self._store("app.open")

    def inspect(self) -> Store:
        """Opens the store to read it. The directory may be read-only or missing."""
        return self._store("app.inspect")

    def init(self, id: str | None = None) -> Store:
        """As `open`, and gives a new store this id. It also starts again after a purge."""
        return self._store("app.init", {"id": id})

    def _store(self, method: str, fields: Fields | None = None) -> Store:
        channel = StoreChannel(self._channel, method, fields)
        open_stores.add(channel)
        reopen = inspect if channel.is_inspected else open
        # Another process may have another working directory, or other variables.
        options = {**self._options, "dir": channel.dir}
        if options["config_dir"] is not None:
            options["config_dir"] = self.paths()["config"]["path"]
        return Store(channel, functools.partial(reopen, self._source, **options))

    def backups(
        self, location: FilePath, *, identity: str | None = None, passphrase: str | None = None
    ) -> Backups:
        """The backups in a file, a folder or `s3://bucket/key`. To make one, see `Store.backup`.

        An encrypted one needs its age secret key (`AGE-SECRET-KEY-…`) or its passphrase.
        """
        fields = {"location": location, "identity": identity, "passphrase": passphrase}
        return Backups(self._channel, fields)

    def remote(
        self,
        location: FilePath | None = None,
        *,
        passphrase: str | None = None,
        identity: str | None = None,
        no_encryption: bool = False,
    ) -> Remote:
        """The store's own remote, or the one in a folder or under `s3://bucket/prefix/`.

        A machine needs the passphrase or the age secret key only the first time.
        """
        return Remote(self._channel, location, passphrase, identity, no_encryption)

    def doctor(self, *, fix: bool = False) -> list[Check]:
        """Checks the directories, env and store. With `fix`, it mends what it can without loss."""
        return cast(list[Check], self._channel.call("app.doctor", {"fix": fix}))

    def set_env(
        self, key: str, value: str, *, layer: str | None = None, file: FilePath | None = None
    ) -> Edited:
        """Durably sets a key in a `.env` file: by default, the layer that is marked `edit`."""
        return self._edit("set_env", key=key, value=value, layer=layer, file=file)

    def unset_env(
        self, key: str, *, layer: str | None = None, file: FilePath | None = None
    ) -> Edited:
        """Durably removes a key from a `.env` file."""
        return self._edit("unset_env", key=key, layer=layer, file=file)

    def trust(self, folder: FilePath = ".") -> Edited:
        """Lifts the guard from a project's `.env` and settings, so that they may set anything."""
        return self._edit("trust", folder=folder)

    def untrust(self, folder: FilePath = ".") -> Edited:
        """Guards a project's `.env` again."""
        return self._edit("untrust", folder=folder)

    def _edit(self, verb: str, **fields: object) -> Edited:
        return cast(Edited, self._channel.direct(f"app.{verb}", fields))


def open(
    app: AppSource,
    *,
    sandbox: Sandbox | None = None,
    dir: FilePath | None = None,
    config_dir: FilePath | None = None,
    service: bool = False,
    lock_timeout: float | None = None,
    on_warning: OnWarning = None,
) -> Store:
    """Opens an app's store, creating it or adopting the files that are there. See `App`."""
    return App(**locals()).open()


def inspect(
    app: AppSource,
    *,
    sandbox: Sandbox | None = None,
    dir: FilePath | None = None,
    config_dir: FilePath | None = None,
    service: bool = False,
    lock_timeout: float | None = None,
    on_warning: OnWarning = None,
) -> Store:
    """Opens a store to read it. This creates nothing. See `App`."""
    return App(**locals()).inspect()


@overload
def standalone(
    path: FilePath,
    *,
    sandbox: Sandbox | None = None,
    lock_timeout: float | None = None,
    on_warning: OnWarning = None,
) -> Document[Any]: ...
@overload
def standalone(
    path: FilePath,
    model: type[T],
    *,
    sandbox: Sandbox | None = None,
    lock_timeout: float | None = None,
    on_warning: OnWarning = None,
) -> Document[T]: ...
def standalone(
    path: FilePath,
    model: object = None,
    *,
    sandbox: Sandbox | None = None,
    lock_timeout: float | None = None,
    on_warning: OnWarning = None,
) -> Document[Any]:
    """The file at exactly `path`, as a document that needs no store.

    A write is locked against other statekeep writers, atomic and durable, and leaves nothing
    beside the file. It has no history, renames or copies, and joins no transaction. A `model` is
    as for `Store.document`.
    """
    app = App("statekeep", sandbox=sandbox, lock_timeout=lock_timeout, on_warning=on_warning)
    channel = StoreChannel(app._channel, "app.standalone", {"path": path})
    return Document(channel, os.fspath(path), model=model)


def load_env(
    app: AppSource,
    *,
    sandbox: Sandbox | None = None,
    dir: FilePath | None = None,
    config_dir: FilePath | None = None,
    service: bool = False,
    on_warning: OnWarning = None,
    files: Sequence[FilePath] = (),
    expand: bool = False,
    override: bool = False,
    project: bool = True,
) -> Env:
    """Reads an app's variables from the process and its `.env` files. See `App` and `App.env`."""
    described = App(
        app, sandbox=sandbox, dir=dir, config_dir=config_dir, service=service, on_warning=on_warning
    )
    return described.env(files=files, expand=expand, override=override, project=project)


def parse_env(text: str, *, expand: bool = False, on_warning: OnWarning = None) -> dict[str, str]:
    """The keys and values of one `.env` file's text."""
    channel = App("env", on_warning=on_warning)._channel
    channel.direct("env.parse", {"text": text, "expand": expand})
    for fields in channel.direct("env.warnings") if on_warning else ():
        channel.context.warn(StatekeepWarning(**fields))
    return cast(dict[str, str], channel.direct("env.values"))
