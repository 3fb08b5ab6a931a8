/** What the build tells a page about the course. The other end is authoring/release/web/. */

import { byId } from "./dom";
import type { Runtime } from "./protocol";

/** A task, or an ungraded stage on the way to one. */
export interface Step {
  name: string;
  points: number;
  /** The anchor of the lesson's section that teaches it. */
  section: string;
  /** Whether it is checked with the rest, only on request, or only in a terminal. */
  runs: "always" | "on request" | "at home";
  /** Its definition in the starter code. */
  starter: string;
}

export interface GivenFile {
  path: string;
  text: string;
  digest: string;
  editable: boolean;
}

export interface Assignment {
  name: string;
  steps: Step[];
  /** The assignment's own module first. */
  files: GivenFile[];
  runtime: Runtime;
}

/** The site's own address, whatever path it is served under. Scripts are in its assets/. */
export const root = new URL("..", import.meta.url);

export function readAssignment(): Assignment {
  const assignment: Assignment = JSON.parse(byId("assignment").textContent ?? "");
  for (const part of Object.values(assignment.runtime)) part.url = new URL(part.url, root).href;
  return assignment;
}
