/** The panel below the editor, where verdicts, hints and training appear. */

import type { Step } from "./course";
import { all, byId, make, points } from "./dom";
import type { Mark, Verdict } from "./protocol";

const panel = byId("feedback");

/** Only for HTML from Python's templates, which escape whatever a student wrote. */
function rendered(html: string): HTMLElement {
  return make("div", { innerHTML: html });
}

export function showNodes(...nodes: Node[]): void {
  panel.replaceChildren(...nodes);
  panel.classList.remove("stale");
}

export function showHtml(html: string): void {
  showNodes(rendered(html));
}

export function showText(...paragraphs: string[]): void {
  showNodes(...paragraphs.map((text) => make("p", { className: "remark" }, text)));
}

/** Above whatever the same request has shown so far. */
export function addText(text: string): void {
  if (panel.classList.contains("stale")) showNodes();
  panel.prepend(make("p", { className: "remark" }, text));
  panel.scrollTop = 0;
}

/** What is shown belongs to an earlier request. */
export function fade(): void {
  panel.classList.add("stale");
  panel.scrollTop = 0;
}

export function showPictures(task: string, html: string): void {
  panel.classList.remove("stale");
  byId("picture-title").textContent = `What your ${task} does`;
  byId("gallery").replaceChildren(rendered(html));
  // A task's name may be the id of something in the page.
  for (const section of all("section[id]", byId("gallery"))) section.removeAttribute("id");
  byId<HTMLDialogElement>("picture-dialog").showModal();
}

/** For those who cannot see the panel change. */
export function announce(text: string): void {
  byId("announcement").textContent = text;
}

export function showAtHome(assignment: string, task: string): void {
  const note = byId<HTMLTemplateElement>("at-home").content.cloneNode(true) as DocumentFragment;
  for (const slot of all(".task-name", note)) slot.textContent = task;
  for (const slot of all(".command", note))
    slot.textContent = `layerlab check ${assignment} ${task}`;
  showNodes(note);
}

function card(verdict: Verdict, goTo: (mark: Mark) => void): HTMLElement {
  const element = rendered(verdict.html);
  for (const mark of verdict.marks.slice(0, 1)) {
    const link = make("button", { className: "link", onclick: () => goTo(mark) });
    link.textContent = `Go to line ${mark.line}`;
    element.querySelector(".ll-score")?.before(link);
  }
  for (const printed of all<HTMLDetailsElement>("details", element)) printed.open = true;
  return element;
}

export function showVerdicts(verdicts: Verdict[], notes: string[], goTo: (mark: Mark) => void) {
  const sum = (key: "score" | "maxScore") => points(verdicts.reduce((n, v) => n + v[key], 0));
  const total = `${sum("score")} of ${sum("maxScore")} points`;
  // What needs mending comes first, where it is seen without scrolling.
  const needsWork = (verdict: Verdict) => ["wrong", "error", "timeout"].includes(verdict.status);
  const ordered = [...verdicts.filter(needsWork), ...verdicts.filter((one) => !needsWork(one))];
  showNodes(
    ...(verdicts.length > 1 ? [make("p", { className: "total" }, total)] : []),
    ...notes.map((note) => make("p", { className: "remark" }, `Note: ${note}`)),
    ...ordered.map((verdict) => card(verdict, goTo)),
  );
  const failing = verdicts.filter(needsWork).map((verdict) => verdict.name);
  announce(failing.length ? `${total}. To mend: ${failing.join(", ")}.` : `${total}.`);
}

export function offerNext(next: Step | undefined, onclick: () => void): void {
  const link = next
    ? make(
        "a",
        { className: "button onward", href: `#${next.name}`, onclick },
        `Next: ${next.name} →`,
      )
    : make("p", { className: "remark" }, "Every task that runs here passes. Download your work.");
  panel.append(link);
}
