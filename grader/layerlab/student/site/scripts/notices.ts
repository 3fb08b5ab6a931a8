/** What the student must know about their files: unsaved, outdated, or lacking a task. */

import type { Step } from "./course";
import { confirm } from "./dialog";
import { byId, make } from "./dom";
import type { Editor } from "./editor";
import type { Work } from "./work";

export function showNotices(work: Work, editor: Editor, step: Step): void {
  const { file, own } = editor;
  byId("storage-notice").hidden = !work.problem;
  byId("storage-problem").textContent = work.problem;
  byId("saved").textContent = file.editable ? savedWords(work, editor) : "Read only";
  byId<HTMLButtonElement>("reset").disabled = !file.editable;

  byId("outdated-notice").hidden = !work.isOutdated(file);
  byId("see-starter").onclick = async () => {
    const starter = make("pre", { tabIndex: 0 }, file.text);
    if (await confirm(`The new ${file.path}`, "Keep mine", starter)) work.acceptStarter(file);
    editor.onChange();
  };

  byId("missing-notice").hidden = file !== own || !step.starter || editor.defines(step);
  byId("missing-name").textContent = step.name;
  byId("add-starter").onclick = () => {
    editor.replace(own, `${work.text(own).trimEnd()}\n\n\n${step.starter}\n`);
    editor.jumpTo(step);
  };
}

function savedWords(work: Work, { file }: Editor): string {
  if (work.problem) return "Not saved";
  return work.text(file) === file.text ? "" : "Saved";
}
