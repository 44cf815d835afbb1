// Adds up a field over the logs that `cargo xtask bench node` has written, and prints that row.
//
//   node bindings/node/bench/sessions.mjs DATA_DIR

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { open } from "../dist/index.js";
import { race } from "./race.mjs";

const dir = process.argv[2];
const store = open("bench", { dir, configDir: dir });

function ours() {
  let sum = 0;
  for (const { record } of store.scanSync({ select: ["usage.out"] })) sum += record.usage.out;
  return sum;
}

function byHand() {
  let sum = 0;
  for (const name of readdirSync(join(dir, "talks"))) {
    const lines = readFileSync(join(dir, "talks", name), "utf8").split("\n");
    for (const line of lines) if (line) sum += JSON.parse(line).usage.out;
  }
  return sum;
}

const expected = byHand();
const [times] = race([ours, byHand], { rounds: 9, times: 1 }, (sum) =>
  assert.equal(sum(), expected),
);
const row = { work: "Node: sum a field over 2,000 logs", peer: "`fs` and `JSON.parse`", reach: 2 };
console.log(JSON.stringify({ rows: [{ ...row, ...times }] }));
