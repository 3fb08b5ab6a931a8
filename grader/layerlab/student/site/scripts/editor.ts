/** One editor for all of an assignment's files, each with its own cursor and history. */

import { isolateHistory } from "@codemirror/commands";
import { EditorState, type TransactionSpec } from "@codemirror/state";
import { EditorView, type ViewUpdate } from "@codemirror/view";
import type { GivenFile, Step } from "./course";
import { definitionAt, findDefinition } from "./definitions";
import { all, byId } from "./dom";
import { extensionsFor } from "./editor_setup";
import { applies, setMarks } from "./marks";
import type { Mark } from "./protocol";
import { watch } from "./storage";
import type { Work } from "./work";

export class Editor {
  private readonly states = new Map<GivenFile, EditorState>();
  private readonly view = new EditorView({ parent: byId("editor") });
  readonly own: GivenFile;
  file: GivenFile;
  /** A file was changed, or another was opened. */
  onChange = () => {};
  /** The student has moved the cursor into this definition of the assignment's own module. */
  onEnter = (_name: string) => {};

  constructor(private readonly work: Work) {
    this.own = this.file = work.given[0] as GivenFile;
    const listener = EditorView.updateListener.of((update) => this.updated(update));
    for (const file of work.given) {
      const extensions = [extensionsFor(file), listener];
      this.states.set(file, EditorState.create({ doc: work.text(file), extensions }));
    }
    this.view.setState(this.states.get(this.file) as EditorState);
    for (const tab of all("[data-path]")) tab.onclick = () => this.open(tab.dataset.path ?? "");
    watch(() => {
      for (const file of work.given) this.show(file, work.text(file));
    });
  }

  open(path: string): void {
    const file = this.work.given.find((candidate) => candidate.path === path);
    if (!file || file === this.file) return;
    this.states.set(this.file, this.view.state);
    this.view.setState(this.state(file));
    this.file = file;
    const cursor = this.view.state.selection.main.head;
    this.view.dispatch({ effects: EditorView.scrollIntoView(cursor, { y: "center" }) });
    for (const tab of all("[data-path]")) tab.ariaPressed = String(tab.dataset.path === path);
    this.onChange();
  }

  focus(): void {
    this.view.focus();
  }

  /** Replace a file's text and save it, in one step that can be undone. */
  replace(file: GivenFile, text: string): void {
    this.show(file, text.replace(/\r\n?/g, "\n"));
    this.work.save(file, this.state(file).doc.toString());
    this.onChange();
  }

  defines(step: Step): boolean {
    return findDefinition(this.state(this.own).doc, step.name) !== null;
  }

  /** Show a task's definition, with its first placeholder selected. */
  jumpTo(step: Step): void {
    this.open(this.own.path);
    const found = findDefinition(this.view.state.doc, step.name);
    if (!found) return;
    const { start, placeholder } = found;
    const { doc } = this.view.state;
    const lines = doc.lineAt(placeholder?.head ?? start).number - doc.lineAt(start).number;
    const fits = (lines + 3) * this.view.defaultLineHeight < this.view.dom.clientHeight;
    const effects =
      placeholder && !fits
        ? EditorView.scrollIntoView(placeholder.anchor, { y: "center" })
        : EditorView.scrollIntoView(start, { y: "start", yMargin: 16 });
    this.view.dispatch({ selection: placeholder ?? { anchor: start }, effects });
  }

  mark(marks: Mark[]): void {
    for (const file of this.work.given) {
      this.apply(file, { effects: setMarks.of(marks.filter((mark) => mark.path === file.path)) });
    }
  }

  /** Scroll to a suspect line of the open file or, with `select`, go to it wherever it is. */
  reveal(mark: Mark, select = false): void {
    if (select) this.open(mark.path);
    const { doc } = this.view.state;
    if (mark.path !== this.file.path || !applies(mark, doc)) return;
    const line = doc.line(mark.line);
    const effects = EditorView.scrollIntoView(line.from, { yMargin: 70 });
    this.view.dispatch({ effects, selection: select ? { anchor: line.to } : undefined });
    if (select) this.focus();
  }

  private state(file: GivenFile): EditorState {
    return file === this.file ? this.view.state : (this.states.get(file) as EditorState);
  }

  private apply(file: GivenFile, change: TransactionSpec): void {
    if (file === this.file) this.view.dispatch(change);
    else this.states.set(file, this.state(file).update(change).state);
  }

  /** Only the part that differs is replaced, so the cursor stays where it is. */
  private show(file: GivenFile, text: string): void {
    const old = this.state(file).doc.toString();
    if (old === text) return;
    const most = Math.min(old.length, text.length);
    let [head, tail] = [0, 0];
    while (head < most && old[head] === text[head]) head++;
    while (head + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    const insert = text.slice(head, text.length - tail);
    const changes = { from: head, to: old.length - tail, insert };
    this.apply(file, { changes, annotations: isolateHistory.of("full"), userEvent: "stored" });
  }

  private updated(update: ViewUpdate): void {
    const did = (event: string) => update.transactions.some((one) => one.isUserEvent(event));
    if (update.docChanged && !did("stored")) this.work.save(this.file, update.state.doc.toString());
    if (update.docChanged) this.onChange();
    // Where a paste or a long selection happens to end says nothing of the task in hand.
    const cursor = update.state.selection.main;
    if (this.file === this.own && cursor.empty && (did("select") || did("input.type"))) {
      const name = definitionAt(update.state.doc, cursor.head);
      if (name) this.onEnter(name);
    }
  }
}
