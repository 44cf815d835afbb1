// Pictures of every page in light, dark and a narrow window, of a store filled with sample data.
//
//     node crates/statekeep-server/browser/screenshots.js [FOLDER]
//
// In docs/images, `console.png` is `now-light.png`, and `console-SCENE.png` is `SCENE-light.png`.

import { join, resolve } from "node:path";
import { EMPTY_SCENES, fill, MANIFEST, SCENES } from "./scenes.js";
import { launch, ROOT, Site } from "./site.js";

const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1400, height: 900 } },
  dark: { colorScheme: "dark", viewport: { width: 1400, height: 900 } },
  narrow: { colorScheme: "light", viewport: { width: 400, height: 800 } },
};

async function shoot(browser, site, scenes) {
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await site.open(browser, options);
    for (const [name, [address, arrange, undo]] of Object.entries(scenes)) {
      await site.visit(address);
      await arrange?.(site);
      await page.getByText("Checking…").waitFor({ state: "detached" });
      // The temporary home is shown as a home.
      await page.evaluate((home) => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (texts.nextNode())
          texts.currentNode.data = texts.currentNode.data.replaceAll(home, "~");
      }, site.home);
      const path = join(
        resolve(ROOT, process.argv[2] ?? "target/screenshots"),
        `${name}-${look}.png`,
      );
      await page.screenshot({ path, animations: "disabled", fullPage: look !== "light" });
      await undo?.(site);
    }
    await site.context.close();
  }
}

const browser = await launch();
const [full, empty] = [new Site(MANIFEST), new Site()];
try {
  await full.serve(...fill(full));
  await shoot(browser, full, SCENES);
  await empty.serve();
  await shoot(browser, empty, EMPTY_SCENES);
} finally {
  await Promise.all([full.close(), empty.close()]).finally(() => browser.close());
}
