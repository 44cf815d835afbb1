"""Rust, Node and Python processes update one document and one log at once."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROUNDS = 40
# The Node package is installed beside these tests.
PROJECT = Path(__file__).parent.parent

NODE = """
const store = require("statekeep").open("test");
console.log("ready");
process.stdin.resume().on("end", async () => {
  for (let round = 0; round < ROUNDS; round++) {
    await store.transaction((tx) => {
      const tick = tx.get("world", "tick") + 1;
      tx.set("world", "tick", tick);
      tx.append("events", { by: "node", tick });
    });
    await store.document("world").update((world) => { world.total += 1 });
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
});
"""

PYTHON = """
import time
print("ready")
sys.stdin.read()
for _ in range(ROUNDS):
    with store.transaction() as tx:
        tick = tx.get("world", "tick") + 1
        tx.set("world", "tick", tick)
        tx.append("events", {"by": "python", "tick": tick})
    with store.document("world").edit() as world:
        world["total"] += 1
    time.sleep(0.005)
"""


def commit_in_rust():
    operations = [
        {"op": "increment", "doc": "world", "path": "/tick", "by": 1},
        {"op": "increment", "doc": "world", "path": "/total", "by": 1},
        {"op": "append", "log": "events", "record": {"by": "rust"}},
    ]
    command = [os.environ["STATEKEEP_BIN"], "--app", "test", "commit"]
    subprocess.run(command, input=json.dumps(operations).encode(), capture_output=True, check=True)


def test_nothing_is_lost(store, start):
    store.document("world").put({"tick": 0, "total": 0})
    python = start(PYTHON.replace("ROUNDS", str(ROUNDS)))
    command = ["node", "-e", NODE.replace("ROUNDS", str(ROUNDS))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=PROJECT, **pipes) as node, ThreadPoolExecutor(2) as pool:
        assert node.stdout.readline() and python.stdout.readline()
        commits = [pool.submit(commit_in_rust) for _ in range(ROUNDS)]
        node.stdin.close()
        python.stdin.close()
        assert (node.wait(), python.wait()) == (0, 0)
        for commit in commits:
            commit.result()

    world = json.loads(Path(store.dir, "world.json").read_text())
    events = [json.loads(line) for line in Path(store.dir, "events.jsonl").read_text().splitlines()]
    assert world == {"tick": 3 * ROUNDS, "total": 3 * ROUNDS}
    writers = [event["by"] for event in events]
    assert sorted(writers) == sorted(["node", "python", "rust"] * ROUNDS)
    # Each transaction saw all those before it, so its tick is its place in the log.
    assert all(event.get("tick", place) == place for place, event in enumerate(events, 1))
