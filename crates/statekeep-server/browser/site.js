// The real binary serving a store in an empty home, and a real browser on its console.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { PATIENCE_MS, Window } from "./window.js";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const BINARY = resolve(ROOT, process.env.STATEKEEP_BIN ?? "target/debug/statekeep");

export function launch() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = places.find(fs.existsSync);
  assert(executablePath, "chromium is not on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Site extends Window {
  home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "statekeep-console-")));
  others = [];

  /** Without a manifest, it is the app that `statekeep serve` picks by itself. */
  constructor(manifest) {
    super();
    const app = manifest && this.write("app.json", JSON.stringify({ name: "demo", ...manifest }));
    this.env = {
      HOME: this.home,
      USER: "ada",
      PATH: process.env.PATH,
      ...(app && { STATEKEEP_APP: app }),
    };
    this.data = this.json("paths").data.path;
  }

  /** A relative path starts at the home. */
  write(path, content) {
    const file = resolve(this.home, path);
    fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    fs.writeFileSync(file, content, { mode: 0o600 });
    return file;
  }

  store = (name, content) => this.write(join(this.data, name), content);
  stored = (name) => fs.readFileSync(join(this.data, name), "utf8");

  feed = (input, ...args) =>
    execFileSync(BINARY, args, {
      input,
      env: this.env,
      cwd: this.home,
      encoding: "utf8",
      stdio: "pipe",
    });
  cli = (...args) => this.feed("", ...args);
  json = (...args) => JSON.parse(this.cli("--json", ...args));
  append = (log, records) =>
    this.feed(records.map((it) => JSON.stringify(it)).join("\n"), "log", "append", log);

  repository(name) {
    const path = join(this.home, name);
    const git = (...args) => execFileSync("git", args, { env: this.env });
    git("init", "-q", "-b", "main", path);
    git(
      "-C",
      path,
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@localhost",
      "commit",
      "-q",
      "--allow-empty",
      "-m",
      "Start",
    );
    return path;
  }

  /** Starts the server, on the port that it had before if any, and gives the link that it prints. */
  async serve(...args) {
    const port = this.link ? new URL(this.link).port : "0";
    const options = { env: this.env, cwd: this.home, stdio: ["ignore", "pipe", "pipe"] };
    this.server = spawn(BINARY, ["serve", "--listen", `127.0.0.1:${port}`, ...args], options);
    let messages = "";
    this.server.stderr.on("data", (text) => (messages += text));
    for await (const line of createInterface(this.server.stdout)) return (this.link = line);
    throw new Error(`the server did not start: ${messages}`);
  }

  async stop() {
    if (this.server?.exitCode !== null) return;
    this.server.kill("SIGTERM");
    assert.deepEqual(await once(this.server, "exit"), [0, null]);
  }

  /** A token from the variable is not in the printed link. */
  get token() {
    return this.env.STATEKEEP_TOKEN;
  }

  /** A second window on the same server. */
  async another() {
    const other = Object.assign(new Window(), { link: this.link, faults: this.faults });
    this.others.push(other);
    await other.open(this.context.browser());
    return other;
  }

  async close() {
    for (const window of [this, ...this.others]) await window.context?.close();
    await this.stop();
    fs.rmSync(this.home, { recursive: true });
    assert.deepEqual(this.faults, []);
  }
}

/** Repeats an assertion about something that is on its way. */
export async function eventually(check, patience = PATIENCE_MS) {
  for (const end = Date.now() + patience; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}
