// Starts the console: the token, then the shell, then a page for each address.

import { currentAddress, link } from "./address.js";
import { adoptToken, hasStatus, hasToken, isUnreachable, notices, problemOf } from "./api.js";
import { needsWelcome, welcome } from "./kit/welcome.js";
import { connect, live, on, refreshStatus, tell } from "./live.js";
import { sleep } from "./pace.js";
import { PAGES } from "./pages/index.js";
import { signIn } from "./pages/sign-in.js";
import { shell } from "./shell.js";
import { applyTheme } from "./theme.js";
import { confirmDiscard } from "./ui/dialog.js";
import { fill, h } from "./ui/dom.js";
import { heading, problem } from "./ui/parts.js";
import { toast, toastError } from "./ui/toast.js";

const main = h("main", { tabIndex: -1 });
let visit = new AbortController();
/** @type {View | undefined} */
let view;
let shownAddress = "";
/** Whether the page could not reach the server, and is to be tried again. */
let isOwed = false;

async function showPage() {
  const wanted = location.hash;
  if (view?.isDirty()) {
    history.replaceState(null, "", shownAddress);
    if (!(await confirmDiscard())) return tell("scope");
    history.replaceState(null, "", wanted);
  }
  visit.abort();
  visit = new AbortController();
  const [{ signal }, { page: key, name, params }] = [visit, currentAddress()];
  const isFirst = !view;
  /** @type {View["restate"]} */
  const restate = (params) => {
    if (!signal.aborted) history.replaceState(null, "", (shownAddress = link(key, name, params)));
  };
  const visited = (view = { name, params, signal, restate, isDirty: () => false });
  [shownAddress, isOwed] = [wanted, false];
  const keepsFocus = document.activeElement?.matches("[data-keeps-focus]");
  main.inert = true;
  const page = PAGES.find((page) => page.key === key && page.isAvailable());
  let content;
  try {
    if (key === "" && (await needsWelcome())) content = await welcome(visited);
    else if (page) content = await page.show(visited);
    else content = heading("There is no such page", h("a", { href: "#/" }, "Go to Now"));
  } catch (error) {
    isOwed ||= !signal.aborted && isUnreachable(error);
    content = [h("h1", {}, page?.title), problem(problemOf(error))];
  }
  if (signal.aborted) return;
  document.title = [name, page?.title, live.status.app].filter(Boolean).join(" · ");
  fill(main, content);
  main.inert = false;
  scrollTo(0, 0);
  const again = /** @type {HTMLInputElement | null} */ (
    keepsFocus && main.querySelector("[data-keeps-focus]")
  );
  if (again) again.setSelectionRange(again.value.length, again.value.length);
  if (!isFirst) (again || main).focus({ preventScroll: true });
  dispatchEvent(new Event("pageshown"));
}

async function reachStore() {
  if (!hasToken()) await signIn();
  const failure = h("main", { class: "alone" });
  for (;;) {
    try {
      await refreshStatus();
      return failure.remove();
    } catch (error) {
      if (hasStatus(error, 401)) await signIn();
      else {
        document.body.append(fill(failure, problem(problemOf(error))));
        await sleep(2000);
      }
    }
  }
}

applyTheme();
adoptToken();
addEventListener("hashchange", () => {
  // A new link in an old tab brings only its token, and the page stays.
  if (adoptToken()) history.replaceState(null, "", shownAddress || "#/");
  else if (view) showPage();
});
addEventListener("beforeunload", (event) => view?.isDirty() && event.preventDefault());
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (!isUnreachable(event.reason)) toastError(event.reason);
});
notices.addEventListener("warning", (event) => {
  toast("warning", /** @type {CustomEvent} */ (event).detail);
});

await reachStore();
// A restarted server has a new token. What was typed stays, under the question.
notices.addEventListener("unauthorized", () => signIn());
document.body.append(shell(main));
on("state", ({ state }) => state === "purged" && refreshStatus().then(showPage));
on("reset", () => isOwed && showPage());
connect();
await showPage();
