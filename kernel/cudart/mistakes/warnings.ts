import type { Call, HostThread } from "../call.ts";
import type { Site } from "../code/sites.ts";
import { ERROR_CODES, errorName } from "../error-codes.ts";
import type { Refusal } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";

const MOST_WARNINGS = 20;

export interface FailedLaunch {
  kernel: string;
  site: Site;
  refusal: Refusal;
}

/** Tells the user of mistakes that do not stop the code, each of them once. */
export class Warnings {
  readonly #runtime: Runtime;
  readonly #said = new Set<string>();
  readonly #unasked = new Set<HostThread>();
  #count = 0;
  #muted = false;
  #execution: unknown;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Says `text`, unless something has been said under `key` during this cell or this program. */
  notice(key: string, text: () => string): void {
    const { execution, hooks } = this.#runtime.session;
    if (execution !== this.#execution) {
      this.#execution = execution;
      this.#said.clear();
      this.#count = 0;
    }
    if (this.#muted || this.#said.has(key)) return;
    this.#said.add(key);
    if (++this.#count <= MOST_WARNINGS) hooks.notice(text());
    else if (this.#count === MOST_WARNINGS + 1)
      hooks.notice("There were more warnings, which are not shown.");
  }

  muted(step: () => void): void {
    this.#muted = true;
    this.#runtime.session.unwind.protect(step, () => {
      this.#muted = false;
    });
  }

  warn(key: string, lines: () => string[]): void {
    this.notice(key, () => `Warning: ${lines().join("\n  ")}`);
  }

  failed(call: Call, refusal: Refusal): void {
    const { thread, site, kernel } = call;
    // The earlier error is overwritten, so the thread can no longer ask for it.
    this.#explainLaunch(thread, false);
    if (refusal.problem === "") return;
    if (kernel && site.isLaunch) {
      thread.failedLaunch = { kernel, site, refusal };
      this.#unasked.add(thread);
    } else this.#explain(kernel ? `${call.name} of \`${kernel}\`${site.at}` : call.origin, site, refusal);
  }

  /** For an operation that reached the driver after its call had returned. */
  failedLater(site: Site, refusal: Refusal): void {
    this.#explain(`the work that was queued${site.at}`, site, refusal);
  }

  /** The thread has looked at its last error. */
  asked(thread: HostThread): void {
    this.#explainLaunch(thread, true);
  }

  /** The program has ended, or the library's function has returned. */
  flush(): void {
    for (const thread of this.#unasked) this.#explainLaunch(thread, false);
  }

  #explain(what: string, site: Site, { code, problem, advice }: Refusal): void {
    // Once the process is ruined or a capture is spoiled, every call fails alike.
    const isEcho = this.#runtime.session.ledger?.poison || code === ERROR_CODES.StreamCaptureInvalidated;
    this.warn(isEcho ? `${code}` : `${what} ${code}`, () => [
      `${what} failed with ${errorName(code)}: ${problem}.`,
      ...site.quote,
      ...advice,
    ]);
  }

  #explainLaunch(thread: HostThread, asked: boolean): void {
    if (!thread.failedLaunch) return;
    const { kernel, site, refusal } = thread.failedLaunch;
    const what = `the launch of \`${kernel}\`${site.at}`;
    thread.failedLaunch = undefined;
    this.#unasked.delete(thread);
    if (asked) {
      this.#explain(what, site, refusal);
      return;
    }
    this.warn(`${what} ${refusal.code}`, () => [
      `${what} failed, and the ${site.object?.library ? "library" : "program"} never asked: ${refusal.problem}.`,
      ...site.quote,
      ...refusal.advice,
      `A launch returns nothing. cudaGetLastError() after it gives ${errorName(refusal.code)}.`,
    ]);
  }
}
