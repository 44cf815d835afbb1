// Builds the package's `dist` folder. npm runs this when it installs from a git URL.
//
//   node bindings/node/build.mjs           compiles the addon into it too, optimised
//   node bindings/node/build.mjs FOLDER    writes elsewhere, and leaves the addon to its own package

import { spawnSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const [elsewhere] = process.argv.slice(2);
const folder = elsewhere ?? join(here, "dist");

rmSync(folder, { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
process.stderr.write(run(process.execPath, tsc, "--project", here, "--outDir", folder));
if (!elsewhere) copyFileSync(compile(), join(folder, "statekeep.node"));

/** @returns {string} the library's path */
function compile() {
  const build = ["build", "--release", "--locked", "--package", "statekeep-node"];
  const messages = run("cargo", ...build, "--message-format", "json-render-diagnostics");
  return messages
    .split("\n")
    .flatMap((line) => (line ? JSON.parse(line) : []))
    .findLast(({ target }) => target?.kind.includes("cdylib"))
    .filenames.find((file) => /\.(so|dylib|dll)$/.test(file));
}

/**
 * @param {string} program
 * @param {string[]} words
 * @returns {string} what it printed
 */
function run(program, ...words) {
  const stdio = ["ignore", "pipe", "inherit"];
  const done = spawnSync(program, words, {
    cwd: here,
    stdio,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (done.status === 0) return done.stdout;
  console.error(done.error ? `cannot run ${program}: ${done.error.message}` : done.stdout);
  console.error("Building statekeep needs Rust 1.95 and a C compiler. Its tarballs need neither.");
  process.exit(1);
}
