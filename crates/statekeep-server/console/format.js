// Sizes, counts and times, for people.

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  const scaled = count / 1024 ** power;
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${unit}`;
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(ms: number, mostUnits?: number) => string} */
export function duration(ms, mostUnits = 2) {
  const seconds = Math.floor(ms / 1000);
  const amounts = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60];
  const parts = amounts.map((amount, at) => `${Math.floor(amount)} ${["d", "h", "min", "s"][at]}`);
  const first = amounts.findIndex((amount) => amount >= 1);
  const shown = parts.slice(first, first + mostUnits).filter((part) => !part.startsWith("0"));
  return shown.join(" ") || "0 s";
}

/** @param {string | number} at */
export function relative(at) {
  const ahead = new Date(at).getTime() - Date.now();
  if (Math.abs(ahead) < 5000) return "just now";
  const unit = [86_400_000, 3_600_000, 60_000].find((unit) => Math.abs(ahead) >= unit) ?? 1000;
  const span = duration(Math.round(Math.abs(ahead) / unit) * unit, 1);
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

/** @param {string | number} at */
export const dated = (at) =>
  new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} text */
export const capitalized = (text) =>
  text.replace(/^[a-z](?=[a-z]* |[a-z]*$)/, (it) => it.toUpperCase());

/** @param {FileInfo[]} files */
export const totalBytes = (files) => files.reduce((sum, file) => sum + file.bytes, 0);

/** @param {FileInfo[]} files */
export const newestFirst = (files) =>
  files
    .map((file) => ({ file, at: Date.parse(file.modified_at) }))
    .sort((a, b) => b.at - a.at)
    .map(({ file }) => file);

/** A glob that matches just this name. */
export const literalGlob = (/** @type {string} */ name) => name.replace(/[*?[{},\\]/g, "[$&]");
