import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { test } from "node:test";

import { all, fresh, start } from "./sandbox.mjs";

const WITH_IDS = { logs: { events: { id: "/id" } } };

test("queries pick, bound and order", async (t) => {
  const log = fresh(t, WITH_IDS).log("events");
  const records = [0, 1, 2, 3].map((id) => ({ id, odd: id % 2 === 1 }));
  log.appendAll(records);
  const ids = async (query) => (await all(log.read(query))).map(({ id }) => id);
  assert.deepEqual(await ids({ where: { odd: true } }), [1, 3]);
  assert.deepEqual(await ids({ where: ["id>=1", { odd: false }] }), [2]);
  assert.deepEqual(await ids({ tail: 3, limit: 2 }), [1, 2]);
  assert.deepEqual(await ids({ newestFirst: true, limit: 1 }), [3]);
  const [, { cursor, record }] = log.readSync({ cursors: true });
  assert.deepEqual([record, await ids({ after: cursor })], [records[1], [2, 3]]);
  assert.deepEqual([log.get(2), log.get("2"), log.count()], [records[2], undefined, 4]);
});

test("appends that share a commit keep their own results", async (t) => {
  const log = fresh(t, WITH_IDS).log("events");
  const records = [{ id: 0 }, { id: 1 }, { id: 1 }, { id: 1, x: 1 }, [], { id: 2 }];
  const results = await Promise.allSettled(records.map((record) => log.append(record)));
  const outcomes = results.map(({ value, reason }) => reason?.code ?? value.appended);
  assert.deepEqual(outcomes, [1, 1, 0, "id_conflict", "invalid", 1]);
  assert.deepEqual([...log.readSync()], [{ id: 0 }, { id: 1 }, { id: 2 }]);
});

test("a batch streams, and is whole or absent", async (t) => {
  const store = fresh(t);
  function* many(failure) {
    for (let n = 0; n < 3000; n++) yield { n, text: "x".repeat(200) };
    if (failure) throw failure;
  }
  const failure = new Error("no more");
  await assert.rejects(store.log("a").appendAll(many(failure)), (error) => error === failure);
  assert.equal(store.log("a").count(), 0);
  await store.log("a").appendAll(many());
  await store.log("b").appendAll(store.log("a"));
  assert.deepEqual(await all(store.log("b")), [...many()]);
});

test("following sees another process, and ends with a signal or the store", async (t) => {
  const store = fresh(t);
  const stop = new AbortController();
  const reader = store.log("events").read({ follow: true, signal: stop.signal });
  const others = all(store.log("other").read({ follow: true }));
  start(t, store, 'store.log("events").appendSync({ n: 1 }, { buffered: true })');
  assert.deepEqual((await reader.next()).value, { n: 1 });
  const waiting = reader.next();
  stop.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  store.close();
  assert.deepEqual(await others, []);
});

test("damage is skipped, reported and repaired", async (t) => {
  const store = fresh(t);
  const log = store.log("events");
  await log.append({ n: 1 });
  appendFileSync(log.path, 'oops\n{"n":2}\n');
  assert.deepEqual(await all(log.read()), [{ n: 1 }, { n: 2 }]);
  assert.deepEqual([store.warnings[0].code, store.warnings[0].line], ["damaged", 2]);
  assert.equal((await log.verify()).problems.length, 1);
  assert.equal((await log.repair()).damaged_lines, 1);
  assert.deepEqual((await log.prune({ keepSegments: 0 })).removed, []);
  await log.remove();
  assert.deepEqual(store.logs(), []);
});

test("many logs are listed, searched and scanned", async (t) => {
  const store = fresh(t, {});
  const chat = store.log("chats/a");
  chat.appendAll(Array.from({ length: 5000 }, (_, n) => ({ n, text: `Café ${n}` })));
  const [{ name, records, first, last }] = await store.logDetails({ select: ["n"] });
  assert.deepEqual([name, records, first, last], ["chats/a.jsonl", 5000, { n: 0 }, { n: 4999 }]);
  const [hit, ...rest] = await all(store.search("É 4.$", { regex: true, where: "n>47" }));
  assert.deepEqual([hit.log, hit.record.n, rest.length], [name, 48, 1]);
  assert.equal([...chat.readSync({ after: hit.cursor, limit: 1 })][0].n, 49);
  assert.deepEqual([...store.searchSync("café", { caseSensitive: true })], []);
  const scanned = [...store.scanSync({ glob: "chats/*", select: ["n"] })];
  assert.deepEqual([scanned.length, scanned[7]], [5000, { log: name, record: { n: 7 } }]);
  assert.deepEqual(chat.paths(), [chat.path]);
  assert.throws(() => store.searchSync("(", { regex: true }), { code: "invalid", column: 1 });
  assert.throws(() => store.scanSync({ regex: true }), { code: "usage" });
});
