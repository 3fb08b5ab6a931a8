/** The student's files: the given text until they change it, and then theirs. */

import type { GivenFile } from "./course";
import type { Files } from "./protocol";
import { type Problem, probe, readRecord, write } from "./storage";

export class Work {
  /** Texts that storage refused. They outrank whatever it holds. */
  private readonly unsaved = new Map<string, string>();
  private askedToPersist = false;
  problem: Problem | null = probe();

  constructor(readonly given: GivenFile[]) {}

  text(file: GivenFile): string {
    return this.unsaved.get(file.path) ?? this.stored(file)?.text ?? file.text;
  }

  files(): Files {
    const own = this.given.filter((file) => file.editable);
    return Object.fromEntries(own.map((file) => [file.path, this.text(file)]));
  }

  get hasUnsaved(): boolean {
    return this.unsaved.size > 0;
  }

  /** Whether the starter code has changed since the student began on it. */
  isOutdated(file: GivenFile): boolean {
    return (this.stored(file)?.starter ?? file.digest) !== file.digest;
  }

  acceptStarter(file: GivenFile): void {
    write(`file:${file.path}`, { text: this.text(file), starter: file.digest });
  }

  save(file: GivenFile, text: string): void {
    // An untouched file is not stored, so that a new release brings its new starter code.
    const starter = this.stored(file)?.starter ?? file.digest;
    const problem = write(`file:${file.path}`, text === file.text ? null : { text, starter });
    if (problem) this.unsaved.set(file.path, text);
    else this.unsaved.delete(file.path);
    if (problem || !this.hasUnsaved) this.problem = problem;
    if (!this.askedToPersist) navigator.storage?.persist?.().catch(() => {});
    this.askedToPersist = true;
  }

  private stored(file: GivenFile): { text: string; starter?: string } | null {
    const { text, starter } = readRecord<string>(`file:${file.path}`);
    return file.editable && typeof text === "string" ? { text, starter } : null;
  }
}
