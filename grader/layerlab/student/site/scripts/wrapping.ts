/** Long lines of code wrap, and go on further in than they began, so indentation stays plain. */

import { countColumn, RangeSetBuilder } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

const FURTHER = 2;

function indents(view: EditorView): DecorationSet {
  const { doc, tabSize } = view.state;
  const lines = new RangeSetBuilder<Decoration>();
  for (let position = view.viewport.from; position <= view.viewport.to; ) {
    const line = doc.lineAt(position);
    const indent = countColumn(line.text, tabSize, Math.max(0, line.text.search(/\S/)));
    const attributes = { style: `--hanging: ${indent + FURTHER}ch` };
    lines.add(line.from, line.from, Decoration.line({ attributes }));
    position = line.to + 1;
  }
  return lines.finish();
}

export const hangingIndents = EditorView.decorations.of(indents);
