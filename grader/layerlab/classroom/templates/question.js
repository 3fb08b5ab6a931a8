"use strict";
const byId = (id) => document.getElementById(id);
const { assignment, question } = document.querySelector("main").dataset;
const answers = [...document.querySelectorAll("article")].map((card) => ({
  card,
  ...card.dataset,
  points: card.querySelector("[name=points]"),
  comment: card.querySelector("[name=comment]"),
}));
const open = answers.filter((answer) => answer.points);
const shown = () => open.filter((answer) => !answer.card.hidden);
const marked = () => shown().filter((answer) => answer.points.value !== "");

// What was typed outlives a closed tab, where the browser allows that for a file.
const draftKey = (answer) => JSON.stringify([location.pathname, answer.student, answer.version]);
function withDrafts(use) {
  try {
    use(localStorage);
  } catch {
    onbeforeunload = () => (marked().length ? true : undefined);
  }
}
function keep(answer) {
  withDrafts((drafts) => drafts.setItem(draftKey(answer), JSON.stringify([answer.points.value, answer.comment.value])));
  count();
}
function count() {
  byId("count").textContent = `${marked().length} of ${shown().length} marked here.`;
}
function filter() {
  const marker = byId("marker").value;
  for (const answer of answers) {
    answer.card.hidden = (marker !== "" && answer.marker !== marker) || (byId("open").checked && !answer.points);
  }
  count();
}
function offerComments() {
  const used = new Set(open.map((answer) => answer.comment.value).filter(Boolean));
  byId("comments").replaceChildren(...[...used].map((text) => new Option(text)));
}

function save() {
  const wrong = shown().find((answer) => !answer.points.checkValidity());
  if (wrong) return wrong.points.reportValidity();
  const cell = (text) => `"${text.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const rows = marked().map((answer) => {
    const points = String(Math.round(answer.points.valueAsNumber * 100) / 100);
    return [answer.student, question, points, answer.comment.value, answer.marker, answer.version].map(cell).join(",");
  });
  const text = ["\ufeffstudent,question,points,comment,marker,version", ...rows, ""].join("\r\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  // With the time in its name, it cannot replace an earlier file, whose marks it may lack.
  const now = new Date().toISOString().slice(0, 19).replaceAll(":", "");
  link.download = `${[assignment, "question", question, byId("marker").value, now].filter(Boolean).join("-")}.csv`;
  link.click();
}

for (const answer of open) {
  withDrafts((drafts) => {
    [answer.points.value, answer.comment.value] = JSON.parse(drafts.getItem(draftKey(answer))) ?? ["", ""];
  });
  answer.card.oninput = () => keep(answer);
  answer.comment.onchange = offerComments;
  answer.card.onkeydown = (event) => {
    const next = event.key === "Enter" && shown()[shown().indexOf(answer) + 1];
    if (!next) return;
    next.points.focus({ preventScroll: true });
    next.card.scrollIntoView({ block: "center" });
  };
}
byId("zero").onclick = () => {
  for (const answer of shown().filter((one) => one.card.querySelector(".empty") && one.points.value === "")) {
    answer.points.value = 0;
    keep(answer);
  }
};
byId("save").onclick = save;
byId("marker").onchange = byId("open").onchange = onpageshow = filter;
offerComments();
filter();
