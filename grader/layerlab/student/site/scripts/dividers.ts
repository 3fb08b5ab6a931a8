/** Dividers that the pointer or the arrow keys move. Each sets a percentage for the styles. */

import { all } from "./dom";
import { read, write } from "./storage";

const ARROWS: Record<string, number> = { ArrowLeft: -4, ArrowUp: -4, ArrowRight: 4, ArrowDown: 4 };

function enable(divider: HTMLElement, parent: HTMLElement): void {
  const key = `layout:${divider.id}`;
  const move = (percent: number) => {
    const kept = Math.round(10 * Math.min(80, Math.max(20, percent))) / 10;
    parent.style.setProperty(`--${divider.id}`, `${kept}%`);
    divider.ariaValueNow = String(kept);
    write(key, kept);
  };
  const stored = read(key);
  if (typeof stored === "number") move(stored);
  divider.onpointerdown = (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    const box = parent.getBoundingClientRect();
    const isUpright = divider.ariaOrientation === "vertical";
    move(100 * (isUpright ? (clientX - box.left) / box.width : (clientY - box.top) / box.height));
  };
  divider.onkeydown = (event) => {
    const change = ARROWS[event.key];
    if (change) move(Number(divider.ariaValueNow) + change);
  };
}

export function enableDividers(): void {
  for (const divider of all(".divider")) enable(divider, divider.parentElement as HTMLElement);
}
