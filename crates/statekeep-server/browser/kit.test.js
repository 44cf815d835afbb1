import assert from "node:assert/strict";
import { test } from "node:test";
import { KIT, start } from "./fixture.js";
import { eventually } from "./site.js";

const says = (site, group, pattern) =>
  eventually(async () =>
    assert.match(await site.page.getByRole("group", { name: group }).innerText(), pattern),
  );

test("a pipeline is built in the designer, with the rail and the dry run following", async (t) => {
  const site = await start(t, KIT);
  await site.visit("pipelines");
  await site.page.getByRole("link", { name: "New pipeline" }).click();
  await site.field("Name").fill("Ship it");
  await site.field("Id").fill("plan");
  await site.field("Description").fill("Build, test and ask.");
  await says(site, "Validation", /another pipeline has this id/);
  await site.field("Id").fill("ship");
  await says(site, "Validation", /description adds nothing/);
  await site.field("What it does").fill("Makes the change.");
  await site.field("Agent").selectOption("builder");
  await site.field("diff_matches_claims").check();
  await site.field("Request").fill("Paint it green");
  await says(site, "Dry run", /Paint it green.*## Report/s);

  await site.button("Add code phase").click();
  await site.field("What it does").fill("Runs the suite.");
  await site.field("Runs").selectOption("argv");
  await site.field("Program and arguments").fill(`make "all tests" ''`);
  await site.button("Save").click();
  await site.sees("Not saved: a command has an empty word");
  await site.field("Program and arguments").fill(`make "all tests"`);
  await site.field("On failure, go back to").selectOption("work");
  await site.field("Times to go back").fill("2");
  await site.field("Accepted when").selectOption("phase_flag");
  await site.button("Move earlier").click();
  await says(site, "Validation", /name an earlier agent phase/);
  await site.button("Move later").click();

  await site.button("Phase 1: work").click();
  await site.field("Phase name").fill("");
  await site.field("Phase name").pressSequentially("checked");
  await site.page.getByRole("img", { name: "Feedback from check to checked" }).waitFor();
  await says(site, "Validation", /is valid/);
  await site.save();
  await site.page.getByRole("heading", { name: "Ship it" }).waitFor();
  assert.deepEqual(site.json("pipeline", "get", "ship"), {
    id: "ship",
    name: "Ship it",
    description: "Build, test and ask.",
    acceptance: { kind: "phase_flag", phase: "check", flag: "passed" },
    phases: [
      {
        name: "checked",
        kind: "agent",
        description: "Makes the change.",
        agent: "builder",
        prompt: { template: "user", inputs: ["request"] },
        gates: ["diff_matches_claims"],
      },
      {
        name: "check",
        kind: "code",
        description: "Runs the suite.",
        command: { argv: ["make", "all tests"] },
        feedbackTo: "checked",
        feedbackRetries: 2,
      },
    ],
  });
});

test("the scope is shown, and a project's own roster leaves the app's alone", async (t) => {
  const site = await start(t, KIT, (site) => site.cli("project", "add", site.repository("engine")));
  await site.visit("roster");
  await site.sees("The app's agents");
  await site.field("Scope").selectOption({ label: "engine" });
  await site.sees("uses the app's agents");
  await site.button("Give it its own copy").click();
  await site.sees("has its own agents");
  await site.page.getByRole("link", { name: /scout/ }).click();
  await site.field("Purpose").fill("Reads the engine.");
  await site.save();
  assert.equal(
    site.json("agent", "get", "scout", "--project", "engine").purpose,
    "Reads the engine.",
  );
  assert.notEqual(site.json("agent", "get", "scout").purpose, "Reads the engine.");
});

test("a form keeps keys that it does not know, and a change made elsewhere", async (t) => {
  const site = await start(t, KIT, (site) => site.cli("init"));
  const unknown = '"future": {"big": 12345678901234567890, "exact": 1.50}';
  site.store(
    "roster.json",
    site.stored("roster.json").replace('"name": "planner"', `${unknown}, $&`),
  );
  await site.visit("roster/planner");
  await site.field("Purpose").fill("Mine.");
  site.cli("doc", "set", "roster", "0.model", "theirs");
  await site.button("Keep mine").click();
  await site.save();
  const { purpose, model } = site.json("agent", "get", "planner");
  assert.deepEqual([purpose, model], ["Mine.", "theirs"]);
  assert(site.stored("roster.json").includes(unknown));
});

test("settings and projects show an issue under its field", async (t) => {
  const site = await start(t, KIT);
  const issueOf = (where) => site.page.locator(`[data-where="${where}"] .error`).innerText();
  await site.visit("settings");
  await site.field("Gate retries").fill("9");
  assert.match(await issueOf("gateRetries"), /0 to 5/);
  await site.field("Gate retries").fill("1");
  await site.field("Appearance").selectOption("dark");
  await site.save();
  assert.equal(site.json("settings", "get").gateRetries, 1);
  await site.page.locator('html[data-theme="dark"]').waitFor();

  await site.visit("projects");
  await site.button("Add a project…").click();
  await site.field("Path of the repository").fill(site.home);
  await site.button("Add").click();
  await site.sees("not a git repository");
  await site.field("Path of the repository").fill(site.repository("engine"));
  await site.button("Add").click();
  await site.button("Add a command").click();
  assert.match(await issueOf("commands.0.argv"), /program/);
  await site.field("Command name").fill("test");
  await site.field("Program and arguments").fill("make test");
  await site.save();
  assert.deepEqual(site.json("project", "list")[0].commands, [
    { name: "test", argv: ["make", "test"] },
  ]);
});

test("items that were ruined by hand still open", async (t) => {
  const site = await start(t, KIT, (site) => site.cli("init"));
  const phases = [
    null,
    3,
    { name: {}, kind: "agent", gates: [null], prompt: [] },
    { kind: "constructor" },
  ];
  site.store("pipelines.json", JSON.stringify([{ id: "odd", name: [], acceptance: 1, phases }]));
  site.store(
    "roster.json",
    JSON.stringify([{ name: "odd", writes: 1, color: {}, customFields: [null] }]),
  );
  for (const address of ["roster", "roster/odd", "pipelines", "pipelines/odd"]) {
    await site.visit(address);
    await site.page.getByRole("note", { name: "Scope in effect" }).waitFor();
  }
  for (const node of await site.page.locator(".phase").all()) await node.click();
  await site.sees("Phase 4 of 4");
  assert(await site.button("Save").isDisabled());
});
