// A scratch home for each test file, and real processes to run beside the tests.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { open } from "statekeep";

export const project = process.cwd();
const home = mkdtempSync(join(tmpdir(), "statekeep-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));
for (const key of Object.keys(process.env)) {
  if (!["PATH", "STATEKEEP_NODE_TOOLS", "STATEKEEP_SOURCE"].includes(key)) delete process.env[key];
}
process.env.HOME = home;
if (process.platform === "win32") process.env.USERPROFILE = home;
process.chdir(home);

export const folder = () => mkdtempSync(join(home, "case-"));
export const fileText = (handle) => readFileSync(handle.path, "utf8");

const tools = process.env.STATEKEEP_NODE_TOOLS;
export const installed = join(project, "node_modules/statekeep");

/** One of the project's development dependencies. */
export const tool = (name) => import(pathToFileURL(createRequire(tools).resolve(name)));

/** A folder in which the package and these development dependencies can be imported. */
export function appWith(...names) {
  const modules = join(folder(), "node_modules");
  mkdirSync(modules);
  symlinkSync(installed, join(modules, "statekeep"), "junction");
  for (const name of names) symlinkSync(join(tools, name), join(modules, name), "junction");
  return join(modules, "..");
}

/** Runs Node, which must succeed without a warning, and gives what it printed. */
export function node(cwd, ...words) {
  const done = spawnSync(process.execPath, words, { cwd, encoding: "utf8", timeout: 120_000 });
  assert.deepEqual([done.status, done.stderr], [0, ""], `${words}\n${done.stdout}${done.stderr}`);
  return done.stdout;
}

export const tsc = (cwd, ...words) => node(cwd, join(tools, "typescript/bin/tsc"), ...words);

/** Picks from lists, in the same way for the same seed. */
export function picker(seed) {
  let state = seed;
  return (choices) => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return choices[(state >>> 12) % choices.length];
  };
}

/** Collects the process's warnings for the rest of the test, and prints none. */
export function processWarnings(t) {
  const found = [];
  t.mock.method(process, "emitWarning", (message, { detail }) =>
    found.push(`${message} ${detail}`),
  );
  return found;
}

/** A new store, which closes with the test. */
export function fresh(t, manifest = {}, options = {}) {
  const warnings = [];
  const onWarning = (warning) => warnings.push(warning);
  const all = { dir: folder(), configDir: folder(), lockTimeoutMs: 10_000, onWarning, ...options };
  const store = open({ name: "test", ...manifest }, all);
  t.after(() => store.close());
  return Object.assign(store, { warnings });
}

/** Runs code in which `store` is open on the same directory. */
export function start(t, { dir }, code) {
  const opening = `const store = require("statekeep").open("test", ${JSON.stringify({ dir })});`;
  const options = { cwd: project, stdio: ["pipe", "pipe", "inherit"] };
  const child = spawn(process.execPath, ["-e", opening + code], options);
  t.after(() => child.kill("SIGKILL"));
  const succeeds = once(child, "exit").then(([status]) => status === 0);
  return Object.assign(child, { succeeds });
}

/** Has another process hold the store's lock, until the function that this gives is called. */
export async function lockedElsewhere(t, store) {
  const wait = 'fs.writeSync(1, "held"); fs.readFileSync(0)';
  const child = start(t, store, `store.transactionSync(() => { ${wait} })`);
  await once(child.stdout, "data");
  return async () => {
    child.stdin.end();
    assert.ok(await child.succeeds);
  };
}

export async function all(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}
