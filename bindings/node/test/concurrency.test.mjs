import assert from "node:assert/strict";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import { folder, fresh, lockedElsewhere, start } from "./sandbox.mjs";

function worker({ dir }, code) {
  const entry = JSON.stringify(createRequire(import.meta.url).resolve("statekeep"));
  const opening = `const store = require(${entry}).open("test", ${JSON.stringify({ dir })});`;
  return new Worker(opening + code, { eval: true });
}

test("processes and workers lose no update", async (t) => {
  const store = fresh(t);
  const code = `for (let n = 0; n < 25; n++) {
    store.document("s").update((s) => { s.n = (s.n ?? 0) + 1 });
    store.document("s").increment("n");
    if (n % 5 === 0) store.document("s").incrementSync("n");
  }`;
  const workers = [0, 1].map(() => once(worker(store, code), "exit"));
  await Promise.all([...workers, ...[0, 1].map(() => start(t, store, code).succeeds)]);
  assert.equal(store.document("s").get("n"), 4 * 55);
});

test("writes apply in call order, in both forms and through any handle", async (t) => {
  const rules = { documents: { s: { validate: () => true } } };
  const first = fresh(t, rules);
  const link = join(folder(), "link");
  symlinkSync(first.dir, link);
  first.document("s").put([]);
  first.document("s").update((list) => void list.push("before opening"));
  const stores = [first, fresh(t, rules, { dir: link })];
  const forms = [
    (store, n) => store.document("s").set("/-", n),
    (store, n) => store.document("s").update((list) => void list.push(n)),
    (store, n) => store.transaction((tx) => tx.set("s", "/-", n)),
    (store, n) => store.document("s").setSync("/-", n),
    (store, n) => store.document("s").updateSync((list) => void list.push(n)),
  ];
  const numbers = [...Array(33).keys()];
  await Promise.all(numbers.map((n) => forms[n % 5](stores[n % 2], n)));
  assert.deepEqual(first.document("s").get(), ["before opening", ...numbers]);
});

test("writes that wait share a commit, and a bad one fails alone", async (t) => {
  const store = fresh(t, { documents: { s: { schema: { properties: { n: { maximum: 99 } } } } } });
  const doc = store.document("s");
  const release = await lockedElsewhere(t, store);
  const writes = [...Array(40).keys()].map((n) => doc.set("n", n));
  await release();
  await Promise.all(writes);
  assert.ok(doc.history().length <= 2);
  const results = await Promise.allSettled([1, 2, 100, 3].map((n) => doc.set("n", n)));
  const codes = results.map(({ reason }) => reason?.code);
  assert.deepEqual([codes, doc.get("n")], [[undefined, undefined, "invalid", undefined], 3]);
});

test("a retried append does not keep the writes beside it from applying", async (t) => {
  const store = fresh(t, { logs: { events: { id: "/id" } } });
  await store.log("events").append({ id: 1 });
  const writes = [store.flush(), store.log("events").append({ id: 1 })];
  await Promise.all([...writes, store.document("s").increment("n")]);
  assert.equal(store.document("s").get("n"), 1);
});

test("the event loop runs, and reads work, while a write waits for the lock", async (t) => {
  const store = fresh(t);
  const impatient = fresh(t, {}, { dir: store.dir, lockTimeoutMs: 50 });
  const release = await lockedElsewhere(t, store);
  await assert.rejects(impatient.document("s").set("n", 0), { code: "lock_timeout" });
  const write = store.document("s").update((s) => void (s.n = 1));
  assert.equal(await Promise.race([write, sleep(100, "waiting")]), "waiting");
  assert.equal(store.document("s").get("n"), undefined);
  await release();
  assert.equal((await write).changed, true);
});

test("a blocked event loop does not keep the lock from a child that it waits for", async (t) => {
  const store = fresh(t);
  const child = `require("statekeep").open("test", { dir: process.argv[1] })
    .document("s").incrementSync("n")`;
  const parent = `store.document("s").update((s) => { s.n *= 10 });
    child_process.execFileSync(process.execPath, ["-e", ${JSON.stringify(child)}, store.dir]);`;
  assert.ok(await start(t, store, parent).succeeds);
  assert.equal(store.document("s").get("n"), 10);
});

test("a write nested in a callback is refused at once, or queued", async (t) => {
  const store = fresh(t);
  const doc = fresh(t, {}, { dir: store.dir }).document("s");
  let queued;
  await store.transaction((tx) => {
    tx.set("s", "n", 1);
    assert.throws(() => doc.setSync("n", 2), { code: "usage" });
    assert.throws(() => store.transactionSync(() => {}), { code: "usage" });
    assert.throws(() => store.close(), { code: "usage" });
    fresh(t).document("elsewhere").setSync("n", 1);
    queued = doc.increment("n");
  });
  await queued;
  assert.equal(doc.get("n"), 2);
});

test("a named lock spans an await, and is freed by a failure", async (t) => {
  const store = fresh(t);
  const doc = store.document("s");
  const slowly = async () => doc.set("n", (await sleep(5, doc.get("n", 0))) + 1);
  await Promise.all([...Array(8)].map(() => store.withLock("refresh", slowly)));
  assert.equal(doc.get("n"), 8);
  const nested = () => store.withLock("refresh", () => {}, { timeoutMs: 10 });
  await assert.rejects(store.withLock("refresh", nested), { code: "lock_timeout" });
  assert.ok(store.tryLock("refresh"));
  assert.equal(store.tryLock("refresh"), undefined);
  assert.throws(() => store.lockSync("refresh"), { code: "usage" });
});

test("claims on a lock that another process holds are served in order", async (t) => {
  const store = fresh(t);
  const child = start(t, store, 'store.lockSync("a"); fs.writeSync(1, "held"); fs.readFileSync(0)');
  await once(child.stdout, "data");
  const message = new RegExp(`process ${child.pid}`);
  await assert.rejects(store.lock("a", { timeoutMs: 10 }), { code: "lock_timeout", message });
  const [numbers, served] = [[...Array(200).keys()], []];
  const claims = numbers.map((n) => store.withLock("a", () => served.push(n)));
  child.kill("SIGKILL");
  await Promise.all(claims);
  assert.deepEqual(served, numbers);
});

test("a worker that is ended in its callback writes nothing and frees its locks", async (t) => {
  const store = fresh(t);
  const stuck = worker(
    store,
    `store.lockSync("refresh");
    store.transaction((tx) => {
      tx.set("s", "worker", true);
      require("node:worker_threads").parentPort.postMessage("inside");
      for (;;);
    });`,
  );
  await once(stuck, "message");
  await stuck.terminate();
  await store.withLock("refresh", () => store.document("s").set("n", 1));
  assert.deepEqual(store.document("s").get(), { n: 1 });
});

test("only a queued write keeps the process alive", async (t) => {
  const store = fresh(t);
  const code = `const doc = store.document("s");
    doc.watch(() => {})();
    doc.watch(() => {}, { persistent: false });
    store.own();
    store.lock("kept");
    store.log("events").read({ follow: true });
    doc.update((s) => { s.n = 1 });`;
  assert.ok(await start(t, store, code).succeeds);
  assert.equal(store.document("s").get("n"), 1);
  assert.ok(await start(t, store, 'store.document("s").watch(() => {}); store.close()').succeeds);
});
