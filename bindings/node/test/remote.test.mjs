import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { App } from "statekeep";

import { folder, fresh, start } from "./sandbox.mjs";

async function restored(t, location, key, options) {
  const app = new App("test", { dir: folder(), configDir: folder() });
  await app.remote(location, key).restore(options);
  const store = app.open();
  t.after(() => store.close());
  return store;
}

test("a point has the writes that were asked for before it, and restores by id or time", async (t) => {
  const [store, location, key] = [fresh(t), folder(), { passphrase: "six words" }];
  assert.equal((await store.remote(location, key).add()).encrypted, true);
  const [settings, remote] = [store.document("settings"), store.remote()];
  void settings.set("n", 1);
  const first = await remote.push();
  const between = new Date();
  await sleep(5);
  await settings.set("n", 2);
  assert.equal((await remote.status()).pending, true);
  assert.deepEqual([(await remote.push()).changed, (await remote.push()).changed], [true, false]);
  assert.equal((await remote.log({ name: "settings" }))[1].point, first.point);

  for (const options of [{ point: first.point }, { at: between }]) {
    assert.equal((await restored(t, location, key, options)).document("settings").get("n"), 1);
  }
  await assert.rejects(restored(t, location, { passphrase: "other" }), { code: "invalid" });
  assert.equal((await remote.prune({ allButNewest: true, keepDailyMs: 5000 })).keep.daily, 5);
  assert.equal((await remote.verify()).points, 1);
});

test("one log comes back into the open store", async (t) => {
  const store = fresh(t);
  const [log, settings] = [store.log("chats/a"), store.document("settings")];
  await store.remote(folder(), { noEncryption: true }).add();
  await Promise.all([log.append({ n: 1 }), store.remote().push()]);
  await Promise.all([log.remove(), settings.set("n", 2)]);
  assert.deepEqual((await store.remote().restore({ only: "chats/*" })).restored, [log.name]);
  assert.deepEqual([log.count(), settings.get("n")], [1, 2]);
});

test("a second writer is refused until it takes over", async (t) => {
  const [store, location, key] = [fresh(t), folder(), { noEncryption: true }];
  await store.remote(location, key).add();
  await store.remote().push();
  await (await restored(t, location, key)).remote().push();
  await store.document("settings").set("n", 1);
  await assert.rejects(store.remote().push(), { code: "conflict" });
  assert.equal(store.status().remote.failure.code, "conflict");
  await store.remote().takeover();
  assert.equal(store.status().remote.failure, null);
  await store.remote().remove();
  assert.throws(() => store.remote().watch(), { code: "not_found" });
});

test("pushing goes on in the background, and ends with a last point", async (t) => {
  const [dir, location, key] = [folder(), folder(), { noEncryption: true }];
  const store = fresh(t, {}, { dir, configDir: undefined });
  await store.remote(location, key).add();
  const pushing = store.remote().watch({ everyMs: 10 });
  await store.document("settings").set("n", 1);
  while (store.status().remote.pending) await sleep(10);
  assert.match((await pushing.stop()).point, /^\d+-/);
  assert.equal(await pushing.stop(), null);

  const code = 'store.remote().watch({ everyMs: 1e6 }); store.document("settings").set("n", 2);';
  assert.ok(await start(t, store, code).succeeds);
  assert.equal((await restored(t, location, key)).document("settings").get("n"), 2);
});

test("two machines merge, and resolve what clashes", async (t) => {
  const [laptop, desktop, location] = [fresh(t), fresh(t), folder()];
  for (const store of [laptop, desktop]) {
    await store.remote(location, { noEncryption: true }).add({ twoWay: true });
    void store.document("settings").set("theme", store === laptop ? "dark" : { dark_mode: false });
  }
  assert.equal((await laptop.remote().sync()).sent, 1);
  assert.equal((await desktop.remote().sync({ allowRemovals: true })).conflicts, 1);
  const [{ id, mine, theirs }] = await desktop.remote().conflicts();
  assert.deepEqual([mine, theirs], [{ dark_mode: false }, "dark"]);
  await assert.rejects(desktop.remote().resolve(id, "both"), { code: "usage" });
  const syncing = desktop.remote().watch();
  await desktop.remote().resolve(id, "mine");
  await syncing.stop();
  assert.equal((await laptop.remote().sync()).received, 1);
  assert.deepEqual(laptop.document("settings").get("theme"), mine);
});

test("options that cannot be meant are refused", async (t) => {
  const [store, location] = [fresh(t), join(folder(), "remote")];
  assert.throws(() => store.remote(location, { password: "a" }), { code: "usage" });
  for (const call of [
    () => store.remote(location).add(),
    () => store.remote(location, { passphrase: "a", noEncryption: true }).add(),
    () => store.remote().restore({ point: "1", at: "1h ago" }),
    () => store.remote().restore({ at: new Date(NaN) }),
  ]) {
    await assert.rejects(call, { code: "usage" });
  }
});
