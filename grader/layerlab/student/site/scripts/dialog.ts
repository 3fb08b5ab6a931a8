/** Asking before anything is replaced. */

import { byId } from "./dom";

export function confirm(title: string, verb: string, ...body: Node[]): Promise<boolean> {
  const dialog = byId<HTMLDialogElement>("question");
  byId("question-title").textContent = title;
  byId("question-body").replaceChildren(...body);
  byId("question-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
