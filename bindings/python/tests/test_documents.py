import json
import pickle
from pathlib import Path

import pytest

import statekeep


def test_every_kind_of_write_reaches_the_file(opened):
    doc = opened({"documents": {"s": {"defaults": {"theme": "light"}}}}).document("s")
    assert (doc.get(), doc.exists()) == ({"theme": "light"}, False)
    assert doc.set("a.b", None)["changed"]
    assert not doc.set("/a/b", None)["changed"]
    assert (doc.get("a.b", 1), doc.get("a.c", 1), "a.b" in doc) == (None, 1, True)
    doc.increment("n", 2**70)
    assert doc.get("n") == 2**70
    doc.merge({"m": (1,), "a": None})
    doc.patch([{"op": "add", "path": "/m/-", "value": "é\ud83d"}])
    doc.unset("n")
    assert json.loads(Path(doc.path).read_text()) == {"m": [1, "é\ud83d"]}
    revision = doc.put_text('{"t": 1} // mine\n')["revision"]
    doc.put({"t": 2})
    assert '+{"t": 2} // mine' in doc.diff()
    for stale in (revision, None):
        with pytest.raises(statekeep.ConflictError):
            doc.set("t", 3, if_revision=stale)
    doc.undo()
    assert doc.history()[0]["revision"] == revision
    doc.remove()
    doc.revert(revision)
    assert doc.text() == '{"t": 1} // mine\n'


def test_a_document_without_a_file_has_no_values(store):
    doc = store.document("s")
    assert (doc.get("a.b"), doc.view()["value"]) == (None, None)
    with pytest.raises(statekeep.NotFoundError):
        doc.get()


def test_an_edit_leaves_alone_what_python_would_spell_otherwise(store):
    doc = store.document("s")
    text = '{ // mine\n "a": [1.50, 0.1234567890123456789012, 1e20, 1E400, -0, "\\u00e9"], "n": 7,}'
    Path(doc.path).write_text(text)
    with doc.edit() as value:
        value["n"] += 1
    assert Path(doc.path).read_text() == text.replace("7,", "8,")


@pytest.mark.parametrize(
    ("before", "change", "wanted"),
    [
        ({"a": 1}, lambda s: s.pop("a"), {}),
        ({"a": {}}, lambda s: s.setdefault("a", {}), {"a": {}}),
        ({"a": 1}, lambda s: s | {"b": 2}, {"a": 1, "b": 2}),
        ({}, lambda _: [1], [1]),
        (1, lambda n: n + 1, 2),
    ],
)
def test_an_update_alters_or_replaces(store, before, change, wanted):
    doc = store.document("s")
    doc.put(before)
    doc.update(change)
    assert doc.get() == wanted


def test_damage_is_a_warning_at_the_callers_line_and_then_an_error(store):
    doc = store.document("s")
    doc.set("n", 1)
    Path(doc.path).write_text('{\n"n": oops}')
    with pytest.warns(statekeep.StatekeepWarning) as caught:
        assert doc.get("n") == 1
    assert (caught[0].message.code, caught[0].filename) == ("damaged", __file__)
    with pytest.raises(statekeep.DamagedError) as raised:
        doc.set("n", 3)
    assert (raised.value.code, raised.value.path, raised.value.line) == ("damaged", doc.path, 2)
    assert str(raised.value).startswith(f"{doc.path}:2:")


@pytest.mark.parametrize("kind", statekeep.Error.__subclasses__())
def test_errors_cross_between_processes(kind):
    error = kind("message", code="code", hint="hint", path="path", line=3)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), vars(copy), str(copy)) == (kind, vars(error), "path:3: message (hint)")


def test_functions_migrate_and_validate(opened):
    def validate(value):
        if value["port"] < 10:
            return {"where": "/port", "message": "too low"}

    migrations = [
        [{"op": "move", "from": "/a", "path": "/b"}],
        lambda s: s.update(b=s["b"] * 2),
        lambda s: {"port": s["b"]},
    ]
    store = opened({"documents": {"s": {"migrations": migrations, "validate": validate}}})
    doc = store.document("s")
    Path(doc.path).write_text('{"a": 21}')
    assert doc.get("port") == 42
    with pytest.raises(statekeep.InvalidError) as raised:
        doc.set("port", 1)
    assert raised.value.issues == [{"level": "error", "where": "/port", "message": "too low"}]
    with pytest.raises(statekeep.InvalidError), store.transaction() as tx:
        tx.set(doc, "port", 1)
    with doc.edit() as value:
        value["port"] += 1
    assert json.loads(Path(doc.path).read_text()) == {"port": 43, "$version": 3}


def test_a_watch_sees_another_process_and_ends_with_the_store(store, start):
    changes = store.document("s").watch()
    assert changes.wait(0.05) is None
    start("store.document('s').set('n', 1)")
    assert next(changes)["value"] == {"n": 1}
    store.close()
    assert list(changes) == []


def test_a_list_of_keys_is_an_exact_path(store: statekeep.Store) -> None:
    doc = store.document("s")
    doc.put({"a": {"b": 1}, "steps": [{}]})
    doc.set(["a.b"], 2)
    with store.transaction() as tx:
        tx.increment(doc, ("steps", 0, "a/~b"))
    assert doc.get([]) == {"a": {"b": 1}, "steps": [{"a/~b": 1}], "a.b": 2}
    assert (doc.get("a.b"), doc.get(["a.b"]), ["a", "c"] in doc) == (1, 2, False)
    with pytest.raises(statekeep.UsageError):
        doc.unset(["steps", -1])


def test_another_reader_agrees_on_the_toml_that_is_written(opened):
    tomllib = pytest.importorskip("tomllib")
    doc = opened({}).document("config.toml")
    doc.put_text("since = 2024-05-01  # mine\n")
    value = {"a b": [{"c": "it's\n\\"}, {"d": {"e": [1, 0.5, {}]}}], "": "\x7f"}
    doc.set("t", value)
    doc.set("since", "2025-01-31")
    with pytest.raises(statekeep.InvalidError, match="/t/x"):
        doc.set("t.x", None)
    read = tomllib.loads(doc.text())
    assert (read["t"], read["since"].year, "# mine" in doc.text()) == (value, 2025, True)
