// The remote, on a real S3 server.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, before, test } from "node:test";
import { start } from "./fixture.js";
import { startS3 } from "./s3.js";
import { eventually, Site } from "./site.js";

let s3;
before(async () => (s3 = await startS3()));
after(() => s3?.stop());

function join(site, prefix, ...options) {
  Object.assign(site.env, s3.env);
  const key = ["--passphrase-file", site.write("phrase.txt", "canary of the remote")];
  site.cli("remote", "add", `s3://bucket/${prefix}/`, ...key, ...options);
}

test("the points are listed, a file comes back from one, and a failure shows on Now too", async (t) => {
  const site = await start(t, {}, (site) => {
    site.cli("doc", "set", "a", "n", "1");
    site.cli("doc", "set", "b", "n", "1");
    join(site, "one-way");
    site.cli("remote", "push");
    for (const name of ["a", "b"]) site.cli("doc", "set", name, "n", "2");
  });
  await site.tabTo(
    site.page.getByRole("navigation").getByRole("link", { name: "Remote" }),
    "Enter",
  );
  await site.button("Restore a file from point 2").waitFor();
  await site.checkAccessibility("remote");
  await site.tabTo(site.button("Restore a file from point 1"), "Enter");
  await site.field("File, log or pattern").waitFor();
  await site.page.keyboard.type("a.json");
  for (const key of ["Tab", "Space", "Enter"]) await site.page.keyboard.press(key);
  await site.sees("Restored 1 file");
  await site.page.keyboard.press("Enter");
  assert.deepEqual(
    ["a", "b"].map((name) => site.json("doc", "get", name).n),
    [1, 2],
  );
  await site.button("Restore a file from point 3").waitFor();
  await site.field("Points that changed this file").fill("b");
  await site.button("Restore a file from point 3").waitFor({ state: "detached" });
  await site.button("Verify").click();
  await site.sees("3 points read back whole");

  // Another machine takes the remote over.
  const usurper = new Site({});
  t.after(() => usurper.close());
  Object.assign(usurper.env, s3.env);
  usurper.cli(
    "remote",
    "restore",
    "s3://bucket/one-way/",
    "--passphrase-file",
    `${site.home}/phrase.txt`,
  );
  usurper.cli("doc", "set", "c", "n", "1");
  usurper.cli("remote", "push");
  site.cli("doc", "set", "a", "n", "3");
  await site.sees(/Failing since .*published/);
  await site.sees("of changes not sent");
  assert.doesNotMatch(await site.page.content(), /canary/);
  await site.visit("");
  assert.match(
    await site.page.locator(".tile", { hasText: "Remote" }).innerText(),
    /Failing.*published.*not sent/s,
  );
});

test("a sync's conflicts stand side by side, and either side can be kept", async (t) => {
  const laptop = new Site({});
  t.after(() => laptop.close());
  const write = (machine, word) => {
    machine.cli("doc", "set", "settings", "theme", word);
    machine.feed(`${word}\n`, "file", "put", "notes.md");
    machine.cli("remote", "sync");
  };
  const site = await start(t, {}, (site) => {
    for (const machine of [laptop, site]) join(machine, "two-way", "--two-way");
    for (let n = 0; n < 12; n++) laptop.store(`old/${n}.json`, "{}");
    write(laptop, "plain");
    site.cli("remote", "sync");
    write(laptop, "light");
    write(site, "dark");
  });
  await site.anchor("2 conflicts").click();
  const [value, file] = ["settings.json /theme", "notes.md"].map(site.group);
  await value.waitFor();
  assert.deepEqual(await value.locator("pre").allInnerTexts(), ['"dark"', '"light"']);
  await site.checkAccessibility("conflicts");
  await site.tabTo(value.getByRole("button", { name: "Keep mine" }), "Enter");
  await value.waitFor({ state: "detached" });
  await file.getByRole("button", { name: "Keep theirs" }).click();
  await site.sees("Every change has been merged");
  await site.button("Sync now").click();
  await site.sees("with 0 conflicts");
  await eventually(() => {
    laptop.cli("remote", "sync");
    assert.equal(laptop.json("doc", "get", "settings").theme, "dark");
  });
  assert.equal(site.stored("notes.md"), "light\n");

  rmSync(`${site.data}/old`, { recursive: true });
  await site.button("Sync now").click();
  await site.button("Allow the removals").click();
  await site.sees("Sent 12 files");
});
