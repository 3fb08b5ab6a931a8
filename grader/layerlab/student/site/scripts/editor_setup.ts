/** How CodeMirror behaves for each kind of file. Its colours are in ../styles/editor.css. */

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import {
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tagHighlighter, tags } from "@lezer/highlight";
import type { GivenFile } from "./course";
import { marks } from "./marks";
import { hangingIndents } from "./wrapping";

const classes = tagHighlighter([
  { tag: [tags.keyword, tags.bool, tags.null], class: "code-keyword" },
  { tag: tags.string, class: "code-string" },
  { tag: tags.number, class: "code-number" },
  { tag: tags.comment, class: "code-comment" },
  { tag: tags.operator, class: "code-operator" },
  { tag: tags.definition(tags.className), class: "code-class" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], class: "code-call" },
  { tag: tags.function(tags.definition(tags.variableName)), class: "code-call" },
]);

const forCode = [
  python(),
  syntaxHighlighting(classes),
  indentUnit.of("    "),
  indentOnInput(),
  hangingIndents,
  bracketMatching(),
  closeBrackets(),
  autocompletion({ activateOnTyping: false, icons: false }),
  highlightSelectionMatches(),
  keymap.of([...closeBracketsKeymap, indentWithTab]),
];

export function extensionsFor(file: GivenFile): Extension {
  const isCode = file.path.endsWith(".py");
  // The page has its own use for Ctrl-Enter.
  const keys = defaultKeymap.filter((binding) => binding.key !== "Mod-Enter");
  return [
    isCode ? forCode : [],
    marks,
    lineNumbers(),
    history(),
    drawSelection(),
    highlightSpecialChars(),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    keymap.of([...keys, ...historyKeymap, ...searchKeymap]),
    EditorView.lineWrapping,
    EditorView.darkTheme.of(true),
    EditorState.readOnly.of(!file.editable),
    EditorView.contentAttributes.of({
      "aria-label": `${file.path}. Press Escape and then Tab to leave the editor.`,
      spellcheck: String(!isCode),
    }),
  ];
}
