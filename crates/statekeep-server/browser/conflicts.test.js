// Two writers on one thing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { KIT, start } from "./fixture.js";
import { eventually } from "./site.js";

const TOML = '# ours\nname = "a"\nport = 80\nsize = 1\n';

test("two windows edit different phases of one pipeline, and both edits stay", async (t) => {
  const site = await start(t, KIT);
  const other = await site.another();
  for (const window of [site, other]) await window.visit("pipelines/plan-build");
  await site.field("What it does").fill("Mine, in the first phase.");
  await other.phase(3).click();
  await other.field("What it does").fill("Theirs, in the third.");
  await other.save();
  assert.match(await site.group("Conflict").locator("ins").innerText(), /Theirs, in the third/);
  await site.tabTo(site.button("Merge"), "Enter");
  await site.sees("Merged, and not yet saved");
  await site.page.keyboard.press("Enter");
  await site.sees("No changes");
  const { phases } = site.json("pipeline", "get", "plan-build");
  assert.equal(phases[0].description, "Mine, in the first phase.");
  assert.equal(phases[2].description, "Theirs, in the third.");
});

test("a write that lands while a form's save is on its way is not overwritten", async (t) => {
  const site = await start(t, KIT, (site) => site.cli("project", "add", site.repository("engine")));
  const project = site.json("project", "list")[0].id;
  for (const [address, label, path, place] of [
    ["roster/planner", "Model", "/api/agents", ["roster", "0.model"]],
    [`projects/${project}`, "Base branch", "/api/projects", ["projects", "0.baseRef"]],
    ["settings", "Your name", "/api/settings", ["settings", "engineerName"]],
  ]) {
    await site.visit(address);
    await site.field(label).fill("mine");
    const isTarget = (url) => url.pathname === path && !url.searchParams.has("dry_run");
    await site.page.route(isTarget, (route) => {
      if (route.request().method() !== "GET") site.cli("doc", "set", ...place, "theirs");
      return route.fallback();
    });
    await site.button("Save").click();
    await site.sees("You both changed 1 place");
    assert.equal(site.json("doc", "get", ...place), "theirs");
    await site.page.unroute(isTarget);
    await site.button("Merge").click();
    await site.sees("Merged, and not yet saved");
    await site.save();
    assert.equal(site.json("doc", "get", ...place), "mine");
  }
});

test("two edits of one command clash, and are not mixed word by word", async (t) => {
  const site = await start(t, KIT, (site) => {
    site.cli("project", "add", site.repository("engine"));
    site.cli("doc", "set", "projects", "0.commands", '[{"name": "test", "argv": ["make", "all"]}]');
  });
  await site.visit(`projects/${site.json("project", "list")[0].id}`);
  await site.field("Program and arguments").fill("make check");
  site.cli("doc", "set", "projects", "0.commands.0.argv.1", "two words");
  await site.tabTo(site.field("Mine"), "ArrowRight");
  await site.tabTo(site.button("Merge"), "Enter");
  await site.sees("No changes");
  assert.equal(await site.field("Program and arguments").inputValue(), 'make "two words"');
});

test("a text that does not parse yet merges by lines, with a pick for each clash", async (t) => {
  const site = await start(t, {}, (site) => site.store("a.toml", `${TOML}\nlast = 1\n`));
  await site.visit("files/a.toml");
  const area = site.field("Text of a.toml");
  await area.fill(`${TOML.replace("80", "[8").replace("ours", "mine")}\nlast = 1\n`);
  site.store("a.toml", `${TOML.replace("80", "82")}\nlast = 2\n`);
  await site.group("line 3").getByLabel("Theirs").check();
  await site.button("Merge").click();
  await site.sees("Merged, and not yet saved");
  const merged = `${TOML.replace("80", "82").replace("ours", "mine")}\nlast = 2\n`;
  assert.equal(await area.inputValue(), merged);
});

test("in a document each clash is picked apart, and comments stay", async (t) => {
  const site = await start(t, {}, (site) => site.store("a.toml", TOML));
  await site.visit("files/a.toml");
  const area = site.field("Text of a.toml");
  await area.fill(TOML.replace("80", "81 # mine").replace('"a"', '"mine"'));
  site.store("a.toml", TOML.replace("80", "82").replace('"a"', '"theirs"').replace("= 1", "= 2"));
  await site.sees("You both changed 2 places");
  await site.checkAccessibility("conflict");
  await site.group("name").getByLabel("Theirs").check();
  await site.button("Merge").click();
  await site.sees("Merged, and not yet saved");
  await site.save();
  assert.equal(site.stored("a.toml"), '# ours\nname = "theirs"\nport = 81 # mine\nsize = 2\n');
});

test("neither choice acts on a stale version, and both can be undone", async (t) => {
  const site = await start(t, {}, (site) => site.store("a.toml", TOML));
  await site.visit("files/a.toml");
  await site.deafen();
  const area = site.field("Text of a.toml");
  const mine = TOML.replace("80", "81");
  await area.fill(mine);
  site.cli("doc", "set", "a.toml", "size", "2");
  await site.button("Save").click();
  await site.group("Conflict").waitFor();
  site.cli("doc", "set", "a.toml", "port", "82");
  await site.button("Merge").click();
  await site.sees("It has changed again");
  site.cli("doc", "set", "a.toml", "size", "3");
  await site.button("Take theirs").click();
  await eventually(async () => assert.equal(await area.inputValue(), site.stored("a.toml")));
  await site.button("Undo taking theirs").click();
  assert.equal(await area.inputValue(), mine);
  await site.group("Conflict").waitFor();
});

test("plain text merges by its lines, and a removal drops nothing that was typed", async (t) => {
  const site = await start(t, {}, (site) => site.store("notes.md", "one\n\ntwo\n\nthree\n"));
  await site.visit("files/notes.md");
  const area = site.field("Text of notes.md");
  await area.fill("ONE\n\ntwo\n\nthree\n");
  site.store("notes.md", "one\n\ntwo\n\nTHREE\n");
  await site.button("Save").click();
  await site.button("Merge").click();
  await site.sees("Merged, and not yet saved");
  site.cli("file", "remove", "notes.md");
  await site.button("Save").click();
  await site.button("Keep mine").click();
  await site.group("Conflict").waitFor({ state: "detached" });
  await site.save();
  assert.equal(site.stored("notes.md"), "ONE\n\ntwo\n\nTHREE\n");
});
