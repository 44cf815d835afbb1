import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { StatekeepError } from "statekeep";

import { fileText, fresh, start } from "./sandbox.mjs";

test("every kind of write reaches the file", async (t) => {
  const doc = fresh(t, { documents: { s: { defaults: { theme: "light" } } } }).document("s");
  assert.deepEqual([doc.get(), doc.exists(), doc.has("theme")], [{ theme: "light" }, false, true]);
  assert.equal((await doc.set("a.b", null)).changed, true);
  assert.equal(doc.setSync("/a/b", null).changed, false);
  assert.deepEqual([doc.get("a.b", 1), doc.get("a.c", 1), doc.get("x")], [null, 1, undefined]);
  await doc.increment("n", 2);
  await doc.merge({ m: [1], a: null });
  await doc.patch([{ op: "add", path: "/m/-", value: 2 }]);
  await doc.unset("n");
  assert.deepEqual(JSON.parse(fileText(doc)), { m: [1, 2] });
  const { revision } = await doc.putText('{"t": 1} // mine\n');
  await doc.put({ t: 2 });
  assert.match(doc.diff(), /\+\{"t": 2\} \/\/ mine/);
  await assert.rejects(doc.set("t", 3, { ifRevision: revision }), { code: "conflict" });
  await assert.rejects(doc.set("t", 3, { ifRevision: null }), { code: "conflict" });
  await doc.undo();
  assert.equal(doc.history()[0].revision, revision);
  await doc.remove();
  await doc.revert(revision);
  assert.equal(doc.text(), '{"t": 1} // mine\n');
});

test("a document without a file has no values", (t) => {
  const doc = fresh(t).document("s");
  assert.equal(doc.get("a.b"), undefined);
  assert.throws(() => doc.get(), { code: "not_found" });
});

test("an update leaves alone what JavaScript would spell otherwise", async (t) => {
  const doc = fresh(t).document("s");
  const text = (n) => `{ // mine
    "2": 1.0, "1": [0.1234567890123456789012, 1e20, 1E400, -0, 1e-400, 12345678901234567890123],
    "__proto__": "\\ud83d \\u00e9", "n": ${n},
  }`;
  writeFileSync(doc.path, text(1));
  await doc.update((s) => (s.n += 1));
  assert.equal(fileText(doc), text(2));
});

test("integers beyond 2^53 are BigInt", async (t) => {
  const doc = fresh(t).document("s");
  const value = {
    big: 2n ** 64n,
    low: -(2n ** 53n),
    safe: 2 ** 53 - 1,
    text: '"12345678901234567',
  };
  await doc.put(value);
  await doc.increment("big", 1n);
  assert.deepEqual(doc.get(), { ...value, big: 2n ** 64n + 1n });
});

test("what an arrow function returns by accident replaces nothing", (t) => {
  const doc = fresh(t).document("s");
  const after = (before, change) => (doc.putSync(before), doc.updateSync(change), doc.get());
  const cases = [
    [{ l: [] }, (s) => s.l.push(1), { l: [1] }],
    [{ a: {} }, (s) => (s.a ??= {}), { a: {} }],
    [{ l: [1] }, (s) => s.l.filter(Boolean), { l: [1] }],
    [[1, 2], (list) => list.splice(100), [1, 2]],
    [[1, 2], (list) => list.splice(1), [1]],
    [[1, 2], (list) => list.filter((n) => n > 2), []],
    [{ a: 1 }, (s) => ({ ...s, b: 2 }), { a: 1, b: 2 }],
    [{}, () => [1], [1]],
    [1, (n) => n + 1, 2],
  ];
  for (const [before, change, wanted] of cases) assert.deepEqual(after(before, change), wanted);
  assert.throws(() => after({ l: [{}] }, (s) => s.l.pop()), { code: "usage" });
});

test("reads see outside edits, and damage is reported", async (t) => {
  const store = fresh(t);
  const doc = store.document("s");
  await doc.set("n", 1);
  doc.get().n = 5;
  assert.equal(doc.get("n"), 1);
  writeFileSync(doc.path, '{"n": 2}');
  assert.equal(doc.get("n"), 2);
  writeFileSync(doc.path, '{\n"n": oops}');
  assert.equal(doc.view().damage.code, "damaged");
  assert.equal(store.warnings[0].code, "damaged");
  const error = await doc.set("n", 3).catch((error) => error);
  assert.ok(error instanceof StatekeepError);
  assert.deepEqual([error.code, error.path, error.line], ["damaged", doc.path, 2]);
  await doc.put({});
  assert.equal(readFileSync(doc.quarantined()[0].path, "utf8"), '{\n"n": oops}');
});

test("warnings go to the process by default", async (t) => {
  const rules = { documents: { s: { defaults: {} } } };
  const doc = fresh(t, rules, { onWarning: undefined }).document("s");
  writeFileSync(doc.path, "{");
  doc.get();
  const [warning] = await once(process, "warning");
  assert.deepEqual([warning.name, warning.code], ["StatekeepWarning", "damaged"]);
});

test("functions migrate and validate", async (t) => {
  const migrations = [
    [{ op: "move", from: "/a", path: "/b" }],
    (s) => void (s.b *= 2),
    ({ b }) => ({ port: b }),
  ];
  const validate = ({ port }) => (port < 10 ? { where: "/port", message: "too low" } : undefined);
  const doc = fresh(t, { documents: { s: { migrations, validate } } }).document("s");
  writeFileSync(doc.path, '{"a": 21}');
  assert.equal(doc.get("port"), 42);
  const issues = [{ level: "error", where: "/port", message: "too low" }];
  await assert.rejects(doc.set("port", 1), { code: "invalid", issues });
  assert.throws(() => doc.setSync("port", 1), { code: "invalid", issues });
  assert.equal(fileText(doc), '{"a": 21}');
  await doc.increment("port");
  assert.deepEqual(JSON.parse(fileText(doc)), { port: 43, $version: 3 });
});

test("a watch sees another process, and outlives a listener that throws", async (t) => {
  const store = fresh(t);
  const seen = [];
  const last = new Promise((resolve) =>
    store.document("s").watch(({ n }) => {
      seen.push(n);
      if (n === 1) throw new Error("from the listener");
      resolve();
    }),
  );
  start(t, store, 'store.document("s").setSync("n", 1)');
  assert.match((await once(process, "warning"))[0].detail, /from the listener/);
  await store.document("s").set("n", 2);
  await last;
  assert.deepEqual(seen, [1, 2]);
});

test("a list of keys is an exact path", async (t) => {
  const store = fresh(t);
  const doc = store.document("s");
  await doc.put({ a: { b: 1 }, steps: [{}] });
  await doc.set(["a.b"], 2);
  await store.transaction((tx) => tx.increment(doc, ["steps", 0, "a/~b"]));
  assert.deepEqual(doc.get([]), { a: { b: 1 }, steps: [{ "a/~b": 1 }], "a.b": 2 });
  assert.deepEqual([doc.get("a.b"), doc.get(["a.b"]), doc.has(["a", "c"])], [1, 2, false]);
  await assert.rejects(doc.unset(["steps", -1]), { code: "usage" });
});

test("a name finds a YAML file that appears later, and keeps its comments", async (t) => {
  const store = fresh(t);
  assert.equal(store.document("config").exists(), false);
  await store.document("config.yml").putText("n: 1 # mine\n");
  await store.document("config").update((value) => ({ ...value, on: "no" }));
  assert.equal(fileText(store.document("config")), 'n: 1 # mine\n"on": "no"\n');
});
