import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import statekeep


def test_a_transaction_is_whole_or_absent_and_is_not_applied_twice(opened):
    store = opened({"logs": {"events": {"id": "/id"}}})

    def tick(id):
        with store.transaction() as tx:
            with tx.edit("world") as world:
                world["tick"] = world.get("tick", 0) + 1
                tx.append(store.log("events"), {"id": id})
            assert tx.get("world", "tick") == world["tick"]
            if id == "bad":
                raise ZeroDivisionError
        return tx.result

    assert tick("a")["appended"] == 1
    assert tick("a")["replayed"]
    with pytest.raises(ZeroDivisionError):
        tick("bad")
    store.commit([{"op": "test", "doc": "world", "path": "/tick", "value": 1}])
    with store.snapshot() as moment:
        world, events = moment.get("world"), moment.read("events")
    tick("b")
    assert (world, list(events)) == ({"tick": 1}, [{"id": "a"}])


def test_collections_have_built_ins_and_scopes(opened):
    rules = {"key": "name", "builtins": [{"name": "plain", "size": 1}], "scoped": "{scope}/t.json"}
    store = opened({"collections": {"themes": rules}})
    themes = store.collection("themes")
    site = themes.scope("site")
    with site.edit("plain") as theme:
        theme["size"] = 2
    assert site.duplicate("plain")["name"] == "plain-copy"
    assert site.reset_item("plain")["size"] == 1
    with store.transaction() as tx:
        tx.items(site).update("plain-copy", lambda theme: theme.update(size=theme["size"] + 1))
        tx.items("themes").save({"name": "mine", "size": 9})
    assert [theme["size"] for theme in (*themes, *site)] == [1, 9, 1, 3]
    assert ("mine" in themes, "mine" in site) == (True, False)
    with pytest.raises(statekeep.NotFoundError), themes.edit("absent"):
        pass
    assert len(themes.reset()) == 1


def test_states_bind_every_handle(opened):
    store, other = opened({"clock": True}), opened({"clock": True})
    with store.own(), pytest.raises(statekeep.RefusedError):
        other.own()
    store.hold("upgrading")
    with pytest.raises(statekeep.RefusedError) as raised:
        other.document("s").set("a", 1)
    assert raised.value.code == "held"
    store.resume()
    other.document("s").set("a", 1)
    store.archive(store.id)
    assert store.purge(store.id)["removed"] == ["s.json"]
    assert other.status()["state"] == "purged"
    assert store.audit()[0]["reason"] == "upgrading"


def test_inspecting_creates_nothing(home):
    with statekeep.inspect("test", dir=home / "absent") as store:
        assert (store.id, store.documents(), os.listdir(home)) == (None, [], [])


def test_an_env_is_a_layered_mapping_that_prints_no_value():
    statekeep.App("test").set_env("TOKEN", "k9$vault!x")
    Path(".env").write_text("TOKEN=lower\nVERBOSE=yes\nMINE=file\nPYTHONSTARTUP=run.py\n")
    os.environ["MINE"] = "not UTF-8: \udcff"
    env = statekeep.load_env("test", on_warning=lambda _: None)
    wanted = {**os.environ, "TOKEN": "k9$vault!x", "VERBOSE": "yes"}
    assert env == wanted != os.environ
    assert (env.pick("NO", "TOKEN"), env.pick(["NO"]), env.flag("VERBOSE")) == (
        "k9$vault!x",
        None,
        True,
    )
    assert env.explain("PYTHONSTARTUP")["candidates"][0]["status"] == "blocked"
    assert "vault" not in repr([env, env.items(), env.explain("TOKEN")])
    with pytest.raises(statekeep.NotFoundError):
        env.require("NO")
    assert statekeep.load_env("test", files=[Path(".env")])["TOKEN"] == "lower"
    env.apply()
    assert os.environ == wanted
    assert statekeep.parse_env("A=1\nB=${A}", expand=True) == {"A": "1", "B": "1"}


@pytest.mark.skipif(not shutil.which("age-keygen"), reason="age is not installed")
def test_a_backup_restores_data_and_another_the_credentials(home):
    *_, recipient, identity = subprocess.check_output("age-keygen", text=True).split()
    manifest = {"name": "test", "documents": {"auth": {"secret": True}}}
    with statekeep.open(manifest) as store:
        store.document("s").set("n", 1)
        store.document("auth").set("token", "secret")
        store.backup(home / "data")
        store.backup_credentials("credentials/", recipients=[recipient])

    copy = statekeep.App(manifest, dir=home / "copy", config_dir=home / "config")
    assert copy.backups("data").list()[0]["name"] == copy.backups("data").verify()["name"]
    copy.backups("data").restore()
    with copy.open() as store:
        assert (store.document("s").get(), store.document("auth").exists()) == ({"n": 1}, False)
        copy.backups("credentials/", identity=identity).restore_credentials()
        assert store.document("auth").get("token") == "secret"
    assert "error" not in [check["level"] for check in copy.doctor()]


def test_the_agents_kit_edits_renders_and_parses(opened, home):
    kit = opened({"kits": ["agents"]}).agents()
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", "shop"], check=True)
    project = kit.projects.add(home / "shop")
    assert kit.patch_settings({"gateRetries": 1})["gateRetries"] == kit.settings("gateRetries") == 1
    planner = kit.roster().save(kit.roster().get("planner") | {"writes": ["docs/**"]})
    assert [kit.may_write(planner, project, it) for it in ("docs/a", "src/a")] == [True, False]
    with pytest.raises(statekeep.ConflictError):
        kit.roster().remove("planner")
    assert "search box" in kit.dry_run("plan-build", "Add a search box")[0]["userPrompt"]
    assert kit.resolve("plan-build", project["id"])["pipeline"]["id"] == "plan-build"
    envelope = kit.envelope(
        planner["envelope"], [{"name": "r", "type": "number", "required": True}]
    )
    reply = 'Done. {"status": "success", "summary": "Planned.", "commit_message": "Plan", "r": 2}'
    assert envelope.parse(reply)["r"] == 2


def test_a_process_that_ends_checkpoints_a_store_that_it_never_drops(store, start):
    # A thread that is still running keeps the store from being dropped.
    keep = "threading.Thread(target=lambda it: time.sleep(60), args=[store], daemon=True).start()"
    assert start(f"import threading, time; store.log('l').append({{}}); {keep}").wait() == 0
    [mark] = Path(store.dir).glob(".statekeep/logs/*.mark")
    assert json.loads(mark.read_text())["content"]["len"] > 0


def test_parse_env_reports_a_skipped_line():
    warnings = []
    assert statekeep.parse_env("A=1\nset B=2", on_warning=warnings.append) == {"A": "1"}
    assert [warning.line for warning in warnings] == [2]
