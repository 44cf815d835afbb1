// Which list a change reaches, and what it breaks there.

import assert from "node:assert/strict";
import { test } from "node:test";
import { KIT, start } from "./fixture.js";

async function withProject(t) {
  const site = await start(t, KIT, (site) => site.cli("project", "add", site.repository("engine")));
  const purpose = (...scope) => site.json("agent", "get", "scout", ...scope).purpose;
  return { site, id: site.json("project", "list")[0].id, purpose };
}

test("the scope is shown and in the address, and a project's own roster leaves the app's alone", async (t) => {
  const { site, id, purpose } = await withProject(t);
  await site.visit("roster");
  await site.page.getByRole("link", { name: /scout/ }).click();
  await site.sees("Purpose");
  const ofApp = new URL(site.page.url()).hash.slice(2);
  assert.equal(ofApp, "roster/scout?scope=app");

  await site.field("Scope").selectOption({ label: "engine" });
  await site.sees("uses the app's agents");
  await site.button("Give it its own copy").click();
  await site.sees("has its own agents");
  await site.page.getByRole("link", { name: /scout/ }).click();
  await site.field("Purpose").fill("Reads the engine.");
  assert.match(site.page.url(), RegExp(`project=${id}`));
  await site.save();
  assert.equal(purpose("--project", "engine"), "Reads the engine.");
  assert.notEqual(purpose(), "Reads the engine.");

  await site.visit(ofApp);
  await site.sees("The app's agents");
  await site.visit("roster/scout?project=removed");
  await site.sees("There is no project with the id removed");
});

test("a save is refused once its list is no longer in force", async (t) => {
  const { site, id, purpose } = await withProject(t);
  site.feed('{"ownRoster": true}', "project", "patch", "engine");
  await site.visit(`roster/scout?project=${id}`);
  await site.deafen();
  await site.field("Purpose").fill("For the engine alone.");
  site.feed('{"ownRoster": false}', "project", "patch", "engine");
  await site.button("Save").click();
  await site.sees("no longer in force");
  assert.notEqual(purpose(), "For the engine alone.");
  await site.button("Move my changes there").click();
  await site.sees("Merged, and not yet saved");
  await site.sees("uses the app's agents");
  await site.save();
  assert.equal(purpose(), "For the engine alone.");
});

test("a reset and a change of scope first name the pipelines that they break", async (t) => {
  const { site, id } = await withProject(t);
  site.feed('{"ownRoster": true, "ownPipelines": true}', "project", "patch", "engine");
  site.cli("agent", "duplicate", "scout", "--project", "engine");
  const pipeline = { ...site.json("pipeline", "get", "scout"), id: "survey", builtin: undefined };
  pipeline.phases[0].agent = "scout-copy";
  site.feed(JSON.stringify(pipeline), "pipeline", "save", "--project", "engine");

  for (const [page, harm] of [
    ["roster", 'survey: in engine, the agent "scout-copy" is not in the roster'],
    ["pipelines", "survey: in engine, it is no longer in the list"],
  ]) {
    await site.visit(`${page}?project=${id}`);
    await site.button("Reset all…").click();
    await site.sees(harm);
    await site.button("Cancel").click();
  }

  const hasOwn = () => site.json("project", "list")[0].ownRoster;
  await site.visit(`projects/${id}`);
  await site.page.getByLabel("Has its own roster").uncheck();
  await site.button("Save").click();
  await site.sees("This breaks 1 pipeline");
  await site.button("Cancel").click();
  await site.sees("Not saved: it would break the pipeline survey");
  assert.equal(hasOwn(), true);
  await site.button("Save").click();
  await site.button("Save anyway").click();
  await site.sees("No changes");
  assert.equal(hasOwn(), false);
});
