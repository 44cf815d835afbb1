"""Both packages back up to a real S3 server on loopback, and restore each other's backups."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import statekeep

PROJECT = Path(__file__).parent.parent
KEYS = {"AWS_ACCESS_KEY_ID": "test-key-id", "AWS_SECRET_ACCESS_KEY": "test-secret"}
WEED = """weed -logtostderr server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -master.telemetry=false
    -master.volumeSizeLimitMB=100 -master.peers=none -volume.max=30 -volume.minFreeSpace=0
    -s3 -s3.config=s3.json -s3.port.iceberg=0
    -s3.localSocket=s3.sock -filer.localSocket=filer.sock"""

NODE = """
const { App } = require("statekeep");
const app = new App("test", { dir: process.argv[1] });
(async () => {
  await app.backups(new URL("s3://bucket/from python/")).restore();
  const store = app.open();
  await store.log("events").append({ by: "node" });
  await store.backup("s3://bucket/from-node/");
})();
"""


@pytest.fixture
def s3(tmp_path):
    """SeaweedFS, with the bucket `bucket`, which the environment then names."""
    if not shutil.which("weed"):
        pytest.skip("weed is not installed")
    credentials = [dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
    (folder := tmp_path / "weed").mkdir()
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{it}.port{kind}" for it in ("s3", "filer", "master", "volume") for kind in ("", ".grpc")
    ]
    with ExitStack() as free:
        sockets = [free.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = {name: it.getsockname()[1] for name, it in zip(names, sockets, strict=True)}
    command = [*WEED.split(), *(f"-{name}={port}" for name, port in ports.items())]
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not has_made_bucket(ports):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            os.environ.update(KEYS, AWS_ENDPOINT_URL=f"http://127.0.0.1:{ports['s3.port']}")
            yield
        finally:
            server.kill()


def has_made_bucket(ports):
    url = f"http://127.0.0.1:{ports['filer.port']}/buckets/bucket/"
    with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
        urllib.request.urlopen(urllib.request.Request(url, method="POST"), timeout=10).close()
        return True
    return False


def test_a_backup_goes_from_python_to_node_and_back(s3, store, home):
    store.log("events").append({"by": "python"})
    store.backup("s3://bucket/from python/")
    subprocess.run(["node", "-e", NODE, str(home / "node")], cwd=PROJECT, check=True)

    app = statekeep.App("test", dir=home / "back")
    backups = app.backups("s3://bucket/from-node/")
    assert len(backups.list()) == 1
    backups.restore()
    with app.open() as restored:
        assert list(restored.log("events")) == [{"by": "python"}, {"by": "node"}]

    os.environ["AWS_SECRET_ACCESS_KEY"] = "wrong-secret"
    with pytest.raises(statekeep.Error) as refusal:
        statekeep.App("test").backups("s3://bucket/from-node/").list()
    assert "wrong-secret" not in str(refusal.value)
