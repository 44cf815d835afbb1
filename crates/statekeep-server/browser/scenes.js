// A store filled with sample data, and a scene on every page of its console.

const SCHEMA = {
  properties: { editor: { properties: { fontSize: { type: "integer", maximum: 32 } } } },
};
const LAYERS = [{ name: "project", file: "{project}/.workshop.json" }, { name: "user" }];
const CHATS = {
  "chats/release-notes": ["Draft the notes for 2.4.", "The parser now keeps trailing comments."],
  "chats/slow-build": [
    "Why does the build take nine minutes?",
    "The linker. With lld it takes two.",
  ],
  "chats/flaky-test": [
    "The parser test fails once in twenty runs.",
    "It reads a folder in no fixed order.",
  ],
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

export const MANIFEST = {
  name: "workshop",
  kits: ["agents"],
  clock: true,
  documents: { preferences: { schema: SCHEMA, defaults: { language: "en" }, layers: LAYERS } },
};

/** Gives the server's arguments. */
export function fill(site) {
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
  site.write(".workshop.json", '{"editor": {"fontSize": 16}}');
  site.feed("# Notes\n\nThe parser drops trailing comments.\n", "file", "put", "MEMORY.md");
  site.cli("doc", "set", "old-keys.toml", "save", "Ctrl-S");
  site.cli("doc", "remove", "old-keys.toml");
  site.cli("remote", "add", "vault/", "--no-encryption");
  site.cli("remote", "push");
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
  for (const [name, texts] of Object.entries(CHATS)) {
    site.append(
      name,
      texts.map((text, at) => ({ at: ago(9000), role: at ? "assistant" : "user", text })),
    );
  }
  site.cli("log", "pack", "chats/slow-build");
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

let steps = 2;

/** Each has an address, and may have a way to arrange the page and a way to leave it. */
export const SCENES = {
  now: [""],
  files: [
    "files/preferences.json",
    async (site) => {
      await site.field("Text of preferences.json").fill(PREFERENCES.replace("13", "130"));
      await site.page.locator(".issue").waitFor();
    },
    (site) => site.button("Discard").click(),
  ],
  history: ["files/preferences.json?tab=history"],
  layers: ["files/preferences.json?tab=layers"],
  removed: ["files/old-keys.toml?tab=history"],
  conflict: [
    "pipelines/plan",
    async (site) => {
      await site.field("What it does").fill("Writes a plan, with its risks.");
      const pipeline = site.json("pipeline", "get", "plan");
      pipeline.phases[0].description = `Plans the change in ${++steps} steps.`;
      site.feed(JSON.stringify(pipeline), "pipeline", "save");
      await site.group("Conflict").waitFor();
    },
    (site) =>
      site
        .button("Take theirs")
        .click()
        .then(() => site.sees("No changes")),
  ],
  sessions: ["sessions", (site) => site.sees("4,000 records")],
  search: ["sessions?q=parser", (site) => site.button("Search again").waitFor()],
  remote: ["remote", (site) => site.button("Restore a file from point 2").waitFor()],
  audit: ["audit"],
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
    (site) => site.page.keyboard.press("Control+k"),
    (site) => site.page.keyboard.press("Escape"),
  ],
};
export const EMPTY_SCENES = {
  welcome: [""],
  "no-logs": ["logs"],
  "no-remote": ["remote"],
  "no-keys": ["environment"],
  "no-backups": ["backups"],
};
