"""Watches and followers sleep while nothing changes, and are still easy to end."""

import asyncio
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import statekeep
import statekeep.aio

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports changes")

WAITS = [
    "it = store.document('a/s').watch(); print(); next(it)",
    "it = store.log('a/l').read(follow=True); print(); next(it)",
    "it = store.changes(); print(); next(it)",
    "it = statekeep.standalone(store.dir + '/a/s.json').watch(); print(); next(it)",
    """import asyncio, statekeep.aio
async def main():
    store = await statekeep.aio.open('test')
    async with store.document('a/s').watch() as watch, store.log('a/l').read(follow=True) as log:
        print()
        await asyncio.gather(anext(watch), anext(log))
asyncio.run(main())""",
]


def await_sleep(child):
    """Waits until the main thread has slept through a time in which polling would wake it."""
    status = Path(f"/proc/{child.pid}/status")
    counts = [None]
    for _ in range(100):
        counts.append(re.search("^voluntary.*", status.read_text(), re.MULTILINE)[0])
        if counts[-1] == counts[-2]:
            return
        time.sleep(0.4)
    pytest.fail("it never stopped polling")


@linux
def test_an_idle_process_sleeps_and_wakes_for_a_replaced_folder(store, start, home):
    Path(store.dir, "a").mkdir()
    children = [start(wait) for wait in WAITS]
    for child in children:
        child.stdout.readline()
        await_sleep(child)
    (home / "next").mkdir()
    for name in ("s.json", "l.jsonl"):
        (home / "next" / name).write_text("{}\n")
    (home / "next").rename(Path(store.dir, "a"))
    assert [child.wait() for child in children] == [0] * len(WAITS)


@linux
def test_ctrl_c_ends_a_sleeping_watch(start):
    child = start(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"try: {WAITS[0]}\nexcept KeyboardInterrupt: sys.exit(7)"
    )
    child.stdout.readline()
    await_sleep(child)
    child.send_signal(signal.SIGINT)
    assert child.wait() == 7


def test_closing_ends_a_sleeping_thread(store):
    watch, log = store.document("s").watch(), store.log("l")
    streams = [watch, store.document("s").watch(), log.read(follow=True), store.changes()]
    with ThreadPoolExecutor(len(streams)) as threads:
        waits = [threads.submit(list, stream) for stream in streams]
        time.sleep(0.7)
        watch.close()
        first = waits[0].result()
        store.close()
        assert [first] + [wait.result() for wait in waits[1:]] == [[]] * len(streams)


def test_a_cancelled_sleep_loses_no_change():
    async def main():
        async with await statekeep.aio.open("test") as store, store.document("s").watch() as watch:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(watch.wait(), 0.7)
            await store.document("s").set("n", 1)
            return (await watch.wait())["value"]

    assert asyncio.run(main()) == {"n": 1}
