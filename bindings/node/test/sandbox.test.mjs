// What an app's own tests use to stay out of the developer's home.

import assert from "node:assert/strict";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import * as statekeep from "statekeep";

import { folder } from "./sandbox.mjs";

// Fault 44: a test that passed only `dir` overwrote the developer's own secret documents.
test("a sandbox has its own home, variables and working directory", (t) => {
  const app = { name: "mine", documents: { auth: { secret: true } } };
  const real = statekeep.open(app);
  t.after(() => real.close());
  real.document("auth").setSync("token", "real");
  process.env.MINE_DATA_DIR = folder();
  writeFileSync(".env", "FROM_PROJECT=real\n");

  const sandbox = statekeep.sandbox({ variables: { GIVEN: "1" } });
  const store = statekeep.open(app, { sandbox });
  store.document("auth").setSync("token", "fake");
  assert.ok([store.dir, store.document("auth").path].every((it) => it.startsWith(sandbox.home)));
  assert.equal(real.document("auth").get("token"), "real");
  assert.deepEqual(readdirSync(process.env.MINE_DATA_DIR), []);

  writeFileSync(join(sandbox.cwd, ".env"), "IN_SANDBOX=2\n");
  const env = statekeep.loadEnv(app, { sandbox });
  const values = ["GIVEN", "IN_SANDBOX", "FROM_PROJECT", "PATH"].map((key) => env.get(key));
  assert.deepEqual(values, ["1", "2", undefined, undefined]);

  store.close();
  sandbox.close();
  assert.ok(!existsSync(sandbox.home));
  for (const wrong of [sandbox, true, null, { home: sandbox.home }]) {
    assert.throws(() => statekeep.open(app, { sandbox: wrong }), { code: "usage" });
  }
});
