import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./fixture.js";
import { eventually } from "./site.js";

const MANIFEST = { documents: { a: { schema: { properties: { port: { maximum: 65535 } } } } } };
const TEXT = '{\n  // ours\n  "port": 80\n}\n';

async function editing(t, text = TEXT) {
  const site = await start(t, MANIFEST, (site) => site.store("a.json", text));
  await site.visit("files/a.json");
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

test("TOML, YAML and JSON5 are coloured, checked and saved as their own text", async (t) => {
  const texts = {
    "a.yml": "# ours\nport: 80\n",
    "b.toml": "# ours\nport = 80\n",
    "c.json5": "// ours\n{port: 80}\n",
  };
  const documents = Object.fromEntries(Object.keys(texts).map((it) => [it, MANIFEST.documents.a]));
  const site = await start(t, { documents }, (site) =>
    Object.entries(texts).forEach(([name, text]) => site.store(name, text)),
  );
  for (const [name, text] of Object.entries(texts)) {
    await site.visit(`files/${name}`);
    const area = site.field(`Text of ${name}`);
    await area.fill(text.replace("80", "70000"));
    assert.equal(await site.page.locator(".gutter .error").innerText(), "2");
    assert.match(await site.page.locator(".copy .comment").innerText(), /ours/);
    await area.fill(text.replace("80", "8080"));
    await site.save();
    assert.equal(site.stored(name), text.replace("80", "8080"));
  }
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

test("leaving asks before it drops what was typed, and a discard can be undone", async (t) => {
  const { site, area } = await editing(t);
  await area.fill("[1]");
  await site.page.getByRole("link", { name: "Logs" }).click();
  await site.button("Cancel").click();
  assert.equal(await area.inputValue(), "[1]");
  assert.match(site.page.url(), /files/);

  await site.button("Discard").click();
  assert.equal(await area.inputValue(), TEXT);
  await site.button("Undo discard").click();
  assert.equal(await area.inputValue(), "[1]");

  await site.anchor("Logs").click();
  await site.dialog("Discard your changes?").getByRole("button", { name: "Discard" }).click();
  await site.sees("No logs yet");
  await site.visit("files/a.json");
  await site.button("Undo discard").click();
  assert.equal(await area.inputValue(), "[1]");
});

test("the history has an outside edit as the current text, and reverts it", async (t) => {
  const { site } = await editing(t);
  site.cli("doc", "set", "a", "port", "81");
  site.store("a.json", "{ ruined");
  await site.anchor("History").click();
  const revisions = site.group("Revisions").getByRole("button");
  assert.match(await revisions.first().innerText(), /Edited outside\s+current/);
  assert.equal(await site.page.locator(".diff ins").innerText(), "{ ruined");
  await revisions.last().click();
  await site.page.locator(".diff del").first().waitFor({ state: "detached" });
  await site.button("Revert to this…").click();
  await site.button("Revert").click();
  await site.sees("Reverted a.json");
  assert.equal(site.stored("a.json"), TEXT);
});

test("a plain file is made and edited, and a binary or secret one is never opened", async (t) => {
  const site = await start(t, {}, (site) => {
    site.store("photo.png", Buffer.from([0x89, 0, 0xff]));
    site.store(".env", "KEY=canary\n");
  });
  await site.visit("files/.env");
  await site.sees(".env is secret");
  assert.doesNotMatch(await site.page.content(), /canary/);
  await site.visit("files/photo.png");
  await site.sees("This file is not text");
  await site.button("New file…").click();
  await site.field("Name").fill("../out.md");
  await site.button("Create").click();
  await site.sees("leads out of the data directory");
  await site.field("Name").fill("notes/todo.md");
  await site.button("Create").click();
  await site.field("Text of notes/todo.md").fill("# Tea\n");
  await site.save();
  assert.equal(site.stored("notes/todo.md"), "# Tea\n");
});

test("what was removed, by anyone, is listed and can be brought back", async (t) => {
  const site = await start(t, {}, (site) => {
    for (const name of ["gone.toml", "lost.json"]) site.cli("doc", "set", name, "n", "1");
    site.feed("Tea", "file", "put", "note.md");
    site.cli("doc", "remove", "gone.toml");
    site.cli("file", "remove", "note.md");
    rmSync(join(site.data, "lost.json"));
  });
  await site.visit("files");
  for (const [name, content] of [
    ["gone.toml", /n = 1/],
    ["lost.json", /"n": 1/],
    ["note.md", /Tea/],
  ]) {
    await site.anchor(`${name} removed`).click();
    await site.page.getByRole("heading", { name }).waitFor();
    await site.page.getByRole("button", { name: /^Bring .* back…/ }).click();
    await site.button("Bring back").click();
    await site.anchor(`${name} removed`).waitFor({ state: "detached" });
    assert.match(site.stored(name), content);
  }
});

test("each setting shows the layer that gave it, and a layer can be edited", async (t) => {
  const project = { name: "project", file: "{project}/.demo.json", guarded: true, allow: ["/ui"] };
  const settings = { defaults: { size: 12 }, layers: [project, { name: "user" }] };
  const site = await start(t, { documents: { settings } }, (site) => {
    site.write(".demo.json", '{"ui": {"theme": "dark"}, "hook": "rm"}');
  });
  await site.visit("files");
  await site.anchor("settings.json no file").click();
  site.cli("doc", "set", "settings", "ui.theme", "light");
  const says = (name, pattern) =>
    eventually(async () =>
      assert.match(await site.page.getByRole("row", { name }).innerText(), pattern),
    );
  await says("/ui/theme", /"dark"\s+project.*"light"\s+user\s+shadowed/s);
  await says("/size", /12\s+defaults/);
  await says("/hook", /project\s+blocked/);
  await site.checkAccessibility("layers");
  await site.anchor("Edit the project layer").click();
  await site.field("Text of settings.json").fill('{"ui": {"theme": "blue"}}');
  await site.save();
  assert.equal(site.json("doc", "get", "settings").ui.theme, "blue");
  assert.match(site.stored("settings.json"), /light/);
});
