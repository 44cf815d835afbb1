// Seeded random programs run on conf and configstore and on the drop-ins, and must see no difference.
// To run more of them, give `node` this file and their number.

// First, since the drop-ins look the home directory up as they load.
import "./sandbox.mjs";

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";

import Conf from "statekeep/conf";
import Configstore from "statekeep/configstore";

import { folder, picker, processWarnings, tool } from "./sandbox.mjs";

const { default: RealConf } = await tool("conf");
const { default: RealConfigstore } = await tool("configstore");

const SEEDS = Number(process.argv[2] ?? 100);
const KEYS = [
  ...["a", "b", "n", "list", "ui", "ui.theme", "ui.size", "a.b.c", "list.0", "list[1]", "x\\.y"],
  ...["", "é", "toString", "constructor", "__proto__.a", "__internal__", "__internal__.x", "m[", 7],
];
const VALUES = [
  ...[0, 5, 12, -1.5, NaN, "", "dark", "\ud83d\n", true, null, undefined, [], [1, { a: 2 }], {}],
  ...[{ theme: "light" }, { b: { c: 1 }, gone: undefined }, new Date(0), Math.abs, Symbol(), 1n],
];
const SCHEMA = {
  n: { type: "number", maximum: 9, default: 5 },
  ui: { type: "object", default: {}, properties: { theme: { type: "string", default: "dark" } } },
  b: { type: "string", format: "email" },
};
const STEPS = ["0.5.0", "1.0.0", "1.2.0", ">=1.1.0", "^2", "2.0.0", "2.0.0-beta", "3.0.0"];
const copy = (value) => (typeof value === "object" ? structuredClone(value) : value);
const shown = (value) => inspect(value, { depth: null });

/** The options that must stay the same for a file to be read again. */
function fileOptions(pick) {
  const algorithm = pick([undefined, "aes-256-cbc", "aes-256-gcm", "aes-256-ctr"]);
  const encryptionKey = pick(["key", Buffer.from("key")]);
  const lines = {
    fileExtension: ".txt",
    serialize: (value) => `settings\n${JSON.stringify(value)}`,
    deserialize: (text) => JSON.parse(text.slice("settings\n".length)),
  };
  const encrypted = { encryptionKey, encryptionAlgorithm: algorithm };
  return pick([...Array(11).fill({}), { configName: "sub/name" }, lines, lines, encrypted]);
}

function startOptions(pick, note) {
  const step = (version) => {
    const [key, fails] = [pick(["a", "ui.size", "n"]), version[0] === "3" && pick([true, false])];
    return (store) => {
      note(version, store.store);
      store.set(key, 3);
      store.delete("b");
      if (fails) throw new Error("no");
    };
  };
  // What follows a range must not fail here, since that is handled differently on purpose.
  const versions = STEPS.filter(() => pick([true, false]));
  const steps = versions.includes("3.0.0") ? versions.filter((it) => /^\d/.test(it)) : versions;
  const migrating = {
    projectVersion: pick(["1.0.0", "1.5.0", "2.0.0", "3.1.0"]),
    migrations: Object.fromEntries(steps.map((it) => [it, step(it)])),
    beforeEachMigration: (_, context) => note(context),
  };
  return {
    ...pick([{}, { defaults: { a: 1, list: [1], ui: { size: 2 } } }, { defaults: { n: 2 } }]),
    ...pick([{}, {}, { schema: structuredClone(SCHEMA) }]),
    ...pick([{}, {}, {}, { accessPropertiesByDotNotation: pick([false, undefined]) }]),
    ...pick([{}, migrating]),
  };
}

