// A command as one line of text. No shell ever runs it, so what only a shell understands is refused.

const WORD = /(?:"(?:\\[^]|[^"\\])*"|'[^']*'|\\[ "']|[^\s"'])+/g;
const QUOTED = /"((?:\\[^]|[^"\\])*)"|'([^']*)'|\\([ "'])/g;
const OPERATOR = /^\d?[|&<>;]|&&|\|\||;$|\$\(|`/;

/**
 * The strings in text that is a JSON array of them.
 * @type {(text: string) => string[] | undefined}
 */
export function stringsIn(text) {
  try {
    const value = JSON.parse(text);
    if (Array.isArray(value) && value.every((it) => typeof it === "string")) return value;
  } catch {
    // It is some other text.
  }
}

/**
 * Why a line cannot be taken as a command's words.
 * @type {(text: string) => string | undefined}
 */
export function faultIn(text) {
  if (stringsIn(text)) return;
  if (/^\s*\[(\S|\s*["'“][^]*,)/.test(text)) {
    return 'this list is not valid JSON; write ["make", "test"], or just make test';
  }
  if (text.replace(WORD, "").trim())
    return "a quote is not closed; close it, or write \\ before it";
  const bare = (text.match(WORD) ?? []).map((word) => word.replace(QUOTED, "_"));
  if (bare.some((word) => /[“”‘’]/.test(word))) return `curly quotes join no words; type " or '`;
  const operator = bare.find((word) => OPERATOR.test(word));
  if (operator)
    return `no shell runs this, so ${operator} would be an argument; quote it, or write sh -c "…"`;
  if (/^\w+=/.test(bare[0] ?? "")) return "no shell runs this; to set a variable, start with env";
}

/** A line that has a fault is kept as typed, for the validation to refuse. */
export const wordsOf = (/** @type {string} */ text) =>
  faultIn(text)
    ? text
    : (stringsIn(text) ??
      (text.match(WORD) ?? []).map((word) =>
        // As in a shell, a backslash before any other character stays, as in a Windows path.
        word.replace(
          QUOTED,
          (_, double, single, sign) => double?.replace(/\\(["\\])/g, "$1") ?? single ?? sign,
        ),
      ));

/** @param {unknown} argv */
export function lineOf(argv) {
  if (!Array.isArray(argv)) return typeof argv === "string" ? argv : "";
  const quoted = (/** @type {string} */ word) =>
    /^[\w./:@%+,=*-]+$/.test(word) ? word : `"${String(word).replace(/["\\]/g, "\\$&")}"`;
  const line = argv.map(quoted).join(" ");
  const isExact = !/\p{Cc}/u.test(line) && JSON.stringify(wordsOf(line)) === JSON.stringify(argv);
  return isExact ? line : JSON.stringify(argv);
}
