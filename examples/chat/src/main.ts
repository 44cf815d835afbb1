import { StatekeepError } from "statekeep";

import { configure, login } from "./account.js";
import * as sessions from "./sessions.js";
import { Mistake } from "./terminal.js";

const COMMANDS: Record<string, (...words: string[]) => Promise<unknown>> = {
  login: login,
  "config [KEY] [VALUE]": configure,
  "new [NAME]": sessions.start,
  "resume [NAME]": sessions.resume,
  list: sessions.list,
  "fork NAME TO": sessions.fork,
  "rename NAME TO": sessions.rename,
  "search TEXT": sessions.search,
  "delete NAME": sessions.remove,
};

async function run([command, ...words]: string[]): Promise<unknown> {
  for (const [usage, work] of Object.entries(COMMANDS)) {
    const [name, ...wanted] = usage.split(" ");
    const required = wanted.filter((word) => !word.startsWith("["));
    const fits = words.length >= required.length && words.length <= wanted.length;
    if (name === command && fits) return work(...words);
  }
  throw new Mistake(`use one of:\n  ${Object.keys(COMMANDS).join("\n  ")}`);
}

try {
  await run(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof Mistake || error instanceof StatekeepError)) throw error;
  console.error(`chat: ${error.message}`);
  if ("hint" in error) console.error(error.hint);
  process.exitCode = 1;
}
process.stdin.destroy();
