// The part of Electron that `electron-store.mts` uses. Which members exist depends on the process.

declare module "electron" {
  const electron: {
    app?: { getPath(name: "userData"): string; getVersion(): string };
    ipcMain?: { on(channel: string, listener: (event: { returnValue: unknown }) => void): void };
    ipcRenderer?: { sendSync(channel: string): unknown };
    shell: { openPath(path: string): Promise<string> };
  };
  export default electron;
}
