// The store's status, kept current, and the changes that any process makes.

import { request, stream } from "./api.js";
import { every, paced, whileVisible } from "./pace.js";

const changes = new EventTarget();

export const live = {
  status: /** @type {Status} */ ({}),
  isConnected: true,
};

/** A command for this store, whatever app the terminal would pick. */
export const commandLine = (/** @type {string} */ words) =>
  `statekeep ${words}${live.status.command_options}`;

/**
 * Listens for the server's events, and for `status`, `files` and `connection`, which are made here.
 * After `reset`, anything may have changed.
 * @type {(kinds: string, handle: (data: any) => unknown, signal?: AbortSignal) => void}
 */
export function on(kinds, handle, signal) {
  for (const kind of kinds.split(" ")) {
    const listen = (/** @type {Event} */ event) =>
      handle(/** @type {CustomEvent} */ (event).detail);
    changes.addEventListener(kind, listen, { signal });
  }
}

/** @type {(kind: string, detail?: unknown) => void} */
export const tell = (kind, detail = {}) =>
  void changes.dispatchEvent(new CustomEvent(kind, { detail }));

/** Replies may overtake each other, and an older one must not replace a newer. */
let [statusCount, shownTurn] = [0, 0];

export async function refreshStatus() {
  const turn = ++statusCount;
  // It may list 20,000 logs, and has no number that needs the slower exact parse.
  const status = await (await request("GET", "/status")).json();
  if (turn < shownTurn) return;
  [live.status, shownTurn] = [status, turn];
  tell("status");
}

export const hasKit = () => live.status.kits.includes("agents") && live.status.state !== "purged";

/** @param {boolean} isConnected */
function setConnected(isConnected) {
  live.isConnected = isConnected;
  tell("connection");
}

export function connect() {
  const refresh = paced(refreshStatus, 700);
  on("document log state backup reset", refresh);
  // No event says that a push has failed or caught up.
  every(3000, () => live.status.remote && live.isConnected && refresh());
  on("clock", ({ clock_ms }) => (live.status.clock_ms = clock_ms));
  whileVisible(async (signal) => {
    try {
      for await (const batch of stream("/events", { signal })) {
        for (const { event, data } of batch) {
          if (event === "ready") setConnected(true);
          if (event) tell(event === "ready" ? "reset" : event, JSON.parse(data));
        }
      }
    } catch {
      // The banner says so, and the next round tries again.
    }
    if (!signal.aborted) setConnected(false);
  });
}
