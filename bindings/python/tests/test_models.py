"""Documents and logs as the instances of dataclasses and of real pydantic models."""

import dataclasses
import enum
import json
import subprocess
import sys
from dataclasses import field
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Final, Generic, Literal, TypeVar
from uuid import UUID, uuid4

import pydantic
import pytest
from pydantic_settings import BaseSettings
from typing_extensions import NotRequired, TypedDict

import statekeep
from statekeep import InvalidError, NotFoundError, UsageError
from statekeep.pydantic_settings import DocumentSource, EnvSource

T = TypeVar("T")
NOON = datetime(2024, 5, 1, 12, tzinfo=timezone.utc)


class Theme(enum.Enum):
    DARK = "dark"
    LIGHT = "light"


def define(base, decorate):
    """The same models, as either kind."""

    def made_by(factory):
        return (field if base is object else pydantic.Field)(default_factory=factory)

    @decorate
    class Window(base):
        w: int
        h: int

    @decorate
    class Server(base):
        url: str

    @decorate
    class Settings(base):
        theme: Theme = Theme.DARK
        launches: int = 5
        window: Window = made_by(lambda: Window(w=800, h=600))
        servers: list[Server] = made_by(list)
        seen: datetime | None = None

    @decorate
    class Event(base):
        id: UUID = made_by(uuid4)
        at: datetime = NOON
        kind: Literal["start", "stop"] = "start"
        cost: Decimal = Decimal("0.10")
        file: Path = Path("a")
        days: dict[int, date] = made_by(lambda: {1: NOON.date()})
        tags: frozenset[str] = frozenset("a")
        pair: tuple[float, bool] = (1.5, True)

    return Settings, Server, Event


KINDS = {
    "dataclass": define(object, dataclasses.dataclass),
    "pydantic": define(pydantic.BaseModel, lambda model: model),
}
each_kind = pytest.mark.parametrize(("Settings", "Server", "Event"), KINDS.values(), ids=KINDS)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def store(opened, warnings):
    manifest = {"logs": {"events": {"id": "/id"}}, "documents": {"auth": {"secret": True}}}
    return opened(manifest, on_warning=warnings.append)


def stored(handle):
    return json.loads(Path(handle.path).read_text())


@each_kind
def test_defaults_show_and_a_write_builds_on_them(store, warnings, Settings, Server, Event):
    settings = store.document("settings", Settings)
    assert (settings.get(), settings["window.w"], settings.exists()) == (Settings(), 800, False)
    settings.increment("launches")
    settings["window.w"] = 1024
    settings.set("seen", NOON)
    with store.transaction() as tx:
        tx.set(settings, "servers.-", Server(url="a"))
        with tx.edit(settings) as value:
            value.launches += len(tx.get(settings).servers)
    assert {**stored(settings), "seen": settings["seen"]} == {
        "launches": 7,
        "window": {"w": 1024, "h": 600},
        "seen": NOON,
        "servers": [{"url": "a"}],
    }
    with settings.watch() as changes:
        settings.update(lambda value: setattr(value, "theme", Theme.LIGHT))
        assert changes.wait(10)["value"].theme is settings["theme"] is Theme.LIGHT
    settings.update(lambda _: Settings(launches=1))
    assert (settings.view()["value"], warnings) == (Settings(launches=1), [])


@each_kind
def test_an_edit_stores_the_random_default_that_it_saw(store, Settings, Server, Event):
    one, many = store.document("one", Event), store.document("many", list[Event])
    with one.edit() as event:
        pass
    assert stored(one) == {"id": str(event.id)}
    Path(many.path).write_text('[{"mine": 1}, {"mine": 2}]')
    with many.edit() as events:
        del events[0]
    assert stored(many) == [{"mine": 2, "id": str(events[0].id)}]
    del one["id"]
    with pytest.raises(KeyError):
        del one["id"]


@each_kind
def test_each_kind_of_write_is_checked(store, Settings, Server, Event):
    settings, events = store.document("settings", Settings), store.log("events", Event)

    def edit():
        with settings.edit() as value:
            value.window.h = "tall"

    def transact(work):
        with store.transaction() as tx:
            tx.get("settings", "n")
            work(tx)

    for write, where in [
        (lambda: settings.set("theme", "neon"), "/theme"),
        (lambda: settings.put({"servers": [{"url": "a"}, {}]}), "/servers/1/url"),
        (lambda: settings.merge({"seen": "never"}), "/seen"),
        (lambda: settings.put_text('{"launches": []}'), "/launches"),
        (edit, "/window/h"),
        (lambda: transact(lambda tx: tx.set(settings, "theme", 1)), "/theme"),
        (lambda: events.append({"kind": "pause"}), "/kind"),
        (lambda: events.append_all([Event(), {"days": {"1": "no"}}]), "/days/1"),
        (lambda: transact(lambda tx: tx.append(events, {"cost": "free"})), "/cost"),
    ]:
        with pytest.raises(InvalidError) as refusal:
            write()
        assert refusal.value.issues[0]["where"] == where
    assert (settings.exists(), len(events), bool(events)) == (False, 0, True)


