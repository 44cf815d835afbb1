"""asyncio: the loop goes on, tasks take turns, and cancelling frees what a task held."""

import asyncio
import functools
import inspect
import threading
import time

import pytest

import statekeep
from statekeep import LockTimeoutError, UsageError, aio

MANIFEST = {"name": "test", "kits": ["agents"], "collections": {"items": {"key": "id"}}}


def on_loop(test):
    """Runs the test in an event loop, with a store as its first argument."""
    fixtures = list(inspect.signature(test).parameters.values())[1:]

    async def run(**given):
        async with aio.open(MANIFEST, lock_timeout=20) as store:
            await asyncio.wait_for(test(store, **given), 60)

    @functools.wraps(test)
    def runner(**given):
        asyncio.run(run(**given))

    runner.__signature__ = inspect.Signature(fixtures)
    return runner


@pytest.fixture
def locked_elsewhere(start):
    """Has another process hold both locks, and gives what ends that."""

    def locked_elsewhere():
        child = start(
            f"store = statekeep.open({MANIFEST})\n"
            "with store.lock('refresh'), store.transaction(): print(); sys.stdin.read()"
        )
        child.stdout.readline()
        return child.stdin.close

    return locked_elsewhere


async def in_transaction(store):
    async with store.transaction() as tx:
        await tx.set("s", "n", 1)


async def in_edit(store):
    async with store.document("s").edit() as value:
        value["n"] = 1


async def in_lock(store):
    async with store.lock("refresh"):
        await store.document("s").set("n", 1)


WAITS = {
    "append": lambda store: store.log("s").append({"n": 1}),
    "set": lambda store: store.document("s").set("n", 1),
    "update": lambda store: store.document("s").update(lambda value: value.update(n=1)),
    "put": lambda store: store.file("s.txt").put("1"),
    "transaction": in_transaction,
    "edit": in_edit,
    "lock": in_lock,
}


@on_loop
async def test_a_hundred_appends_wait_in_order_without_the_loop(store, locked_elsewhere):
    release, log, threads = locked_elsewhere(), store.log("events"), threading.active_count()
    appends = [asyncio.create_task(log.append({"n": n})) for n in range(100)]
    await asyncio.sleep(0.2)
    assert await store.document("s").get("n", "reads go on") == "reads go on"
    assert not any(task.done() for task in appends)
    assert threading.active_count() <= threads + 3
    release()
    await asyncio.gather(*appends)
    assert [record["n"] async for record in log] == list(range(100))


@pytest.mark.parametrize("kind", WAITS)
@on_loop
async def test_cancelling_a_wait_frees_its_thread_and_writes_nothing(store, locked_elsewhere, kind):
    release = locked_elsewhere()
    tasks = [asyncio.create_task(WAITS[kind](store)) for _ in range(3)]
    await asyncio.sleep(0.1)
    for task in tasks:
        task.cancel()
    # The other process still has its locks, and a thread that waited on would take 20 seconds.
    done, _ = await asyncio.wait(tasks, timeout=10)
    assert [task.cancelled() for task in done] == [True] * 3
    release()
    async with store.lock("refresh"), store.transaction():
        assert not await store.document("s").exists()
    assert (await store.log("s").count(), await store.file("s.txt").exists()) == (0, False)


@on_loop
async def test_cancelling_at_any_moment_leaves_no_lock_and_no_half_commit(store):
    async def work():
        async with store.lock("refresh"), store.transaction() as tx:
            await tx.increment("s", "n")
            await asyncio.sleep(0)
            await tx.append("events", {})

    began = time.perf_counter()
    await work()
    took = time.perf_counter() - began
    for step in range(40):
        task = asyncio.create_task(work())
        await asyncio.sleep(took * step / 40)
        for _ in range(2):
            task.cancel()
            await asyncio.sleep(0)
        await asyncio.wait([task])
        async with store.lock("refresh", timeout=0), store.snapshot() as moment:
            assert await moment.get("s", "n") == len([it async for it in moment.read("events")])


@on_loop
async def test_tasks_that_await_inside_locks_and_blocks_take_turns(store):
    document = store.document("s")

    async def locked():
        async with store.lock("refresh"):
            n = await document.get("a", 0)
            await asyncio.sleep(0.001)
            await document.set("a", n + 1)

    async def transacted():
        async with store.transaction() as tx:
            n = await asyncio.wait_for(tx.get(document, "b", 0), 10)
            await asyncio.sleep(0.001)
            async with tx.edit(document) as value:
                value["b"] = n + 1

    async def edited():
        async with document.edit() as value:
            await asyncio.sleep(0.001)
            value["c"] = value.get("c", 0) + 1

    await asyncio.gather(*(work() for _ in range(30) for work in (locked, transacted, edited)))
    assert await document.get() == {"a": 30, "b": 30, "c": 30}
    async with store.lock("refresh"):
        assert await store.try_lock("refresh") is None
        waits = (store.lock("refresh", timeout=seconds) for seconds in (0.2, 0.05, 0))
        outcomes = await asyncio.gather(*waits, return_exceptions=True)
        assert [type(it) for it in outcomes] == [LockTimeoutError] * 3


