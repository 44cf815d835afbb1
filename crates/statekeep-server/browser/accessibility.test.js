import { test } from "node:test";
import { start } from "./fixture.js";
import { EMPTY_SCENES, fill, MANIFEST, SCENES } from "./scenes.js";

for (const [store, scenes, manifest, prepare] of [
  ["a full store", SCENES, MANIFEST, fill],
  ["an empty store", EMPTY_SCENES],
]) {
  test(`every page of ${store} passes axe's checks in both themes`, async (t) => {
    const site = await start(t, manifest, prepare);
    for (const [name, [address, arrange, leave]] of Object.entries(scenes)) {
      await site.visit(address);
      await arrange?.(site);
      await site.checkAccessibility(name);
      await leave?.(site);
    }
  });
}