@each_kind
def test_a_bad_value_gives_way_and_unknown_keys_stay(store, warnings, Settings, Server, Event):
    settings = store.document("settings", Settings)
    file = Path(settings.path)
    servers = '[{"url": "a", "port": 1}, {"url": "b", "port": 2}]'
    file.write_text(f'{{"theme": "sk-secret", /* mine */ "new": 1, "servers": {servers}}}')
    assert settings.get().theme is Theme.DARK
    assert "/theme" in str(warnings[-1]) and "sk-secret" not in str(warnings)
    with settings.edit() as value:
        del value.servers[0]
    assert file.read_text().endswith('/* mine */ "new": 1, "servers": [{"url": "b", "port": 2}]}')
    settings.put(settings.get())
    assert '"theme": "dark", /* mine */ "new": 1, "servers": [{"url": "b", "port": 2}]' in (
        file.read_text()
    )

    file.write_text('{"servers": [5]}')
    with pytest.raises(InvalidError, match="/servers/0"):
        settings.get()
    settings.put(Settings(launches=1))
    assert settings["launches"] == 1


@each_kind
def test_records_come_back_as_they_went_in(store, warnings, Settings, Server, Event):
    events, event = store.log("events", Event), Event()
    events.append(event)
    store.log("events").append({"id": "misfit"})
    events.append({"kind": "stop", "new": 1, "at": "2024-05-01T12:00:00Z"})
    first, last = events
    assert (first, last.at, events.get(last.id)) == (event, NOON, last)
    assert "skipped 1" in str(warnings[-1])
    with pytest.raises(InvalidError, match="/id"):
        events.get("misfit")
    last.kind = "start"
    events.replace(last.id, last)
    with store.snapshot() as moment:
        assert [it["record"] for it in moment.read(events, cursors=True)] == [event, last]
    assert store.log("events").get(str(last.id))["new"] == 1


@each_kind
def test_a_filter_takes_the_types_of_the_model(store, Settings, Server, Event):
    events, (a, b, c) = store.log("events", Event), (Event(file=Path(it)) for it in "abc")
    events.append_all([a, b, c])
    assert list(events.read({"id": b.id})) == [b]
    assert events.count([{"file": c.file}, {"days.1": NOON.date()}]) == 1
    events.delete({"id": a.id})
    with store.transaction() as tx:
        tx.delete_records(events, {"id": b.id})
    assert list(events) == [c]
    with pytest.raises(UsageError, match="datetime"):
        events.count({"at": NOON})


@each_kind
def test_a_standalone_file_takes_a_model(home, Settings, Server, Event):
    file = home / "tool.toml"
    file.write_text("new = 1 # mine\n")
    settings = statekeep.standalone(file, Settings)
    with settings.edit() as value:
        value.launches += 1
    with pytest.raises(InvalidError, match="/theme"):
        settings.set("theme", "neon")
    assert settings.get() == Settings(launches=6)
    assert file.read_text() == "new = 1 # mine\nlaunches = 6\n"


@each_kind
def test_in_toml_none_leaves_the_key_out(store, warnings, Settings, Server, Event):
    settings = store.document("settings.toml", Settings)

    def in_a_transaction(value):
        with store.transaction() as tx:
            tx.set(settings, "seen", value)

    for write in (
        lambda value: settings.put(Settings(seen=value)),
        lambda value: settings.set("seen", value),
        lambda value: settings.update(lambda it: setattr(it, "seen", value)),
        in_a_transaction,
    ):
        for value in (None, NOON, None):
            write(value)
            assert (settings.get().seen, "seen" in settings.text()) == (value, value is not None)
    settings.set("launches", 9)
    for write in (lambda: settings.set("launches", None), lambda: settings.put({"launches": None})):
        with pytest.raises(InvalidError):
            write()
    assert settings.get().launches == 9
    assert warnings == []


@pytest.mark.parametrize("base", [object, pydantic.BaseModel])
def test_in_toml_an_absent_key_is_none_only_where_that_fits(store, base):
    class Proxy(base):
        url: str
        user: str | None
        ports: list[int | None]

    kind = dataclasses.dataclass(Proxy) if base is object else Proxy
    proxies, proxy = store.document("p.toml", dict[str, kind]), kind(url="a", user=None, ports=[1])
    proxies.set("home", proxy)
    assert proxies.get() == {"home": proxy}
    for path in ("home.url", "home.ports[0]", ["home", "ports", 0], "home.ports.-"):
        with pytest.raises(InvalidError):
            proxies.set(path, None)
    assert proxies.get() == {"home": proxy}


