"""Packing, tidying, restoring and erasing sessions in a store that stays open."""

import os
import time
from pathlib import Path

import pytest

import statekeep

KEY = "sk-0123456789"


def test_a_packed_log_reads_as_before(store):
    log = store.log("chats/a")
    log.append({"n": 1})
    assert log.pack()["packed"] == "chats/a.jsonl.zst"
    assert (list(log), log.paths()) == ([{"n": 1}], [log.path + ".zst"])


def test_tidy_applies_the_manifests_retention(opened):
    store = opened({"logs": {"chats/*": {"pack_after_days": 7, "remove_after_days": 30}}})
    for days in (0, 10, 40):
        log = store.log(f"chats/{days}")
        log.append({"days": days})
        os.utime(log.path, (time.time() - days * 86400,) * 2)
    with pytest.raises(statekeep.UsageError):
        store.tidy(dry_run="yes")
    for tidied in (store.tidy(dry_run=True), store.tidy()):
        assert (tidied["packed"], tidied["removed"]) == (["chats/10.jsonl"], ["chats/40.jsonl"])
    assert len(store.logs()) == 2


def test_erase_leaves_no_copy(store):
    store.document("notes").set("key", KEY)
    store.log("chats/a").append({"text": f"It is {KEY}."})
    for erased in (store.erase(KEY, dry_run=True), store.erase(KEY)):
        assert erased["files"] == ["chats/a.jsonl", "notes.json"]
    files = (it for it in Path(store.dir).rglob("*") if it.is_file())
    assert [it for it in files if KEY.encode() in it.read_bytes()] == []
    with pytest.raises(statekeep.InvalidError):
        store.erase("short")


def test_one_session_comes_back_from_a_backup(store):
    a, b = store.log("chats/a"), store.log("chats/b")
    a.append({"n": 1})
    b.append({"n": 1})
    store.backup("backups/")
    a.remove()
    b.append({"n": 2})
    backups = statekeep.App("test").backups("backups/")
    assert backups.restore(only="chats/a")["restored"] == ["chats/a.jsonl"]
    with pytest.raises(statekeep.ConflictError):
        backups.restore(only="chats/*")
    assert (len(a), len(b)) == (1, 2)
    backups.restore(only="chats/*", replace=True)
    assert len(b) == 1
