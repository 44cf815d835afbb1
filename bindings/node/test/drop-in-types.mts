// Compiled against the installed declarations, and never run.

import Conf, { type Options, type Schema } from "statekeep/conf";
import Configstore from "statekeep/configstore";
import { config, type DotenvConfigOutput } from "statekeep/dotenv";
import ElectronStore from "statekeep/electron-store";

type Settings = {
  theme: "dark" | "light";
  window: { w: number };
  proxy?: { url: string };
  recent: string[];
};

const schema: Schema<Pick<Settings, "theme">> = { theme: { type: "string", default: "dark" } };
const options: Options<Settings> = {
  projectName: "app",
  migrations: { "1.0.0": (it) => it.delete("proxy") },
};
const conf = new Conf<Settings>(options);

const theme: "dark" | "light" = conf.get("theme");
const width: number = conf.get("window.w");
const url: string = conf.get("proxy.url", "none");
// @ts-expect-error -- there may be no proxy
const sure: string = conf.get("proxy.url");
conf.set({ window: {} });
conf.appendToArray("recent", "notes.md");
// @ts-expect-error -- the items are strings
conf.appendToArray("recent", 1);
// @ts-expect-error -- no such key
conf.reset("thme");
conf.onDidChange("window.w", (now, before) => console.log((now ?? 0) - (before ?? 0)));

const inferred: number = new Conf({ projectName: "app", defaults: { n: 1 } }).get("n");
const loose: unknown = new Conf({ projectName: "app" }).get("any.key");
const store: Conf<Settings> = new ElectronStore<Settings>({ name: "settings" });
const output: DotenvConfigOutput = config({ path: [".env"] });
console.log(schema, theme, width, url, sure, inferred, loose, store, output);
console.log(new Configstore("app", { n: 1 }).get<number>("n"));