def test_pydantic_secrets_aliases_and_strictness(store):
    class Auth(pydantic.BaseModel, strict=True, extra="forbid"):
        token: pydantic.SecretStr = pydantic.Field(alias="apiToken")
        others: list[pydantic.SecretStr] = []
        expires: datetime = NOON
        ratio: float | None = None

    auth, secret = store.document("auth", Auth), pydantic.SecretStr("sk-1")
    with pytest.raises(NotFoundError):
        auth.get()
    auth.put(Auth(apiToken=secret, others=[secret]))
    auth.set("others.-", pydantic.SecretStr("sk-2"))
    assert (stored(auth)["apiToken"], stored(auth)["others"]) == ("sk-1", ["sk-1", "sk-2"])
    assert (auth["apiToken"], auth["expires"]) == (secret, NOON)
    for by_name in (lambda: auth["token"], lambda: auth.set("token", "sk-3")):
        with pytest.raises(UsageError, match="stores token as 'apiToken'"):
            by_name()
    for mistake in (Auth(apiToken=secret, ratio=float("nan")), {"apiToken": "a", "other": 1}):
        with pytest.raises(InvalidError):
            auth.put(mistake)

    class OneWay(pydantic.BaseModel):
        token: str = pydantic.Field("", validation_alias="apiToken")

    with pytest.raises(UsageError, match="would not read that back"):
        store.document("other", OneWay)


def test_what_is_no_model_is_refused(store):
    @dataclasses.dataclass
    class Odd:
        value: complex

    for model in (Odd, Exception, "Settings", {"type": "object"}, KINDS["dataclass"][0]()):
        with pytest.raises(UsageError, match="model"):
            store.document("s", model)
    with pytest.raises(KeyError, match="no value"):
        store.document("s")["missing"]
    with pytest.raises(TypeError):
        list(store.document("s"))


def test_dataclasses_need_no_pydantic():
    code = """
import dataclasses, sys
sys.modules["pydantic"] = None
import statekeep

@dataclasses.dataclass
class Node:
    children: "list[Node]"

trees = statekeep.open("test").document("trees", list[Node])
trees.update(lambda value: value.append(Node([Node([])])))
assert trees.get() == [Node([Node([])])] and "asyncio" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_generic_dataclass_reads_the_types_that_it_was_given(store):
    @dataclasses.dataclass
    class Page(Generic[T]):
        items: list[T]
        last: T | None = None
        size: Final[int] = 10

    class Book(TypedDict):
        days: Page[date]
        prices: NotRequired[Page[Decimal]]

    book = {"days": Page([NOON.date()], NOON.date()), "prices": Page([Decimal("1.10")])}
    books = store.log("books", Book)
    books.append_all([book, {"days": Page([])}])
    assert list(books) == [book, {"days": Page([])}]
    with pytest.raises(InvalidError, match="/days/items/0"):
        books.append({"days": Page(["soon"])})


def test_pydantics_constraints_hold_outside_its_models(store):
    @dataclasses.dataclass
    class Limits:
        port: Annotated[int, pydantic.Field(lt=65536)] = 80
        sizes: list[pydantic.PositiveInt] = field(default_factory=list)
        note: Annotated[str, "for people only"] = ""

    limits = store.document("limits", Limits)
    limits.put(Limits(8080, [1]))
    for wrong, where in ((Limits(port=70000), "/port"), (Limits(sizes=[1, 0]), "/sizes/1")):
        with pytest.raises(InvalidError) as refusal:
            limits.put(wrong)
        assert [it["where"] for it in refusal.value.issues] == [where]
    assert limits.get() == Limits(8080, [1])


def test_pydantic_settings_reads_the_env_and_a_document(statekeep_sandbox):
    app = statekeep.App("test", sandbox=statekeep_sandbox)
    app.set_env("TEST_PORT", "8080")
    app.set_env("TEST_WINDOW__W", "1")
    with app.open() as store:
        document = store.document("settings")

        class Settings(BaseSettings, env_prefix="TEST_", env_nested_delimiter="__"):
            port: int = 0
            host: str = "localhost"
            window: dict[str, int]

            @classmethod
            def settings_customise_sources(cls, settings_cls, *usual, **named):
                return EnvSource(cls, app.env()), DocumentSource(cls, document)

        assert Settings().host == "localhost"
        document.put({"port": 1, "host": "here", "window": {"h": 2}, "unknown": 1})
        assert Settings().model_dump() == {"port": 8080, "host": "here", "window": {"w": 1, "h": 2}}
    assert Path(store.dir).is_relative_to(statekeep_sandbox.home)
