// Searching and scanning many logs.

import type { StoreChannel } from "./channel";
import type { Where } from "./log";
import { AsyncRecords, openInTurn, type Pager, records } from "./reader";
import { conditions, type Fields, known } from "./request";

export interface DetailsOptions {
  /** Only the logs that match, such as `chats/*`. */
  glob?: string;
  /** Cuts each record down to these paths, nested as they were, before it crosses into Node. */
  select?: readonly string[];
  /** Stops after so many. */
  limit?: number;
}

export interface ScanOptions extends DetailsOptions {
  where?: Where;
}

export interface SearchOptions extends ScanOptions {
  /** Takes the text as a regular expression, in the syntax of Rust's `regex`. */
  regex?: boolean;
  caseSensitive?: boolean;
}

export interface Abortable {
  /** Ends the reading with the signal's reason. */
  signal?: AbortSignal;
}

export const DETAILS = ["glob", "select", "limit"] as const;
const OPTIONS = {
  "search.scan": [...DETAILS, "where"],
  "search.text": [...DETAILS, "where", "regex", "caseSensitive"],
} as const;
const PAGERS: Record<Method, Pager> = {
  "search.scan": ["search.next_runs", {}, { shown: scanned }],
  "search.text": ["search.next_page", {}],
};

type Method = keyof typeof OPTIONS;

export function hits<T>(
  channel: StoreChannel,
  method: Method,
  options?: SearchOptions & Abortable,
  text?: string,
): AsyncIterableIterator<T> {
  const { signal, ...rest } = known(options, ...OPTIONS[method], "signal");
  return new AsyncRecords(
    channel,
    PAGERS[method],
    openInTurn(channel, method, fields(rest, text)),
    signal,
  );
}

export function hitsSync<T>(
  channel: StoreChannel,
  method: Method,
  options?: SearchOptions,
  text?: string,
): IterableIterator<T> {
  const id = channel.read<number>(method, fields(known(options, ...OPTIONS[method]), text));
  return records(channel, PAGERS[method], id);
}

/** Each run is a log's name, and then some of its records. */
function scanned(runs: unknown[]): unknown[] {
  const all = [];
  for (const run of runs as unknown[][]) {
    for (let at = 1; at < run.length; at++) all.push({ log: run[0], record: run[at] });
  }
  return all;
}

function fields({ where, ...rest }: SearchOptions, text?: string): Fields {
  return { text, where: conditions(where), ...rest };
}
