// The pages, in the order of the navigation.

import { files } from "../files/page.js";
import { pipelines } from "../kit/pipelines.js";
import { projects } from "../kit/projects.js";
import { roster } from "../kit/roster.js";
import { settings } from "../kit/settings.js";
import { hasKit, live } from "../live.js";
import { logs } from "../logs/page.js";
import { sessions } from "../logs/sessions.js";
import { remote } from "../remote/page.js";
import { audit } from "./audit.js";
import { backups } from "./backups.js";
import { environment } from "./environment.js";
import { now } from "./now.js";

const always = () => true;
const hasContent = () => live.status.state !== "purged";

/** @type {(title: string, show: (view: View) => Promise<Child>, isAvailable: () => boolean) => Page} */
function page(title, show, isAvailable) {
  const icon = title.split(" ")[0].toLowerCase();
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
  page("Files", files, hasContent),
  page("Sessions", sessions, hasContent),
  page("Logs", logs, hasContent),
  page("Environment", environment, always),
  page("Backups", backups, always),
  page("Remote", remote, hasContent),
  page("Audit log", audit, always),
  page("Pipelines", pipelines, hasKit),
  page("Roster", roster, hasKit),
  page("Projects", projects, hasKit),
  page("Settings", settings, hasKit),
];
