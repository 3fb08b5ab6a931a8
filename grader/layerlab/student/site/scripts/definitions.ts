/** Finding tasks in a file by its top-level lines, which works even while it does not parse. */

import type { Text } from "@codemirror/state";

const DEFINITION = /^(?:class|def)\s+(\w+)|^(\w+)\s*=/;
const TOP_LEVEL = /^[\w@]/;
const PLACEHOLDER = /^\s+raise NotImplementedError\s*$/;

function defined(line: string): string | undefined {
  const match = DEFINITION.exec(line);
  return match?.[1] ?? match?.[2];
}

/** Where a definition starts, and its first placeholder if it still has one. */
export function findDefinition(text: Text, name: string) {
  for (let first = text.lines; first >= 1; first--) {
    if (defined(text.line(first).text) !== name) continue;
    const start = text.line(first).from;
    for (let number = first + 1; number <= text.lines; number++) {
      const line = text.line(number);
      if (TOP_LEVEL.test(line.text)) break;
      if (PLACEHOLDER.test(line.text)) {
        return {
          start,
          placeholder: { anchor: line.from + line.text.search(/\S/), head: line.to },
        };
      }
    }
    return { start, placeholder: null };
  }
  return null;
}

/** The name of the top-level definition that a position is in. */
export function definitionAt(text: Text, position: number): string | undefined {
  for (let number = text.lineAt(position).number; number >= 1; number--) {
    if (TOP_LEVEL.test(text.line(number).text)) return defined(text.line(number).text);
  }
  return undefined;
}
