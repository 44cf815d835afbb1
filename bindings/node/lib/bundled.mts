// What bundlers load, through the `module` condition.

import { withdrawRequire } from "./global-require.mjs";

export * from "./index.js";

withdrawRequire();
