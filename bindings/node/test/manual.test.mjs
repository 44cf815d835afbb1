// The README's examples, and the declarations, as an app that installed the package meets them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { folder, project } from "./sandbox.mjs";

const tools = process.env.STATEKEEP_NODE_TOOLS;
const installed = join(project, "node_modules/statekeep");

function run(cwd, ...words) {
  const done = spawnSync(process.execPath, words, { cwd, encoding: "utf8", timeout: 120_000 });
  assert.deepEqual([done.status, done.stderr], [0, ""], `${words}\n${done.stdout}${done.stderr}`);
}

test("the README's examples run, in order, and the TypeScript ones compile", () => {
  const app = folder();
  mkdirSync(join(app, "node_modules"));
  symlinkSync(installed, join(app, "node_modules/statekeep"));
  for (const name of ["conf", "dotenv", "@types"]) {
    symlinkSync(join(tools, name), join(app, "node_modules", name));
  }
  const readme = readFileSync(join(installed, "README.md"), "utf8");
  const examples = [...readme.matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, kind, code], index) => {
    const file = `${index}.${{ js: "mjs", ts: "mts", cjs: "cjs" }[kind]}`;
    writeFileSync(join(app, file), code);
    return file;
  });
  assert.ok(examples.length > 5);

  const usage = readFileSync(new URL("types.ts", import.meta.url));
  const typed = ["types.mts", "types.cts"];
  for (const file of typed) writeFileSync(join(app, file), usage);
  typed.push(...examples.filter((file) => file.endsWith(".mts")));
  const strictly = [
    "--strict",
    "--module",
    "node16",
    "--target",
    "es2022",
    "--skipDefaultLibCheck",
  ];
  run(app, join(tools, "typescript/bin/tsc"), ...strictly, "--types", "node", ...typed);
  for (const file of examples) run(app, file.replace(".mts", ".mjs"));
});
