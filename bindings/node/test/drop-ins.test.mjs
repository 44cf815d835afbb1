// What the drop-ins add, and the cases that random programs do not reach.

// First, since the drop-ins look the home directory up as they load.
import "./sandbox.mjs";

import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { createCipheriv, pbkdf2Sync } from "node:crypto";
import { once } from "node:events";
import fs, { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import Conf from "statekeep/conf";
import Configstore from "statekeep/configstore";
import dotenv from "statekeep/dotenv";

import { appWith, fileText, folder, node, picker, processWarnings } from "./sandbox.mjs";
import { project, tool } from "./sandbox.mjs";

const { default: RealConf } = await tool("conf");
const { default: RealConfigstore } = await tool("configstore");
const { default: realDotenv } = await tool("dotenv");
const { z } = await tool("zod");

const ALGORITHMS = ["aes-256-cbc", "aes-256-gcm", "aes-256-ctr"];
const posix = { skip: process.platform === "win32" && "Windows has no such modes" };
const stored = (config) => JSON.parse(fileText(config));
const program = (cwd, code) => [
  "--input-type=module",
  "-e",
  `import Conf from "statekeep/conf"; const cwd = ${JSON.stringify(cwd)}; ${code}`,
];
const inFour = (cwd, code) =>
  Promise.all(
    [0, 1, 2, 3].map((writer) => {
      const words = program(cwd, `const writer = ${writer}; ${code}`);
      return promisify(execFile)(process.execPath, words, { cwd: project });
    }),
  );

function holding(content) {
  const cwd = folder();
  writeFileSync(join(cwd, "config.json"), content);
  return cwd;
}

test("four processes set 200 keys each, and a migration runs once among them", async () => {
  const cwd = folder();
  await inFour(
    cwd,
    `const migrations = { "1.0.0": (it) => it.appendToArray("migrated", writer) };
     const config = new Conf({ cwd, projectVersion: "1.0.0", migrations, defaults: { list: [] } });
     for (let n = 0; n < 200; n++) config.set(\`keys.k\${writer}_\${n}\`, n);
     for (let n = 0; n < 10; n++) config.appendToArray("list", n);`,
  );
  const { keys, list, migrated } = new RealConf({ cwd }).store;
  assert.deepEqual([Object.keys(keys).length, list.length, migrated.length], [800, 40, 1]);
  assert.deepEqual(readdirSync(cwd), ["config.json"]);
});

test("a migration is whole or absent after a kill or a failure", () => {
  const cwd = holding('{"n": 0}');
  const code = `new Conf({ cwd, projectVersion: "2.0.0", migrations: {
    "1.0.0": (it) => it.set("n", 1),
    "2.0.0": (it) => { it.set("n", 2); process.kill(process.pid, "SIGKILL"); } } });`;
  assert.notEqual(spawnSync(process.execPath, program(cwd, code), { cwd: project }).status, 0);
  const first = { n: 1, __internal__: { migrations: { version: "1.0.0" } } };
  assert.deepEqual(stored(new Conf({ cwd })), first);

  const migrations = { ">=1.5.0": (it) => it.set("n", it.get("n") + 1), "2.0.0": () => null.key };
  const start = () => new Conf({ cwd, projectVersion: "2.0.0", migrations });
  assert.throws(start, ({ cause }) => cause instanceof TypeError);
  assert.deepEqual(stored(new Conf({ cwd })), first);
  migrations["2.0.0"] = () => new Conf({ cwd, configName: "beside" }).set("moved", true);
  assert.equal(start().get("n"), 2);
  assert.ok(new Conf({ cwd, configName: "beside" }).get("moved"));
});

test("a migration may use a second handle on its file, and is still whole or absent", () => {
  const migrate = (Kind, cwd, then) => {
    const other = new Kind({ cwd });
    const step = (it) => {
      it.set("a", 1);
      other.set("b", other.get("a") + 1);
      then(it);
    };
    return new Kind({ cwd, projectVersion: "1.0.0", migrations: { "1.0.0": step } });
  };
  const text = (Kind) => fileText(migrate(Kind, folder(), (it) => it.set("c", it.get("b"))));
  assert.equal(text(Conf), text(RealConf));
  const cwd = holding("{}");
  assert.throws(() => migrate(Conf, cwd, () => assert.fail("late")), /late/);
  assert.equal(fileText(new Conf({ cwd })), "{}");
});

test("every call goes through a subclass's `store` and `set`, and stays locked", async () => {
  const wrapped = (Kind) =>
    class extends Kind {
      get store() {
        return JSON.parse(atob(super.store.packed ?? "e30="));
      }
      set store(data) {
        super.store = { packed: btoa(JSON.stringify(data)) };
      }
      set(key, value) {
        super.set(key.toLowerCase(), value);
      }
    };
  const use = (Kind) => {
    const config = new (wrapped(Kind))({ cwd: folder(), defaults: { a: 1, b: 2 } });
    config.set("Token", "secret");
    config.appendToArray("List", 1);
    config.delete("b");
    return [config.get("token"), config.has("list"), config.size, fileText(config)];
  };
  assert.deepEqual(use(Conf), use(RealConf));
  const cwd = folder();
  await inFour(
    cwd,
    `const config = new ((${wrapped})(Conf))({ cwd });
     for (let n = 0; n < 20; n++) config.appendToArray("list", n);`,
  );
  assert.equal(new (wrapped(RealConf))({ cwd }).get("list").length, 80);
});

test("a file on which conf left a range as the version opens again", () => {
  const cwd = holding('{"__internal__": {"migrations": {"version": ">=1.5.0"}}}');
  const migrations = { "1.0.0": (it) => it.set("a", 1), "2.0.0": (it) => it.set("b", 1) };
  assert.throws(
    () => new RealConf({ cwd, projectVersion: "2.0.0", migrations }),
    /Invalid Version/,
  );
  assert.deepEqual([...new Conf({ cwd, projectVersion: "2.0.0", migrations })], [["b", 1]]);
});

test("each reads the other's encrypted files, and refuses a wrong key alike", () => {
  for (const encryptionAlgorithm of ALGORITHMS) {
    const options = { cwd: folder(), encryptionKey: "key", encryptionAlgorithm };
    new Conf(options).set("ours", "é");
    new RealConf(options).set("theirs", 1);
    const config = new Conf(options);
    assert.deepEqual({ ...config.store }, { ours: "é", theirs: 1 });
    assert.doesNotMatch(fileText(config), /theirs/);
    const failure = encryptionAlgorithm.endsWith("gcm") ? /Failed to decrypt/ : SyntaxError;
    for (const Kind of [Conf, RealConf]) {
      assert.throws(() => new Kind({ ...options, encryptionKey: "wrong" }), failure);
    }
  }
  const iv = Buffer.alloc(16, 200);
  const key = pbkdf2Sync("key", iv.toString(), 10_000, 32, "sha512");
  const cipher = createCipheriv(ALGORITHMS[0], key, iv);
  const older = Buffer.concat([iv, Buffer.from(":"), cipher.update('{"a":1}'), cipher.final()]);
  for (const content of [older, '{"a":1}', '{"sixteen_bytes":0,"a":1,"and_then_some":1}']) {
    for (const Kind of [Conf, RealConf]) {
      assert.equal(new Kind({ cwd: holding(content), encryptionKey: "key" }).get("a"), 1);
    }
  }
});

test("an invalid file is refused as conf does, or is cleared with a copy kept", (t) => {
  const warnings = processWarnings(t);
  const schema = { n: { type: "number" } };
  const opened = (Kind, options) => {
    try {
      return new Kind(options).store;
    } catch ({ name, message }) {
      return [name, message];
    }
  };
  for (const content of ["", "{", "null", "[1]", '{"n": "x"}', '{"__proto__": {"n": 1}}']) {
    for (const options of [{}, { schema }, { schema, clearInvalidConfig: true }]) {
      const all = { cwd: holding(content), ...options };
      assert.deepEqual(opened(Conf, all), opened(RealConf, all), content);
    }
  }
  assert.equal(new Conf({ cwd: holding('\ufeff{"n": 1}') }).get("n"), 1);
  for (const [content, open] of [
    ['{"n": 1,}', (cwd) => new Conf({ cwd, clearInvalidConfig: true })],
    ['{"n": "x"}', (cwd) => new Conf({ cwd, schema, clearInvalidConfig: true })],
    ["ciphertext", (cwd) => new Conf({ cwd, encryptionKey: "k", clearInvalidConfig: true })],
    ['{"n": 1,}', (cwd) => new Configstore("", {}, { configPath: join(cwd, "config.json") })],
  ]) {
    const cwd = holding(content);
    const config = open(cwd);
    config.set("n", 2);
    config.set("n", 3);
    const [, copy, ...others] = readdirSync(cwd).sort();
    assert.deepEqual([readFileSync(join(cwd, copy), "utf8"), others], [content, []]);
    assert.ok(warnings.pop().includes(copy));
    assert.equal(config.get("n"), 3);
  }
});

test("the paths and the mistakes in options are conf's and configstore's", () => {
  const outcome = (make) => {
    try {
      return make().path;
    } catch ({ name, message }) {
      return [name, message];
    }
  };
  for (const options of [
    undefined,
    { projectName: "@scope/app" },
    { projectName: "app", projectSuffix: "", configName: "a", fileExtension: "" },
    { cwd: "relative", fileExtension: "..yml" },
    { cwd: "relative", fileExtension: undefined },
    { cwd: "relative", migrations: {} },
    { cwd: "relative", migrations: {}, projectVersion: "next" },
    { cwd: "relative", schema: "text" },
    { cwd: "relative", rootSchema: { required: ["a"] } },
    { cwd: "relative", encryptionAlgorithm: "rot13" },
  ]) {
    assert.deepEqual(...[Conf, RealConf].map((Kind) => outcome(() => new Kind(options))));
  }
  for (const id of ["app", "@scope/app", "..", "", " ", undefined]) {
    for (const options of [undefined, { globalConfigPath: true }]) {
      const both = [Configstore, RealConfigstore];
      assert.deepEqual(...both.map((Kind) => outcome(() => new Kind(id, undefined, options))));
    }
  }
});

test("what conf would lose or ignore is refused or reported", (t) => {
  const [warnings, cwd] = [processWarnings(t), holding('{"n": 1}')];
  for (const schema of [z.object({ n: z.number() }), { n: z.number() }]) {
    assert.throws(() => new Conf({ cwd, schema }), { code: "usage" });
  }
  const config = new Conf({ cwd });
  assert.throws(() => (config.store = null), TypeError);
  assert.throws(() => new Conf({ cwd, serialize: async () => "" }).set("n", 2), TypeError);
  const schema = { at: { type: "object" } };
  assert.throws(() => new Conf({ cwd, schema }).set("at", new Date()), /schema violation/);
  config.set("a.constructor", 1);
  assert.match(warnings.join(), /"a.constructor" was not set/);
  assert.equal(config.get("n"), 1);
});

test("a write starts over if a program that takes no lock gets in first", () => {
  const cwd = holding("{}");
  let intrusions = 1;
  const serialize = (value) => {
    if (intrusions-- > 0) new RealConf({ cwd }).set("theirs", intrusions);
    return JSON.stringify(value);
  };
  const config = new Conf({ cwd, serialize });
  config.set("ours", 1);
  assert.deepEqual(stored(config), { theirs: 0, ours: 1 });
  intrusions = 100;
  assert.throws(() => config.set("ours", 2), { code: "conflict" });
  assert.deepEqual([config.get("ours"), readdirSync(cwd)], [1, ["config.json"]]);
});

test("a read sees each outside edit, however soon and of whatever length", async () => {
  const config = new Conf({ cwd: holding('{"n":0}') });
  for (let n = 1; n < 10; n++) {
    if (n % 3 === 0) await sleep(40);
    assert.equal(config.get("n"), n - 1);
    writeFileSync(config.path, `{"n":${n}}`);
  }
  fs.rmSync(dirname(config.path), { recursive: true });
  assert.equal(config.get("n"), undefined);
  config.set("n", 1);
  assert.deepEqual(stored(config), { n: 1 });
});

test("a watch tells of other writers, outlasts half a save, and lets the process end", async (t) => {
  const [cwd, seen] = [folder(), []];
  const config = new Conf({ cwd, watch: true });
  const alive = setInterval(() => {}, 1000);
  t.after(() => (config._closeWatcher(), clearInterval(alive)));
  config.onDidChange("n", (...values) => seen.push(values));
  writeFileSync(config.path, '{"n": ');
  await sleep(250);
  writeFileSync(config.path, '{"n": 1}');
  await once(config.events, "change");
  assert.deepEqual(seen, [[1, undefined]]);
  node(project, ...program(cwd, "new Conf({ cwd, watch: true })"));
});

test("permissions are as asked, are never widened unasked, and a link stays one", posix, () => {
  const modeOf = (path) => statSync(path).mode & 0o777;
  for (const configFileMode of [undefined, 0o600, 0o666, 0o660, 0o400]) {
    const modes = (Kind) => {
      const config = new Kind({ cwd: folder(), configFileMode });
      return [1, 2, 2].map((n) => (config.set("n", n), [modeOf(config.path), stored(config)]));
    };
    assert.deepEqual(modes(Conf), modes(RealConf));
  }
  const { path } = new Configstore("private", {});
  assert.deepEqual([modeOf(path), modeOf(dirname(path))], [0o600, 0o700]);

  const [cwd, real] = [folder(), join(holding("{}"), "config.json")];
  fs.chmodSync(real, 0o640);
  fs.symlinkSync(real, join(cwd, "config.json"));
  new Conf({ cwd }).set("n", 1);
  assert.deepEqual([modeOf(real), stored({ path: real })], [0o640, { n: 1 }]);
  new Conf({ cwd, configFileMode: 0o600 }).set("n", 2);
  assert.deepEqual([modeOf(real), stored({ path: real })], [0o600, { n: 2 }]);
});

// Electron's binary is not in its npm package, so a module that answers as it does stands in.
const ELECTRON = `
  const listeners = new Map();
  const main = {
    app: { getPath: () => process.argv[3], getVersion: () => "2.0.0" },
    ipcMain: { on: (channel, listener) => listeners.set(channel, listener) },
  };
  const sendSync = (channel) => {
    const event = {};
    Object.assign(exports, main);
    listeners.get(channel)?.(event);
    exports.becomeRenderer();
    return event.returnValue;
  };
  Object.assign(exports, main, { shell: { openPath: async (path) => "cannot open " + path } });
  exports.becomeRenderer = () => Object.assign(exports, { app: undefined, ipcMain: undefined, ipcRenderer: { sendSync } });`;

const ELECTRON_APP = `
  import electron from "electron";
  const { default: Store } = await import(process.argv[2]);
  const store = new Store({ name: "a", cwd: "in", migrations: { "2.0.0": (it) => it.set("n", 2) } });
  const seen = [store.path, store.store, await store.openInEditor().catch((it) => it.message)];
  if (process.argv[2].startsWith("statekeep")) electron.becomeRenderer();
  seen.push(new Store().path);
  console.log(JSON.stringify(seen).replaceAll(JSON.stringify(process.argv[3]).slice(1, -1), ""));`;

test("electron-store's paths and version, in the main process and in a renderer", () => {
  const app = appWith("conf");
  const modules = join(app, "node_modules");
  fs.unlinkSync(join(modules, "statekeep"));
  fs.cpSync(join(project, "node_modules"), modules, { recursive: true });
  const real = join(process.env.STATEKEEP_NODE_TOOLS, "electron-store");
  fs.cpSync(real, join(modules, "electron-store"), { recursive: true });
  fs.mkdirSync(join(modules, "electron"));
  writeFileSync(join(modules, "electron/index.js"), ELECTRON);
  writeFileSync(join(app, "app.mjs"), ELECTRON_APP);
  const ours = node(app, "app.mjs", "statekeep/electron-store", folder());
  assert.equal(ours, node(app, "app.mjs", "electron-store", folder()));
  assert.match(ours, /a\.json.*"n":2.*cannot open.*config\.json/);
});

test("dotenv's values, order and precedence", () => {
  const values = ["", "x", "a b ", "'it # is'", '"two\\nlines"', '"a\nB=b"', "`t`", "é=1", "${A}"];
  for (let seed = 1; seed <= 100; seed++) {
    const [pick, dir] = [picker(seed), folder()];
    const line = () =>
      pick(["", "", "export ", "  ", "# "]) +
      pick(["Z", "A", "b.c", "KEY_1"]) +
      pick(["=", " = "]) +
      pick(values) +
      pick(["", "", " # note"]);
    const path = ["first", "missing", "second"].map((name) => join(dir, name));
    const text = () => Array.from({ length: 5 }, line).join(pick(["\n", "\r\n", "\n\n"]));
    for (const file of [path[0], path[2]])
      writeFileSync(file, text().replace(/^# .*"a\nB=b".*/gm, ""));
    const override = pick([true, false]);
    const [ours, theirs] = [dotenv, realDotenv].map(({ config }) => {
      const processEnv = { A: "set" };
      const { parsed, error } = config({ path, processEnv, override, quiet: true });
      return [Object.entries(parsed), error.code, processEnv];
    });
    assert.deepEqual(ours, theirs, `seed ${seed}`);
  }
  assert.throws(() => dotenv.populate({}, 5), { code: "OBJECT_REQUIRED" });
});

test("dotenv keeps a password whole, reads UTF-16, and names the line that it skips", (t) => {
  const [warnings, cwd] = [processWarnings(t), appWith()];
  assert.deepEqual(dotenv.parse(Buffer.from("\ufeffKEY=pa#ss", "utf16le")), { KEY: "pa#ss" });
  const differing = String.raw`A=pa#ss|B="a\tb\"c"|C="C:\new"`.replaceAll("|", "\n");
  assert.deepEqual(dotenv.parse(differing), { A: "pa#ss", B: 'a\tb"c', C: "C:\\new" });
  assert.deepEqual(realDotenv.parse(differing), { A: "pa", B: 'a\\tb\\"c', C: "C:\new" });
  const path = join(cwd, ".env");
  writeFileSync(path, "KEY=1\nset OTHER=secret\n");
  assert.deepEqual(dotenv.config({ path, processEnv: {} }), { parsed: { KEY: "1" } });
  assert.ok(warnings.at(-1).startsWith(`${path}:2`) && !warnings.join().includes("secret"));
  writeFileSync(path, "KEY=1\n");
  for (const entry of ["statekeep/dotenv/config", "statekeep/dotenv/config.js"]) {
    assert.equal(node(cwd, "-r", entry, "-p", "process.env.KEY"), "1\n");
  }
});
