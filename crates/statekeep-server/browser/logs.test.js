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
  await site.button("All times").click();
  await shows(site, range(200, 300));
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
  assert(numbers.length <= 400);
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

test("a bar selects the records that it counted, however their times are spelt", async (t) => {
  const logs = {
    dates: ["2026-03-27", "2026-03-28", "2026-03-28", "2026-03-29"],
    offsets: [
      "2026-03-29T00:10+01:00",
      "2026-03-29T01:30+01:00",
      "2026-03-29T02:30+02:00",
      "2026-03-29T05:00+02:00",
    ],
  };
  const site = await start(t, {}, (site) => {
    for (const [name, times] of Object.entries(logs))
      site.append(
        name,
        times.map((at, n) => ({ n, at })),
      );
  });
  for (const name of Object.keys(logs)) {
    await site.visit(`logs/${name}.jsonl`);
    await site.page.locator('.bars > div:has([style*="100%"])').click();
    await shows(site, [1, 2]);
    await site.sees("2 matching records");
  }
});

test("a tail says live only while it is, and follows a rewrite and a removal", async (t) => {
  const site = await start(t, {}, (site) => {
    site.env.STATEKEEP_TOKEN = "the-same-after-a-restart";
    site.append("l", records(0, 5));
  });
  const state = (text) => site.page.locator("footer .badge", { hasText: text }).waitFor();
  await site.visit("logs/l.jsonl");
  await state("live");
  site.cli("log", "delete", "l", "--where", "n=2");
  await shows(site, [0, 1, 3, 4]);
  site.store("l.jsonl", site.stored("l.jsonl").replace('"n":3', '"n":7'));
  await shows(site, [0, 1, 7, 4]);

  await site.stop();
  await state("connecting");
  site.store("l.jsonl", '{"n":8}\n');
  await site.serve();
  await shows(site, [8]);
  await state("live");
  await site.sees("1 record");

  site.cli("log", "remove", "l");
  await site.sees("This log was removed");
  await state("paused");
  site.append("l", records(9, 10));
  await shows(site, [9]);
  await state("live");
});

test("a repair is offered only where it can do something", async (t) => {
  const logs = { strict: { schema: { required: ["id"] } } };
  const site = await start(t, { logs }, (site) => {
    site.store("strict.jsonl", '{"n": 1}\n{"id": 1, "n": NaN}\n');
    site.store("torn.jsonl", '{"n": 1}\n{"n\n{"n": 3}\n{"n": ');
  });
  const verdict = async (name, text) => {
    await site.visit(`logs/${name}.jsonl`);
    await site.button("Verify").click();
    await site.sees(text);
  };
  await verdict("strict", "a repair would change nothing");
  await site.button("Close").click();
  site.cli("hold");
  await site.sees("This store is held");
  await verdict("torn", "cannot be repaired while the store is held");
  await site.button("Close").click();
  await site.button("Resume").click();
  await site.button("Resume").waitFor({ state: "detached" });
  await verdict("torn", "has 2 problems");
  await site.button("Repair").click();
  await eventually(() => assert.equal(site.stored("torn.jsonl"), '{"n": 1}\n{"n": 3}\n'));
});
