"use strict";
// Only a page of rows is ever in the document, so a class of thousands stays quick.
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rounded = (value) => String(Math.round(value * 100) / 100);
const legend = JSON.parse(byId("legend").textContent);
const collator = new Intl.Collator(undefined, { numeric: true });
const students = JSON.parse(byId("rows").textContent)
  .map(([id, name, also, score, band, review, adjusted, reason, tasks]) => ({
    id, name, score, band, review, adjusted, reason,
    words: plain(`${id} ${name} ${also}`),
    cells: tasks.map((cell) => cell && { score: cell[0], status: legend.statuses[cell[1]], mistake: cell[2] }),
  }))
  .sort((a, b) => collator.compare(a.name, b.name));

const filters = {
  all: () => true,
  review: (student) => student.review,
  adjusted: (student) => student.adjusted,
  failing: (student) => student.cells.some((cell) => cell && !["passed", "skipped"].includes(cell.status)),
  zero: (student) => student.score === 0,
};
const view = { column: 0, descending: false, page: 0, chosen: filters.all };
const headings = [...document.querySelectorAll("thead th")];

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function shade(cell) {
  if (cell.status === "passed") return "full";
  if (cell.status === "not started" || cell.status === "skipped") return "blank";
  if (cell.score > 0) return "part";
  return cell.status === "wrong" ? "none" : "broken";
}

function drawRow(student) {
  const row = document.createElement("tr");
  const href = `feedback/${encodeURIComponent(student.id.toWellFormed?.() ?? student.id)}.html`;
  const graded = student.score !== null;
  const head = add(row, "th", { scope: "row", title: `${student.name}\n${student.reason}`.trim() });
  if (student.review) head.append("⚑ ");
  add(head, graded ? "a" : "span", { href, textContent: student.name });
  if (student.name !== student.id) add(head, "span", { className: "quiet", textContent: ` ${student.id}` });
  const total = graded ? rounded(student.score) + (student.adjusted ? "*" : "") : "?";
  add(row, "td", { className: "total", textContent: total, title: student.reason });
  legend.tasks.forEach(([task, maximum], index) => {
    const cell = student.cells[index];
    const box = add(row, "td", { className: cell ? shade(cell) : "blank" });
    if (!cell) return;
    const cause = legend.mistakes[cell.mistake]?.[1] ?? "";
    const title = `${task}: ${cell.status}, ${cell.score} of ${rounded(maximum)}\n${cause}`.trim();
    add(box, "a", { href, title, tabIndex: -1, textContent: shade(cell) === "blank" ? "·" : cell.score });
  });
  return row;
}

function draw(page = 0) {
  const words = plain(byId("search").value).split(/\s+/);
  const shown = students
    .filter(filters[byId("show").value])
    .filter(view.chosen)
    .filter((student) => words.every((word) => student.words.includes(word)));
  const value = (student) => (view.column === 1 ? student.score : student.cells[view.column - 2]?.score) ?? -1;
  if (view.column > 0) shown.sort((a, b) => value(a) - value(b));
  if (view.descending) shown.reverse();

  view.page = page;
  const start = page * PAGE;
  const end = Math.min(start + PAGE, shown.length);
  document.querySelector("tbody").replaceChildren(...shown.slice(start, end).map(drawRow));
  document.querySelector(".scroll").scrollTop = 0;
  byId("count").textContent = shown.length ? `${start + 1} to ${end} of ${shown.length}` : "No student matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = end === shown.length;
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[view.column].setAttribute("aria-sort", view.descending ? "descending" : "ascending");
}

function choose(label, filter) {
  view.chosen = filter;
  Object.assign(byId("chosen"), { hidden: !label, textContent: `${label} ✕` });
  if (label) {
    byId("search").value = "";
    byId("show").value = "all";
  }
  draw();
  byId("students").scrollIntoView();
}

headings.forEach((heading, column) => {
  heading.onclick = () => {
    view.descending = view.column === column && !view.descending;
    view.column = column;
    draw();
  };
});
for (const button of document.querySelectorAll("[data-band]")) {
  button.onclick = () => choose(button.dataset.label, (student) => student.band === Number(button.dataset.band));
}
for (const button of document.querySelectorAll("[data-mistake]")) {
  const index = Number(button.dataset.mistake);
  const made = (student) => student.cells.some((cell) => cell?.mistake === index);
  button.onclick = () => choose(legend.mistakes[index].join(": "), made);
}
byId("chosen").onclick = () => choose("", filters.all);
byId("search").oninput = byId("show").onchange = () => draw();
byId("previous").onclick = () => draw(view.page - 1);
byId("next").onclick = () => draw(view.page + 1);
draw();
