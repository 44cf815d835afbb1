import itertools
import time
from datetime import datetime, timedelta

import pytest

import statekeep

numbers = itertools.count()


def restored(key, **options):
    folder = f"copy-{next(numbers)}"
    app = statekeep.App("test", dir=f"{folder}/data", config_dir=f"{folder}/config")
    app.remote("remote", **key).restore(**options)
    return app.open()


def test_a_point_restores_by_id_or_time(store):
    key = {"passphrase": "six words"}
    assert statekeep.App("test").remote("remote", **key).add()["encrypted"]
    settings, remote = store.document("settings"), store.remote()
    settings.set("n", 1)
    first, between = remote.push(), datetime.now()
    time.sleep(0.005)
    settings.set("n", 2)
    assert remote.status()["pending"]
    assert [remote.push()["changed"] for _ in range(2)] == [True, False]
    assert remote.log("settings")[1]["point"] == first["point"]

    for options in ({"point": first["point"]}, {"at": between}):
        with restored(key, **options) as copy:
            assert copy.document("settings").get("n") == 1
    with pytest.raises(statekeep.InvalidError):
        restored({"passphrase": "other"})
    pruned = remote.prune(all_but_newest=True, keep_daily=timedelta(seconds=5))
    assert (pruned["keep"]["daily"], remote.verify()["points"]) == (5, 1)


def test_one_log_comes_back_into_the_open_store(store):
    log, settings = store.log("chats/a"), store.document("settings")
    store.remote("remote", no_encryption=True).add()
    log.append({"n": 1})
    store.remote().push()
    log.remove()
    settings.set("n", 2)
    assert store.remote().restore(only="chats/*")["restored"] == [log.name]
    assert (len(log), settings["n"]) == (1, 2)


def test_a_second_writer_is_refused_until_it_takes_over(store):
    statekeep.App("test").remote("remote", no_encryption=True).add()
    store.remote().push()
    with restored({"no_encryption": True}) as other:
        other.remote().push()
    store.document("settings").set("n", 1)
    with pytest.raises(statekeep.ConflictError):
        store.remote().push()
    assert store.status()["remote"]["failure"]["code"] == "conflict"
    store.remote().takeover()
    assert store.status()["remote"]["failure"] is None
    with store.transaction(), pytest.raises(statekeep.UsageError):
        store.remote().push()
    store.remote().remove()
    with pytest.raises(statekeep.NotFoundError):
        store.remote().watch()


def test_pushing_goes_on_in_the_background_and_ends_with_a_last_point(store, start):
    statekeep.App("test").remote("remote", no_encryption=True).add()
    with store.remote().watch(every=timedelta(milliseconds=10)) as pushing:
        store.document("settings").set("n", 1)
        while store.status()["remote"]["pending"]:
            time.sleep(0.01)
    assert pushing.stop() is None

    child = start("store.remote().watch(every=1000); store.document('settings').set('n', 2)")
    assert child.wait() == 0
    with restored({"no_encryption": True}) as copy:
        assert copy.document("settings").get("n") == 2


def test_two_machines_merge_and_resolve_what_clashes(store):
    apps = [statekeep.App("test"), statekeep.App("test", dir="other", config_dir="other-config")]
    for app in apps:
        app.remote("remote", no_encryption=True).add(two_way=True)
    with apps[1].open() as other:
        store.document("settings").set("theme", "dark")
        other.document("settings").set("theme", "blue")
        assert store.remote().sync()["sent"] == 1
        with pytest.warns(statekeep.StatekeepWarning, match="gives way"):
            assert other.remote().sync(allow_removals=True)["conflicts"] == 1
        [conflict] = other.remote().conflicts()
        assert (conflict["mine"], conflict["theirs"]) == ("blue", "dark")
        with pytest.raises(statekeep.UsageError):
            other.remote().resolve(conflict["id"], "both")
        with other.remote().watch():
            other.remote().resolve(conflict["id"], "mine")
    assert store.remote().sync()["received"] == 1
    assert store.document("settings").get("theme") == "blue"
