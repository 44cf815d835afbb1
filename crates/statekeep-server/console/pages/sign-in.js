// Asks for the token, over whatever is shown.

import { ask, hasStatus, hasToken, problemOf, setToken } from "../api.js";
import { modal } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/form.js";
import { problem, prose } from "../ui/parts.js";

/** @type {Promise<void> | undefined} */
let underWay;

export function signIn() {
  return (underWay ??= askForToken().finally(() => (underWay = undefined)));
}

/** @returns {Promise<void>} */
function askForToken() {
  const input = h("input", {
    type: "password",
    class: "mono",
    required: true,
    autocomplete: "off",
  });
  const failure = h("div", { role: "alert" });
  const reason = hasToken()
    ? "The token that this tab has no longer works, as happens when the server restarts."
    : "This store opens only with its server's token.";
  const hint = prose(
    "Paste the link that `statekeep serve` printed, or the value of `STATEKEEP_TOKEN`.",
  );

  /** @param {Event} [event] */
  async function submit(event) {
    event?.preventDefault();
    if (event) setToken(input.value.replace(/^https?:.*#token=/, ""));
    try {
      await ask("/paths");
      dialog.close("admitted");
    } catch (error) {
      const found = hasStatus(error, 401)
        ? { message: "That is not the token." }
        : problemOf(error);
      fill(failure, problem(found));
    }
  }

  const form = h(
    "form",
    { class: "stack", onsubmit: submit },
    h("img", { src: "/console/icon.svg", alt: "", width: 40, height: 40 }),
    h("h2", {}, "Sign in to statekeep"),
    h("p", { class: "muted" }, reason),
    field("", "Token", input, { hint }),
    failure,
    h("button", { class: "primary" }, "Sign in"),
  );
  const dialog = modal({ "aria-label": "Sign in", closedby: "none" }, form);
  // The new link may also be opened in this tab.
  const closed = new AbortController();
  addEventListener("hashchange", () => submit(), { signal: closed.signal });
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      closed.abort();
      resolve(dialog.returnValue === "admitted" ? undefined : askForToken());
    });
  });
}
