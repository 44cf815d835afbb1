"""What an app's own tests use to stay out of the developer's home."""

import os
import pickle
from pathlib import Path

import pytest

import statekeep

APP = {"name": "test", "documents": {"auth": {"secret": True}}}


# Fault 44: a test that passed only `dir` overwrote the developer's own secret documents.
def test_a_sandbox_has_its_own_home_variables_and_working_directory(opened, home):
    real = opened(APP).document("auth")
    real.set("token", "real")
    os.environ["TEST_DATA_DIR"] = str(home / "elsewhere")
    Path(".env").write_text("FROM_PROJECT=real\n")

    with statekeep.sandbox(variables={"GIVEN": "1"}) as sandbox:
        with statekeep.open(APP, sandbox=sandbox) as store:
            with pickle.loads(pickle.dumps(store)) as copy:
                copy.document("auth").set("token", "fake")
            assert store.document("auth").get("token") == "fake"
            assert Path(store.dir).is_relative_to(sandbox.home)
        (sandbox.cwd / ".env").write_text("IN_SANDBOX=2\n")
        env = statekeep.load_env(APP, sandbox=sandbox)
        assert dict(env) == {"HOME": str(sandbox.home), "GIVEN": "1", "IN_SANDBOX": "2"}

    assert real.get("token") == "real"
    assert not sandbox.home.exists() and not (home / "elsewhere").exists()
    for wrong in (sandbox, True, {"home": "."}):
        with pytest.raises(statekeep.UsageError):
            statekeep.open(APP, sandbox=wrong)
