import os
import threading

import pytest

import statekeep


def test_queries_pick_bound_and_order(opened):
    log = opened({"logs": {"events": {"id": "/id"}}}).log("events")
    records = [{"id": id, "odd": id % 2 == 1} for id in range(4)]
    log.append_all(records)

    def ids(**query):
        return [record["id"] for record in log.read(**query)]

    assert ids(where={"odd": True}) == [1, 3]
    assert ids(where=["id>=1", {"odd": False}]) == [2]
    assert ids(tail=3, limit=2) == [1, 2]
    assert ids(newest_first=True, limit=1) == [3]
    assert ids(after=list(log.read(cursors=True))[1]["cursor"]) == [2, 3]
    assert (log.get(2), log.get("2"), log.count("id<3")) == (records[2], None, 3)
    assert log.append(records[0]) == {"appended": 0, "duplicates": 1}
    with pytest.raises(statekeep.ConflictError):
        log.append({"id": 0})


def test_a_batch_streams_and_is_whole_or_absent(store):
    def many(fails=False):
        yield from ({"n": n, "text": "x" * 200} for n in range(3000))
        if fails:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        store.log("a").append_all(many(fails=True))
    assert store.log("a").count() == 0
    store.log("a").append_all(many())
    store.log("b").append_all(store.log("a"))
    assert list(store.log("b")) == list(many())


def test_following_sees_another_process_until_another_thread_closes_it(store, start):
    reader = store.log("events").read(follow=True)
    start("store.log('events').append({'n': 1}, buffered=True)")
    assert next(reader) == {"n": 1}
    threading.Timer(0.05, reader.close).start()
    assert list(reader) == []


def test_a_dropped_reader_closes_its_files(store):
    log = store.log("events")
    log.append_all([{}, {}])
    before = len(os.listdir("/dev/fd"))
    for _ in range(50):
        next(log.read())
    assert len(os.listdir("/dev/fd")) < before + 10


def test_damage_is_skipped_reported_and_repaired(opened):
    warnings = []
    store = opened(on_warning=warnings.append)
    log = store.log("events")
    log.append({"n": 1})
    with open(log.path, "a") as file:
        file.write('oops\n{"n":2}\n')
    assert list(log) == [{"n": 1}, {"n": 2}]
    assert (warnings[0].code, warnings[0].line) == ("damaged", 2)
    assert len(log.verify()["problems"]) == 1
    assert log.repair()["damaged_lines"] == 1
    assert log.prune(keep_segments=0)["removed"] == []
    log.remove()
    assert store.logs() == []


def test_many_logs_are_listed_searched_and_scanned(opened):
    store = opened({})
    chat = store.log("chats/a")
    chat.append_all({"n": n, "text": f"Café {n}"} for n in range(5000))
    [listed] = store.log_details(select=["n"])
    assert (listed["records"], listed["first"], listed["last"]) == (5000, {"n": 0}, {"n": 4999})
    hits = list(store.search("É 4.$", regex=True, where="n>47"))
    assert [hit["record"]["n"] for hit in hits] == [48, 49]
    assert next(chat.read(after=hits[0]["cursor"]))["n"] == 49
    assert list(store.search("café", case_sensitive=True)) == []
    scanned = list(store.scan("chats/*", select=["n"]))
    assert (len(scanned), scanned[7]) == (5000, {"log": "chats/a.jsonl", "record": {"n": 7}})
    assert chat.paths() == [chat.path]
    with pytest.raises(statekeep.UsageError):
        store.scan(select="n")
