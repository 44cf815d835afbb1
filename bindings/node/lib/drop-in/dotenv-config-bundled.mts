// What bundlers load for `statekeep/dotenv/config`, through the `module` condition.

import { config } from "./dotenv-bundled.mjs";

config();
