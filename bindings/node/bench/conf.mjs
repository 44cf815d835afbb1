// The package against conf. It prints the rows that `cargo xtask bench node` reads.
//
//   node bindings/node/bench/conf.mjs [--dir DIR] [--quick] [--no-build]

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";

import { race } from "./race.mjs";

const { values: options } = parseArgs({
  options: {
    dir: { type: "string", default: tmpdir() },
    quick: { type: "boolean" },
    "no-build": { type: "boolean" },
    "increment-with": { type: "string" },
  },
});
const ROUNDS = options.quick ? 3 : 15;
/** A sync's time drifts within a second, so small sets take many short turns. */
const SMALL_SETS = { rounds: ROUNDS * 7, times: 20, warmUps: 10 };
const [WRITERS, INCREMENTS] = [4, 250];
const SIZES = [
  {
    size: "4 KiB",
    bytes: 4 << 10,
    ours: ["statekeep", "statekeep/conf"],
    set: { ...SMALL_SETS, reach: 1.3 },
    get: { times: 2000, warmUps: 5, reach: 8 },
  },
  {
    size: "1 MiB",
    bytes: 1 << 20,
    ours: ["statekeep"],
    set: { times: 5, reach: 4 },
    get: { times: 10, reach: 100 },
  },
];

if (!options["no-build"]) {
  const build = fileURLToPath(new URL("../build.mjs", import.meta.url));
  execFileSync(process.execPath, [build], { stdio: "inherit" });
}
const { open } = await import("../dist/index.js");
const { default: DropIn } = await import("../dist/drop-in/conf.mjs");
const { default: Conf } = await import("conf");

/** Each keeps `config.json` in a directory. All sync a write before it returns. */
const CONTESTANTS = {
  /** @param {string} dir */
  statekeep(dir) {
    const store = open("bench", { dir, configDir: dir });
    const config = store.document("config");
    return {
      get: (path) => config.get(path),
      set: (path, value) => config.setSync(path, value),
      increment: () => config.updateSync((value) => void (value.n = (value.n ?? 0) + 1)),
      close: () => store.close(),
    };
  },
  "statekeep/conf": (dir) => asConf(new DropIn({ cwd: dir })),
  conf: (dir) => asConf(new Conf({ cwd: dir })),
};

/** @param {import("conf").default} config */
function asConf(config) {
  return {
    get: (path) => config.get(path),
    set: (path, value) => config.set(path, value),
    increment: () => config.set("n", config.get("n", 0) + 1),
    close() {},
  };
}

if (options["increment-with"]) {
  const writer = CONTESTANTS[options["increment-with"]](options.dir);
  for (let count = 0; count < INCREMENTS; count++) writer.increment();
} else {
  const scratch = mkdtempSync(join(options.dir, "statekeep-node-"));
  try {
    const rows = SIZES.flatMap((size) => measure(scratch, size));
    const kept = {
      statekeep: await keeps(scratch, "statekeep"),
      conf: await keeps(scratch, "conf"),
    };
    console.error(`of ${WRITERS} x ${INCREMENTS} concurrent increments, these were kept:`, kept);
    assert.equal(kept.statekeep, WRITERS * INCREMENTS);
    console.log(JSON.stringify({ rows, kept }, null, 2));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/**
 * @param {string} scratch
 * @param {(typeof SIZES)[0]} plan
 */
function measure(scratch, { size, bytes, ours, set, get }) {
  const { text, paths } = settingsOf(bytes);
  const all = [...ours, "conf"].map((name) => {
    const dir = mkdtempSync(join(scratch, "size-"));
    const file = join(dir, "config.json");
    writeFileSync(file, text);
    return { ...CONTESTANTS[name](dir), file, turn: 0 };
  });
  const pathAt = (turn) => paths[(turn * 7919) % paths.length];
  const setting = race(all, { rounds: ROUNDS, ...set }, (it) => it.set(pathAt(++it.turn), it.turn));
  const [first, ...others] = all.map(({ file }) => JSON.parse(readFileSync(file, "utf8")));
  for (const other of others) assert.deepEqual(other, first);
  const getOne = (it) => assert.ok(it.get(pathAt(++it.turn)) >= 0);
  const getting = race(all, { rounds: ROUNDS, ...get }, getOne);
  for (const it of all) {
    writeFileSync(it.file, '{"outside": true}');
    assert.equal(it.get("outside"), true);
    it.close();
  }
  return ours.flatMap((name, at) => {
    const what = `one value, ${size}${name === "statekeep" ? "" : `, through \`${name}\``}`;
    return [
      { work: `Node: set ${what}`, peer: "conf", ...setting[at], reach: set.reach },
      { work: `Node: get ${what}`, peer: "conf", ...getting[at], reach: get.reach },
    ];
  });
}

/**
 * Sections of mixed values, laid out as conf writes them, and the path of a number in each.
 * @param {number} bytes
 */
function settingsOf(bytes) {
  const section = (n) => ({ title: `Section ${n}`, enabled: true, size: n, tags: ["one", "two"] });
  const textOf = (count) => {
    const sections = Array.from({ length: count }, (_, n) => [`section${n}`, section(n)]);
    return JSON.stringify(Object.fromEntries(sections), null, "\t");
  };
  let count = 100;
  for (let pass = 0; pass < 3; pass++) count = Math.round((count * bytes) / textOf(count).length);
  return {
    text: textOf(count),
    paths: Array.from({ length: count }, (_, n) => `section${n}.size`),
  };
}

/**
 * How many increments are in the file after several processes have made them at once.
 * @param {string} scratch
 * @param {keyof CONTESTANTS} name
 */
async function keeps(scratch, name) {
  const dir = mkdtempSync(join(scratch, "count-"));
  const words = [process.argv[1], "--no-build", "--increment-with", name, "--dir", dir];
  const write = () => promisify(execFile)(process.execPath, words);
  await Promise.all(Array.from({ length: WRITERS }, write));
  return JSON.parse(readFileSync(join(dir, "config.json"), "utf8")).n;
}
