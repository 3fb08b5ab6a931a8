/**
 * The page's side of the worker: starting it, and replacing it when it hangs or dies.
 *
 * The worker announces each step that runs the student's code. If one outlasts its limit although
 * Python was interrupted, or ends Python, a new worker is given the same request without it.
 */

import type { Actions, Files, FromWorker, News, Request, Runtime, ToWorker } from "./protocol";

const GRACE_SECONDS = 2;
const MOST_LOSSES = 20;
/** How long a new request waits for the one before, since a new worker takes as long. */
const PATIENCE_MS = 3000;

export type State =
  { phase: "loading"; share: number } | { phase: "ready" } | { phase: "failed"; message: string };

/** The request was stopped, or gave way to a later one. */
export class Stopped extends Error {}

interface Job {
  request: Request;
  needsData: boolean;
  onNews: (news: News) => void;
  resolve: (reply: never) => void;
  reject: (error: Error) => void;
}

export class Python {
  private worker: Worker | null = null;
  private ready = false;
  private running: Job | null = null;
  private waiting: Job | null = null;
  private step: string | null = null;
  private stepTimer = 0;
  private patienceTimer = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly assignment: string,
    private readonly onState: (state: State) => void,
  ) {
    this.restart();
  }

  /** Any earlier request is stopped. */
  ask<Action extends keyof Actions>(
    action: Action,
    files: Files,
    takes: Actions[Action]["takes"],
    { onNews = (_: News) => {}, needsData = false } = {},
  ): Promise<Actions[Action]["gives"]> {
    const request = { action, assignment: this.assignment, files, arguments: takes, lost: {} };
    return new Promise((resolve, reject) => {
      this.abandon(new Stopped());
      this.waiting = { request, needsData, onNews, resolve, reject };
      if (!this.worker) this.restart();
      if (this.running) this.patienceTimer ||= setTimeout(() => this.restart(), PATIENCE_MS);
      this.advance();
    });
  }

  stop(): void {
    this.abandon(new Stopped());
    if (this.running) this.restart();
  }

  private abandon(reason: Error): void {
    if (this.running) this.running.onNews = () => {};
    this.running?.reject(reason);
    this.waiting?.reject(reason);
    this.waiting = null;
  }

  private advance(): void {
    if (!this.ready || this.running || !this.waiting) return;
    this.running = this.waiting;
    this.waiting = null;
    this.send({
      type: "request",
      request: this.running.request,
      needsData: this.running.needsData,
    });
  }

  private send(message: ToWorker): void {
    this.worker?.postMessage(message);
  }

  private finish(): void {
    clearTimeout(this.stepTimer);
    clearTimeout(this.patienceTimer);
    this.patienceTimer = 0;
    this.running = this.step = null;
  }

  private end(): void {
    this.finish();
    this.worker?.terminate();
    this.worker = null;
    this.ready = false;
  }

  private restart(): void {
    this.end();
    const worker = new Worker(this.runtime.worker.url, { type: "module" });
    worker.onmessage = ({ data }) => worker === this.worker && this.receive(data);
    worker.onerror = ({ message }) => worker === this.worker && this.lose("crash", message);
    this.worker = worker;
    this.onState({ phase: "loading", share: 0 });
    this.send({ type: "start", runtime: this.runtime });
  }

  private lose(kind: "timeout" | "crash", message = "Its files could not be fetched."): void {
    const job = this.running;
    if (job && this.step && Object.keys(job.request.lost).length < MOST_LOSSES) {
      job.request.lost[this.step] = kind;
      this.waiting ??= job;
      this.restart();
      return;
    }
    this.abandon(new Error(`Python is not running. Try again, or reload the page. (${message})`));
    this.end();
    this.onState({ phase: "failed", message });
  }

  private receive(message: FromWorker): void {
    switch (message.type) {
      case "loading":
        this.onState({ phase: "loading", share: message.share });
        break;
      case "ready":
        this.ready = true;
        this.onState({ phase: "ready" });
        break;
      case "step": {
        clearTimeout(this.stepTimer);
        this.step = message.step;
        const hung = () => this.lose("timeout", "Too much of the code never ends.");
        this.stepTimer = setTimeout(hung, 1000 * (message.seconds + GRACE_SECONDS));
        break;
      }
      case "rest":
        clearTimeout(this.stepTimer);
        this.step = null;
        break;
      case "crashed":
        this.lose("crash", message.message);
        break;
      case "refused":
        this.running?.reject(new Error(message.message));
        this.finish();
        break;
      case "done":
        this.running?.resolve(message.reply as never);
        if (message.bloated) this.restart();
        else this.finish();
        break;
      default:
        this.running?.onNews(message);
    }
    this.advance();
  }
}
