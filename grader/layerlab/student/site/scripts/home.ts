/** The home page: progress over the course, and the way to the next task. */

import { all, byId } from "./dom";
import { keepOffline } from "./offline";
import { showProgress } from "./progress";
import { watch } from "./storage";

function refresh(): void {
  showProgress();
  const tasks = all<HTMLAnchorElement>(".syllabus [data-task]");
  const passed = tasks.filter((task) => task.dataset.status === "passed");
  const latest = tasks.findLast((task) => task.dataset.status !== "not_started");
  byId("passed").textContent = String(passed.length);
  byId("standing").hidden = !latest;
  if (!latest) return;
  const open = tasks.filter((task) => !passed.includes(task) && task.dataset.runs === "always");
  const begun = tasks.findIndex((task) => task.closest("article") === latest.closest("article"));
  const next = open.find((task) => tasks.indexOf(task) >= begun) ?? open[0];
  const start = byId<HTMLAnchorElement>("start");
  start.href = next?.href ?? "#syllabus";
  start.textContent = next ? `Continue with ${next.dataset.task}` : "Look over your work";
}

refresh();
watch(refresh);
keepOffline();
