// One window on the console, and the ways in which a test uses it.

import assert from "node:assert/strict";
import axe from "axe-core";

export const PATIENCE_MS = 15_000;

export class Window {
  /** Whatever the page did that it never should. */
  faults = [];

  async open(browser, options = {}) {
    this.context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
    const page = (this.page = await this.context.newPage());
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (message) => {
      const isRefusal = message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !isRefusal) this.faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(this.link).origin)
        this.faults.push(request.url());
    });
    await page.goto(this.token ? `${this.link}#token=${this.token}` : this.link);
    await page.locator("main h1").waitFor();
    return page;
  }

  /** Goes to an address of the console, and waits until its page is shown. */
  visit(address) {
    return this.page.evaluate((address) => {
      const shown = new Promise((resolve) =>
        addEventListener("pageshown", () => resolve(), { once: true }),
      );
      if (location.hash === `#/${address}`) dispatchEvent(new Event("hashchange"));
      else location.hash = `#/${address}`;
      return shown;
    }, address);
  }

  button = (name) => this.page.getByRole("button", { name, exact: true });
  anchor = (name) => this.page.getByRole("link", { name, exact: true });
  field = (label) => this.page.getByLabel(label, { exact: true });
  phase = (number) => this.page.getByRole("button", { name: RegExp(`^Phase ${number}\\b`) });
  group = (name) => this.page.getByRole("group", { name });
  dialog = (name) => this.page.getByRole("dialog", { name });
  sees = (text) => this.page.getByText(text).filter({ visible: true }).first().waitFor();

  /** Presses Save, and waits until it is done. */
  async save() {
    await this.button("Save").click();
    await this.page.locator("[data-saves]:disabled:not([aria-busy])").waitFor();
  }

  /** Presses Tab until `target` has the focus, and then `key`. */
  async tabTo(target, key = undefined) {
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((it) => it === document.activeElement)); tabs++) {
      assert(tabs < 120, `Tab never reaches ${target}`);
      await this.page.keyboard.press("Tab");
    }
    if (key) await this.page.keyboard.press(key);
  }

  /** Keeps the page from hearing of changes, so that it meets them only as it acts. */
  async deafen() {
    await this.page.evaluate(() => {
      Object.defineProperty(document, "hidden", { value: true });
      document.dispatchEvent(new Event("visibilitychange"));
    });
  }

  /** Holds what is shown to WCAG 2.2 AA and axe's best practices, in both themes. */
  async checkAccessibility(scene) {
    if (!(await this.page.evaluate(() => "axe" in window))) await this.page.evaluate(axe.source);
    // Only colours differ between the themes.
    for (const [colorScheme, rules] of [
      ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }],
      ["light", { rules: { "target-size": { enabled: true } } }],
    ]) {
      await this.page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      const found = await this.page.evaluate(async (rules) => {
        const options = { ...rules, preload: false, resultTypes: ["violations"] };
        const { violations } = await window.axe.run(options);
        const tell = (rule, node) =>
          `${rule.id}: ${node.html.slice(0, 120)}: ${node.failureSummary}`;
        return violations.flatMap((rule) => rule.nodes.slice(0, 3).map((node) => tell(rule, node)));
      }, rules);
      this.faults.push(...found.map((fault) => `${scene}, ${colorScheme}: ${fault}`));
    }
  }
}
