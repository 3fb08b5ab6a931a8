/** Fetching the worker's parts, and saying how far that has come. */

import type { Download } from "../protocol";

export async function download(part: Download, received?: (bytes: number) => void): Promise<Blob> {
  const response = await fetch(part.url);
  if (!response.ok || !response.body) {
    throw new Error(`${part.url} could not be fetched (${response.status}).`);
  }
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      received?.(chunk.length);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).blob();
}

/** Downloads `parts` side by side. `progress` is told each further hundredth of their bytes. */
export function downloader(parts: Download[], progress: (share: number) => void) {
  const total = parts.reduce((sum, part) => sum + part.size, 0);
  let received = 0;
  let told = 0;
  return (part: Download) =>
    download(part, (bytes) => {
      received += bytes;
      const percent = Math.floor((100 * received) / total);
      if (percent > told) progress(percent / 100);
      told = percent;
    });
}
