// Documents and logs under the real zod, valibot and arktype.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { open, standalone } from "statekeep";

import { all, fileText, folder, fresh, tool } from "./sandbox.mjs";

const [{ z }, v, { type }] = await Promise.all(["zod", "valibot", "arktype"].map(tool));

const WINDOW = { w: 800, h: 600 };
const LIBRARIES = {
  zod: {
    settings: z.object({
      theme: z.enum(["dark", "light"]).default("dark"),
      launches: z.number().default(5),
      window: z.object({ w: z.number(), h: z.number() }).default(() => ({ ...WINDOW })),
      servers: z.array(z.object({ url: z.string() })).default(() => []),
    }),
    event: z.object({ id: z.string(), n: z.number().default(1) }),
  },
  valibot: {
    settings: v.object({
      theme: v.optional(v.picklist(["dark", "light"]), "dark"),
      launches: v.optional(v.number(), 5),
      window: v.optional(v.object({ w: v.number(), h: v.number() }), () => ({ ...WINDOW })),
      servers: v.optional(v.array(v.object({ url: v.string() })), () => []),
    }),
    event: v.object({ id: v.string(), n: v.optional(v.number(), 1) }),
  },
  arktype: {
    settings: type({
      theme: "'dark' | 'light' = 'dark'",
      launches: "number = 5",
      window: type({ w: "number", h: "number" }).default(() => ({ ...WINDOW })),
      servers: type({ url: "string" })
        .array()
        .default(() => []),
    }),
    event: type({ id: "string", n: "number = 1" }),
  },
};

const stored = (handle) => JSON.parse(fileText(handle));
const at = (where) => (error) => error.code === "invalid" && error.issues[0].where === where;

