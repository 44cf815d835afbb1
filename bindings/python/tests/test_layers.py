import json
import os
from collections.abc import Callable
from pathlib import Path

import pytest

import statekeep


def test_reads_are_merged_and_each_write_goes_to_one_layer(
    opened: Callable[..., statekeep.Store],
) -> None:
    warnings: list[statekeep.StatekeepWarning] = []
    layers = [{"name": "project", "file": "{project}/s.json"}, {"name": "user"}]
    manifest = {"documents": {"s": {"layers": layers, "concat": ["/allow"]}}}
    store = opened(manifest, on_warning=warnings.append)
    doc = store.document("s")
    project = doc.layer("project")
    with doc.watch() as changes:
        project.put({"theme": "dark", "allow": ["test"]})
        assert next(changes)["value"] == {"theme": "dark", "allow": ["test"]}
    with doc.edit() as value:
        value["allow"].append("read")
        value["theme"] = "light"
    assert json.loads(Path(doc.path).read_text()) == {"theme": "light", "allow": ["read"]}
    assert [warning.code for warning in warnings] == ["shadowed"]
    assert [it["value"] for it in doc.explain(["theme"])["candidates"]] == ["dark", "light"]
    with pytest.raises(statekeep.InvalidError), store.transaction() as tx:
        tx.set(project, "n", 1)


def test_a_standalone_file_is_edited_with_no_store(home: Path) -> None:
    path = home / ".toolrc"
    path.write_text('{"n": 0} // mine\n')
    doc = statekeep.standalone(path)
    with doc.watch() as changes:
        with doc.edit() as value:
            value["n"] += 1
        assert next(changes)["value"] == {"n": 1}
    assert (path.read_text(), os.listdir(home)) == ('{"n": 1} // mine\n', [".toolrc"])
    with pytest.raises(statekeep.InvalidError):
        doc.undo()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_use_a_standalone_file() -> None:
    doc = statekeep.standalone("n.json")
    if (child := os.fork()) == 0:
        try:
            doc.increment("n")
        finally:
            os._exit(0)
    doc.increment("n")
    os.waitpid(child, 0)
    assert doc.get() == {"n": 2}
