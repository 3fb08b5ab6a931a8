/** Check, Hint and Picture. */

import { attempt, showActivity } from "./activity";
import type { Assignment, Step } from "./course";
import { byId } from "./dom";
import type { Editor } from "./editor";
import { showPane } from "./navigation";
import * as panel from "./panel";
import { hasPassed, record } from "./progress";
import type { News, Verdict } from "./protocol";
import type { Python } from "./python";
import { readRecord, write } from "./storage";
import type { Work } from "./work";

export class Checking {
  /** For when storage is blocked. */
  private readonly hintsGiven = new Map<string, Record<string, number>>();

  constructor(
    private readonly assignment: Assignment,
    private readonly work: Work,
    private readonly editor: Editor,
    private readonly python: Python,
  ) {}

  /** One step, or else every task that is quick. */
  async check(step?: Step): Promise<void> {
    showPane("code");
    const { name, steps } = this.assignment;
    if ((step ? [step] : steps).every((one) => one.runs === "at home")) {
      panel.showAtHome(name, step?.name ?? "");
      return;
    }
    const trains = step?.runs === "on request";
    let verdicts: Verdict[] = [];
    const onNews = (news: News) => {
      if (news.type === "activity") showActivity(news.text);
      else if (news.type === "training") panel.showHtml(news.html);
      else {
        verdicts = news.verdicts;
        this.show(verdicts, news.notes);
      }
    };
    const onward = () => {
      this.editor.focus();
      showPane("lesson");
    };
    const run = async () => {
      this.editor.mark([]);
      const tasks = step ? [step.name] : [];
      await this.python.ask("check", this.work.files(), { tasks }, { onNews, needsData: trains });
      if (!step) return;
      if (verdicts[0]?.status === "skipped") panel.showAtHome(name, step.name);
      if (verdicts[0]?.status === "passed") panel.offerNext(this.after(step), onward);
    };
    await attempt(trains ? "Training" : "Checking", run, trains);
  }

  async hint(step: Step): Promise<void> {
    const key = `hints:${this.assignment.name}:${step.name}`;
    await attempt("Choosing a hint", async () => {
      const given = { ...this.hintsGiven.get(key), ...readRecord<number>(key) };
      const help = await this.python.ask("hint", this.work.files(), { task: step.name, given });
      if (help.aspect) given[help.aspect] = help.count;
      if (write(key, given)) this.hintsGiven.set(key, given);
      panel.showHtml(help.html);
      const newest = byId("feedback").querySelector(".hints li:last-child");
      newest?.scrollIntoView({ block: "nearest" });
      panel.announce((newest ?? byId("feedback")).textContent ?? "");
    });
  }

  async picture(step: Step): Promise<void> {
    const onNews = (news: News) => news.type === "training" && panel.showHtml(news.html);
    const draw = async () => {
      const [files, takes] = [this.work.files(), { task: step.name }];
      const { html } = await this.python.ask("picture", files, takes, { onNews, needsData: true });
      panel.showPictures(step.name, html);
    };
    await attempt("Drawing", draw, step.runs === "on request");
  }

  private show(verdicts: Verdict[], notes: string[]): void {
    const marks = verdicts.flatMap((verdict) => verdict.marks);
    record(this.assignment.name, verdicts);
    panel.showVerdicts(verdicts, notes, (mark) => this.editor.reveal(mark, true));
    this.editor.mark(marks);
    if (marks[0] && verdicts.length === 1) this.editor.reveal(marks[0]);
  }

  /** The next step that has not passed, going round to the first. */
  private after(step: Step): Step | undefined {
    const { name, steps } = this.assignment;
    const place = steps.indexOf(step);
    const earlier = steps.slice(0, place).filter((one) => one.points > 0);
    return [...steps.slice(place + 1), ...earlier].find(
      (one) => one.runs !== "at home" && !hasPassed(name, one.name),
    );
  }
}
