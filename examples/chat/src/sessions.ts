// Each session is one log, `chats/NAME.jsonl`.

import { basename } from "node:path";

import { respond } from "./model.js";
import { app, type Message, settings, store } from "./state.js";
import { ask, Mistake, say } from "./terminal.js";

const glob = "chats/*";
const nameOf = (log: string) => basename(log, ".jsonl");

function logName(name: string) {
  if (/[/\\]/.test(name)) throw new Mistake("a session's name cannot have a slash");
  return `chats/${name}.jsonl` as const;
}

function existing(name: string) {
  const log = store.log(logName(name));
  if (!log.exists()) throw new Mistake(`there is no session ${name}; see \`chat list\``);
  return log;
}

export async function list(): Promise<string[]> {
  const newest = await store.logDetails<Pick<Message, "text">>({
    glob,
    select: ["text"],
    limit: 20,
  });
  newest.forEach(({ name, records, first }, index) => {
    say(`${index + 1}. ${nameOf(name)} (${records} messages) ${first?.text.slice(0, 60) ?? ""}`);
  });
  return newest.map(({ name }) => nameOf(name));
}

export async function start(name = new Date().toISOString().replaceAll(":", "-")): Promise<void> {
  if (store.log(logName(name)).exists()) throw new Mistake(`the session ${name} exists already`);
  await talk(name);
}

export async function resume(given?: string): Promise<void> {
  const name = given ?? (await list())[Number(await ask("Which one? ")) - 1];
  if (name === undefined) throw new Mistake("there is no session with that number");
  for await (const { role, text } of existing(name).read({ tail: 10 })) say(`${role}: ${text}`);
  await talk(name);
}

async function talk(name: string): Promise<void> {
  const token = app.env().require("CHAT_TOKEN");
  const log = store.log(logName(name));
  for (let text; (text = await ask("> ")) !== undefined;) {
    await log.append({ role: "you", text });
    // Read for each message, so that an edit of the settings counts at once.
    const { model, context } = settings.get();
    const reply = await respond(token, [...log.readSync({ tail: context })]);
    await log.append({ role: "model", text: reply });
    say(`${model}: ${reply}`);
  }
}

export const fork = (name: string, to: string) => existing(name).copy(logName(to));
export const rename = (name: string, to: string) => existing(name).rename(logName(to));
export const remove = (name: string) => existing(name).remove();

export async function search(text: string): Promise<void> {
  for await (const { log, record } of store.search<Message>(text, { glob, limit: 50 })) {
    say(`${nameOf(log)}: ${record.text}`);
  }
}
