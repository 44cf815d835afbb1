import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { start } from "./fixture.js";
import { eventually } from "./site.js";

const MANIFEST = { documents: { a: { schema: { properties: { port: { maximum: 65535 } } } } } };
const TEXT = '{\n  // ours\n  "port": 80\n}\n';

async function editing(t, text = TEXT) {
  const site = await start(t, MANIFEST, (site) => site.store("a.json", text));
  await site.visit("documents/a.json");
  return { site, area: site.field("Text of a.json") };
}

test("a refused edit shows its issue on its line, and a mended one is saved", async (t) => {
  const { site, area } = await editing(t);
  await area.fill(TEXT.replace("80", "70000"));
  assert.equal(await site.page.locator(".gutter .error").innerText(), "3");
  await site.button("Save").click();
  await site.sees("Not saved: ");
  assert.equal(site.stored("a.json"), TEXT);
  await area.fill(TEXT.replace("80", "8080"));
  await site.save();
  assert.equal(site.stored("a.json"), TEXT.replace("80", "8080"));
  await site.page.locator(".gutter .error").waitFor({ state: "detached" });
});

test("a YAML document is coloured, checked and saved as its own text", async (t) => {
  const text = "# ours\nport: 80\n";
  const manifest = { documents: { "a.yml": MANIFEST.documents.a } };
  const site = await start(t, manifest, (site) => site.store("a.yml", text));
  await site.visit("documents/a.yml");
  const area = site.field("Text of a.yml");
  await area.fill(text.replace("80", "70000"));
  assert.equal(await site.page.locator(".gutter .error").innerText(), "2");
  assert.equal(await site.page.locator(".copy .comment").innerText(), "# ours");
  await area.fill(text.replace("80", "8080"));
  await site.save();
  assert.equal(site.stored("a.yml"), text.replace("80", "8080"));
});

test("a save keeps the file's encoding and each line's end", async (t) => {
  const { site, area } = await editing(t);
  const text = '\ufeff{\r\n  "é": 1.50,\n  "port": 81\r\n}';
  for (const [encoding, from, to] of [
    ["utf8", "81", "82"],
    ["utf16le", "83", "84"],
  ]) {
    const file = site.store("a.json", Buffer.from(text.replace("81", from), encoding));
    await eventually(async () => assert.match(await area.inputValue(), RegExp(from)));
    await area.fill((await area.inputValue()).replace(from, to));
    await site.save();
    assert.deepEqual(readFileSync(file), Buffer.from(text.replace("81", to), encoding));
  }
});

test("a change made elsewhere is never overwritten unseen", async (t) => {
  const { site, area } = await editing(t);
  await area.fill('{"port": 1}');
  site.cli("doc", "set", "a", "port", "2");
  await site.button("Save").click();
  await site.sees("changed while you were editing it");
  assert.match(await site.page.locator(".diff ins").innerText(), /"port": 2/);
  assert.equal(site.json("doc", "get", "a").port, 2);
  await site.button("Keep mine").click();
  await site.save();
  assert.equal(site.stored("a.json"), '{"port": 1}');
});

test("leaving asks before it drops what was typed", async (t) => {
  const { site, area } = await editing(t);
  await area.fill("[1]");
  await site.page.getByRole("link", { name: "Logs" }).click();
  await site.button("Cancel").click();
  assert.equal(await area.inputValue(), "[1]");
  assert.match(site.page.url(), /documents/);
});

test("the history shows a diff, and reverts a damaged file", async (t) => {
  const { site } = await editing(t);
  site.cli("doc", "set", "a", "port", "81");
  site.store("a.json", "{ ruined");
  await site.page.getByRole("link", { name: "History" }).click();
  assert.match(await site.page.locator(".diff del").innerText(), /"port": 80/);
  await site.page.getByRole("group", { name: "Revisions" }).getByRole("button").last().click();
  await site.page.locator(".diff del").waitFor({ state: "detached" });
  await site.button("Revert to this…").click();
  await site.button("Revert").click();
  await site.sees("Reverted a.json");
  assert.equal(site.stored("a.json"), TEXT);
});
