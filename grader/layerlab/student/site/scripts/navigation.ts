/** The task in hand. The address, the list of tasks, the lesson and the editor all follow it. */

import type { Assignment, Step } from "./course";
import { all, byId } from "./dom";
import type { Editor } from "./editor";

export class Navigation {
  step: Step;
  onStep = () => {};

  constructor(
    private readonly assignment: Assignment,
    private readonly editor: Editor,
  ) {
    this.step = assignment.steps[0] as Step;
    addEventListener("hashchange", () => this.follow());
    for (const link of all<HTMLAnchorElement>(".steps a")) {
      link.addEventListener("click", () => link.hash === location.hash && this.follow());
    }
    for (const button of all("button[data-pane]")) {
      button.onclick = () => showPane(button.dataset.pane === "code" ? "code" : "lesson");
    }
    editor.onEnter = (name) => {
      const step = this.named(name);
      if (!step || step === this.step) return;
      history.replaceState(null, "", `#${step.name}`);
      this.follow(false);
    };
  }

  named(name: string): Step | undefined {
    return this.assignment.steps.find((step) => step.name === name);
  }

  /** Show what the address names: a task, a stage, or any heading of the lesson. */
  follow(jump = true): void {
    const name = location.hash.slice(1);
    const step = this.assignment.steps.find((one) =>
      [one.name, encodeURI(one.name)].includes(name),
    );
    const sections = all(".lesson > section");
    const target = heading(name) ?? heading(step?.section ?? "");
    const section = sections.find((one) => one.contains(target)) ?? (sections[0] as HTMLElement);
    for (const one of sections) one.hidden = one !== section;
    if (section.contains(target) && target !== section.firstElementChild) target?.scrollIntoView();
    else byId("reading").scrollTop = 0;
    for (const link of all<HTMLAnchorElement>(".steps a")) {
      const isCurrent = link.hash.slice(1) === (step ? name : section.dataset.anchor);
      link.ariaCurrent = isCurrent ? "step" : null;
      if (isCurrent) link.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    this.step = step ?? this.step;
    if (jump && section.dataset.opens) this.editor.open(section.dataset.opens);
    else if (jump) this.editor.jumpTo(this.step);
    this.onStep();
  }
}

/** The prefix keeps a task called `load` or `reset` apart from the button. */
function heading(anchor: string): HTMLElement | null {
  return document.getElementById(`on-${anchor}`);
}

/** On a narrow screen, only one of the two is seen. */
export function showPane(pane: "lesson" | "code"): void {
  document.body.dataset.pane = pane;
  for (const button of all("button[data-pane]")) {
    button.ariaPressed = String(button.dataset.pane === pane);
  }
}
