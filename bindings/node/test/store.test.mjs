import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";

import * as statekeep from "statekeep";
import { App, inspect, loadEnv, parseEnv } from "statekeep";

import { folder, fresh, start } from "./sandbox.mjs";

test("import and require give the same objects", () => {
  const required = createRequire(import.meta.url)("statekeep");
  for (const name of ["App", "StatekeepError", "inspect", "loadEnv", "open", "parseEnv"]) {
    assert.equal(typeof required[name], "function");
    assert.equal(statekeep[name], required[name]);
  }
});

test("a transaction is whole or absent, and is not applied twice", async (t) => {
  const store = fresh(t, { logs: { events: { id: "/id" } } });
  const world = store.document("world");
  const tick = (id) => (tx) => {
    tx.update(world, (w) => {
      w.tick = (w.tick ?? 0) + 1;
      tx.append("events", { id });
    });
    if (id === "bad") throw new RangeError("called off");
    return tx.get("world", "tick");
  };
  assert.equal((await store.transaction(tick("a"))).value, 1);
  assert.equal(store.transactionSync(tick("a")).replayed, true);
  await assert.rejects(store.transaction(tick("bad")), RangeError);
  await store.commit([{ op: "test", doc: "world", path: "/tick", value: 1 }]);
  const [seen, reader] = await store.snapshot((s) => [s.get(world), s.read("events")]);
  await store.transaction(tick("b"));
  assert.deepEqual([seen, [...reader]], [{ tick: 1 }, [{ id: "a" }]]);
});

test("collections have built-ins and scopes", async (t) => {
  const rules = { key: "name", builtins: [{ name: "plain", size: 1 }], scoped: "{scope}/t.json" };
  const store = fresh(t, { collections: { themes: rules } });
  const [themes, site] = [store.collection("themes"), store.collection("themes").scope("site")];
  await site.update("plain", (theme) => void (theme.size = 2));
  assert.equal((await site.duplicate("plain")).name, "plain-copy");
  assert.equal((await site.resetItem("plain")).size, 1);
  await store.transaction((tx) => {
    tx.items(site).update("plain-copy", (theme) => void theme.size++);
    tx.items("themes").save({ name: "mine", size: 9 });
  });
  const sizes = (list) => [...list].map(({ size }) => size);
  assert.deepEqual([...sizes(themes), ...sizes(site)], [1, 9, 1, 3]);
  await assert.rejects(themes.remove("absent"), { code: "not_found" });
  await assert.rejects(themes.reset("plain"), { code: "usage" });
  assert.deepEqual(sizes(await themes.reset()), [1]);
});

test("states bind every handle", async (t) => {
  const store = fresh(t, { clock: true });
  const other = fresh(t, { clock: true }, { dir: store.dir });
  const owner = store.own();
  assert.throws(() => other.own(), { code: "in_use" });
  owner.release();
  await store.hold("upgrading");
  await assert.rejects(other.document("s").set("a", 1), { code: "held" });
  await store.resume();
  await other.document("s").set("a", 1);
  await store.archive(store.id);
  assert.deepEqual((await store.purge(store.id)).removed, ["s.json"]);
  assert.equal(other.status().state, "purged");
  assert.equal(store.audit()[0].reason, "upgrading");
});

test("inspecting creates nothing", () => {
  const dir = join(folder(), "absent");
  const store = inspect("test", { dir });
  assert.deepEqual([store.id, store.documents(), existsSync(dir)], [null, [], false]);
});

test("an env is layered, and printing it shows no value", async () => {
  const options = { configDir: folder() };
  await new App("test", options).setEnv("TOKEN", "k9$vault!x");
  writeFileSync(".env", "TOKEN=lower\nVERBOSE=yes\nMINE=file\nNODE_OPTIONS=--inspect\n");
  process.env.MINE = "process";
  const env = loadEnv("test", { ...options, onWarning() {} });
  assert.deepEqual([env.pick("NO", "TOKEN"), env.flag("VERBOSE")], ["k9$vault!x", true]);
  assert.equal(env.explain("NODE_OPTIONS").candidates[0].status, "blocked");
  assert.doesNotMatch(JSON.stringify([env, env.explain("TOKEN")]), /vault/);
  assert.throws(() => env.require("NO"), { code: "not_found" });
  assert.equal(process.env.TOKEN, undefined);
  env.apply();
  const { TOKEN, MINE, NODE_OPTIONS } = process.env;
  assert.deepEqual([TOKEN, MINE, NODE_OPTIONS], ["k9$vault!x", "process", undefined]);
  assert.deepEqual(parseEnv("A=1\nB=${A}", { expand: true }), { A: "1", B: "1" });
});

