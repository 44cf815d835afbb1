// An ESM bundle has no `require`, which this package needs for Node's modules and for its addon.
// esbuild looks for a global one, so that is provided while the package loads.

import { createRequire } from "node:module";

// In a CommonJS bundle, `import.meta` is empty.
const isLent = Boolean(import.meta.url) && !("require" in globalThis);
if (isLent) Reflect.set(globalThis, "require", createRequire(import.meta.url));

export function withdrawRequire(): void {
  if (isLent) Reflect.deleteProperty(globalThis, "require");
}
