// All that the app keeps, and where.

import { App } from "statekeep";
import { z } from "zod";

export const Settings = z.object({
  model: z.enum(["small", "large"]).default("small"),
  /** How many of the last messages the model is shown. */
  context: z.int().min(1).default(20),
});

const Message = z.object({
  role: z.enum(["you", "model"]),
  text: z.string(),
  at: z.iso.datetime().default(() => new Date().toISOString()),
});

export type Message = z.output<typeof Message>;

export const app = new App({
  name: "chat",
  documents: {
    settings: {
      schema: Settings,
      layers: [{ name: "project", file: "{project}/.chat/settings.json" }, { name: "user" }],
    },
  },
  logs: { "chats/*": { schema: Message } },
});

export const store = app.open();
export const settings = store.document("settings");
