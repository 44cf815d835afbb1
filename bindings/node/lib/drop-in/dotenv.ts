/**
 * A drop-in for `dotenv`. It reads by statekeep's grammar, and warns of each line that it skips or
 * that may not mean what its writer thought.
 */

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

import { emitWarning, parseEnv } from "../app";
import type { Warning } from "../results";

export interface DotenvParseOutput {
  [name: string]: string;
}

export interface DotenvPopulateInput {
  [name: string]: string | undefined;
}

export type DotenvPopulateOutput = DotenvPopulateInput;

export interface DotenvParseOptions {
  /** Has no effect, as there is one parser. */
  fast?: boolean;
}

export interface DotenvPopulateOptions {
  /** Prints which keys were set already. */
  debug?: boolean;
  /** Replaces variables that are set already. */
  override?: boolean;
}

export interface DotenvConfigOptions extends DotenvParseOptions, DotenvPopulateOptions {
  /** The default is `.env`. Of several files the first wins, or with `override` the last. */
  path?: string | URL | (string | URL)[];
  /** The default is UTF-8, or UTF-16 where the file starts with its byte order mark. */
  encoding?: string;
  /** Gives no warnings. */
  quiet?: boolean;
  /** Takes the variables, in place of `process.env`. */
  processEnv?: DotenvPopulateInput;
}

export interface DotenvConfigOutput {
  /** Why a file could not be read. The other files still count. */
  error?: Error & { code: string };
  parsed?: DotenvParseOutput;
}

/** dotenv leaves references to dotenv-expand, so they are no mistake. */
const EXPECTED = /^(not.expanded|bare.reference)$/;

/** Reads `.env` files into `process.env`. */
export function config(options?: DotenvConfigOptions): DotenvConfigOutput {
  const setting = (name: string) =>
    process.env[`DOTENV_${name}`] ?? process.env[`DOTENV_CONFIG_${name}`];
  const flag = (name: string) => !/^(|false|0|no|off)$/i.test(setting(name) ?? "");
  const {
    path = setting("PATH"),
    encoding = setting("ENCODING"),
    override = flag("OVERRIDE"),
    debug = flag("DEBUG"),
    quiet = flag("QUIET"),
    processEnv,
  } = options ?? {};
  const result: DotenvConfigOutput = { parsed: {} };
  for (const given of [path || resolve(".env")].flat()) {
    const file =
      typeof given === "string" && given[0] === "~" ? join(homedir(), given.slice(1)) : given;
    try {
      const warn = (it: Warning) => quiet || emitWarning({ ...it, path: String(file) });
      populate(result.parsed!, read(decode(readFileSync(file), encoding), warn), { override });
    } catch (error) {
      result.error = error as DotenvConfigOutput["error"];
      if (debug) console.log(`[dotenv] ${result.error!.message}`);
    }
  }
  populate(processEnv ?? process.env, result.parsed!, { override, debug });
  return result;
}

export const configDotenv = config;

/** The keys and values of one file's content, in its order. */
export function parse<T extends DotenvParseOutput = DotenvParseOutput>(
  source: string | Buffer,
  options?: DotenvParseOptions,
): T;
export function parse(source: string | Buffer): DotenvParseOutput {
  return read(Buffer.isBuffer(source) ? decode(source) : source.toString(), emitWarning);
}

/** Copies `parsed` into `target`, and gives what it set. */
export function populate(
  target: DotenvPopulateInput,
  parsed: DotenvPopulateInput,
  { override, debug }: DotenvPopulateOptions = {},
): DotenvPopulateOutput {
  if ([target, parsed].some((it) => typeof it !== "object" || it === null)) {
    const message =
      "OBJECT_REQUIRED: Please check the processEnv argument being passed to populate";
    throw Object.assign(new Error(message), { code: "OBJECT_REQUIRED" });
  }
  const set = Object.entries(parsed).filter(([key]) => {
    if (!Object.hasOwn(target, key)) return true;
    if (debug)
      console.log(`[dotenv] ${key} is set already, and ${override ? "is replaced" : "stays"}`);
    return override;
  });
  for (const [key, value] of set) target[key] = value;
  return Object.fromEntries(set);
}

export default { config, configDotenv, parse, populate };

function decode(bytes: Buffer, encoding?: string): string {
  const isWide = bytes[0] === 0xff && bytes[1] === 0xfe;
  return bytes.toString((encoding || (isWide ? "utf16le" : "utf8")) as BufferEncoding);
}

function read(text: string, warn: (warning: Warning) => void): DotenvParseOutput {
  const values = parseEnv(text, { onWarning: (it) => EXPECTED.test(it.code) || warn(it) });
  // dotenv-expand depends on the file's order, and `values` is sorted.
  const starts = text.matchAll(/^\s*(?:export\s+)?([\w.-]+)\s*[=:]/gm);
  const keys = new Set([...[...starts].map(([, key]) => key!), ...Object.keys(values)]);
  return Object.fromEntries(
    [...keys].flatMap((key) => (Object.hasOwn(values, key) ? [[key, values[key]!]] : [])),
  );
}
