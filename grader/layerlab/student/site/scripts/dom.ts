/** Small helpers for the document. Strings given to them are always text, never markup. */

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found as T;
}

export function all<T extends Element = HTMLElement>(selector: string, root?: ParentNode): T[] {
  return [...(root ?? document).querySelectorAll<T>(selector)];
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A score as people write it: 2, 1.5, 0.25. */
export function points(value: number): string {
  return String(Number(value.toFixed(2)));
}
