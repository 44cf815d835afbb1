import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import statekeep

# Python warns of any fork beside threads, and the store has one of its own.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def count(store):
    for _ in range(10):
        with store.document("s").edit() as value:
            value["n"] = value.get("n", 0) + 1
        store.document("s").increment("n")
        store.log("events").append({})


def test_threads_lose_no_update(opened):
    store = opened({"documents": {"s": {"validate": lambda _: True}}})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, [store] * 4))
    assert (store.document("s").get("n"), store.log("events").count()) == (80, 40)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_lose_no_update(store, method):
    count(store)
    context = multiprocessing.get_context(method)
    children = [context.Process(target=count, args=[store]) for _ in range(3)]
    for child in children:
        child.start()
    count(store)
    for child in children:
        child.join()
    assert (store.document("s").get("n"), store.log("events").count()) == (100, 50)


def test_a_fork_beside_waiting_threads_leaves_the_child_sound(store):
    def crowd():
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: store.document("s").increment("n"), range(12)))

    children = [multiprocessing.get_context("fork").Process(target=crowd) for _ in range(6)]
    with ThreadPoolExecutor(3) as pool, store.transaction():
        for _ in range(3):
            pool.submit(store.document("s").increment, "n")
        time.sleep(0.05)
        for child in children:
            child.start()
    for child in children:
        child.join(20)
        child.kill()
    assert store.document("s").get("n") == 3 + 6 * 12


def test_a_forked_child_neither_shares_nor_frees_its_parents_locks(store):
    def child(claim, tx):
        claim.release()
        assert store.try_lock("refresh") is None
        with pytest.raises(statekeep.UsageError):
            tx.set("s", "n", 2)

    with store.lock("refresh") as claim:
        with store.transaction() as tx:
            tx.set("s", "n", 1)
            process = multiprocessing.get_context("fork").Process(target=child, args=[claim, tx])
            process.start()
        process.join()
        assert (process.exitcode, store.try_lock("refresh")) == (0, None)
    assert store.document("s").get("n") == 1


def test_a_forked_child_keeps_no_lock_of_a_dead_parent(store, start):
    parent = start("""
with store.lock("refresh"), store.transaction():
    if os.fork() == 0:
        print()
    sys.stdin.read()
    os._exit(0)
""")
    parent.stdout.readline()
    parent.kill()
    with store.lock("refresh"):
        assert store.document("s").set("n", 1)["changed"]


def test_other_threads_run_while_one_waits(opened, locked_elsewhere):
    store, impatient = opened(), opened(lock_timeout=0.05)
    with ThreadPoolExecutor(1) as pool:
        with locked_elsewhere():
            write = pool.submit(store.document("s").set, "n", 1)
            with pytest.raises(TimeoutError), impatient.transaction():
                pass
            assert not write.done()
        assert write.result()["changed"]


@pytest.fixture
def interruptible():
    """A shell's background job starts with SIGINT ignored, and Python leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize(
    "wait",
    [
        lambda store: store.document("s").set("n", 1),
        lambda store: store.document("s").update(lambda s: s.update(n=1)),
        lambda store: store.log("events").append({}),
        lambda store: store.transaction().__enter__(),
        lambda store: store.lock("refresh"),
        lambda store: next(store.document("s").watch()),
        lambda store: next(store.log("events").read(follow=True)),
    ],
)
def test_ctrl_c_ends_a_wait_with_nothing_written(opened, locked_elsewhere, wait):
    store = opened(lock_timeout=10_000)
    with locked_elsewhere(), pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        wait(store)
    time.sleep(0.05)
    store.document("other").set("n", 1)
    assert (store.document("s").exists(), store.log("events").count()) == (False, 0)


def test_a_write_nested_in_a_block_is_refused_at_once(opened, home):
    store, other, elsewhere = opened(), opened(), opened(dir=home / "elsewhere")
    with store.transaction() as tx, elsewhere.transaction() as inner:
        tx.set("s", "n", 1)
        inner.set("s", "n", 2)
        for nested in (
            lambda: other.document("s").set("n", 3),
            lambda: other.document("s").update(lambda _: None),
            lambda: store.transaction().__enter__(),
            store.close,
        ):
            with pytest.raises(statekeep.UsageError):
                nested()
        assert other.document("s").get("n") is None
    assert (other.document("s").get("n"), elsewhere.document("s").get("n")) == (1, 2)


def test_a_block_may_move_between_threads(store):
    block = store.transaction()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(block.__enter__).result().set("s", "n", 1)
        block.__exit__(None, None, None)
        pool.submit(store.document("s").increment, "n").result()
    assert store.document("s").get("n") == 2


def test_the_interpreter_exits_with_a_store_open_and_threads_waiting(store, start):
    code = """
import threading
store.log("events").append({}, buffered=True)
block = store.transaction()
block.__enter__().set("s", "n", 1)
for wait in (store.document("s").watch().wait, lambda: store.document("s").unset("n")):
    threading.Thread(target=wait, daemon=True).start()
"""
    assert start(code).wait() == 0
    assert (store.log("events").count(), store.document("s").get("n")) == (1, None)
