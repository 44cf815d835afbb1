// What bundlers load, through the `module` condition.

import { withdrawRequire } from "./global-require.mjs";
// It needs `require` too, and may be asked for after that has been withdrawn.
import "./drop-in/dotenv.js";

export * from "./index.js";

withdrawRequire();
