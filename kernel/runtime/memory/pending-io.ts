// Node gives the operating system the address of a typed array, and detaching the array does not take that back.

import { inspect } from "node:util";

interface Request {
  promise?: Promise<unknown>;
}

/** `process.getActiveResourcesInfo()` gives only their names, which cannot tell one request from the next. */
function activeRequests(): Request[] {
  return (process as unknown as { _getActiveRequests(): Request[] })._getActiveRequests();
}

/** A request is still listed while the code that awaited it runs. */
function hasEnded({ promise }: Request): boolean {
  return promise !== undefined && !inspect(promise, { depth: 0, customInspect: false }).includes("<pending>");
}

/** Tells whether file and socket operations that begin from now on may still use some memory. */
export class IoWatch {
  readonly #earlier = new WeakSet(activeRequests());

  /** Undefined if none is under way. Otherwise a function that says whether those have ended. */
  underWay(): (() => boolean) | undefined {
    const suspects = activeRequests().filter((request) => !this.#earlier.has(request) && !hasEnded(request));
    if (suspects.length === 0) return undefined;
    const waitingFor = new WeakSet(suspects);
    return () => !activeRequests().some((request) => waitingFor.has(request) && !hasEnded(request));
  }
}
