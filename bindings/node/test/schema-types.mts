// Compiled against the installed declarations, and never run.

import { type } from "arktype";
import {
  App,
  type Document,
  type Log,
  type Manifest,
  open,
  standalone,
  type Store,
} from "statekeep";
import * as v from "valibot";
import { z } from "zod";

type Same<A, B> =
  (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
const is =
  <Wanted,>() =>
  <Given,>(given: Given, ...same: Same<Given, Wanted> extends true ? [] : [never]) => [given, same];

const settingsSchema = z.object({
  theme: z.enum(["dark", "light"]).default("dark"),
  window: z.object({ w: z.number() }).default({ w: 800 }),
  proxy: z.object({ url: z.string() }).optional(),
  recent: z.array(z.string()).default([]),
  keys: z.record(z.string(), z.number()).default({}),
  "editor.size": z.number().default(12),
  anything: z.unknown(),
});
const manifest = {
  name: "app",
  documents: { settings: { schema: settingsSchema }, plain: { schema: { type: "object" } } },
  logs: {
    "chats/*": { schema: v.object({ text: v.string(), n: v.optional(v.number(), 1) }) },
    "chats/index": { schema: type({ title: "string" }) },
  },
} satisfies Manifest;

export async function use(path: string): Promise<void> {
  const store = open(manifest);
  const settings = store.document("settings");
  is<"dark" | "light">()(settings.get("theme"));
  is<number>()(settings.get("/window/w"));
  is<number>()(settings.get(["window", "w"]));
  is<number>()(settings.get("editor.size"));
  is<string | undefined>()(settings.get("proxy.url"));
  is<string | undefined>()(settings.get("recent[0]"));
  is<number | undefined>()(settings.get("keys.a"));
  is<"dark" | "light">()(new App(manifest).open().document("settings.json").get().theme);
  await settings.set("theme", "light");
  await settings.set("recent.-", "notes.md");
  await settings.set("anything.at.all", 1);
  await settings.set(path, 1);
  await settings.put({ anything: 1 });
  // @ts-expect-error -- no such key
  await settings.set("thme", 42);
  // @ts-expect-error -- no such key
  settings.get("window.h");
  // @ts-expect-error -- no such key
  await settings.unset("thme");
  // @ts-expect-error -- no such theme
  settings.setSync("theme", "neon");
  await store.transaction((tx) => {
    is<number>()(tx.get(settings, "window.w"));
    tx.unset(settings, "theme");
    tx.append(store.log("chats/a"), { text: "Hello" });
    tx.remove(store.log("chats/a"));
    // @ts-expect-error -- no such key
    tx.set(settings, "thme", 42);
  });

  const chat = store.log(`chats/${path}`);
  await chat.append({ text: "Hello" });
  for (const { n } of chat) is<number>()(n);
  // @ts-expect-error -- the record lacks its text
  await chat.append({ n: 1 });
  await store.log("chats/index").append({ title: "Tea" });
  // @ts-expect-error -- the exact name's schema counts
  await store.log("chats/index").append({ text: "Hello" });

  const tool = standalone(path, { schema: settingsSchema });
  is<"dark" | "light">()(tool.get("theme"));
  // @ts-expect-error -- no such key
  await tool.set("thme", 42);
  await standalone(path).set("any.path", 1);
  await standalone<{ n: number }>(path).set("n", 1);

  const inline = open({
    name: "app",
    documents: { s: { schema: z.object({ n: z.number() }), validate: (it) => it.n > 0 } },
  });
  is<number>()(inline.document("s").get("n"));
  // @ts-expect-error -- no such rule
  open({ name: "app", documents: { s: { default: {} } } });

  // What has no Standard Schema is as loose as ever, and the plain types take every handle.
  await store.document("plain").set("any.path", 1);
  await store.document<{ n: number }>("settings").set("n", 1);
  const wide: [Store, Document, Log, App] = [store, settings, chat, new App(manifest)];
  const named: Document<z.output<typeof settingsSchema>> = settings;
  let other = open({ name: "a", documents: { a: { defaults: {} } } });
  let app = new App({ name: "a", logs: { a: {} } });
  console.log(wide, named, other, app);
  other = open({ name: "b", logs: { b: { id: "/id" } } });
  app = new App({ name: "b", documents: { b: {} } });
  console.log(other, app, open(JSON.parse(path)).document("any").get("thing").at);
}
