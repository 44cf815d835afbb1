"""pytest finds this plugin by itself once the package is installed."""

from collections.abc import Iterator

import pytest

from ._sandbox import Sandbox


@pytest.fixture
def statekeep_sandbox() -> Iterator[Sandbox]:
    """A throwaway home for one test. Give it to an app as `sandbox`."""
    with Sandbox() as sandbox:
        yield sandbox
