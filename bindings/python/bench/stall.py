"""The event loop's longest stall while 100 tasks append behind another process's lock.

It prints the row that `cargo xtask bench asyncio` reads, and needs the package installed.

    python bindings/python/bench/stall.py
"""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable

import statekeep
import statekeep.aio

TASKS = 100
ROUNDS = 9
HOLDER = """
import sys, time, statekeep
with statekeep.open("bench", dir=sys.argv[1], config_dir=sys.argv[1]).transaction():
    print(flush=True)
    time.sleep(0.5)
"""

Append = Callable[[dict[str, int]], Awaitable[object]]


async def longest_stall(dir: str, append: Append) -> float:
    """In microseconds, the longest time between two ticks of a task that sleeps for 1 ms."""
    with subprocess.Popen([sys.executable, "-c", HOLDER, dir], stdout=subprocess.PIPE) as holder:
        assert holder.stdout and holder.stdout.readline()
        longest, last = 0.0, time.perf_counter()
        appends = asyncio.gather(*(append({"n": n}) for n in range(TASKS)))
        while not appends.done():
            await asyncio.sleep(0.001)
            longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        await appends
    return longest * 1e6


async def main() -> None:
    with statekeep.sandbox() as sandbox, statekeep.open("bench", sandbox=sandbox) as blocking:

        async def append_blocking(record: dict[str, int]) -> None:
            blocking.log("events").append(record)

        async with statekeep.aio.open("bench", sandbox=sandbox) as store:
            ours, blocked = [], []
            for _ in range(ROUNDS):
                ours.append(await longest_stall(store.dir, store.log("events").append))
                blocked.append(await longest_stall(store.dir, append_blocking))
        assert len(blocking.log("events")) == 2 * ROUNDS * TASKS
    row = {
        "work": f"asyncio: longest stall, {TASKS} appends behind a lock",
        "peer": "the blocking API",
        "ours_us": statistics.median(ours),
        "peer_us": statistics.median(blocked),
        "ratio": statistics.median(peer / own for own, peer in zip(ours, blocked, strict=True)),
    }
    print(json.dumps({"rows": [row]}))
    print(f"the worst of {ROUNDS} rounds: {max(ours) / 1000:.1f} ms", file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(main())
