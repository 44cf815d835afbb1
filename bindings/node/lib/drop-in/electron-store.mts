/** A drop-in for `electron-store` 11: `statekeep/conf`, in the app's `userData` folder. */

import { isAbsolute, join } from "node:path";

import electron from "electron";

import type { Untyped } from "../values.js";
import Conf, { type Options as ConfOptions } from "./conf.mjs";

export type { Schema } from "./conf.mjs";

export type Options<T extends Record<string, Untyped>> = Omit<
  ConfOptions<T>,
  "configName" | "projectName" | "projectVersion" | "projectSuffix"
> & {
  /** The file's name without its extension. The default is `config`. */
  readonly name?: string;
};

interface About {
  folder?: string;
  version?: string;
}

const CHANNEL = "statekeep:about-the-app";
let isAnswering = false;

export default class ElectronStore<
  T extends Record<string, Untyped> = Record<string, unknown>,
> extends Conf<T> {
  /** Call this in the main process, if only renderers make stores. */
  static initRenderer(): void {
    if (!electron.app || !electron.ipcMain) {
      throw new Error("Electron Store: You need to call `.initRenderer()` from the main process.");
    }
    if (isAnswering) return;
    electron.ipcMain.on(CHANNEL, (event) => (event.returnValue = about()));
    isAnswering = true;
  }

  constructor(options: Options<T> = {}) {
    const { folder, version } = about();
    const {
      name = "config",
      cwd = "",
      projectVersion,
      ...rest
    } = options as Options<T> & ConfOptions<T>;
    super({
      ...rest,
      configName: name,
      projectVersion: projectVersion || version,
      cwd: isAbsolute(cwd) || !folder ? cwd : join(folder, cwd),
    });
  }

  /** Opens the file in the user's editor. */
  async openInEditor(): Promise<void> {
    const failure = await electron.shell.openPath(this.path);
    if (failure) throw new Error(failure);
  }
}

function about(): About {
  const { app, ipcRenderer } = electron;
  if (app) {
    ElectronStore.initRenderer();
    return { folder: app.getPath("userData"), version: app.getVersion() };
  }
  const answer = ipcRenderer ? ipcRenderer.sendSync(CHANNEL) : {};
  if (answer) return answer;
  throw new Error("Electron Store: You need to call `.initRenderer()` from the main process.");
}