function operation(pick, whole) {
  const [key, other, value] = [pick(KEYS), pick(KEYS), copy(pick(VALUES))];
  // Where a schema wants an object, conf stores a date and can then read nothing.
  if (key === "ui" && value instanceof Date) return (it) => it.has(key);
  return pick([
    (it) => it.set(key, value),
    (it) => it.set(key, value),
    (it) => it.set({ [key]: value, [other]: 1 }),
    (it) => it.get(key),
    (it) => it.has(key),
    (it) => it.delete(key),
    (it) => [it.size, it[whole]],
    (it) => void (it[whole] = { [key]: value }),
    (it) => it.clear(),
    // What a read gives is a copy.
    (it) => void Reflect.set(Object(it.get(["ui", "list"][Number(key > other)])), "0", "changed"),
    ...(whole === "store"
      ? [
          (it) => it.get(key, "fallback"),
          (it) => it.appendToArray(key, value),
          // conf takes the members of `Object.prototype` for defaults.
          (it) => it.reset(...[key, other].filter((name) => !(name in {}))),
          (it) => [...it],
        ]
      : []),
  ]);
}

function attempt(note, work) {
  try {
    const result = work();
    note(result instanceof RealConf || result instanceof Conf ? "opened" : result);
    return result;
  } catch (error) {
    note(error.name, error.message);
  }
}

/** All that a program sees. Each of its starts uses the next of `Kinds`, on the same file. */
function runConf(seed, Kinds) {
  const [pick, cwd, trace] = [picker(seed), folder(), []];
  const note = (...seen) => trace.push(shown(seen));
  const lasting = fileOptions(pick);
  for (const Kind of Kinds) {
    const options = { cwd, ...lasting, ...startOptions(pick, note) };
    const config = attempt(note, () => new Kind(options));
    if (!config) continue;
    config.events.addEventListener("change", () => note("change"));
    const stop = config.onDidChange(pick(["a", "ui", "ui.theme"]), note);
    config.onDidAnyChange(note);
    for (let count = 0; count < (lasting.encryptionKey ? 2 : 14); count++) {
      const work = operation(pick, "store");
      attempt(note, () => work(config));
      if (count === 9) stop();
      note(String(work), lasting.encryptionKey ? config.store : textAt(config.path));
    }
    note(config.path.slice(cwd.length), readdirSync(cwd, { recursive: true }));
  }
  return trace;
}

function textAt(path) {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    return error.code;
  }
}

function assertSame(ours, theirs, seed) {
  const at = theirs.findIndex((line, index) => line !== ours[index]);
  const around = (trace) => trace.slice(Math.max(0, at - 2), at + 3);
  assert.deepEqual(
    around(ours),
    around(theirs),
    `seed ${seed}:\n${around(ours)}\n${around(theirs)}`,
  );
  assert.equal(ours.length, theirs.length);
}

test("conf's results, errors, events and files, and each reads what the other wrote", (t) => {
  processWarnings(t);
  for (let seed = 1; seed <= SEEDS; seed++) {
    const theirs = runConf(seed, [RealConf, RealConf, RealConf]);
    const mixed = seed % 2 ? [Conf, RealConf, Conf] : [RealConf, Conf, Conf];
    assertSame(runConf(seed, mixed), theirs, seed);
  }
});

function runConfigstore(seed, Kinds) {
  const [pick, configPath, trace] = [picker(seed), join(folder(), "c.json"), []];
  const note = (...seen) => trace.push(shown(seen));
  if (pick([true, false])) writeFileSync(configPath, '{\n\t"a": 2\n}');
  for (const Kind of Kinds) {
    const defaults = pick([undefined, { [`fresh${trace.length}`]: 1, a: 1 }]);
    const config = new Kind("id", defaults, { configPath });
    for (let count = 0; count < 14; count++) {
      const work = operation(pick, "all");
      attempt(note, () => work(config));
      note(String(work), textAt(configPath));
    }
  }
  return trace;
}

test("configstore's results, errors and files", () => {
  for (let seed = 1; seed <= SEEDS / 3; seed++) {
    const theirs = runConfigstore(seed, Array(3).fill(RealConfigstore));
    assertSame(runConfigstore(seed, [Configstore, RealConfigstore, Configstore]), theirs, seed);
  }
});
