"""Each mistake gives a clear exception, writes nothing, and leaves no lock."""

import datetime
import decimal
import functools
from pathlib import Path

import pytest

import statekeep
from statekeep import InvalidError, UsageError

CYCLE = {}
CYCLE["again"] = [CYCLE]
DEEP = functools.reduce(lambda inner, _: [inner], range(5000), [])
NO_JSON = [float("nan"), float("inf"), {1}, b"", len, {1: 2}, decimal.Decimal(1), datetime.date.min]


@pytest.fixture
def store(opened):
    def validate(value):
        return {2: lambda: 1 / 0, 3: later, 4: lambda: 42}.get(value["n"], lambda: None)()

    store = opened({"documents": {"s": {"validate": validate}}})
    store.document("s").put_text('{"n": 1}')
    yield store
    assert Path(store.dir, "s.json").read_text() == '{"n": 1}'
    other = opened()
    assert other.log("events").count() == 0
    other.document("other").set("n", 1)


async def later(_=None):
    pass


def refused(kind, *mistakes, match=None):
    for mistake in mistakes:
        with pytest.raises(kind, match=match):
            mistake()


@pytest.mark.parametrize("value", [*NO_JSON, CYCLE, DEEP], ids=lambda it: type(it).__name__)
def test_values_that_json_cannot_hold(store, value):
    refused(
        InvalidError,
        lambda: store.document("s").set("a", value),
        lambda: store.log("events").append_all([{}, {"a": value}]),
    )
    place = "levels" if value is DEEP else "at /a/0"
    with pytest.raises(InvalidError, match=place), store.document("s").edit() as edited:
        edited["a"] = [value]


@pytest.mark.parametrize("count", [-1, 1.5, float("nan"), "3", True, 2**70])
def test_wrong_counts(store, count):
    refused(UsageError, lambda: store.log("events").read(tail=count), match="tail")
    refused(
        UsageError,
        lambda: store.log("events").read(limit=count),
        lambda: store.log("events").prune(keep_segments=count),
        lambda: store.backup("backups/", keep=count),
    )


@pytest.mark.parametrize("wrong", [None, 5, b"s", {"a": 1}, "\ud83d"], ids=ascii)
def test_wrong_types(store, wrong):
    refused(
        UsageError,
        lambda: store.document(wrong),
        lambda: store.document("s").set(wrong, 1),
        lambda: store.document("s").unset(wrong),
        lambda: store.document("s").update(wrong),
        lambda: store.log("events").append_all(wrong),
        lambda: store.lock(wrong),
        lambda: statekeep.load_env("test").pick(wrong if wrong != {"a": 1} else 5),
        lambda: statekeep.App("test").set_env("KEY", wrong),
    )


def test_wrong_arguments(store):
    refused(
        UsageError,
        lambda: statekeep.open(5),
        lambda: statekeep.open(None),
        lambda: statekeep.open("test", lock_timeout=-1),
        lambda: store.lock("a", timeout=-1),
        lambda: store.document("s").watch().wait(-1),
        lambda: store.log("events").append({}, buffered="no"),
    )
    refused(InvalidError, lambda: statekeep.open({"name": "a", "documnets": {}}), match="documents")
    refused(
        InvalidError,
        lambda: store.document("../outside"),
        lambda: store.document("s").increment("n", "1"),
        lambda: store.log("events").append("text"),
    )


def test_callbacks_that_raise_or_are_not_synchronous(store):
    doc = store.document("s")
    refused(ZeroDivisionError, lambda: doc.update(lambda _: 1 / 0), lambda: doc.set("n", 2))
    refused(InvalidError, lambda: doc.set("n", 4))
    refused(
        UsageError,
        lambda: doc.update(later),
        lambda: doc.update(lambda value: value.update(n=5) or later()),
        lambda: doc.update(lambda value: value.pop("absent", {})),
        lambda: doc.set("n", 3),
    )
    with pytest.raises(ZeroDivisionError), doc.edit() as value:
        value["n"] = 2
    with pytest.raises(KeyboardInterrupt), store.transaction() as tx:
        tx.set(doc, "n", 5)
        raise KeyboardInterrupt
    refused(UsageError, lambda: tx.set(doc, "n", 5), lambda: tx.result)


def test_a_handle_of_another_store(store, opened, home):
    foreign = opened(dir=home / "elsewhere").document("s")
    with pytest.raises(UsageError, match="another store"), store.transaction() as tx:
        tx.set(foreign, "n", 5)


def test_a_closed_store(store):
    doc, log = store.document("s"), store.log("events")
    reader = log.read()
    store.close()
    refused(
        UsageError,
        doc.get,
        doc.watch,
        lambda: doc.set("n", 5),
        lambda: doc.edit().__enter__(),
        lambda: log.append({}),
        lambda: next(reader),
        lambda: store.lock("a"),
        match="closed",
    )
