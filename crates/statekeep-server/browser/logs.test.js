import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "./fixture.js";
import { eventually } from "./site.js";

const NOON = Date.parse("2026-01-01T12:00:00Z");
const records = (from, to) =>
  Array.from({ length: to - from }, (_, at) => from + at).map((n) => ({
    at: new Date(NOON + n * 1000),
    n,
    kind: n % 100 ? "tick" : "round one",
  }));
const range = (from, to) => records(from, to).map(({ n }) => n);

const shown = (site) =>
  site.page
    .locator(".record .clip")
    .evaluateAll((rows) => rows.map((row) => +/^n (\d+)/.exec(row.textContent)[1]));
const shows = (site, numbers) =>
  eventually(async () => assert.deepEqual(await shown(site), numbers));

test("a record from the CLI appears live, as it is spelt", async (t) => {
  const site = await start(t, {});
  await site.sees("No records yet");
  site.cli("log", "append", "events", '{"big": 12345678901234567890, "list": [{"a": "],"}]}');
  await site.sees("12345678901234567890");
  await site.visit("logs");
  site.cli("log", "append", "events", '{"price": 1.50}');
  await site.sees("1.50");
  await site.sees("2 records");
  await site.page.locator(".record summary").first().click();
  assert.deepEqual(JSON.parse(await site.page.locator(".record pre").innerText()).list, [
    { a: "]," },
  ]);
});

test("a log scrolls back, filters, and narrows to a bar of its chart", async (t) => {
  const site = await start(t, {}, (site) => site.append("l", records(0, 300)));
  await site.visit("logs");
  await shows(site, range(200, 300));
  await site.page.locator(".tail").evaluate((it) => (it.scrollTop = 0));
  await shows(site, range(100, 300));
  await site.page.locator(".bars > div").nth(2).click();
  await shows(site, range(10, 15));
  await site.field("Filter").fill('kind="round one" n>0');
  await site.page.keyboard.press("Enter");
  await shows(site, [100, 200]);
  site.append("l", records(300, 305));
  await shows(site, [100, 200, 300]);
  await site.field("Filter").fill("nonsense");
  await site.page.keyboard.press("Enter");
  await site.page.locator("main .problem.error").waitFor();
});

test("a flood of records ends at the last one, with few rows held", async (t) => {
  const site = await start(t, {}, (site) => site.append("l", records(0, 1)));
  await site.visit("logs");
  site.append("l", records(1, 20_000));
  await site.sees("20,000 records");
  await eventually(async () => assert.equal((await shown(site)).at(-1), 19_999));
  const numbers = await shown(site);
  assert(numbers.length <= 1500);
  assert.deepEqual(numbers, range(20_000 - numbers.length, 20_000));
});

// Fault 69.
test("each command that a page shows names this store", async (t) => {
  const site = await start(t, {});
  for (const page of ["logs", "environment", "backups"]) {
    await site.visit(page);
    assert.match(await site.page.locator("main code.command").innerText(), / --app.* --dir/);
  }
});
