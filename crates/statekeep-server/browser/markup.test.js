import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { KIT, start } from "./fixture.js";

const MARKUP = `"'><img src=x onerror=alert(1) data-stored><b data-stored>&amp;#?%`;

/** Every string becomes markup, except under the keys that find an item. */
const marked = (value, keep) =>
  JSON.parse(JSON.stringify(value), (key, it) =>
    typeof it === "string" && !keep.includes(key) ? MARKUP : it,
  );

function fill(site) {
  site.cli("init", "--id", "world");
  site.cli("doc", "set", MARKUP, `/${MARKUP}`, "--string", MARKUP);
  site.cli("doc", "set", MARKUP, "again", "--string", MARKUP);
  site.append(MARKUP, [{ [MARKUP]: MARKUP, at: new Date() }]);
  site.feed(MARKUP, "file", "put", `${MARKUP}.txt`);
  site.cli("remote", "add", join(site.home, `remote ${MARKUP}`), "--no-encryption");
  site.cli("remote", "push");
  site.cli("hold", "--reason", MARKUP);
  site.cli("resume");
  site.cli("project", "add", site.repository(MARKUP));
  site.cli(
    "doc",
    "set",
    "projects",
    "0.commands",
    JSON.stringify([{ name: MARKUP, argv: [MARKUP] }]),
  );
  site.feed(
    JSON.stringify({ onboarded: true, engineerName: MARKUP, defaultModel: MARKUP }),
    "settings",
    "patch",
  );
  const planner = {
    ...site.json("agent", "get", "planner"),
    purpose: MARKUP,
    model: MARKUP,
    userPrompt: MARKUP,
    systemPrompt: MARKUP,
  };
  const odd = marked(site.json("pipeline", "get", "full-sdlc"), ["kind"]);
  site.store("roster.json", JSON.stringify([planner, marked(planner, [])]));
  site.store("pipelines.json", JSON.stringify([site.json("pipeline", "get", "plan"), odd]));
  site.env.DEMO_CONFIG_DIR = join(site.home, `config ${MARKUP}`);
  site.cli("env", "set", "KEY", MARKUP);
  return ["--backup-to", join(site.home, `backups ${MARKUP}`), "--backup-every", "1d"];
}

test("markup in every kind of field is shown as text, in a window of any width", async (t) => {
  const site = await start(t, KIT, fill);
  const { page } = site;
  const name = encodeURIComponent(MARKUP);
  const project = site.json("project", "list")[0].id;
  await page.setViewportSize({ width: 360, height: 700 });
  for (const [address, place] of [
    ["", ".record"],
    ["", ".sizes"],
    ["", ".card:has(h2:text('Audit log'))"],
    [`files/${name}.json`, ".copy"],
    [`files/${name}.json?tab=history`, ".diff"],
    [`logs/${name}.jsonl`, ".record"],
    [`logs/absent${name}`, ".problem"],
    [`files/${name}.json?tab=layers`, "table"],
    [`files/${name}.txt`, ".copy"],
    ["sessions", ".gist"],
    ["sessions?q=img", ".excerpt"],
    ["audit", "table"],
    ["remote", ".heading"],
    ["environment", "table"],
    ["backups", ".heading"],
    ["projects", ".item"],
    [`projects/${project}`, "h1"],
    [`roster?project=${project}`, ".scope-bar"],
    ["roster", ".item"],
    [`roster/${name}`, "h1"],
    ["pipelines", ".chip"],
    [`pipelines/${name}`, ".phase"],
    [`pipelines/${name}`, ".issue"],
    ["pipelines/plan", ".prompt"],
    ["settings", ".scope-picker"],
  ]) {
    await site.visit(address);
    await page.locator(place, { hasText: "<img src=x" }).first().waitFor();
    assert.equal(await page.locator("[data-stored]").count(), 0, address);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, address);
  }
  assert.equal(await site.field("Your name").inputValue(), MARKUP);

  // Were a page ever to try, the policy would refuse.
  await assert.rejects(
    page.evaluate((markup) => (document.body.innerHTML = markup), MARKUP),
    /TrustedHTML/,
  );
  site.faults = site.faults.filter((fault) => !fault.includes("TrustedHTML"));
});
