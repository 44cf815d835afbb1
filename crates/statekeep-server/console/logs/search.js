// The hits of a search in all logs, shown as they are found. Leaving the page ends the search.

import { go, link } from "../address.js";
import { isUnreachable, problemOf, stream } from "../api.js";
import { counted } from "../format.js";
import { fill, h } from "../ui/dom.js";
import { button, card, empty, pathText, problem } from "../ui/parts.js";
import { VirtualList } from "../ui/virtual-list.js";

const MOST_HITS = 5000;
const MOST_WARNINGS = 3;

/** @typedef {{log: string, cursor: string, before: string, match: string, after: string}} Hit */

/**
 * @param {View} view
 * @param {HTMLElement} failure Where the search was typed, for a refusal of it
 */
export function searchResults({ params, signal }, failure) {
  /** @type {Hit[]} */
  const hits = [];
  const [total, notes] = [h("span", { role: "status" }), h("div", { class: "inset stack" })];
  const stopping = new AbortController();
  const stop = button("Stop", () => stopping.abort());
  const again = button("Search again", () => go(), { hidden: true });
  /** @type {VirtualList<Hit>} */
  const list = new VirtualList({
    label: "Hits",
    kind: "hits",
    keyOf: (hit) => `${hit.log} ${hit.cursor}`,
    render: ({ log, cursor, before, match, after }) =>
      h(
        "a",
        { class: "hit", href: link("logs", log, { at: cursor }) },
        h("span", { class: "mono muted clip" }, pathText(log)),
        h("span", { class: "excerpt" }, before, h("mark", {}, match), after),
      ),
  });

  /** Gives whether the server said that it had finished. */
  async function search() {
    const query = {
      text: params.get("q"),
      glob: params.get("in"),
      regex: params.has("regex"),
      case_sensitive: params.has("case"),
      limit: MOST_HITS,
    };
    const options = { query, signal: AbortSignal.any([signal, stopping.signal]) };
    for await (const batch of stream("/log/excerpts", options)) {
      for (const { event, data } of batch) {
        if (event === "hit") hits.push(JSON.parse(data));
        if (event === "warning" && notes.childElementCount < MOST_WARNINGS) {
          notes.append(problem(JSON.parse(data), "warning"));
        }
      }
      list.show(hits);
      total.textContent = `${counted(hits.length, "hit")} so far…`;
      if (batch.some(({ event }) => event === "done")) return true;
    }
    return false;
  }

  /** @param {boolean} isDone */
  function finish(isDone) {
    const found = counted(hits.length, "hit");
    total.textContent = !isDone
      ? `${found} before the search ${stopping.signal.aborted ? "was stopped" : "broke off"}`
      : hits.length === MOST_HITS
        ? `The first ${found}`
        : found;
    const hadFocus = document.activeElement === stop;
    [stop.hidden, again.hidden] = [true, false];
    if (hadFocus) again.focus();
    const help = "A search looks at the strings in records, and not at keys or numbers.";
    if (isDone && hits.length === 0) notes.append(empty("search", "No record has that", help));
  }

  const all = h("a", { class: "button quiet", href: link("sessions") }, "All sessions");
  const element = card(total, [notes, list.element], all, stop, again);
  total.textContent = "Searching…";
  search().then(finish, (error) => {
    finish(false);
    if (isUnreachable(error) || hits.length > 0) return;
    element.hidden = true;
    fill(failure, problem(problemOf(error)));
  });
  return element;
}
