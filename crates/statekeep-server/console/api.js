// Calls to the server, and the token that they need.

const TOKEN = "statekeep.token";
/** The server sends something every 15 seconds, so a stream that is silent for longer is dead. */
const SILENCE_MS = 35_000;

/** Fires `unauthorized`, and `warning` with a problem that a write caused. */
export const notices = new EventTarget();

/** An error as the server gives it. */
export class Refusal extends Error {
  /**
   * @param {number} status 0 if the server was not reached
   * @param {Problem} problem
   */
  constructor(status, problem) {
    super(problem.message);
    this.status = status;
    this.problem = problem;
  }
}

/** @type {(error: unknown) => Problem} */
export const problemOf = (error) =>
  error instanceof Refusal ? error.problem : { message: String(error) };

/** @type {(error: unknown, status: number) => boolean} */
export const hasStatus = (error, status) => error instanceof Refusal && error.status === status;

/** Whether the banner or the sign-in tells of it already, or its page was left. */
export const isUnreachable = (/** @type {any} */ error) =>
  hasStatus(error, 0) || hasStatus(error, 401) || error?.name === "AbortError";

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem(TOKEN, token.trim().replace(/[^ -~]/g, "?"));
}

/** Moves a link's token out of the address bar and the history. */
export function adoptToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null || !location.hash.startsWith("#token=")) return false;
  setToken(token);
  history.replaceState(null, "", "#/");
  return true;
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/**
 * A template for a route, whose values cannot leave their segment.
 * @type {(parts: TemplateStringsArray, ...values: string[]) => string}
 */
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | string[] | null | undefined>} [query]
 * @property {unknown} [json]
 * @property {Blob} [body]
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 */

/**
 * Fails with a `Refusal` unless the status is 200.
 * @type {(method: string, path: string, options?: Options) => Promise<Response>}
 */
export async function request(method, path, { query = {}, json, body, headers, signal } = {}) {
  const params = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) if (value !== "") params.append(name, String(value));
  }
  const response = await fetch(`/api${path}?${params}`, {
    method,
    signal,
    body: json === undefined ? body : JSON.stringify(json),
    headers: { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}`, ...headers },
  }).catch((error) => {
    if (signal?.aborted) throw error;
    const hint = "check that `statekeep serve` is still running";
    throw new Refusal(0, { message: "the server does not answer", hint });
  });
  if (response.status === 401) {
    notices.dispatchEvent(new Event("unauthorized"));
    throw new Refusal(401, { message: "the sign-in had lapsed", hint: "Sign in, and try again." });
  }
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new Refusal(response.status, reply.error ?? { message: `HTTP ${response.status}` });
}

/** @param {Response} response */
export const revisionOf = (response) =>
  response.headers.get("etag")?.replace(/^W\/|"/g, "") ?? null;

/**
 * The headers of a write that must find this revision, or for null must find nothing.
 * @type {(revision: string | null) => Record<string, string>}
 */
export const expecting = (revision) =>
  revision ? { "if-match": `"${revision}"` } : { "if-none-match": "*" };

/** @type {(response: Response) => Problem[]} */
export const warningsOf = (response) =>
  JSON.parse(response.headers.get("statekeep-warnings") ?? "[]");

/**
 * Keeps the spelling of a number that JavaScript would round, so that saving does not change it.
 * @type {(text: string) => any}
 */
export const parse = (text) =>
  JSON.parse(text, (_, value, /** @type {{source?: string}} */ { source } = {}) => {
    const isRounded = typeof value === "number" && source && source.length > 15;
    const isHuge = value === Infinity || value === -Infinity;
    return JSON.rawJSON && source && (isRounded || isHuge) ? JSON.rawJSON(source) : value;
  });

/**
 * A call that changes nothing.
 * @type {(path: string, options?: Options) => Promise<any>}
 */
export async function ask(path, options = {}) {
  const hasBody = options.json !== undefined || options.body;
  return parse(await (await request(hasBody ? "POST" : "GET", path, options)).text());
}

/**
 * A read or a write of something that has a revision.
 * @type {(method: string, path: string, options?: Options) => Promise<{value: any, revision: string | null}>}
 */
export async function exchange(method, path, options) {
  const response = await request(method, path, options);
  return { value: parse(await response.text()), revision: revisionOf(response) };
}

/**
 * A call that writes. Its warnings are shown.
 * @type {(method: string, path: string, options?: Options) => Promise<any>}
 */
export async function send(method, path, options) {
  const response = await request(method, path, options);
  for (const detail of warningsOf(response)) {
    notices.dispatchEvent(new CustomEvent("warning", { detail }));
  }
  return parse(await response.text());
}

/**
 * Server-sent events, a batch at a time. `EventSource` could not send the token.
 * @param {string} path
 * @param {Options} options
 * @returns {AsyncGenerator<{event: string, id: string, data: string}[]>}
 */
export async function* stream(path, options) {
  const { body } = await request("GET", path, options);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => {
    const timer = setTimeout(() => reader.cancel().catch(() => {}), SILENCE_MS);
    return reader.read().finally(() => clearTimeout(timer));
  };
  let rest = "";
  try {
    for (let read = await next(); !read.done; read = await next()) {
      const blocks = (rest + read.value).split("\n\n");
      rest = blocks.pop() ?? "";
      yield blocks.map((block) => {
        const fields = block.split("\n").map((line) => /^(\w*): ?(.*)$/s.exec(line)?.slice(1));
        return { event: "", id: "", data: "", ...Object.fromEntries(fields.map((it) => it ?? [])) };
      });
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
