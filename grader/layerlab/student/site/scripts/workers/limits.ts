/** Limits on Python's time and memory, with no thread and no SharedArrayBuffer. */

const SIGINT = 2;
const REPEAT_MS = 50;
const PAGE_BYTES = 65536;
const MB = 1024 * 1024;

/**
 * Stands in for Pyodide's interrupt buffer, whose first entry the interpreter keeps reading.
 * Nobody else has to write to this one: it looks at the clock.
 */
export class Alarm {
  private deadline = Infinity;

  set(seconds: number): void {
    this.deadline = performance.now() + 1000 * seconds;
  }

  get 0(): number {
    if (performance.now() < this.deadline) return 0;
    this.deadline = performance.now() + REPEAT_MS;
    return SIGINT;
  }

  set 0(_cleared: number) {}
}

/** Refuses to let WebAssembly's memory grow past a limit, which Python sees as a MemoryError. */
export class MemoryLimit {
  private size = 0;
  private atRest = 0;
  private most = Infinity;

  constructor() {
    const grow = WebAssembly.Memory.prototype.grow;
    const limit = this;
    WebAssembly.Memory.prototype.grow = function (pages: number) {
      const size = this.buffer.byteLength + pages * PAGE_BYTES;
      if (size > limit.most) throw new RangeError("The memory limit is reached.");
      const before = grow.call(this, pages);
      limit.size = size;
      return before;
    };
  }

  /** Allow this much more than Python took at first, or a quarter of a small device's memory. */
  allow(megabytes: number): void {
    const gigabytes = (navigator as { deviceMemory?: number }).deviceMemory ?? Infinity;
    this.atRest ||= this.size;
    this.most = this.atRest + Math.min(megabytes, 256 * gigabytes) * MB;
  }

  /** This memory never shrinks: only a new worker gives it back. */
  get bloated(): boolean {
    return this.atRest > 0 && this.size > (this.atRest + this.most) / 2;
  }
}