for (const [library, { settings: schema, event }] of Object.entries(LIBRARIES)) {
  const manifest = {
    documents: { settings: { schema } },
    logs: { "events/*": { id: "/id", schema: event } },
  };

  test(`${library}: defaults show, and a write builds on them`, async (t) => {
    const store = fresh(t, manifest);
    const settings = store.document("settings.json");
    assert.deepEqual(settings.get(), { theme: "dark", launches: 5, window: WINDOW, servers: [] });
    assert.deepEqual(
      [settings.get("window.w"), settings.has("theme"), settings.exists()],
      [800, true, false],
    );
    await settings.increment("launches");
    await settings.set("window.w", 1024);
    await store.transaction((tx) => {
      tx.set("settings", "servers.-", { url: "a" });
      tx.update(settings, (it) => void (it.launches += tx.get("settings", "servers").length));
    });
    assert.deepEqual(stored(settings), {
      launches: 7,
      window: { w: 1024, h: 600 },
      servers: [{ url: "a" }],
    });
    assert.equal(await store.snapshot((it) => it.get(settings, "theme")), "dark");
    assert.equal(settings.view().value.theme, "dark");
    assert.deepEqual(store.warnings, []);
  });

  test(`${library}: each kind of write is checked, and issues keep their paths`, async (t) => {
    const store = fresh(t, manifest);
    const [settings, log] = [store.document("settings"), store.log("events/a")];
    const bad = { id: "a", n: "x" };
    await log.append({ id: "a" });
    for (const [write, where] of [
      [() => settings.set("theme", 42), "/theme"],
      [() => settings.putSync({ servers: [{ url: "a" }, { url: 1 }] }), "/servers/1/url"],
      [() => settings.merge({ launches: "x" }), "/launches"],
      [() => settings.putText('{"theme": 1}'), "/theme"],
      [() => settings.update((it) => void (it.window.h = null)), "/window/h"],
      [() => store.commit([{ op: "set", doc: "settings", path: "theme", value: 1 }]), "/theme"],
      [() => log.append(bad), "/n"],
      [() => log.appendAll([{ id: "b" }, bad].values()), "/n"],
      [() => log.replace("a", bad), "/n"],
      [() => store.transaction((tx) => tx.append("events/a.jsonl", bad)), "/n"],
      [() => store.transaction((tx) => tx.replaceRecord(log, "a", bad)), "/n"],
      [() => store.commit([{ op: "append", log: "events/b", record: bad }]), "/n"],
    ]) {
      await assert.rejects(async () => write(), at(where), String(write));
    }
    assert.deepEqual([settings.exists(), fileText(log)], [false, '{"id":"a","n":1}\n']);
    assert.equal(settings.checkText('{\n"theme": 1}')[0].line, 2);
    await store.log("other").append(bad);
  });

  test(`${library}: a bad stored value gives way, and what is unknown stays`, async (t) => {
    const store = fresh(t, manifest);
    const settings = store.document("settings");
    const servers = '[{"url": "a", "port": 1}, {"url": "b", "port": 2}]';
    writeFileSync(
      settings.path,
      `{"theme": "sk-secret", /* mine */ "new": 1, "servers": ${servers}}`,
    );
    assert.equal(settings.get("theme"), "dark");
    assert.match(JSON.stringify(store.warnings), /\/theme/);
    assert.doesNotMatch(JSON.stringify(store.warnings), /sk-secret/);
    await settings.update((it) => void it.servers.shift());
    assert.match(
      fileText(settings),
      /"sk-secret", \/\* mine \*\/ "new": 1, "servers": \[{"url": "b", "port": 2}\]/,
    );
    await settings.put({ ...settings.get(), launches: 1 });
    assert.match(fileText(settings), /"theme": "dark", \/\* mine \*\/ "new": 1, .*"port": 2/);

    writeFileSync(settings.path, '{"servers": [{"url": "a"}, 5]}');
    assert.throws(() => settings.get(), at("/servers/1"));
    await settings.put({ theme: "light" });
    assert.equal(settings.get("theme"), "light");
  });

  test(`${library}: a standalone file has the schema's defaults and checks`, async () => {
    const path = join(folder(), "tool.yaml");
    writeFileSync(path, "new: 1 # mine\n");
    const settings = standalone(path, { schema });
    await settings.update((value) => void value.launches++);
    await assert.rejects(settings.set("theme", "neon"), at("/theme"));
    assert.throws(() => settings.setSync("theme", "neon"), at("/theme"));
    assert.equal(settings.get("theme"), "dark");
    assert.equal(fileText(settings), "new: 1 # mine\nlaunches: 6\n");
    assert.throws(() => standalone(path, { schema: { type: "object" } }), { code: "usage" });
  });

  test(`${library}: readers skip a record that does not fit`, async (t) => {
    const store = fresh(t, manifest);
    const log = store.log("events/a");
    await log.append({ id: "a" });
    writeFileSync(log.path, '{"id":"a","new":1}\n{"id":"b","n":"x"}\n{"id":"c"}\n');
    const picked = (records) => records.map(({ id, n }) => id + n);
    assert.deepEqual(
      [picked([...log]), picked(await all(log))],
      [
        ["a1", "c1"],
        ["a1", "c1"],
      ],
    );
    assert.equal([...log.readSync({ cursors: true })][1].record.n, 1);
    assert.match(store.warnings.at(-1).message, /skipped 1 .*\/n/);
    assert.throws(() => log.get("b"), at("/n"));
    await log.replace("a", { ...log.get("a"), n: 2 });
    assert.deepEqual(JSON.parse(fileText(log).split("\n")[0]), { id: "a", new: 1, n: 2 });
  });
}

test("a bad value gives way to the next layer's, and then to the manifest's default", (t) => {
  const file = join(folder(), "project.json");
  const schema = z.object({ a: z.number(), b: z.number() });
  const layers = [{ name: "project", file }, { name: "user" }];
  const store = fresh(t, { documents: { s: { schema, layers, defaults: { a: 1, b: 1 } } } });
  store.document("s").setSync("a", 2);
  writeFileSync(file, '{"a": "x", "b": "x"}');
  assert.deepEqual(store.document("s").get(), { a: 2, b: 1 });
});

