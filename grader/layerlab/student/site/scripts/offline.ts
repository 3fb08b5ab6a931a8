/** Asking the browser to keep the site, and saying when it has. */

import { root } from "./course";
import { all } from "./dom";

export async function keepOffline(): Promise<void> {
  try {
    await navigator.serviceWorker.register(new URL("offline.js", root));
    await navigator.serviceWorker.ready;
    for (const note of all(".when-offline-ready")) note.hidden = false;
  } catch {
    // Over plain http, or with storage blocked, the site still works while there is a network.
  }
}
