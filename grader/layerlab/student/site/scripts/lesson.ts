/** An assignment's page: its parts, and the buttons and keys that drive them. */

import { showState } from "./activity";
import { Checking } from "./checking";
import { readAssignment } from "./course";
import { enableDividers } from "./dividers";
import { all, byId } from "./dom";
import { Editor } from "./editor";
import { Navigation, showPane } from "./navigation";
import { showNotices } from "./notices";
import { keepOffline } from "./offline";
import { showProgress } from "./progress";
import { Python } from "./python";
import { watch } from "./storage";
import { Transfer } from "./transfer";
import { Work } from "./work";

const assignment = readAssignment();
const python = new Python(assignment.runtime, assignment.name, (state) => {
  showState(state);
  // Not before, or the two would fetch the same files side by side.
  if (state.phase === "ready") keepOffline();
});
const work = new Work(assignment.files);
const editor = new Editor(work);
const navigation = new Navigation(assignment, editor);
const checking = new Checking(assignment, work, editor, python);
const transfer = new Transfer(assignment, work, editor, python);

function refresh(): void {
  const { step } = navigation;
  byId("check-name").textContent = step.runs === "on request" ? "Train" : `Check ${step.name}`;
  byId("picture").hidden = step.runs === "at home";
  showNotices(work, editor, step);
}

const clicks: Record<string, () => void> = {
  check: () => checking.check(navigation.step),
  "check-all": () => checking.check(),
  hint: () => checking.hint(navigation.step),
  picture: () => checking.picture(navigation.step),
  stop: () => python.stop(),
  "download-zip": () => transfer.downloadZip(),
  "download-file": () => transfer.downloadFile(),
  rescue: () => transfer.downloadFile(),
  load: () => byId("chosen-file").click(),
  reset: () => transfer.reset(),
  skip: () => {
    showPane("code");
    editor.focus();
  },
};
for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
for (const button of all("[data-checks]")) {
  button.onclick = () => checking.check(navigation.named(button.dataset.checks ?? ""));
}
byId("menu").onclick = () => byId("menu").hidePopover();

const chooser = byId<HTMLInputElement>("chosen-file");
chooser.onchange = () => {
  const [file] = chooser.files ?? [];
  if (file) transfer.load(file);
  chooser.value = "";
};

addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
  // Saving needs no key, and the browser's own would save the page.
  if (event.key === "s" || event.key === "Enter") event.preventDefault();
  if (event.key === "Enter") byId(event.shiftKey ? "check-all" : "check").click();
});
addEventListener("beforeunload", (event) => work.hasUnsaved && event.preventDefault());

if (/Mac|iPhone|iPad/.test(navigator.userAgent)) {
  for (const key of all("kbd.control")) key.textContent = "⌘";
}
editor.onChange = navigation.onStep = refresh;
enableDividers();
navigation.follow();
showProgress();
watch(showProgress);
