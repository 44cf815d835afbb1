// Compiled as ESM and as CommonJS against the installed declarations, and never run.

import { type Store, StatekeepError } from "statekeep";

interface Settings {
  ui: { theme: "dark" | "light" };
  count: number;
}

export async function use(store: Store, error: unknown): Promise<string | undefined> {
  const settings = store.document<Settings>("settings");
  const events = store.log<{ kind: string }>("events");
  const theme: "dark" | "light" = settings.get("/ui/theme", "dark");
  await settings.set("ui.theme", theme);
  // @ts-expect-error -- no such theme
  await settings.set("ui.theme", "neon");
  await settings.set(["ui", "theme"], settings.get(["ui", "theme"], "dark"));
  // @ts-expect-error -- no such theme
  await settings.set(["ui", "theme"], "neon");
  // @ts-expect-error -- no such key
  settings.updateSync((s) => s.cuont++);
  // @ts-expect-error -- the record lacks its kind
  await events.append({});
  // @ts-expect-error -- a count is a number
  await store.transaction((tx) => tx.set(settings, "count", "1"));
  // @ts-expect-error -- no such code
  if (error instanceof StatekeepError && error.code === "missing") return error.hint;

  await store.document("untyped").set("any.path", [1]);
  const { value } = await store.transaction((tx) => tx.get(settings).count);
  for await (const { record, cursor } of events.read({ cursors: true, tail: value })) {
    return record.kind + cursor;
  }
}
