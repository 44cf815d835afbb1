// A scratch home for each test file, and real processes to run beside the tests.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { open } from "statekeep";

export const project = process.cwd();
const home = mkdtempSync(join(tmpdir(), "statekeep-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));
for (const key of Object.keys(process.env)) {
  if (!["PATH", "STATEKEEP_NODE_TOOLS"].includes(key)) delete process.env[key];
}
process.env.HOME = home;
if (process.platform === "win32") process.env.USERPROFILE = home;
process.chdir(home);

export const folder = () => mkdtempSync(join(home, "case-"));
export const fileText = (handle) => readFileSync(handle.path, "utf8");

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
