// The chat example, compiled against the installed package and used as a person would.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { appWith, tsc } from "./sandbox.mjs";

test("the chat example keeps settings, a token and sessions", () => {
  const cwd = appWith("zod", "@types");
  const filter = (path) => !/(node_modules|dist)$/.test(path);
  cpSync(join(process.env.STATEKEEP_SOURCE, "examples/chat"), cwd, { recursive: true, filter });
  tsc(cwd);
  const attempt = (words, input = "") =>
    spawnSync(process.execPath, ["dist/main.js", ...words], { cwd, input, encoding: "utf8" });
  const chat = (words, input) => {
    const { status, stdout, stderr } = attempt(words, input);
    assert.deepEqual([status, stderr], [0, ""], stdout);
    return stdout;
  };
  const refused = (words, pattern, input) => {
    const { status, stderr } = attempt(words, input);
    assert.equal(status, 1, String(words));
    assert.match(stderr, pattern);
    assert.doesNotMatch(stderr, /^\s+at /m);
  };

  refused(["new", "tea"], /CHAT_TOKEN/);
  chat(["login"], "k9$vault#1\n");
  assert.match(chat(["new", "tea"], "Where is a good café?\n"), /^small: /m);

  chat(["config", "model", "large"]);
  refused(["config", "model", "huge"], /model/);
  refused(["config", "modle", "large"], /modle/);
  assert.match(chat(["new", "trains v1.2"], "When is the \x1b[2J next train?\n"), /^large: /m);
  mkdirSync(join(cwd, ".chat"));
  writeFileSync(join(cwd, ".chat/settings.json"), '{"model": "small"}');
  assert.match(chat(["config"]), /model = "small" \(project\)\ncontext = 20 \(default\)/);

  const list = chat(["list"]);
  assert.match(list, /^1\. trains v1\.2 \(2 messages\).*\n2\. tea \(2 messages\) Where is/);
  assert.ok(!list.includes("\x1b"));
  assert.match(chat(["resume"], "2\nAnd cake?\n"), /you: Where is a good café\?[^]*3 messages/);
  refused(["resume"], /no session/, "9\n");

  chat(["fork", "tea", "coffee"]);
  chat(["resume", "coffee"], "Or an espresso?\n");
  chat(["rename", "coffee", "espresso"]);
  assert.match(chat(["list"]), /espresso \(6 messages\)[^]*tea \(4 messages\)/);
  assert.equal(
    chat(["search", "CAFÉ"]),
    "espresso: Where is a good café?\ntea: Where is a good café?\n",
  );
  refused(["rename", "tea", "espresso"], /exists/);
  refused(["new", "tea"], /exists/);
  refused(["new", "../settings"], /name/);

  chat(["delete", "tea"]);
  for (const command of ["delete", "resume"]) refused([command, "tea"], /no session/);
  assert.doesNotMatch(chat(["list"]), /tea/);
});
