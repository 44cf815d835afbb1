import assert from "node:assert/strict";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./fixture.js";
import { eventually } from "./site.js";

const lines = (records) => records.map((it) => `${JSON.stringify(it)}\n`).join("");
const many = (length, make) => Array.from({ length }, (_, n) => make(n));

test("a search by keyboard alone leads to the hit, in its place in the log", async (t) => {
  const site = await start(t, {}, (site) => {
    const said = (n) => ({ n, text: n === 300 ? "Where is a good Café near here?" : "Hello" });
    site.store("chats/long.jsonl", lines(many(1000, said)));
    site.store("chats/{odd,[name]}*.jsonl", lines([{ message: { content: [{ text: "Tea?" }] } }]));
  });
  const { keyboard } = site.page;
  await site.tabTo(site.anchor("Sessions"), "Enter");
  await site.sees("1,000 records");
  await site.sees("Tea?");

  await site.tabTo(site.field("Regular expression"), "Space");
  await site.tabTo(site.field("Search for"));
  await keyboard.type("(café\n");
  await site.page.getByRole("search").getByText("malformed at character 1").waitFor();
  assert.equal(await site.field("Search for").inputValue(), "(café");
  await keyboard.type(")\n");
  await site.sees("1 hit");
  assert.equal(await site.page.locator("mark").innerText(), "Café");
  await site.tabTo(site.page.locator(".hit"), "Enter");

  const hit = site.page.locator(".record[aria-current][open]");
  await hit.locator("summary:focus").waitFor();
  assert.match(await hit.innerText(), /"n": 300/);
  assert.match(await site.page.locator(".record:has(+ [aria-current])").innerText(), /n 299/);
  const [row, window] = [await hit.boundingBox(), await site.page.locator(".tail").boundingBox()];
  assert(row.y >= window.y && row.y < window.y + window.height);
  await site.page.locator(".tail").evaluate((it) => (it.scrollTop = it.scrollHeight));
  await site.page.getByText("n 450").waitFor({ state: "attached" });

  site.cli("log", "delete", "chats/long", "--where", "n=300");
  await site.page.reload();
  await site.sees(/no longer in the log|cursor/);
});

test("rename, pack, delete and tidy each show what they will touch", async (t) => {
  const site = await start(t, { logs: { "old/*": { remove_after_days: 1 } } }, (site) => {
    for (const name of ["a", "b"]) site.append(name, [{ text: "One" }, { text: "Two" }]);
    return ["--no-owner"];
  });
  const has = (file) => existsSync(join(site.data, file));
  await site.visit("sessions");
  await site.button("Rename a.jsonl").click();
  await site.sees(/2 records, \d+ B, in 1 file/);
  await site.field("New name").fill("b");
  await site.button("Rename").click();
  await site.dialog("Rename a.jsonl?").locator(".problem").waitFor();
  await site.field("New name").fill("c");
  await site.button("Rename").click();

  await site.button("Pack c.jsonl").click();
  await site.button("Pack").click();
  await site.page.locator(".session .badge", { hasText: "packed" }).waitFor();
  await site.button("Delete c.jsonl").click();
  await site.dialog("Delete c.jsonl?").getByText("c.jsonl.zst").waitFor();
  await site.checkAccessibility("delete");
  assert(has("c.jsonl.zst"));
  await site.button("Delete").click();
  await site.sees("1 session");
  assert.deepEqual(["a.jsonl", "b.jsonl", "c.jsonl.zst"].map(has), [false, true, false]);

  site.append("old/x", [{}]);
  utimesSync(join(site.data, "old/x.jsonl"), 1e9, 1e9);
  await site.button("Tidy…").click();
  await site.dialog("Tidy the logs?").getByText("old/x.jsonl").waitFor();
  await site.button("Tidy").click();
  await eventually(() => assert(!has("old/x.jsonl")));
});

test("an erasure shows where the text is, and never the text", async (t) => {
  const key = "sk-canary-0123";
  const site = await start(t, {}, (site) => {
    site.append("a", [{ text: "Hello" }, { text: `My key is ${key}.` }, { text: "Bye" }]);
  });
  await site.visit("sessions");
  await site.button("Erase a text…").click();
  await site.field("Text to erase").fill("short");
  await site.button("Find it").click();
  await site.dialog("Erase a leaked text").locator(".problem").waitFor();
  await site.field("Text to erase").fill(key);
  await site.button("Find it").click();
  await site
    .dialog(/^Erase it in/)
    .getByText("a.jsonl")
    .waitFor();
  assert.doesNotMatch(await site.page.content(), /canary/);
  assert.match(site.stored("a.jsonl"), /canary/);
  await site.button("Erase").click();
  await site.sees("Erased in 1 place");
  assert.match(site.stored("a.jsonl"), /My key is \[erased\]\./);
});

test("of thousands of logs and hits only those in view are drawn, and leaving ends the search", async (t) => {
  const site = await start(t, {}, (site) => {
    many(2000, (n) =>
      utimesSync(site.store(`chats/${n}.jsonl`, lines([{ text: `Hello ${n}` }])), n, n),
    );
  });
  const { page } = site;
  const scrollToEnd = () => page.locator(".virtual").evaluate((it) => (it.scrollTop = 1e9));
  const areFewDrawn = async () => assert((await page.getByRole("listitem").count()) < 50);
  await site.sees("checked only on request");
  await site.visit("sessions");
  await site.sees("Hello 1999");
  // Tab goes on into rows that were not drawn.
  await site.anchor("chats/1999").focus();
  for (let tabs = 0; tabs < 4 * 20; tabs++) await page.keyboard.press("Tab", { delay: 5 });
  assert.equal(await page.locator(":focus").innerText(), "chats/1979");
  await scrollToEnd();
  await site.sees("Hello 0");
  await areFewDrawn();
  await site.visit("logs/chats%2F500.jsonl");
  await page.locator(".names [aria-current]").waitFor();
  await areFewDrawn();

  await site.visit("sessions?q=hello");
  await page.getByText("2,000 hits", { exact: true }).waitFor();
  await scrollToEnd();
  await site.sees("chats/0.jsonl");
  await areFewDrawn();

  const isSearch = (request) => request.url().includes("/log/excerpts");
  await page.route(/log\/excerpts/, () => {});
  await Promise.all([page.waitForRequest(isSearch), site.visit("sessions?q=again")]);
  await Promise.all([page.waitForEvent("requestfailed", isSearch), site.visit("audit")]);
});
