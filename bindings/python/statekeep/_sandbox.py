"""A throwaway home for tests."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ._errors import usage


class Sandbox:
    """A temporary home, working directory and environment. An app in it sees none of the process's.

    It changes nothing in the process, so tests that each have one may run at the same time.
    """

    def __init__(self, *, variables: Mapping[str, str] | None = None) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="statekeep-")).resolve()
        self.home: Path = self._root / "home"
        self.cwd: Path = self._root / "cwd"
        self.home.mkdir()
        self.cwd.mkdir()
        self._variables = {"HOME": str(self.home), **(variables or {})}

    def __repr__(self) -> str:
        return f"<statekeep.Sandbox {str(self._root)!r}>"

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Removes the sandbox with all that is in it. Close its stores first."""
        if self._root.exists():
            shutil.rmtree(self._root)


def sandbox(*, variables: Mapping[str, str] | None = None) -> Sandbox:
    """Makes a throwaway home for a test, with these variables. Give it to an app as `sandbox`."""
    return Sandbox(variables=variables)


def variables_of(given: object) -> dict[str, str]:
    if not isinstance(given, Sandbox):
        raise usage("sandbox must be what sandbox() returns")
    if not given._root.exists():
        raise usage("the sandbox is closed", "make a new one")
    return given._variables
