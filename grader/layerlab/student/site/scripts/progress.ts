/** How each task fared when it was last checked, and how that is shown on any page. */

import { all, points } from "./dom";
import type { Status, Verdict } from "./protocol";
import { readRecord, write } from "./storage";

/** `share` of the points, since a new release may change what a task is worth. */
type Standing = { status: Status; share: number };

const WORDS: Partial<Record<Status, string>> = {
  passed: "passed",
  wrong: "wrong",
  error: "error",
  timeout: "out of time",
};

/** What could not be stored still counts while the page is open. */
const unstored = new Map<string, Record<string, Standing>>();

function standings(assignment: string): Record<string, Standing> {
  return unstored.get(assignment) ?? readRecord<Standing>(`progress:${assignment}`);
}

function store(assignment: string, known: Record<string, Standing>): void {
  if (write(`progress:${assignment}`, known)) unstored.set(assignment, known);
  else unstored.delete(assignment);
  showProgress();
}

export function record(assignment: string, verdicts: Verdict[]): void {
  const known = standings(assignment);
  for (const { name, status, score, maxScore } of verdicts) {
    if (status !== "skipped") known[name] = { status, share: maxScore ? score / maxScore : 0 };
  }
  store(assignment, known);
}

export function forget(assignment: string): void {
  store(assignment, {});
}

export function hasPassed(assignment: string, task: string): boolean {
  return standings(assignment)[task]?.status === "passed";
}

/** Mark every `[data-task]`, and add up the points of each `[data-assignment]`. */
export function showProgress(): void {
  for (const group of all("[data-assignment]")) {
    const known = standings(group.dataset.assignment ?? "");
    let earned = 0;
    for (const task of all("[data-task]", group)) {
      const standing = known[task.dataset.task ?? ""];
      task.dataset.status = standing?.status ?? "not_started";
      earned += (standing?.share ?? 0) * Number(task.dataset.points ?? 0);
      for (const words of all(".status-words", task)) {
        words.textContent = WORDS[standing?.status ?? "not_started"] ?? "";
      }
    }
    for (const total of all(".earned", group)) total.textContent = points(earned);
    for (const meter of all<HTMLProgressElement>("progress.points", group)) meter.value = earned;
  }
}
