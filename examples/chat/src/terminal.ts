import { createInterface } from "node:readline";

/** A mistake of the user's, which needs no stack trace. */
export class Mistake extends Error {}

/** A message may hold a terminal's control characters, which must not act. */
export function say(line: string): void {
  console.log(line.replace(/\p{Cc}/gu, " "));
}

let lines: AsyncIterator<string> | undefined;

/** The next line that the user types, or `undefined` after Ctrl-D. */
export async function ask(prompt: string): Promise<string | undefined> {
  if (process.stdin.isTTY) process.stdout.write(prompt);
  lines ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  return (await lines.next()).value;
}
