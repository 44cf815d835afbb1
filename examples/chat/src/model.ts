// Stands in for a language model, so that the example needs no network.

import type { Message } from "./state.js";

const REPLIES = ["Tell me more.", "I would try next door.", "That depends on the weather."];

export async function respond(token: string, messages: Message[]): Promise<string> {
  if (!token) throw new Error("a real service would refuse this");
  const reply = REPLIES[(messages.at(-1)?.text.length ?? 0) % REPLIES.length];
  return `${reply} (I have read ${messages.length} messages.)`;
}
