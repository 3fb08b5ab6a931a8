/** The line that says what Python is doing, and the Stop button beside it. */

import { all, byId } from "./dom";
import { addText, announce, fade } from "./panel";
import { type State, Stopped } from "./python";

let state: State = { phase: "loading", share: 0 };
let doing = "";
let latest = 0;

function words(): string {
  if (state.phase === "failed") return "Python is not running";
  if (state.phase === "ready") return doing || "Python is ready";
  return state.share < 1 ? `Loading Python ${Math.round(100 * state.share)}%` : "Starting Python";
}

function refresh(): void {
  const bench = byId("bench");
  bench.dataset.python = state.phase;
  bench.dataset.busy = String(doing !== "");
  byId("activity").textContent = words();
  byId("stop").hidden = !doing;
  const bar = byId<HTMLProgressElement>("loading");
  bar.hidden = state.phase !== "loading";
  if (state.phase === "loading" && state.share < 1) bar.value = state.share;
  else bar.removeAttribute("value");
}

export function showState(now: State): void {
  state = now;
  refresh();
}

export function showActivity(text: string): void {
  doing = text;
  refresh();
}

/** Run a request, and report it if it fails. While a `long` one runs, nothing else may stop it. */
export async function attempt(text: string, work: () => Promise<void>, long = false) {
  const mine = ++latest;
  const others = long ? all<HTMLButtonElement>("button.uses-python:enabled") : [];
  for (const button of others) button.disabled = true;
  showActivity(text);
  if (long) byId("stop").focus();
  fade();
  try {
    await work();
  } catch (error) {
    const message =
      error instanceof Stopped ? "Stopped. Your code is kept." : (error as Error).message;
    if (mine === latest) {
      addText(message);
      announce(message);
    }
  }
  for (const button of others) button.disabled = false;
  if (mine === latest) showActivity("");
}
