// The package in other runtimes, in bundles that have left node_modules behind, and without its addon.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { folder, project } from "./sandbox.mjs";

const USE = `
  const store = open("bundled", { dir: "data" });
  store.document("count").incrementSync("n");
  store.document("count").increment("n").then(() => console.log("require" in globalThis));`;

function app() {
  const dir = folder();
  cpSync(join(project, "node_modules"), join(dir, "node_modules"), { recursive: true });
  writeFileSync(join(dir, "package.json"), '{"dependencies": {"statekeep": "*"}}');
  writeFileSync(join(dir, "app.mjs"), `import { open } from "statekeep"; ${USE}`);
  writeFileSync(join(dir, "app.cjs"), `const { open } = require("statekeep"); ${USE}`);
  return dir;
}

const attempt = (cwd, program, ...words) =>
  spawnSync(program, words, { cwd, encoding: "utf8", timeout: 120_000 });

function run(...command) {
  const done = attempt(...command);
  assert.equal(done.status, 0, `${command}\n${done.stdout}${done.stderr}`);
  return done;
}

function assertWorks(...command) {
  const cwd = command[0];
  const { stdout } = run(...command);
  assert.deepEqual(JSON.parse(readFileSync(join(cwd, "data/count.json"), "utf8")), { n: 2 });
  rmSync(join(cwd, "data"), { recursive: true });
  return stdout;
}

const needs = (program) => ({
  skip: attempt(project, program, "--version").error && `${program} is not installed`,
});

test("esbuild's bundles run elsewhere, in either format", needs("esbuild"), () => {
  const [dir, out, bundles] = [app(), folder(), []];
  for (const [entry, format, loader] of [
    ["app.mjs", "esm", "copy"],
    ["app.mjs", "esm", "file"],
    ["app.mjs", "cjs", "copy"],
    ["app.cjs", "cjs", "file"],
    ["app.cjs", "esm", "copy"],
  ]) {
    const bundle = join(out, `${bundles.length}.${format === "esm" ? "mjs" : "cjs"}`);
    const flags = [`--format=${format}`, `--loader:.node=${loader}`, `--outfile=${bundle}`];
    const built = run(dir, "esbuild", entry, "--bundle", "--platform=node", ...flags);
    assert.doesNotMatch(built.stderr, /warning/i);
    bundles.push(bundle);
  }
  rmSync(dir, { recursive: true });
  for (const bundle of bundles) {
    assert.equal(assertWorks(folder(), process.execPath, bundle), "false\n", "a global was left");
  }
});

test("the drop-ins run in a bundle", needs("esbuild"), () => {
  const [dir, out] = [app(), folder()];
  const code = `
    import "statekeep";
    import "statekeep/dotenv/config";
    import Conf from "statekeep/conf";
    import Configstore from "statekeep/configstore";
    const options = { cwd: "data", configName: "count", schema: { n: { default: 1 } } };
    const n = new Conf(options).get("n") + Number(process.env.MORE);
    new Configstore("", {}, { configPath: "data/count.json" }).set("n", n);`;
  writeFileSync(join(dir, "app.mjs"), code);
  writeFileSync(join(out, ".env"), "MORE=1");
  for (const [format, name] of Object.entries({ esm: "app.mjs", cjs: "app.cjs" })) {
    const flags = [`--format=${format}`, "--loader:.node=copy", `--outfile=${join(out, name)}`];
    run(dir, "esbuild", "app.mjs", "--bundle", "--platform=node", ...flags);
    assertWorks(out, process.execPath, name);
  }
});

test("Bun runs the package, and compiles it into one program", needs("bun"), () => {
  const [dir, program] = [app(), join(folder(), "app.exe")];
  assertWorks(dir, "bun", "app.mjs");
  run(dir, "bun", "build", "--compile", "app.mjs", "--outfile", program);
  rmSync(dir, { recursive: true });
  assertWorks(folder(), program);
});

test("Deno imports the package", needs("deno"), () => {
  assertWorks(app(), "deno", "run", "--allow-all", "--cached-only", "app.mjs");
});

test("an addon that is missing or for another platform is named, with the remedy", () => {
  const dir = app();
  const scope = join(dir, "node_modules/@statekeep");
  const [name] = readdirSync(scope);
  const failure = () => attempt(dir, process.execPath, "app.cjs").stderr;
  writeFileSync(join(scope, name, "statekeep.node"), "not for this platform".repeat(10));
  assert.match(failure(), /does not load on .*\n.*another platform.*git URL/);
  rmSync(scope, { recursive: true });
  assert.ok(failure().includes(`is not installed. Install @statekeep/${name} beside it`));
});
