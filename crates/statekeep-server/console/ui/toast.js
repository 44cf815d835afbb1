// Passing notices. An error stays until it is closed or replaced.

import { problemOf } from "../api.js";
import { h } from "./dom.js";
import { iconButton, problem } from "./parts.js";

const MOST_SHOWN = 3;
const tray = document.body.appendChild(h("div", { class: "toasts", role: "status" }));

/** @type {(level: Level, found: Problem | string) => void} */
export function toast(level, found) {
  const body = problem(typeof found === "string" ? { message: found } : found, level);
  const close = iconButton("close", "Dismiss", () => element.remove());
  const element = h("div", { class: "toast" }, body, close);
  for (const earlier of [...tray.children]) {
    const isOutdated = level === "ok" && !earlier.querySelector(".warning");
    if (isOutdated || earlier.textContent === element.textContent) earlier.remove();
  }
  tray.append(element);
  if (tray.children.length > MOST_SHOWN) tray.firstElementChild?.remove();
  if (level !== "error") setTimeout(() => element.remove(), level === "ok" ? 3000 : 10000);
}

/** @param {unknown} error */
export const toastError = (error) => toast("error", problemOf(error));
