"use strict";
// Only a page of rows is ever in the document, so a class of thousands stays quick.
const PAGE = 100;
const KNOCK_ON = -1;
const byId = (id) => document.getElementById(id);
const rounded = (value) => String(Math.round(value * 100) / 100);
const legend = JSON.parse(byId("legend").textContent);

// Letters such as ł, ø and ß have no accent to strip, but the collator knows what they sort as.
const alike = new Intl.Collator("en", { sensitivity: "base" });
const LATIN = [..."abcdefghijklmnopqrstuvwxyz", "ae", "oe", "ss"];
const spellings = new Map([["ı", "i"], ["þ", "th"]]);
function spelt(letter) {
  if (!spellings.has(letter)) spellings.set(letter, LATIN.find((latin) => !alike.compare(letter, latin)) ?? letter);
  return spellings.get(letter);
}
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^\0-~]/gu, spelt);

const collator = new Intl.Collator(undefined, { numeric: true });
const students = JSON.parse(byId("rows").textContent)
  .map(([id, name, also, score, band, marks, reason, tasks, written]) => ({
    id, name, score, band, marks, reason, written,
    words: plain(`${id} ${name} ${also}`),
    cells: tasks.map((cell) => cell && { score: cell[0], status: legend.statuses[cell[1]], mistake: cell[2] }),
  }))
  .sort((a, b) => collator.compare(a.name, b.name));
const headings = [...document.querySelectorAll("thead th")];

// The whole view is kept in the address, so that Back, a reload and a link all restore it.
const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
let current = view();
function change(changes) {
  const kept = Object.entries({ ...current, page: "", ...changes }).filter(([, value]) => value);
  current = Object.fromEntries(kept.map(([key, value]) => [key, String(value)]));
  history.replaceState(null, "", `#${new URLSearchParams(current)}`);
  draw();
}

function fits(student) {
  const { show, band, mistake, search = "" } = current;
  const failing = student.cells.some((cell) => cell && !["passed", "skipped"].includes(cell.status));
  const kinds = { failing, zero: student.score === 0 };
  return (
    (!show || (kinds[show] ?? student.marks.includes(show))) &&
    (!band || student.band === Number(band)) &&
    (!mistake || student.cells.some((cell) => legend.mistakes[cell?.mistake]?.[0] === mistake)) &&
    plain(search).split(/\s+/).every((word) => student.words.includes(word))
  );
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function shade(cell) {
  if (cell.status === "passed") return "full";
  if (cell.status === "not started" || cell.status === "skipped") return "blank";
  if (cell.score > 0) return "part";
  return cell.status === "wrong" ? "none" : "broken";
}

function cause(cell) {
  if (cell.mistake === KNOCK_ON) return "A task that it needs is wrong.";
  return legend.mistakes[cell.mistake]?.[1] ?? "";
}

function drawRow(student) {
  const row = document.createElement("tr");
  const href = `staff/${encodeURIComponent(student.id.toWellFormed?.() ?? student.id)}.html`;
  const graded = student.score !== null;
  const sign = (mark, text) => (student.marks.includes(mark) ? text : "");
  const head = add(row, "th", { scope: "row", title: `${student.name}\n${student.reason}`.trim() });
  head.append(sign("review", "⚑ "));
  add(head, graded ? "a" : "span", { href, textContent: student.name });
  const aside = [student.name === student.id ? "" : student.id, sign("kept", "(earlier work)"), sign("pinned", "(pinned)")];
  add(head, "span", { className: "quiet", textContent: ` ${aside.join(" ")}` });
  const total = graded ? rounded(student.score) + sign("adjusted", "*") + sign("unmarked", " + ?") : "?";
  add(row, "td", { className: "total", textContent: total, title: student.reason });
  legend.tasks.forEach(([task, maximum], index) => {
    const cell = student.cells[index];
    const box = add(row, "td", { className: cell ? shade(cell) : "blank" });
    if (!cell) return;
    const title = `${task}: ${cell.status}, ${cell.score} of ${rounded(maximum)}\n${cause(cell)}`.trim();
    add(box, "a", { href, title, tabIndex: -1, textContent: shade(cell) === "blank" ? "·" : cell.score });
  });
  legend.questions.forEach(([, maximum], index) => {
    const points = student.written[index] ?? null;
    const isBlank = points === null || (!points && student.marks.includes("absent"));
    const className = isBlank ? "blank" : shade({ status: points < maximum ? "wrong" : "passed", score: points });
    add(row, "td", { className, textContent: points === null ? "?" : isBlank ? "·" : rounded(points) });
  });
  return row;
}

function draw() {
  const column = headings[current.sort] ? Number(current.sort) : 0;
  const value = (student) => [0, student.score, ...legend.tasks.map((_, i) => student.cells[i]?.score), ...student.written][column] ?? -1;
  const shown = students.filter(fits);
  if (column > 0) shown.sort((a, b) => value(a) - value(b));
  if (current.down) shown.reverse();

  const start = Number(current.page) * PAGE < shown.length ? Number(current.page) * PAGE : 0;
  const end = Math.min(start + PAGE, shown.length);
  document.querySelector("tbody").replaceChildren(...shown.slice(start, end).map(drawRow));
  document.querySelector(".scroll").scrollTop = history.state?.scrolled ?? 0;
  byId("count").textContent = shown.length ? `${start + 1} to ${end} of ${shown.length}` : "No student matches.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = end === shown.length;
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[column].setAttribute("aria-sort", current.down ? "descending" : "ascending");

  const bar = [...document.querySelectorAll("[data-band]")].find((button) => button.dataset.band === current.band);
  const label = current.mistake ?? bar?.dataset.label;
  Object.assign(byId("chosen"), { hidden: !label, textContent: `${label} ✕` });
  if (byId("search").value !== (current.search ?? "")) byId("search").value = current.search ?? "";
  byId("show").value = current.show ?? "all";
}

function followAddress() {
  current = view();
  draw();
  if (current.mistake || current.band) byId("students").scrollIntoView();
}

headings.forEach((heading, column) => {
  heading.onclick = () => change({ sort: column, down: Number(Number(current.sort ?? 0) === column && !current.down) });
});
for (const button of document.querySelectorAll("[data-band]")) {
  button.onclick = () => (location.hash = `band=${button.dataset.band}`);
}
byId("chosen").onclick = () => change({ mistake: "", band: "" });
byId("search").oninput = () => change({ search: byId("search").value });
byId("show").onchange = () => change({ show: byId("show").value.replace("all", "") });
byId("previous").onclick = () => change({ page: Number(current.page) - 1 });
byId("next").onclick = () => change({ page: Number(current.page ?? 0) + 1 });
document.querySelector("tbody").onclick = () => history.replaceState({ scrolled: document.querySelector(".scroll").scrollTop }, "");
onhashchange = followAddress;
followAddress();
