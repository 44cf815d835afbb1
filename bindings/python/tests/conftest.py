"""A scratch home for each test, and real processes to run beside it."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

import statekeep


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update({k: saved[k] for k in ("PATH", "PYTHONPATH", "STATEKEEP_BIN") if k in saved})
    os.environ["HOME"] = str(tmp_path)
    if os.name == "nt":
        os.environ["USERPROFILE"] = str(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    os.environ.clear()
    os.environ.update(saved)


@pytest.fixture
def opened():
    """Opens the app `test`, with these keys in its manifest."""
    with ExitStack() as stores:

        def opened(manifest=None, **options):
            options.setdefault("lock_timeout", 10)
            store = statekeep.open({"name": "test", **(manifest or {})}, **options)
            return stores.enter_context(store)

        yield opened


@pytest.fixture
def store(opened):
    return opened()


@pytest.fixture
def start():
    """Runs code in another process, in which `store` is open."""
    with ExitStack() as children:

        def start(code):
            opening = "import os, sys, statekeep\nstore = statekeep.open('test')\n"
            command = [sys.executable, "-u", "-c", opening + code]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            child = children.enter_context(subprocess.Popen(command, **pipes))
            children.callback(child.kill)
            return child

        yield start


@pytest.fixture
def locked_elsewhere(start):
    """Has another process hold the store's lock, and the named lock `refresh`."""

    @contextmanager
    def locked_elsewhere():
        child = start("with store.lock('refresh'), store.transaction(): print(); sys.stdin.read()")
        child.stdout.readline()
        yield
        child.stdin.close()
        assert child.wait() == 0

    return locked_elsewhere
