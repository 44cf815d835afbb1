// conf's JSON Schemas, which Ajv checks and fills with defaults.

/* eslint-disable @typescript-eslint/no-require-imports -- an app without a schema never loads Ajv */

import type { Options } from "ajv";

import { usage } from "../errors";
import { holdsStandardSchema } from "../standard-schema";

export const VIOLATION = "Config schema violation:";

/** Gives a function that fills a value's defaults in, and throws if it does not fit. */
export function compile(properties: unknown, root: object | undefined, options?: Options) {
  if (properties && typeof properties !== "object") {
    throw new TypeError("The `schema` option must be an object.");
  }
  if (holdsStandardSchema([properties, root])) {
    const hint = "convert it, as with z.toJSONSchema, or give it to statekeep's own `open`";
    throw usage("statekeep/conf takes JSON Schemas only, as conf does", hint);
  }
  const { Ajv2020 } = require("ajv/dist/2020") as typeof import("ajv/dist/2020");
  const { default: addFormats } = require("ajv-formats") as typeof import("ajv-formats");
  const ajv = addFormats(new Ajv2020({ allErrors: true, useDefaults: true, ...options }));
  const fits = ajv.compile({ ...root, type: "object", properties });
  return (value: unknown): void => {
    if (fits(value)) return;
    const faults = fits.errors!.map((it) => `\`${it.instancePath.slice(1)}\` ${it.message ?? ""}`);
    throw new Error(`${VIOLATION} ${faults.join("; ")}`);
  };
}
