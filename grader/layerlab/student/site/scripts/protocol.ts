/** What the page and Python say to each other. The other end is ../actions.py. */

export type Status = "passed" | "wrong" | "error" | "timeout" | "not_started" | "skipped";

/** A suspect line. `code.slice(start, end)` is the doubtful part of its trimmed text. */
export interface Mark {
  path: string;
  line: number;
  code: string;
  start: number;
  end: number;
  reason: string;
}

export interface Verdict {
  name: string;
  status: Status;
  score: number;
  maxScore: number;
  html: string;
  marks: Mark[];
}

/** Texts by path. */
export type Files = Record<string, string>;

/** For each action: what it takes besides the assignment and its files, and what it gives. */
export interface Actions {
  check: { takes: { tasks: string[]; locate?: boolean }; gives: null };
  hint: {
    takes: { task: string; given: Record<string, number> };
    gives: { html: string; aspect: string; count: number };
  };
  picture: { takes: { task: string }; gives: { html: string } };
  hand_in: { takes: object; gives: { base64: string; notes: string[] } };
  load: { takes: { name: string; base64: string }; gives: { files: Files; notes: string[] } };
}

export interface Request {
  action: keyof Actions;
  assignment: string;
  files: Files;
  arguments: object;
  /** The steps that cost an earlier try its worker, so that this one leaves them out. */
  lost: Record<string, "timeout" | "crash">;
}

/** Told while a request is under way. */
export type News =
  | { type: "verdicts"; verdicts: Verdict[]; notes: string[] }
  | { type: "training"; html: string }
  | { type: "activity"; text: string };

export type FromWorker =
  | News
  | { type: "loading"; share: number }
  | { type: "ready" }
  | { type: "step"; step: string; seconds: number }
  | { type: "rest" }
  | { type: "done"; reply: unknown; bloated: boolean }
  | { type: "refused"; message: string }
  | { type: "crashed"; message: string };

export interface Download {
  url: string;
  size: number;
}

/** Where the worker's parts are. */
export interface Runtime {
  worker: Download;
  glue: Download;
  interpreter: Download;
  library: Download;
  numpy: Download;
  course: Download;
  data: Download;
}

export type ToWorker =
  { type: "start"; runtime: Runtime } | { type: "request"; request: Request; needsData: boolean };
