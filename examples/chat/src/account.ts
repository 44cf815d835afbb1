// The token and the settings.

import { app, Settings, settings } from "./state.js";
import { ask, Mistake, say } from "./terminal.js";

/** The token goes to a private `.env` in the config directory, apart from sessions and backups. */
export async function login(): Promise<void> {
  const token = await ask("Token: ");
  if (!token) throw new Mistake("no token was given");
  await app.setEnv("CHAT_TOKEN", token);
}

export async function configure(key?: string, value?: string): Promise<void> {
  if (key !== undefined) {
    if (!Object.hasOwn(Settings.shape, key)) throw new Mistake(`there is no setting ${key}`);
    if (value === undefined) await settings.unset(key);
    else await settings.set(key, /^\d+$/.test(value) ? Number(value) : value);
  }
  for (const [name, now] of Object.entries(settings.get())) {
    const source = settings.explain(name).candidates.find((it) => it.value === now);
    say(`${name} = ${JSON.stringify(now)} (${source?.layer ?? "default"})`);
  }
}