@on_loop
async def test_mistakes_are_refused_at_once(store):
    document = store.document("s")
    with pytest.raises(ZeroDivisionError):
        async with store.transaction() as tx:
            await tx.set(document, "n", 1)
            for write in (document.set("n", 2), store.close(), in_transaction(store)):
                with pytest.raises(UsageError):
                    await asyncio.wait_for(write, 10)
            raise ZeroDivisionError
    assert not await document.exists()
    for mistake in (tx.set(document, "n", 1), document.update(in_edit)):
        with pytest.raises(UsageError):
            await mistake
    await store.close()
    with pytest.raises(UsageError, match="closed"):
        await document.set("n", 1)


@on_loop
async def test_follows_and_watches_lose_nothing_to_a_timeout_and_end_with_the_store(store):
    log, document = store.log("events"), store.document("s")
    # A document that was written a moment ago may be told of again.
    await asyncio.sleep(0.05)
    async with log.read(follow=True) as records, document.watch() as views, store.changes() as all:
        for stream in (records, views, all):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(anext(stream), 0.05)
        await log.append({"n": 1})
        await document.set("n", 1)
        assert (await anext(records), (await anext(views))["value"]) == ({"n": 1}, {"n": 1})
        assert await anext(all) == {"kind": "document", "name": "s.json", "exists": True}
        assert await views.wait(0.01) is None
        ends = asyncio.gather(anext(records, "end"), anext(views, "end"))
        await store.close()
        assert await ends == ["end", "end"]


@on_loop
async def test_asynchronous_sources_are_stored_whole_or_not_at_all(store):
    async def each(*items):
        for item in items:
            await store.document("progress").increment("n")
            yield await item() if callable(item) else item

    log, file = store.log("events"), store.file("a.bin")
    await log.append_all(each({"text": "café"}, {"text": "tea"}))
    await file.put(each(b"a", "b"))
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(log.append_all(each({}, asyncio.Event().wait)), 0.2)
    with pytest.raises(ZeroDivisionError):
        await file.put(each(b"c", lambda: 1 / 0))
    assert (await log.count(), [it async for it in file.chunks()]) == (2, [b"ab"])
    assert [hit["record"] async for hit in store.search("CAFÉ")] == [{"text": "café"}]


@on_loop
async def test_long_work_comes_after_the_writes_that_have_begun(store):
    log, key = store.log("chats/a"), "sk-0123456789"
    appends = (log.append({"text": key}) for _ in range(5))
    *_, erased = await asyncio.gather(*appends, store.erase(key))
    assert erased["replaced"] == 5
    assert (await log.pack())["packed"] == "chats/a.jsonl.zst"
    assert (await store.tidy())["removed"] == []


@on_loop
async def test_a_cancelled_task_stops_pushing_with_a_last_point(store):
    await store.remote("remote", no_encryption=True).add()
    written = asyncio.Event()

    async def serve():
        async with store.remote().watch(every=1000):
            await store.document("s").set("n", 1)
            written.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(serve())
    await written.wait()
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and not (await store.remote().status())["pending"]
    app = aio.App(MANIFEST, dir="copy/data", config_dir="copy/config")
    await app.remote("remote", no_encryption=True).restore()
    async with app.open() as copy:
        assert await copy.document("s").get("n") == 1


@on_loop
async def test_the_rest_of_the_api(store):
    items, kit = store.collection("items"), store.agents()
    await items.save({"id": "a"})
    async with store.transaction() as tx, tx.items(items).edit("a") as item:
        item["n"] = 1
    assert ([it async for it in items], tx.result["replayed"]) == ([{"id": "a", "n": 1}], False)
    pipeline = (await kit.pipelines().list())[0]
    assert await kit.dry_run_draft(pipeline, "go") == await kit.dry_run(pipeline["id"], "go")
    assert await kit.gates()
    async with store.own():
        assert await store.state() == "active"

    await store.backup("backups/")
    await store.close()
    app = aio.App(MANIFEST, dir="restored")
    await app.backups("backups/").restore()
    await app.set_env("TEST_KEY", "value")
    async with app.inspect() as restored:
        assert await restored.collection("items").get("a") == item
    assert (await aio.load_env(MANIFEST))["TEST_KEY"] == "value"
    await aio.standalone("tool.json").set("n", 1)
    assert await aio.standalone("tool.json")["n"] == statekeep.standalone("tool.json")["n"] == 1
    with pytest.raises(KeyError):
        await aio.standalone("tool.json")["absent"]
