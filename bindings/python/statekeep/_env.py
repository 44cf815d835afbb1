"""The variables that an app's layers give."""

import os
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, cast

from ._channel import Channel
from ._json import Fields
from .types import EnvFile, Explanation, Problem


class Env(Mapping[str, str]):
    """A snapshot of every variable, the process's too. Printing it shows no value."""

    def __init__(self, app: Channel, process: Mapping[str, str], fields: Fields) -> None:
        self._channel = app.sibling()
        # It is never changed, so a forked child can go on using it.
        self._session = self._channel.session
        files = fields.get("files")
        if isinstance(files, (list, tuple)):
            files = [os.fspath(it) if isinstance(it, os.PathLike) else it for it in files]
        self._call("env.load", **{**fields, "files": files})
        # Python's own strings keep the bytes of a variable that is not UTF-8.
        keys = (key for key in process if key.isprintable() and self.layer_of(key) == "process")
        self._values: dict[str, str] = {key: process[key] for key in keys} | self._call(
            "env.from_files"
        )

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<statekeep.Env of {len(self)} variables>"

    def pick(self, *keys: str | Iterable[str]) -> str | None:
        """The value of the first of these keys that is not blank, trimmed."""
        return cast(str | None, self._call("env.pick", keys=_flat(keys)))

    def require(self, *keys: str | Iterable[str]) -> str:
        """As `pick`, except that without a value a `NotFoundError` says why there is none."""
        return cast(str, self._call("env.require", keys=_flat(keys)))

    def flag(self, key: str, default: bool = False) -> bool:
        """True for `1`, `true`, `yes`, `y` and `on`, and `default` if the key is unset or blank."""
        return cast(bool, self._call("env.flag", key=key, default=default))

    def explain(self, key: str, *, reveal: bool = False) -> Explanation:
        """Every value that the key could have had, masked, and every file that was consulted."""
        return cast(Explanation, self._call("env.explain", key=key, reveal=reveal))

    def layer_of(self, key: str) -> str | None:
        """The name of the layer whose value is in use."""
        return cast(str | None, self._call("env.layer_of", key=key))

    def file_values(self) -> dict[str, str]:
        """The keys that files define, each with the value in use, which may be the process's."""
        return cast(dict[str, str], self._call("env.values"))

    def files(self) -> list[EnvFile]:
        """The files that were consulted, highest first, missing ones too."""
        return cast(list[EnvFile], self._call("env.files"))

    def warnings(self) -> list[Problem]:
        """What was skipped, blocked, or read in a way that the writer may not have meant."""
        return cast(list[Problem], self._call("env.warnings"))

    def check_required(self) -> "Env":
        """Raises `InvalidError` if a key that the manifest requires has no value."""
        self._call("env.check_required")
        return self

    def apply(self, target: MutableMapping[str, str] | None = None) -> "Env":
        """Sets the variables whose values come from files, in `os.environ` or in `target`."""
        (os.environ if target is None else target).update(self._call("env.from_files"))
        return self

    def _call(self, method: str, **fields: object) -> Any:
        return self._channel.direct(method, fields, self._session)


def _flat(keys: Iterable[object]) -> list[object]:
    nested = (it if isinstance(it, Iterable) and not isinstance(it, str) else [it] for it in keys)
    return [key for some in nested for key in some]
