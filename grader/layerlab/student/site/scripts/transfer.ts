/** Work leaving the page, coming back, and being reset. */

import { attempt } from "./activity";
import type { Assignment } from "./course";
import { confirm } from "./dialog";
import { make } from "./dom";
import type { Editor } from "./editor";
import { showPane } from "./navigation";
import { showText } from "./panel";
import { forget } from "./progress";
import type { Files } from "./protocol";
import type { Python } from "./python";
import type { Work } from "./work";

/** As for a submission: see grading/intake/files.py. */
const LARGEST_MB = 50;

function offer(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

export class Transfer {
  constructor(
    private readonly assignment: Assignment,
    private readonly work: Work,
    private readonly editor: Editor,
    private readonly python: Python,
  ) {}

  async downloadZip(): Promise<void> {
    showPane("code");
    await attempt("Packing", async () => {
      const { base64, notes } = await this.python.ask("hand_in", this.work.files(), {});
      const name = `${this.assignment.name}.zip`;
      offer(
        name,
        Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)),
      );
      showText(`${name} is in your downloads. Nothing was sent: hand it in yourself.`, ...notes);
    });
  }

  /** This needs neither Python nor storage. */
  downloadFile(): void {
    const { file } = this.editor;
    offer(file.path.split("/").at(-1) ?? "", this.work.text(file));
  }

  async load(file: File): Promise<void> {
    showPane("code");
    await attempt("Reading", async () => {
      if (file.size > LARGEST_MB * 2 ** 20) {
        throw new Error(`${file.name} is too large: the limit is ${LARGEST_MB} MB.`);
      }
      const takes = { name: file.name, base64: await base64Of(file) };
      const { files, notes } = await this.python.ask("load", {}, takes);
      showText(await this.take(files, file.name), ...notes);
    });
  }

  async reset(): Promise<void> {
    const { file } = this.editor;
    const warning =
      "The starter text takes the place of yours. Undo brings yours back, until you leave this page.";
    if (await confirm(`Reset ${file.path}?`, "Reset", make("p", {}, warning))) {
      this.editor.replace(file, file.text);
      if (file === this.editor.own) forget(this.assignment.name);
    }
  }

  /** A zip may hold an older copy of an earlier assignment, so each file is a choice. */
  private async take(files: Files, source: string): Promise<string> {
    const choices = this.work.given
      .filter((file) => file.editable && (files[file.path] ?? null) !== null)
      .filter((file) => files[file.path] !== this.work.text(file))
      .map((file) => ({ file, box: make("input", { type: "checkbox", checked: true }) }));
    if (!choices.length) return `${source} holds just what is here already.`;
    const labels = choices.map(({ file, box }) => {
      const loss = this.work.text(file) === file.text ? "" : ", in place of your work here";
      return make("label", {}, box, make("span", {}, make("code", {}, file.path), loss));
    });
    const agreed = await confirm(`Load from ${source}?`, "Load", ...labels);
    const chosen = choices.filter(({ box }) => agreed && box.checked).map(({ file }) => file);
    for (const file of chosen) this.editor.replace(file, files[file.path] ?? "");
    return `Loaded ${chosen.map((file) => file.path).join(", ") || "nothing"}.`;
  }
}
