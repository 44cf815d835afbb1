// What bundlers load for `statekeep/dotenv`, through the `module` condition.

import "../bundled.mjs";

import * as dotenv from "./dotenv.js";

export const { config, configDotenv, parse, populate } = dotenv;
export default { config, configDotenv, parse, populate };
