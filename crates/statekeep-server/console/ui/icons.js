// Icons, each one stroked path on a grid of 20.

import { svg } from "./dom.js";

const CIRCLE = "M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 1 0 0-15";

/** @type {Record<string, string>} */
const PATHS = {
  now: "M2 10.5h3.5L8 4l4 12l2.5-5.5H18",
  files: "M5 2.5h6.5L15.5 6.5V17.5H5zM11 2.5V7h4.5M7.5 11h5M7.5 14h5",
  logs: "M3.5 5h.5M7 5h9.5M3.5 10h.5M7 10h9.5M3.5 15h.5M7 15h6",
  sessions: "M3 4h14v9.5H9L5.5 16.5v-3H3zM6.5 7.5h7M6.5 10h4",
  remote: "M6 15.5a3.5 3.5 0 0 1-.4-7a4.7 4.7 0 0 1 9.1.9a3.1 3.1 0 0 1-.4 6.1z",
  audit: `${CIRCLE}M10 6v4.3l2.8 1.7`,
  rename: "M3.5 16.5l.8-3.5l9.2-9.2l2.7 2.7L7 15.7zM11.8 5.5l2.7 2.7",
  environment: "M13 3a4 4 0 1 1-1.5 7.7L6 16.5H3.5V14l5.8-5.5A4 4 0 0 1 13 3M13.5 6.5h.1",
  backups: "M2.5 4h15v4h-15zM4 8v8.5h12V8M8 11.5h4",
  pipelines: "M2.5 4h5v5h-5zM12.5 11h5v5h-5zM7.5 6.5H15V11M5 9v4.5h3.5",
  roster:
    "M7.5 3.5a2.8 2.8 0 1 0 0 5.6a2.8 2.8 0 1 0 0-5.6M2.5 16.5c0-6 10-6 10 0M13 4a2.7 2.7 0 0 1 0 5M15 12.3c1.6.7 2.5 2 2.5 4.2",
  projects: "M2.5 4.5h5l2 2.5h8v9h-15z",
  settings:
    "M3 6h7M14 6h3M3 14h3M10 14h7M12 4a2 2 0 1 0 0 4a2 2 0 1 0 0-4M8 12a2 2 0 1 0 0 4a2 2 0 1 0 0-4",
  agent: "M10 2.5l1.9 5.6l5.6 1.9l-5.6 1.9L10 17.5l-1.9-5.6L2.5 10l5.6-1.9z",
  code: "M4 5.5L8.5 10L4 14.5M10.5 15H16",
  engineer: "M10 3a3 3 0 1 0 0 6a3 3 0 1 0 0-6M4 17c0-7 12-7 12 0",
  ok: `${CIRCLE}M6.8 10.2l2.2 2.2l4.2-4.6`,
  warning: "M10 3l7.8 13.5H2.2zM10 8v3.8M10 14.2v.1",
  error: `${CIRCLE}M7.5 7.5l5 5M12.5 7.5l-5 5`,
  theme: `${CIRCLE}v15M10 6h3M10 10h5M10 14h3`,
  search: "M9 3.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 1 0 0-11M13 13l4 4",
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3",
  add: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  remove: "M3.5 5.5h13M8 5.5V3h4v2.5M5.5 5.5L6 17h8l.5-11.5",
  earlier: "M16 10H4M9 5l-5 5l5 5",
  later: "M4 10h12M11 5l5 5l-5 5",
  flag: "M5 17.5V3h10l-2.5 3.7L15 10.5H5",
};

/** @param {string} name */
export function icon(name) {
  const shape = svg("path", { d: Object.hasOwn(PATHS, name) ? PATHS[name] : CIRCLE });
  return svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, shape);
}
