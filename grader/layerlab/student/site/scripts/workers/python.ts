/** The Web Worker that holds Python, and hands each request to ../../actions.py. */

import { loadPyodide, type PyodideAPI } from "pyodide";
import type { FromWorker, Request, Runtime, ToWorker } from "../protocol";
import { download, downloader } from "./downloads";
import { Alarm, MemoryLimit } from "./limits";

const alarm = new Alarm();
const memory = new MemoryLimit();
let python: { pyodide: PyodideAPI; runtime: Runtime; answer: (request: string) => string };
let hasData = false;

function tell(message: FromWorker): void {
  postMessage(message);
}

/** `Host` in ../../runner.py. */
const host = {
  tell: (news: string) => tell(JSON.parse(news)),
  limit_memory: (megabytes: number) => memory.allow(megabytes),
  begin(step: string, seconds: number) {
    tell({ type: "step", step, seconds });
    alarm.set(seconds);
  },
  end() {
    alarm.set(Infinity);
    tell({ type: "rest" });
  },
};

async function unpack(pyodide: PyodideAPI, archive: Blob): Promise<void> {
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  pyodide.unpackArchive(await archive.arrayBuffer(), "zip", { extractDir });
}

/** Pyodide fetches these two itself. Ours is compressed, since many file hosts would not do it. */
function serveToPyodide(interpreter: Blob, library: Blob): void {
  const realFetch = fetch.bind(self);
  self.fetch = async (input, options) => {
    if (String(input).endsWith("/python_stdlib.zip")) return new Response(library);
    if (!String(input).endsWith("/pyodide.asm.wasm")) return realFetch(input, options);
    const code = interpreter.stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(code, { headers: { "Content-Type": "application/wasm" } });
  };
}

async function start(runtime: Runtime): Promise<void> {
  const parts = [runtime.interpreter, runtime.library, runtime.numpy, runtime.course] as const;
  const get = downloader([...parts], (share) => tell({ type: "loading", share }));
  const [glue, interpreter, library, numpy, course] = await Promise.all([
    import(runtime.glue.url),
    get(runtime.interpreter),
    get(runtime.library),
    get(runtime.numpy),
    get(runtime.course),
  ]);
  serveToPyodide(interpreter, library);
  const pyodide = await loadPyodide({
    indexURL: new URL(".", runtime.glue.url).href,
    createPyodideModule: glue.default,
    lockFileContents: PYODIDE_LOCK,
    jsglobals: Object.create(null),
    env: { PYTHONHASHSEED: "0", PYTHONDONTWRITEBYTECODE: "1" },
  });
  await unpack(pyodide, numpy);
  await unpack(pyodide, course);
  pyodide.pyimport("layerlab.student.site.clock").count_native_seconds();
  const answer = pyodide.pyimport("layerlab.student.site.actions").start(host);
  pyodide.setInterruptBuffer(alarm as unknown as Int32Array);
  python = { pyodide, runtime, answer };
  tell({ type: "ready" });
}

async function respond(request: Request, needsData: boolean): Promise<void> {
  if (needsData && !hasData) {
    await unpack(python.pyodide, await download(python.runtime.data));
    hasData = true;
  }
  const outcome = JSON.parse(python.answer(JSON.stringify(request)));
  tell({ ...outcome, bloated: memory.bloated });
}

/** The head of Pyodide's list of packages, with none of them: the build puts it in. */
declare const PYODIDE_LOCK: string;

function crashed(error: Error): void {
  tell({ type: "crashed", message: String(error?.message ?? error) });
}

// Where Pyodide cannot start, in an old browser for instance, it may never answer.
self.onunhandledrejection = ({ reason }) => python || crashed(reason);

self.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  const work = data.type === "start" ? start(data.runtime) : respond(data.request, data.needsData);
  work.catch(crashed);
};
