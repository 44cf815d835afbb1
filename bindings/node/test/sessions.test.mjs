// Packing, tidying, restoring and erasing sessions in a store that stays open.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { App } from "statekeep";

import { all, folder, fresh } from "./sandbox.mjs";

const DAY_MS = 86_400_000;
const KEY = "sk-0123456789";

test("a packed log reads as before, and an append in call order unpacks it", async (t) => {
  const log = fresh(t).log("chats/a");
  void log.append({ n: 1 });
  assert.equal((await log.pack()).packed, "chats/a.jsonl.zst");
  assert.deepEqual([await all(log), log.packSync().freed_bytes], [[{ n: 1 }], 0]);
  await Promise.all([log.pack(), log.append({ n: 2 })]);
  assert.deepEqual([log.paths(), log.count()], [[log.path], 2]);
});

test("tidy applies the manifest's retention", async (t) => {
  const store = fresh(t, { logs: { "chats/*": { pack_after_days: 7, remove_after_days: 30 } } });
  for (const days of [0, 10, 40]) {
    const [log, time] = [store.log(`chats/${days}`), new Date(Date.now() - days * DAY_MS)];
    await log.append({ days });
    utimesSync(log.path, time, time);
  }
  assert.throws(() => store.tidySync({ dry_run: true }), { code: "usage" });
  await assert.rejects(store.tidy(true), { code: "usage" });
  for (const { packed, removed } of [store.tidySync({ dryRun: true }), await store.tidy()]) {
    assert.deepEqual([packed, removed], [["chats/10.jsonl"], ["chats/40.jsonl"]]);
  }
  assert.equal(store.logs().length, 2);
});

test("erase reaches the writes that were queued before it, and leaves no copy", async (t) => {
  const store = fresh(t, { documents: { notes: { validate: () => true } } });
  await store.document("notes").set("key", KEY);
  assert.deepEqual(store.eraseSync(KEY, { dryRun: true }).files, ["notes.json"]);
  void store.log("chats/a").append({ text: `It is ${KEY}.` });
  const erasing = store.erase(KEY);
  await store.document("notes").set("n", 1);
  assert.deepEqual((await erasing).files, ["chats/a.jsonl", "notes.json"]);
  assert.deepEqual(store.document("notes").get(), { key: "[erased]", n: 1 });
  for (const entry of readdirSync(store.dir, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    assert.ok(!entry.isFile() || !readFileSync(path).includes(KEY), path);
  }
  await assert.rejects(store.erase("short"), { code: "invalid" });
  await assert.rejects(store.erase(undefined), { code: "usage" });
});

test("one session comes back from a backup", async (t) => {
  const [store, location] = [fresh(t), `${folder()}/`];
  const [a, b] = [store.log("chats/a"), store.log("chats/b")];
  await Promise.all([a.append({ n: 1 }), b.append({ n: 1 }), store.backup(location)]);
  await Promise.all([a.remove(), b.append({ n: 2 })]);
  const backups = new App("test", { dir: store.dir }).backups(location);
  await assert.rejects(backups.restore({ only: "chats/a", newId: true }), { code: "usage" });
  assert.deepEqual((await backups.restore({ only: "chats/a" })).restored, ["chats/a.jsonl"]);
  assert.throws(() => backups.restoreSync({ only: "chats/*" }), { code: "exists" });
  assert.deepEqual([a.count(), b.count()], [1, 2]);
  backups.restoreSync({ only: "chats/*", replace: true });
  assert.equal(b.count(), 1);
});
