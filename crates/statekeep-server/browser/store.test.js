import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./fixture.js";

test("the first run leads from the printed link to Now, and the token leaves the address", async (t) => {
  const site = await start(t);
  assert.match(site.link, /#token=\w{48}$/);
  assert.doesNotMatch(site.page.url(), /token/);
  await site.field("Your name").fill("");
  await site.button("Open the console").click();
  await site.sees("1 to 80 characters");
  await site.field("Your name").fill("Ada");
  await site.field("First project").fill(site.repository("engine"));
  await site.page.keyboard.press("Enter");
  await site.sees("No records yet");
  assert.equal(site.json("settings", "get").engineerName, "Ada");
  assert.equal(site.json("project", "list")[0].name, "engine");
  await site.page.reload();
  await site.sees("No records yet");
});

test("what was typed outlasts a hold, a restart and a new sign-in", async (t) => {
  const site = await start(t, {}, (site) => site.cli("doc", "set", "a", "n", "1"));
  await site.visit("documents");
  await site.field("Text of a.json").fill('{"n": 2}');
  site.cli("hold");
  await site.button("Save").click();
  await site.sees(/Not saved: .*(hold|held)/);
  site.cli("resume");
  await site.stop();
  await site.sees("The server does not answer");
  await site.button("Save").click();
  await site.sees("Not saved: the server does not answer");
  await site.serve();
  await site.field("Token").fill("wrong");
  await site.button("Sign in").click();
  await site.sees("That is not the token");
  await site.field("Token").fill(site.link);
  await site.button("Sign in").click();
  await site.save();
  assert.equal(site.stored("a.json"), '{"n": 2}');
});

test("hold and resume take a click, and archive and purge take the id", async (t) => {
  const site = await start(t, { clock: true }, (site) => {
    site.cli("doc", "set", "a", "n", "1");
    site.store("theirs.txt", "Another program wrote this.");
  });
  await site.button("Hold…").click();
  await site.field("Reason").fill("moving house");
  await site.button("Hold").click();
  await site.sees("stopped while held");
  await site.sees(": moving house");
  await site.button("Resume").click();
  await site.button("Hold…").waitFor();
  const { id, state } = site.json("status");
  assert.equal(state, "active");
  for (const [verb, banner] of [
    ["Archive", "This store is archived"],
    ["Purge", "This store was purged"],
  ]) {
    await site.button(`${verb}…`).click();
    await site.field("Type the store's id").fill(id.slice(1));
    assert(await site.button(verb).isDisabled());
    await site.field("Type the store's id").fill(id);
    await site.button(verb).click();
    await site.sees(banner);
  }
  await site.dialog("The purge left 1 file").getByText("theirs.txt").waitFor();
  assert.match(await site.page.locator(".banner").innerText(), /secret files, other programs'/);
  assert.throws(() => site.stored("a.json"), { code: "ENOENT" });
});

test("the environment shows which layer won, and no value", async (t) => {
  const site = await start(t, {}, (site) => {
    site.cli("env", "set", "API_TOKEN", "canary-1");
    site.write(".env", "API_TOKEN=canary-2\n");
    site.env.API_TOKEN = "canary-3";
  });
  await site.visit("environment");
  const row = await site.page.getByRole("row", { name: /API_TOKEN/ }).innerText();
  assert.match(row, /used.*shadowed.*process is higher.*shadowed/s);
  assert.doesNotMatch(await site.page.content(), /canary/);
});

test("a backup is made, verified and restored from, and one that fails says so", async (t) => {
  const site = await start(t, {}, (site) => {
    site.cli("doc", "set", "a", "n", "1");
    return ["--backup-to", join(site.home, "backups"), "--backup-every", "1d"];
  });
  await site.visit("backups");
  await site.button("Verify").click();
  await site.sees("verified");

  site.cli("doc", "set", "a", "n", "2");
  await site.button("Restore a file…").click();
  await site.field("File, log or pattern").fill("a");
  await site.button("Restore").click();
  await site.sees('Tick "Replace what differs"');
  await site.page.getByLabel("Replace what differs").check();
  await site.button("Restore").click();
  await site.button("Close").click();
  assert.equal(site.json("doc", "get", "a").n, 1);

  // It no longer lists, so its failure has no row to stand in.
  const [{ name, location }] = site.json("backup", "list", "backups");
  writeFileSync(location, "ruined");
  await site.button("Verify").click();
  await site.sees(`${name} failed its check`);
  await site.button("Back up now").click();
  await site.button("Verify").waitFor();
  await site.page.reload();
  await site.page.locator(".problem.error", { hasText: name }).waitFor();
});

test("the audit log is paged and filtered", async (t) => {
  const site = await start(t, {}, (site) => {
    const entry = (n) => ({
      at: new Date(n * 1000),
      action: n % 2 ? "hold" : "resume",
      user: "ada",
      reason: `step ${n}`,
    });
    site.cli("init");
    site.store(
      ".statekeep/audit.jsonl",
      Array.from({ length: 120 }, (_, n) => `${JSON.stringify(entry(n + 1))}\n`).join(""),
    );
  });
  await site.anchor("All entries").click();
  await site.sees("1 to 50 of 120");
  await site.sees("step 120");
  await site.tabTo(site.anchor("Older"), "Enter");
  await site.sees("51 to 100 of 120");
  await site.sees("step 70");
  await site.field("Action").selectOption("hold");
  await site.field("With the text").fill("STEP 11");
  await site.page.keyboard.press("Enter");
  await site.sees("1 to 6 of 6");
});

test("a document is found, edited and saved by keyboard alone", async (t) => {
  const site = await start(t, {}, (site) => site.store("deep/colours.json", "[]"));
  const { keyboard } = site.page;
  await keyboard.press("Control+k");
  await keyboard.type("colo\n");
  const area = site.field("Text of deep/colours.json");
  await site.tabTo(area);
  await keyboard.press("Control+End");
  await keyboard.press("ArrowLeft");
  await keyboard.type("\n1");
  await keyboard.press("Control+s");
  await site.sees("Saved deep/colours.json");
  assert.equal(site.stored("deep/colours.json"), "[\n  1]");
});
