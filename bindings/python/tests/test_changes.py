"""Plain files, changes to logs, and transactions that hold both."""

import io
import random
from pathlib import Path

import pytest

from statekeep import ConflictError, InvalidError, NotFoundError, StatekeepWarning, UsageError

CHATS = {"logs": {"chats/*": {"id": "/id"}}}


def test_a_files_bytes_come_back_as_they_went_in(opened):
    store = opened({"files": ["attachments/**"]})
    file, content = store.file("attachments/package.json"), random.Random(1).randbytes(3_000_001)
    revision = file.put(io.BytesIO(content))["revision"]
    assert Path(file.path).read_bytes() == file.get() == content
    assert len(list(file.chunks())) > 1

    file.put(iter(["é", b"", bytearray(b"!")]), if_revision=revision)
    assert (file.text(), len(file.history())) == ("é!", 2)
    with pytest.raises(ConflictError):
        file.put(b"", if_revision=None)
    file.undo()
    assert file.revision() == revision

    file.copy("copy.bin")
    file.rename("moved.bin")
    store.file("copy.bin").remove()
    assert [(it["name"], it["bytes"]) for it in store.files()] == [("moved.bin", 3_000_001)]
    with pytest.raises(NotFoundError):
        file.get()


def test_content_that_is_no_bytes_or_whose_source_fails_writes_nothing(store):
    file = store.file("a.md")
    for wrong in (None, 5, {"a": "b"}, [1, 2], "\ud83d"):
        with pytest.raises(UsageError):
            file.put(wrong)
        with pytest.raises(UsageError), store.transaction() as tx:
            tx.put_file(file, wrong)
    with pytest.raises(ZeroDivisionError):
        file.put(bytes(1 // n) for n in (1, 0))
    with pytest.raises(InvalidError):
        store.file("s.json").put("{}")
    assert not file.exists()


def test_logs_and_documents_are_renamed_copied_and_edited(opened):
    store = opened(CHATS)
    a, b = store.log("chats/a"), store.log("chats/b")
    a.append_all([{"id": 1}, {"id": 2, "old": True}, {"id": 3}])
    a.copy("chats/fork")
    a.rename("chats/b")
    with pytest.raises(UsageError):
        b.delete({})
    assert b.delete({"old": True}) == {"deleted": 1}
    b.replace(3, {"id": 3, "text": "edited"})
    assert list(b) == [{"id": 1}, {"id": 3, "text": "edited"}]
    assert (a.count(), store.log("chats/fork").count()) == (0, 3)

    store.document("one").put([1])
    store.document("one").rename("two")
    store.document("two").copy("three")
    assert (store.document("one").exists(), store.document("three").get()) == (False, [1])


def test_a_transaction_changes_logs_documents_and_files_together_or_not_at_all(opened):
    store = opened(CHATS)
    store.log("chats/a").append_all([{"id": 1}, {"id": 2}])

    def change(tx):
        tx.rename("chats/a.jsonl", "chats/b")
        tx.delete_records("chats/b", "id=1")
        tx.replace_record("chats/b", 2, {"id": 2, "image": "b.png"})
        tx.put_file("a.png", b"\0\xff")
        tx.copy(store.file("a.png"), "b.png")
        tx.put("index", ["b"])
        assert (tx.get_file("b.png"), tx.get_file("c.png")) == (b"\0\xff", None)

    with pytest.raises(ConflictError), store.transaction() as tx:
        change(tx)
        tx.test("index", "/0", "a")
    assert (store.files(), store.log("chats/a").count()) == ([], 2)

    with store.transaction() as tx:
        change(tx)
    assert tx.result["deleted"] == 1
    assert list(store.log("chats/b")) == [{"id": 2, "image": "b.png"}]
    assert store.file("b.png").get() == b"\0\xff"


def test_a_removal_in_a_transaction_reaches_the_log_or_the_file_or_fails(store):
    log, file = store.log("chat"), store.file("MEMORY.md")
    file.put("notes")
    passed_over = pytest.warns(StatekeepWarning, match="and not MEMORY.md")
    with passed_over, pytest.raises(UsageError), store.transaction() as tx:
        tx.remove("MEMORY.md")
    for target in ("chat.jsonl", log):
        log.append({})
        with store.transaction() as tx:
            tx.remove(target)
            tx.remove(file)
        assert (store.logs(), store.files()) == ([], [])


def test_a_transaction_with_a_key_is_applied_once(store):
    sale = [{"op": "increment", "doc": "stock", "path": "sold", "by": 1}]
    assert [store.commit(sale, once="a")["replayed"] for _ in range(2)] == [False, True]
    with pytest.raises(ConflictError):
        store.commit(sale * 2, once="a")
    for is_known in (False, True):
        with store.transaction() as tx:
            assert tx.once("b", {"item": "tea"}) is is_known
            tx.increment("stock", "sold")
    assert store.document("stock").get("sold") == 2
