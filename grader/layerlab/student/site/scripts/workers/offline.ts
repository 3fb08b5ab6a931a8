/**
 * The service worker, which keeps the whole site for use offline.
 *
 * An asset's name holds a digest of its content, so a kept one is always right. Pages come from
 * the network if it answers. A new release takes over only when the old one's tabs are closed,
 * since they may still ask for its assets.
 */

export {};

declare const self: ServiceWorkerGlobalScope;
/** Put in by the build. */
declare const RELEASE: { digest: string; pages: string[]; assets: string[] };

const PATIENCE_MS = 3000;
const PREFIX = `layerlab ${self.registration.scope} `;
const CACHE = PREFIX + RELEASE.digest;

async function keep(): Promise<void> {
  const cache = await caches.open(CACHE);
  await Promise.all([
    cache.addAll(RELEASE.pages.map((page) => new Request(page, { cache: "no-cache" }))),
    ...RELEASE.assets.map(async (asset) => {
      const kept = await caches.match(asset);
      await (kept ? cache.put(asset, kept) : cache.add(asset));
    }),
  ]);
}

async function takeOver(): Promise<void> {
  const older = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all([...older.map((name) => caches.delete(name)), self.clients.claim()]);
}

async function page(request: Request): Promise<Response> {
  // Some hosts redirect NAME.html to NAME.
  const path = new URL(request.url).pathname.replace(/\/$/, "/index").replace(/\.html$/, "");
  const kept = await caches.match(`${path}.html`, { cacheName: CACHE });
  const fresh = fetch(request, { cache: "no-cache" });
  if (!kept) return fresh;
  const late = new Promise<null>((resolve) => setTimeout(resolve, PATIENCE_MS, null));
  const response = await Promise.race([fresh.catch(() => null), late]);
  // A browser refuses to navigate to a kept response that came through a redirect.
  return response && response.status < 500 ? response : new Response(kept.body, kept);
}

async function asset(request: Request): Promise<Response> {
  return (await caches.match(request, { ignoreVary: true })) ?? fetch(request);
}

self.addEventListener("install", (event) => event.waitUntil(keep()));
self.addEventListener("activate", (event) => event.waitUntil(takeOver()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.mode === "navigate") event.respondWith(page(request));
  else if (request.url.startsWith(`${self.registration.scope}assets/`)) {
    event.respondWith(asset(request));
  }
});
