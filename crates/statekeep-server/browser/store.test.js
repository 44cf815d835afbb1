import assert from "node:assert/strict";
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

test("after a restart it asks for the new token, and keeps what was typed", async (t) => {
  const site = await start(t, {}, (site) => site.cli("doc", "set", "a", "n", "1"));
  await site.visit("documents");
  await site.field("Text of a.json").fill('{"n": 2}');
  await site.stop();
  await site.sees("The server does not answer");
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
  const site = await start(t, { clock: true }, (site) => site.cli("doc", "set", "a", "n", "1"));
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

test("a backup is made, listed and verified", async (t) => {
  const site = await start(t, {}, (site) => [
    "--backup-to",
    join(site.home, "backups"),
    "--backup-every",
    "1d",
  ]);
  await site.visit("backups");
  await site.button("Verify").click();
  await site.sees("verified");
  await site.button("Back up now").click();
  await site.button("Verify").waitFor();
  assert.equal(site.json("backup", "list", "backups").length, 2);
});

test("a document is found, edited and saved by keyboard alone", async (t) => {
  const site = await start(t, {}, (site) => site.store("deep/colours.json", "[]"));
  const { keyboard } = site.page;
  await keyboard.press("Control+k");
  await keyboard.type("colo\n");
  const area = site.field("Text of deep/colours.json");
  await area.waitFor();
  for (let tabs = 0; !(await area.evaluate((it) => it === document.activeElement)); tabs++) {
    assert(tabs < 10);
    await keyboard.press("Tab");
  }
  await keyboard.press("Control+End");
  await keyboard.press("ArrowLeft");
  await keyboard.type("\n1");
  await keyboard.press("Control+s");
  await site.sees("Saved deep/colours.json");
  assert.equal(site.stored("deep/colours.json"), "[\n  1]");
});
