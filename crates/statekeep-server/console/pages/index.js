// The pages, in the order of the navigation.

import { pipelines } from "../kit/pipelines.js";
import { projects } from "../kit/projects.js";
import { roster } from "../kit/roster.js";
import { settings } from "../kit/settings.js";
import { hasKit, live } from "../live.js";
import { backups } from "./backups.js";
import { documents } from "./documents.js";
import { environment } from "./environment.js";
import { logs } from "./logs.js";
import { now } from "./now.js";

const always = () => true;
const hasContent = () => live.status.state !== "purged";

/** @type {(title: string, show: (view: View) => Promise<Child>, isAvailable: () => boolean) => Page} */
function page(title, show, isAvailable) {
  const icon = title.toLowerCase();
  return {
    key: show === now ? "" : icon,
    title,
    icon,
    show,
    isAvailable,
    isOfKit: isAvailable === hasKit,
  };
}

export const PAGES = [
  page("Now", now, always),
  page("Documents", documents, hasContent),
  page("Logs", logs, hasContent),
  page("Environment", environment, always),
  page("Backups", backups, always),
  page("Pipelines", pipelines, hasKit),
  page("Roster", roster, hasKit),
  page("Projects", projects, hasKit),
  page("Settings", settings, hasKit),
];
