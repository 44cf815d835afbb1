// The README's examples, and the declarations, as an app that installed the package meets them.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { appWith, installed, node, tsc } from "./sandbox.mjs";

test("the README's examples run, in order, and the TypeScript ones compile", () => {
  const app = appWith("conf", "dotenv", "zod", "valibot", "arktype", "@types");
  const readme = readFileSync(join(installed, "README.md"), "utf8");
  const examples = [...readme.matchAll(/^```(js|ts|cjs)\n(.*?)^```/gms)].map(
    ([, kind, code], index) => {
      const file = `${index}.${{ js: "mjs", ts: "mts", cjs: "cjs" }[kind]}`;
      writeFileSync(join(app, file), code);
      return file;
    },
  );
  assert.ok(examples.length > 5);

  const usage = readFileSync(new URL("types.ts", import.meta.url));
  const typed = ["types.mts", "types.cts"];
  for (const file of typed) writeFileSync(join(app, file), usage);
  for (const file of ["schema-types.mts", "drop-in-types.mts"]) {
    writeFileSync(join(app, file), readFileSync(new URL(file, import.meta.url)));
    typed.push(file);
  }
  typed.push(...examples.filter((file) => file.endsWith(".mts")));
  const strictly = [
    "--strict",
    "--module",
    "node16",
    "--target",
    "es2022",
    "--skipDefaultLibCheck",
  ];
  tsc(app, ...strictly, "--types", "node", ...typed);
  for (const file of examples) node(app, file.replace(".mts", ".mjs"));
});

for (const page of ["tutorial", "from-conf", "from-dotenv"]) {
  test(`the examples of ${page}.md print what the page says`, () => {
    const text = readFileSync(join(process.env.STATEKEEP_SOURCE, "docs", `${page}.md`), "utf8");
    const blocks = (kind) =>
      [...text.matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap((it) => (it[1] === kind ? it[2] : []));
    const app = appWith();
    const printed = blocks("js").map((code) => node(app, "--input-type=module", "--eval", code));
    assert.ok(printed.length > 0);
    assert.deepEqual(printed, blocks("output"));
  });
}
