// Watches and followers sleep while nothing changes, and kept values never outlive a change.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { all, folder, fresh, start } from "./sandbox.mjs";

const linux = { skip: process.platform !== "linux" };

/** Waits until a process's main thread has slept through a time in which polling would wake it. */
async function asleep({ pid }) {
  const wakeUps = () => /^voluntary.*/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[0];
  for (let attempt = 0; attempt < 100; attempt++) {
    const before = wakeUps();
    await sleep(400);
    if (wakeUps() === before) return;
  }
  assert.fail("it never stopped polling");
}

test("an idle process sleeps, and wakes for a change in a replaced folder", linux, async (t) => {
  const [store, cwd] = [fresh(t), folder()];
  mkdirSync(join(store.dir, "a"));
  const child = start(
    t,
    store,
    `import("statekeep/conf").then(async ({ default: Conf }) => {
      const config = new Conf({ cwd: ${JSON.stringify(cwd)}, watch: true });
      const stops = [];
      const seen = Promise.all([
        new Promise((resolve) => config.onDidChange("n", resolve)),
        new Promise((resolve) => stops.push(store.document("a/s").watch(resolve))),
        store.log("a/l").read({ follow: true }).next(),
        store.changes().next(),
      ]);
      console.log("ready");
      await seen;
      stops[0]();
    })`,
  );
  await once(child.stdout, "data");
  await asleep(child);
  const next = folder();
  for (const name of ["s.json", "l.jsonl"]) writeFileSync(join(next, name), "{}\n");
  writeFileSync(join(cwd, "config.json"), '{"n": 1}');
  renameSync(next, join(store.dir, "a"));
  assert.ok(await child.succeeds);
});

test("a sleeping follower ends with its loop, its signal or its store", async (t) => {
  const [store, stop] = [fresh(t), new AbortController()];
  const follow = (signal) => store.log("l").read({ follow: true, signal });
  const left = follow();
  const waits = [left.next(), all(follow(stop.signal)), all(follow()), all(store.changes())];
  await sleep(700);
  await left.return();
  assert.equal((await waits[0]).done, true);
  stop.abort();
  await assert.rejects(waits[1], { name: "AbortError" });
  store.close();
  assert.deepEqual(await Promise.all(waits.slice(2)), [[], []]);
});

test("a value that was read before gives way to every kind of change", async (t) => {
  const store = fresh(t, { documents: { s: { defaults: { n: 0 } } } });
  const doc = store.document("s");
  const changes = [
    [() => {}, 0],
    [() => store.document("s").setSync("n", 1), 1],
    [() => writeFileSync(doc.path, '{"n":2}'), 2],
    [() => writeFileSync(doc.path, '{"n":3}'), 3],
    [() => start(t, store, 'store.document("s").setSync("n", null)').succeeds, null],
    [() => doc.set("n", 2n ** 60n), 2n ** 60n],
    [() => rmSync(doc.path), 0],
  ];
  for (const [change, expected] of changes) {
    await change();
    assert.deepEqual([doc.get("n"), doc.get("n"), doc.get("m")], [expected, expected, undefined]);
  }
  await doc.set("m", [1]);
  doc.get("m").push(2);
  assert.deepEqual([doc.get("m"), doc.get("n")], [[1], 0]);
  store.close();
  assert.throws(() => doc.get("n"), { code: "usage" });
});
