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

  await site.phase(1).click();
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
  await site.button("Merge").click();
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

test("a key that is pressed once too often removes nothing, and a removal can be undone", async (t) => {
  const site = await start(t, KIT);
  const { keyboard } = site.page;
  const names = () => site.page.locator(".phase strong").allInnerTexts();
  await site.visit("pipelines/plan-build");
  const [first, ...others] = await names();
  await site.tabTo(site.button("Move later"));
  for (let presses = 0; presses < others.length + 3; presses++) await keyboard.press("Enter");
  assert.deepEqual(await names(), [...others, first]);
  await site.tabTo(site.button("Remove the phase"), "Enter");
  await keyboard.press("Enter");
  assert.deepEqual(await names(), others);
  await site.tabTo(site.button("Discard"), "Enter");
  assert.deepEqual(await names(), [first, ...others]);
  await site.tabTo(site.button("Undo discard"), "Enter");
  await site.tabTo(site.button("Undo removal"), "Enter");
  assert.deepEqual(await names(), [...others, first]);
});

test("a pipeline is not saved with a broken order, reference or isolation", async (t) => {
  const site = await start(t, KIT, (site) => {
    site.cli("project", "add", site.repository("engine"));
    site.cli("doc", "set", "projects", "0.isolation", "false");
  });
  await site.visit(`pipelines/plan-build?project=${site.json("project", "list")[0].id}`);
  assert.equal(
    await site.field("Runs in").locator(":checked").innerText(),
    "What engine says: its repository",
  );
  await site.button("Move later").click();
  await site.button("Save").click();
  await site.sees(/Not saved: .*names no earlier phase/);
  await site.button("Undo move").click();

  // On the way to a name that is taken, it passes through "b", "bu" and so on.
  await site.phase(1).click();
  await site.field("Phase name").fill("");
  await site.field("Phase name").pressSequentially("build");
  await site.phase(2).click();
  assert.match(await site.field("Commit message from").inputValue(), /^envelope:plan\./);
  await site.phase(1).click();
  await site.field("Phase name").fill("sketch");
  await site.save();
  const { phases, isolation } = site.json("pipeline", "get", "plan-build");
  assert.match(phases[1].command.messageFrom, /^envelope:sketch\./);
  assert(phases[2].prompt.inputs.includes("envelope:sketch"));
  assert.match(phases[3].command.messageFrom, /^envelope:build\./);
  assert.equal(isolation, undefined);
});

test("a command or a protected path is taken as it was meant, or refused where it was typed", async (t) => {
  const site = await start(t, KIT, (site) => site.cli("project", "add", site.repository("engine")));
  const stored = () => site.json("project", "list")[0];
  const refuses = async (where, pattern) => {
    const issues = site.page.locator(`[data-where="${where}"] > .issues`);
    await eventually(async () => assert.match(await issues.innerText(), pattern));
    await site.button("Save").click();
    await site.sees("Not saved: ");
  };
  await site.visit(`projects/${stored().id}`);
  await site.button("Add a command").click();
  await site.field("Command name").fill("test");
  const command = site.field("Program and arguments");
  for (const [typed, pattern] of [
    [`['make', 'test']`, /not valid JSON/],
    [`make "all tests`, /quote is not closed/],
    ["make “all tests”", /urly quotes/],
    ["make && make test", /o shell runs this/],
    ["CI=1 make", /start with env/],
  ]) {
    await command.fill(typed);
    await refuses("commands.0.argv", pattern);
    assert.deepEqual([await command.inputValue(), stored().commands], [typed, []]);
  }
  for (const [typed, argv] of [
    ['["make","test"]', ["make", "test"]],
    ['"C:\\new tools\\make" a\\ b', ["C:\\new tools\\make", "a b"]],
    [`sh -c 'echo "a" && b'`, ["sh", "-c", 'echo "a" && b']],
  ]) {
    await command.fill(typed);
    await site.save();
    assert.deepEqual(stored().commands[0].argv, argv);
  }
  await site.field("Protected paths").fill("secrets/[*");
  await refuses("protectedPaths", /not a valid glob/);
  await site.field("Protected paths").fill("secrets/*\napp/[id]");
  await site.save();
  assert.deepEqual(stored().protectedPaths, ["secrets/*", "app/[id]"]);
});

test("importing a project that is there shows what it would overwrite", async (t) => {
  const site = await start(t, KIT, (site) => {
    site.cli("project", "add", site.repository("engine"));
    site.cli("project", "export", "engine");
    site.cli("doc", "set", "projects", "0.baseRef", "trunk");
  });
  const baseRef = () => site.json("project", "list")[0].baseRef;
  await site.visit("projects");
  await site.button("Add a project…").click();
  await site.field("Path of the repository").fill(`${site.home}/engine`);
  await site.page.getByLabel("Import its settings").check();
  await site.button("Add").click();
  const question = site.dialog("Overwrite the settings of engine?");
  assert.match(await question.locator("del").innerText(), /trunk/);
  await question.getByRole("button", { name: "Cancel" }).click();
  assert.equal(baseRef(), "trunk");
  await site.page.locator("dialog .primary:not([aria-busy])").click();
  await site.button("Overwrite").click();
  await site.sees("Base branch");
  assert.equal(baseRef(), "main");
});
