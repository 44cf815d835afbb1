import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { standalone } from "statekeep";

import { fileText, folder, fresh } from "./sandbox.mjs";

test("reads are merged, and each write goes to one layer", async (t) => {
  const layers = [{ name: "project", file: join(folder(), "s.json") }, { name: "user" }];
  const store = fresh(t, { documents: { s: { layers, concat: ["/allow"] } } });
  const [doc, project] = [store.document("s"), store.document("s").layer("project")];
  const changed = new Promise((resolve) => doc.watch(resolve));
  project.putSync({ theme: "dark", allow: ["test"] });
  assert.deepEqual(await changed, { theme: "dark", allow: ["test"] });

  await Promise.all([doc.set("a", 1), project.set("b", 1), doc.set("theme", "light")]);
  await doc.update((value) => void value.allow.push("read"));
  assert.deepEqual(JSON.parse(fileText(doc)), { a: 1, theme: "light", allow: ["read"] });
  assert.deepEqual([project.get("b"), project.get("a"), doc.get("b")], [1, undefined, 1]);
  assert.deepEqual(
    store.warnings.map(({ code }) => code),
    ["shadowed"],
  );
  assert.deepEqual(
    doc.explain(["theme"]).candidates.map(({ value }) => value),
    ["dark", "light"],
  );
  await assert.rejects(
    store.transaction((tx) => tx.set(project, "c", 1)),
    { code: "invalid" },
  );
  assert.throws(() => doc.layer("other"), { code: "invalid" });
});

test("a standalone file is edited with no store", async (t) => {
  const store = fresh(t);
  const path = join(folder(), ".toolrc");
  writeFileSync(path, '{"n": 0} // mine\n');
  const [one, other] = [standalone(path), standalone(pathToFileURL(path))];
  const changed = new Promise((resolve) => t.after(other.watch(resolve)));
  const queued = one.update((value) => void value.n++);
  other.incrementSync("n");
  await queued;
  assert.deepEqual([await changed, fileText(one)], [{ n: 2 }, '{"n": 2} // mine\n']);
  assert.deepEqual(readdirSync(join(path, "..")), [".toolrc"]);
  await assert.rejects(one.undo(), { code: "invalid" });
  await assert.rejects(
    store.transaction((tx) => tx.set(one, "n", 3)),
    { code: "usage" },
  );
  await one.remove();
  assert.equal(one.exists(), false);
});