test("a backup restores data, and another the credentials", async () => {
  const passphrase = "correct horse";
  const manifest = { name: "test", documents: { auth: { secret: true } } };
  const [app, copy] = [0, 1].map(() => new App(manifest, { dir: folder(), configDir: folder() }));
  const [store, data, credentials] = [app.open(), folder(), folder()];
  store.document("s").set("n", 1);
  store.document("auth").set("token", "secret");
  await store.backup(data);
  await store.backupCredentials(credentials, { passphrase });
  await assert.rejects(app.backups(data).restore({ replace: true }), { code: "in_use" });
  store.close();
  await app.backups(data).restore({ replace: true });

  assert.equal((await copy.backups(data).list()).length, 1);
  assert.equal((await copy.backups(data).verify()).encrypted, false);
  await copy.backups(data).restore();
  assert.deepEqual(copy.open().document("s").get(), { n: 1 });
  assert.equal(copy.open().document("auth").exists(), false);
  await copy.backups(credentials, { passphrase }).restoreCredentials();
  assert.equal(copy.open().document("auth").get("token"), "secret");
  assert.ok((await copy.doctor()).every(({ level }) => level !== "error"));
});

test("the agents kit edits, renders and parses", async (t) => {
  const kit = fresh(t, { kits: ["agents"] }).agents();
  const repository = folder();
  execFileSync("git", ["init", "--quiet", "--initial-branch=main", repository]);
  const project = await kit.projects.add(repository, { name: "shop" });
  assert.equal((await kit.patchSettings({ gateRetries: 1 })).gateRetries, 1);
  const planner = { ...kit.roster().get("planner"), writes: ["docs/**"] };
  await kit.roster().save(planner);
  const may = (path) => kit.mayWrite(planner, project, path);
  assert.deepEqual([may("docs/a.md"), may("src/a.rs")], [true, false]);
  await assert.rejects(kit.roster().remove("planner"), { code: "conflict" });
  assert.match(kit.dryRun("plan-build", "Add a search box")[0].userPrompt, /search box/);
  assert.equal((await kit.resolve("plan-build", project.id)).pipeline.id, "plan-build");
  const envelope = kit.envelope(planner.envelope, [{ name: "r", type: "number", required: true }]);
  const reply = { status: "success", summary: "Planned.", commit_message: "Plan", r: 2 };
  assert.equal(envelope.parse(`Done. ${JSON.stringify(reply)}`).r, 2);
  assert.throws(() => fresh(t).agents(), { code: "invalid" });
});

test("changes tells of each document, log and state, until the store closes", async (t) => {
  const store = fresh(t);
  const changes = store.changes();
  assert.ok(await start(t, store, 'store.log("l").appendSync({}); store.holdSync()').succeeds);
  const seen = [(await changes.next()).value, (await changes.next()).value];
  assert.deepEqual(seen, [
    { kind: "state", state: "held" },
    { kind: "log", name: "l.jsonl", exists: true },
  ]);
  const end = changes.next();
  store.close();
  assert.ok((await end).done);
});

test("a process that calls exit checkpoints its stores", async (t) => {
  const isCheckpointed = async (end) => {
    const store = fresh(t);
    await start(t, store, `store.log("l").appendSync({}); ${end}`).succeeds;
    const marks = join(store.dir, ".statekeep/logs");
    const [mark] = readdirSync(marks).map((name) => JSON.parse(readFileSync(join(marks, name))));
    return mark.content.len > 0;
  };
  assert.ok(await isCheckpointed("process.exit()"));
  assert.ok(!(await isCheckpointed('process.kill(process.pid, "SIGKILL")')));
});
