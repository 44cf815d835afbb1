// A text area has neither a BOM nor a CR. Saving puts back what the file had.

/**
 * @param {ArrayBuffer} buffer
 * @returns {{text: string, isLossy: boolean, encode: (text: string) => Blob}}
 */
export function decodeFile(buffer) {
  const [first, second] = new Uint8Array(buffer);
  const mark = first * 256 + second;
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  const whole = new TextDecoder(encoding, { ignoreBOM: true }).decode(buffer);
  const bom = whole.startsWith("\ufeff") ? "\ufeff" : "";
  const parts = whole.slice(bom.length).split(/(\r\n|\r|\n)/);
  const [lines, ends] = [0, 1].map((side) => parts.filter((_, at) => at % 2 === side));

  /** @param {string} text */
  function encode(text) {
    // A file may mix its line ends, so each line takes the next old one that has its text.
    /** @type {Map<string, string[]>} */
    const endsByLine = new Map();
    for (let at = ends.length - 1; at >= 0; at--) {
      const known = endsByLine.get(lines[at]) ?? [];
      known.push(ends[at]);
      endsByLine.set(lines[at], known);
    }
    const restored = text.replace(
      /([^\n]*)(\n|$)/g,
      (_, line, end) => line + (end && (endsByLine.get(line)?.pop() ?? ends[0] ?? "\n")),
    );
    return toBlob(bom + restored, encoding);
  }
  return { text: lines.join("\n"), isLossy: !isValid(buffer, encoding), encode };
}

/** @type {(buffer: ArrayBuffer, encoding: string) => boolean} */
function isValid(buffer, encoding) {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(buffer);
    return true;
  } catch {
    return false;
  }
}

/** @type {(text: string, encoding: string) => Blob} */
function toBlob(text, encoding) {
  if (encoding === "utf-8") return new Blob([text]);
  const units = new DataView(new ArrayBuffer(text.length * 2));
  for (let at = 0; at < text.length; at++) {
    units.setUint16(at * 2, text.charCodeAt(at), encoding === "utf-16le");
  }
  return new Blob([units]);
}
