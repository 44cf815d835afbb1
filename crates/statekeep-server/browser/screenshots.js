// Pictures of every page in light, dark and a narrow window, of a store filled with sample data.
//
//     node crates/statekeep-server/browser/screenshots.js [FOLDER]
//
// The README's picture is `now-light.png`.

import { join, resolve } from "node:path";
import { launch, ROOT, Site } from "./site.js";

const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1400, height: 900 } },
  dark: { colorScheme: "dark", viewport: { width: 1400, height: 900 } },
  narrow: { colorScheme: "light", viewport: { width: 400, height: 800 } },
};
const SCHEMA = {
  properties: { editor: { properties: { fontSize: { type: "integer", maximum: 32 } } } },
};
const PREFERENCES = `{
  // Shared by every window.
  "theme": "system",
  "editor": {
    "fontSize": 13,
    "wordWrap": true
  },
  "recent": ["compiler", "website"]
}
`;

function fill(site) {
  site.cli("init");
  site.store("preferences.json", PREFERENCES);
  site.cli("doc", "set", "preferences", "theme", "dark");
  site.cli("doc", "set", "preferences", "editor.fontSize", "14");
  site.feed('{"onboarded": true}', "settings", "patch");
  site.cli("project", "add", site.repository("code/compiler"));
  site.cli("doc", "set", "projects", "0.commands", '[{"name": "test", "argv": ["cargo", "test"]}]');
  site.cli("env", "set", "API_TOKEN", "sample");
  site.cli("env", "set", "MODEL", "sample");
  site.write(".env", "API_TOKEN=sample\nLOG_LEVEL=debug\nMODEL=\n");
  site.env.LOG_LEVEL = "info";
  site.cli("hold", "--reason", "moving to a new disk");
  site.cli("resume");

  const ago = (seconds) => new Date(Date.now() - seconds * 1000);
  const runs = Array.from({ length: 4000 }, (_, at) => 4000 - at).map((left) => ({
    at: ago(left * 20 + 2000 * Math.sin(left / 130) + 600 * Math.sin(left / 170)),
    phase: ["review", "test", "build", "plan"][left % 4],
    run: `run-${1200 - Math.floor(left / 4)}`,
    status: left % 7 === 5 ? "fail" : "success",
    usage: { tokens: 900 + ((left * 7919) % 9000), ms: 800 + ((left * 613) % 30000) },
  }));
  site.append("runs", runs);
  site.append("chats/today", [
    { at: ago(130), role: "user", text: "Why does the parser drop trailing comments?" },
    {
      at: ago(95),
      role: "assistant",
      text: "The lexer stops at the last token. I have a fix and a test.",
    },
    { at: ago(20), role: "user", text: "Good. Run the full pipeline." },
  ]);
  return ["--backup-to", "backups", "--backup-every", "6h"];
}

const SCENES = {
  now: [""],
  documents: [
    "documents/preferences.json",
    async (site) => {
      await site.field("Text of preferences.json").fill(PREFERENCES.replace("13", "130"));
      await site.page.locator(".issue").waitFor();
    },
    (site) => site.button("Discard").click(),
  ],
  history: ["documents/preferences.json?tab=history"],
  logs: ["logs/runs.jsonl", (site) => site.sees("4,000 records")],
  environment: ["environment"],
  backups: ["backups"],
  pipelines: ["pipelines"],
  designer: ["pipelines/full-sdlc", (site) => site.page.locator(".prompt").first().waitFor()],
  roster: ["roster"],
  agent: ["roster/planner"],
  projects: ["projects"],
  project: [
    "projects",
    (site) =>
      site.page
        .locator(".item")
        .click()
        .then(() => site.sees("Commands")),
  ],
  settings: ["settings"],
  archive: ["", (site) => site.button("Archive…").click(), (site) => site.button("Cancel").click()],
  palette: [
    "",
    (site) => site.button("Go to").click(),
    (site) => site.page.keyboard.press("Escape"),
  ],
};
const EMPTY_SCENES = {
  welcome: [""],
  "no-logs": ["logs"],
  "no-keys": ["environment"],
  "no-backups": ["backups"],
};

async function shoot(browser, site, scenes) {
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await site.open(browser, options);
    for (const [name, [address, arrange, undo]] of Object.entries(scenes)) {
      await site.visit(address);
      await arrange?.(site);
      await page.getByText("Checking…").waitFor({ state: "detached" });
      // The temporary home is shown as a home.
      await page.evaluate((home) => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (texts.nextNode())
          texts.currentNode.data = texts.currentNode.data.replaceAll(home, "~");
      }, site.home);
      const path = join(
        resolve(ROOT, process.argv[2] ?? "target/screenshots"),
        `${name}-${look}.png`,
      );
      await page.screenshot({ path, animations: "disabled", fullPage: look !== "light" });
      await undo?.(site);
    }
    await site.context.close();
  }
}

const browser = await launch();
const [full, empty] = [
  new Site({
    name: "workshop",
    kits: ["agents"],
    clock: true,
    documents: { preferences: { schema: SCHEMA } },
  }),
  new Site(),
];
try {
  await full.serve(...fill(full));
  await shoot(browser, full, SCENES);
  await empty.serve();
  await shoot(browser, empty, EMPTY_SCENES);
} finally {
  await Promise.all([full.close(), empty.close()]).finally(() => browser.close());
}
