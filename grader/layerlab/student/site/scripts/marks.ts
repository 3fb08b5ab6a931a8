/** Suspect lines in the editor. A mark goes when its line is edited. */

import { type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import { make } from "./dom";
import type { Mark } from "./protocol";

export const setMarks = StateEffect.define<Mark[]>();

class Reason extends WidgetType {
  constructor(private readonly text: string) {
    super();
  }

  eq(other: Reason): boolean {
    return other.text === this.text;
  }

  toDOM(): HTMLElement {
    return make("div", { className: "suspect-reason" }, this.text);
  }
}

/** Whether the line still says what was checked. */
export function applies(mark: Mark, text: Text): boolean {
  return mark.line <= text.lines && text.line(mark.line).text.trim() === mark.code;
}

function decorations(mark: Mark, text: Text): Range<Decoration>[] {
  const line = text.line(mark.line);
  const code = line.from + line.text.indexOf(mark.code);
  const ranges = [Decoration.line({ class: "suspect-line" }).range(line.from)];
  // Python counts characters, and JavaScript their halves.
  const offset = (count: number) => code + [...mark.code].slice(0, count).join("").length;
  if (offset(mark.end) > offset(mark.start)) {
    const part = Decoration.mark({ class: "suspect-part" });
    ranges.push(part.range(offset(mark.start), offset(mark.end)));
  }
  if (mark.reason) {
    const widget = new Reason(mark.reason);
    ranges.push(Decoration.widget({ widget, block: true, side: 1 }).range(line.to));
  }
  return ranges;
}

export const marks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(shown, change) {
    const text = change.newDoc;
    for (const effect of change.effects) {
      if (!effect.is(setMarks)) continue;
      const current = effect.value.filter((mark) => applies(mark, text));
      return Decoration.set(
        current.flatMap((mark) => decorations(mark, text)),
        true,
      );
    }
    if (!change.docChanged) return shown;
    const before = change.startState.doc;
    const untouched = (position: number) => {
      const line = before.lineAt(position);
      return !change.changes.touchesRange(line.from, line.to);
    };
    return shown.update({ filter: untouched }).map(change.changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
