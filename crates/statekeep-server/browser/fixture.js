// One browser for a file's tests, and a site for each.

import { after, before } from "node:test";
import { launch, Site } from "./site.js";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** `prepare` fills the store before the server starts, and may give the server's arguments. */
export async function start(test, manifest, prepare = () => {}) {
  const site = new Site(manifest);
  test.after(() => site.close());
  const args = await prepare(site);
  await site.serve(...(Array.isArray(args) ? args : []));
  await site.open(browser);
  return site;
}

export const KIT = { kits: ["agents"] };
