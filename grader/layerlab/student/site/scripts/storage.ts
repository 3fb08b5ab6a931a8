/**
 * What is kept in the browser, as JSON. localStorage is written before a keystroke's handler
 * returns, so nothing is waiting to be saved when a tab closes or crashes.
 */

import { root } from "./course";

const FORMAT = 1;
/** Two courses on one host keep their work apart. */
const PREFIX = `layerlab:${FORMAT}:${root.pathname}:`;

export type Problem = "full" | "blocked";

export function read(key: string): unknown {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? "null");
  } catch {
    return null;
  }
}

/** A stored object, or an empty one. */
export function readRecord<Value>(key: string): Record<string, Value> {
  const value = read(key);
  return typeof value === "object" && value ? (value as Record<string, Value>) : {};
}

/** Store a value, or with null forget it. Gives what went wrong, if anything. */
export function write(key: string, value: unknown): Problem | null {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return null;
  } catch (error) {
    return (error as Error).name === "QuotaExceededError" ? "full" : "blocked";
  }
}

export function probe(): Problem | null {
  return write("probe", true) ?? write("probe", null);
}

/** Call `listener` whenever another tab may have written, even while this one was frozen. */
export function watch(listener: () => void): void {
  for (const event of ["storage", "pageshow", "focus"]) addEventListener(event, listener);
}
