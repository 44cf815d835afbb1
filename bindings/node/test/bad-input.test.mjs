// Each mistake gives a clear exception, writes nothing, and leaves no lock.

import assert from "node:assert/strict";
import { test } from "node:test";

import { App, loadEnv, open } from "statekeep";

import { all, fileText, fresh, start } from "./sandbox.mjs";

const cycle = {};
cycle.again = [cycle];
const deep = [...Array(5000)].reduce((inner) => [inner], []);
const NO_JSON = [NaN, Infinity, () => {}, Symbol(), new Map(), new Date(NaN), cycle];

async function leavesNoTrace(t, mistakes, manifest) {
  const store = fresh(t, manifest);
  const [doc, log] = [store.document("s"), store.log("events")];
  await doc.putText('{"n": 1}');
  for (const [mistake, wanted] of mistakes({ store, doc, log })) {
    const expected = typeof wanted === "string" ? { name: "StatekeepError", code: wanted } : wanted;
    await assert.rejects(async () => mistake(), expected, String(mistake));
  }
  assert.deepEqual([fileText(doc), log.count()], ['{"n": 1}', 0]);
  assert.ok(await start(t, store, 'store.document("other").setSync("n", 1)').succeeds);
}

test("values that JSON cannot hold", (t) =>
  leavesNoTrace(t, ({ store, doc, log }) => [
    [() => doc.set("a", undefined), "invalid"],
    [() => doc.putSync({ a: [undefined] }), { code: "invalid", message: /at \/a\/0/ }],
    [() => doc.set("a", new Uint8Array(1)), { code: "invalid", hint: /store\.file/ }],
    // Left out, the member would make the filter match every record.
    [() => log.delete({ kind: undefined }), "invalid"],
    [() => store.transaction((tx) => tx.deleteRecords(log, { kind: undefined })), "usage"],
    [() => store.commit([{ op: "delete", log: "events", where: { kind: undefined } }]), "invalid"],
    ...NO_JSON.flatMap((value) => [
      [() => doc.set("a", value), "invalid"],
      [() => doc.putSync({ a: [value] }), { code: "invalid", message: /at \/a\/0/ }],
      [() => doc.update((s) => void (s.a = value)), "invalid"],
      [() => log.appendAll([{}, { value }]), "invalid"],
      [() => store.transaction((tx) => tx.append(log, { value })), "invalid"],
    ]),
    [() => doc.set("a", deep), "too_deep"],
    [() => log.append("text"), "invalid"],
  ]));

test("wrong types and counts", (t) =>
  leavesNoTrace(t, ({ store, doc, log }) => [
    ...[-1, 1.5, NaN, "3", 2 ** 70].flatMap((count) => [
      [() => all(log.read({ tail: count })), { code: "usage", message: /tail/ }],
      [() => log.readSync({ limit: count }), "usage"],
      [() => log.prune({ keepSegments: count }), "usage"],
      [() => store.backup("backups/", { keep: count }), "usage"],
    ]),
    ...[undefined, null, 5, {}].flatMap((text) => [
      [() => store.document(text), "usage"],
      [() => doc.set(text, 1), "usage"],
      [() => doc.unset(text), "usage"],
      [() => store.lock(text), "usage"],
      [() => doc.update(text), "usage"],
      [() => log.appendAll(text), "usage"],
      [() => doc.watch(text), "usage"],
    ]),
    [() => store.document("../outside"), "invalid"],
    [() => doc.increment("n", "1"), "invalid"],
    [() => doc.set("n", 2, { ifrevision: "typo" }), "usage"],
    [() => log.append({}, { buffered: "no" }), "usage"],
    [() => log.count({ where: { kind: undefined } }), "invalid"],
    [() => store.lock("a", { timeoutMs: -1 }), "usage"],
    [() => open(), "usage"],
    [() => open(5), "usage"],
    [() => open({ name: "test", documnets: {} }), { code: "invalid", hint: /documents/ }],
    [() => open("test", { dir: 5 }), "usage"],
    [() => open("test", { directory: "typo" }), "usage"],
    [() => loadEnv("test").pick(5), "usage"],
    [() => new App("test").setEnv("KEY", 5), "usage"],
  ]));

test("callbacks that throw or return a promise", (t) => {
  const failure = new Error("from the app");
  const fail = () => {
    throw failure;
  };
  const isFailure = (error) => error === failure;
  const documents = {
    s: { validate: ({ n }) => ({ 2: fail, 3: async () => true, 4: () => 42 })[n]?.() },
  };
  const mistakes = ({ store, doc }) => [
    [() => doc.update((s) => ((s.n = 5), fail())), isFailure],
    [() => doc.updateSync(fail), isFailure],
    [() => doc.update(async (s) => (s.n = 5)), "usage"],
    [() => doc.updateSync((s) => ((s.n = 5), Promise.reject(failure))), "usage"],
    [() => store.transaction((tx) => Promise.resolve(tx.set(doc, "n", 5))), "usage"],
    [() => store.transactionSync((tx) => tx).value.set(doc, "n", 5), "usage"],
    [() => store.transaction((tx) => tx.set(fresh(t).document("s"), "n", 5)), "usage"],
    [() => store.withLockSync("a", async () => {}), "usage"],
    [() => doc.set("n", 2), isFailure],
    [() => doc.setSync("n", 2), isFailure],
    [() => doc.set("n", 3), "usage"],
    [() => doc.set("n", 4), "invalid"],
  ];
  return leavesNoTrace(t, mistakes, { documents });
});

test("a closed store", (t) =>
  leavesNoTrace(t, ({ store: { dir } }) => {
    const store = fresh(t, {}, { dir });
    const [doc, log] = [store.document("s"), store.log("events")];
    const reader = log.readSync();
    store.close();
    return [
      () => doc.get("n"),
      () => doc.set("n", 2),
      () => doc.updateSync(() => {}),
      () => doc.watch(() => {}),
      () => log.append({}),
      () => all(log.read()),
      () => reader.next(),
      () => store.lock("a"),
    ].map((use) => [use, { code: "usage", message: /closed/ }]);
  }));