test("transforms, lists, strict objects, secrets and collections", async (t) => {
  const strict = z.strictObject({ at: z.coerce.date() });
  const store = fresh(t, {
    documents: {
      strict: { schema: strict, migrations: [[]] },
      list: { schema: z.array(z.number()) },
      auth: {
        secret: true,
        schema: z.object({ key: z.string().refine((it) => !it, { error: (it) => it.input }) }),
      },
    },
    collections: { items: { key: "id", schema: LIBRARIES.zod.event } },
    logs: { sizes: { schema: z.object({ n: z.string().transform((it) => it.length) }) } },
  });
  const document = store.document("strict");
  await document.put({ at: new Date(0) });
  await document.update((it) => void it.at.setUTCFullYear(2000));
  assert.deepEqual(document.get("at"), new Date("2000-01-01"));
  await assert.rejects(document.set("other", 1), at("/other"));
  await store.document("list").update((list) => void list.push(1));
  assert.deepEqual(store.document("list").get(), [1]);
  await assert.rejects(store.document("auth").set("key", "sk-1"), (it) => !/sk-1/.test(it.message));
  await assert.rejects(store.collection("items").save({ id: "a", n: "x" }), { code: "invalid" });
  await store.log("sizes").append({ n: "abc" });
  assert.deepEqual([...store.log("sizes")], [{ n: 3 }]);
});

test("a schema of an unknown kind, or an asynchronous one, is refused", async (t) => {
  const later = { "~standard": { version: 2, validate() {} } };
  for (const schema of [new (class Joi {})(), () => true, { n: z.number() }, later, new Map()]) {
    for (const section of ["documents", "logs"]) {
      const manifest = { name: "test", [section]: { s: { schema } } };
      assert.throws(() => open(manifest, { dir: folder() }), {
        code: "usage",
        message: /schema of s/,
      });
    }
  }
  const schema = z.object({}).refine(async () => false);
  const store = fresh(t, { documents: { s: { schema } }, logs: { l: { schema } } });
  const refusal = { code: "usage", message: /asynchronous/ };
  await assert.rejects(store.document("s").set("n", 1), refusal);
  await assert.rejects(store.log("l").append({}), refusal);
  assert.throws(() => store.document("s").get(), refusal);

  const converted = z.toJSONSchema(z.object({ n: z.number() }));
  const plain = fresh(t, { documents: { s: { schema: converted } } });
  await assert.rejects(plain.document("s").set("n", "x"), at("/n"));
  assert.match(readFileSync(join(plain.dir, ".statekeep/manifest.json"), "utf8"), /"number"/);
});

test("undefined members are left out, and a Buffer warns", async (t) => {
  const store = fresh(t);
  const [document, log] = [store.document("s"), store.log("l")];
  await document.put({ a: 1, b: undefined, c: { d: undefined } });
  await document.update((it) => void (it.a = undefined));
  await store.commit([{ op: "append", log: "l", record: { n: 1, usage: undefined } }]);
  assert.deepEqual([stored(document), [...log], store.warnings], [{ c: {} }, [{ n: 1 }], []]);
  await document.set("c", { bytes: Buffer.from("a") });
  await document.update((it) => void (it.more = Buffer.from("b")));
  assert.deepEqual(
    store.warnings.map((it) => /at (\/\w+)/.exec(it.message)[1]),
    ["/bytes", "/more"],
  );
});

test("an update stores the random default that it saw", async (t) => {
  const item = z.object({ id: z.number().default(Math.random), n: z.number().default(1) });
  const schema = item.extend({ items: z.array(item) });
  const settings = fresh(t, { documents: { settings: { schema } } }).document("settings");
  writeFileSync(settings.path, '{"items": [{"mine": 1}, {"mine": 2}]}');
  let seen;
  await settings.update((it) => void (seen = it).items.shift());
  assert.deepEqual(stored(settings), { items: [{ mine: 2, id: seen.items[0].id }], id: seen.id });
});

test("a schema that wants a Date is told to convert the stored text", async (t) => {
  const logWith = (schema) => fresh(t, { logs: { l: { schema } } }).log("l");
  const at = new Date(0);
  const wanting = [z.object({ at: z.date() }), v.object({ at: v.date() }), type({ at: "Date" })];
  for (const schema of wanting) {
    await assert.rejects(logWith(schema).append({ at }), /z\.coerce\.date\(\)/);
  }
  const log = logWith(z.object({ at: z.coerce.date() }));
  await log.append({ at });
  assert.deepEqual([...log.readSync()], [{ at }]);
});
