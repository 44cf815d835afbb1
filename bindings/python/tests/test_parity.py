"""Each operation of the protocol is a method in Python, in `statekeep.aio` and in Node."""

import inspect
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import statekeep
from statekeep import aio

SOURCE = Path(os.environ["STATEKEEP_SOURCE"])
PROJECT = Path(__file__).parent.parent

CLASSES = {
    "backups": "Backups",
    "collections": "Collection",
    "documents": "Document",
    "env": "Env",
    "files": "PlainFile",
    "kit_agents": "KitList",
    "kit_pipelines": "KitList",
    "kit": "Agents",
    "lifecycle": "Store",
    "logs": "Log",
    "remote": "Remote",
    "store": "Store",
}
"""By the start of an operation's id. The rest of the id is the method, unless it is named below."""

METHODS = {
    "backups_create": "Store.backup",
    "collections_names": "Store.collections",
    "collections_upgrade_item": "Collection.upgrade",
    "documents_get_text": "Document.text",
    "documents_list": "Store.documents",
    "documents_quarantine": "Document.quarantined",
    "env_list": "Env.values",
    "env_overview": "Env.files",
    "events_changes": "Store.changes",
    "events_follow": "Log.read",
    "files_list": "Store.files",
    "kit_add_project": "Projects.add",
    "kit_choices": "Agents.gates",
    "kit_get_project": "Projects.get",
    "kit_import_project": "Projects.import_",
    "kit_list_projects": "Projects.list",
    "kit_patch_project": "Projects.patch",
    "kit_remove_project": "Projects.remove",
    "kit_save_project": "Projects.save",
    "kit_scope": "KitList.has_own_list",
    "logs_details": "Store.log_details",
    "logs_list": "Store.logs",
    "logs_scan": "Store.scan",
    "logs_search": "Store.search",
    "store_doctor": "App.doctor",
    "store_fix": "App.doctor",
    "store_paths": "App.paths",
}

ONLY_IN_THE_SERVICE = {
    "logs_timeline": "It draws the console's chart, and the library has no such call.",
    "store_health": "It says that the server is up.",
    "store_warnings": "The packages give each warning to a callback.",
}

NOT_IN_NODE = {"edit": "A callback does this.", "file_values": "It is `values` there."}

LIST_NODE_METHODS = """
const { readdirSync } = require("node:fs");
const dist = require("node:path").dirname(require.resolve("statekeep"));
const files = readdirSync(dist).filter((name) => name.endsWith(".js"));
const exported = files.flatMap((name) => Object.values(require(`${dist}/${name}`)));
const classes = exported.filter((it) => it?.prototype);
const methods = classes.map((it) => [it.name, Object.getOwnPropertyNames(it.prototype)]);
console.log(JSON.stringify(Object.fromEntries(methods)));
"""


def methods_of(kind):
    own = (base for base in kind.__mro__ if base.__module__.startswith("statekeep"))
    return {name for base in own for name in vars(base) if not name.startswith("_")}


def classes_of(module):
    found = {name: getattr(module, name) for name in module.__all__}
    return {
        name: kind
        for name, kind in found.items()
        if inspect.isclass(kind) and not issubclass(kind, Exception)
    }


def in_camel_case(name):
    return re.sub("_(.?)", lambda it: it[1].upper(), name)


@pytest.fixture
def node():
    command = ["node", "-e", LIST_NODE_METHODS]
    return json.loads(subprocess.run(command, cwd=PROJECT, capture_output=True, check=True).stdout)


def test_each_operation_has_a_method(node):
    paths = json.loads((SOURCE / "docs/openapi.json").read_text(encoding="utf-8"))["paths"]
    public = (it for path in paths.values() for it in path.values() if "x-internal" not in it)
    operations = {it["operationId"] for it in public}
    assert {*METHODS, *ONLY_IN_THE_SERVICE} <= operations
    missing = []
    for operation in sorted(operations - set(ONLY_IN_THE_SERVICE)):
        subject = next((it for it in CLASSES if operation.startswith(f"{it}_")), "")
        usual = f"{CLASSES.get(subject, 'Store')}.{operation.removeprefix(f'{subject}_')}"
        kind, method = METHODS.get(operation, usual).split(".")
        if not hasattr(getattr(statekeep, kind), method):
            missing.append(f"{operation}: Python lacks {kind}.{method}")
        if in_camel_case(method) not in node[kind]:
            missing.append(f"{operation}: Node lacks {kind}.{in_camel_case(method)}")
    assert missing == []


def test_aio_mirrors_each_class():
    mirrors = classes_of(aio)
    # These two do nothing that waits.
    assert set(classes_of(statekeep)) - set(mirrors) == {"Env", "Sandbox"}
    for name, mirror in mirrors.items():
        assert methods_of(mirror) - {"aclose"} == methods_of(getattr(statekeep, name)), name


def test_the_manifests_type_has_each_key():
    schema = json.loads((SOURCE / "crates/statekeep/manifest.schema.json").read_text("utf-8"))
    source = (SOURCE / "bindings/node/lib/manifest.ts").read_text("utf-8")
    parts = [schema, *(it for name, it in schema["$defs"].items() if name != "operation")]
    keys = {key for part in parts for key in part.get("properties", ())}
    assert keys - set(re.findall(r"^ +([$\w]+)\??:", source, re.MULTILINE)) == set()


def test_node_has_each_method_of_python(node):
    missing = {
        f"{name}.{method}"
        for name, kind in classes_of(statekeep).items()
        if name in node
        for method in methods_of(kind) - set(NOT_IN_NODE)
        if in_camel_case(method) not in node[name]
    }
    assert missing - {"Transaction.result"} == set()
