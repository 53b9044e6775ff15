import type { Call } from "../call.ts";
import { errorName, errorText } from "../error-codes.ts";
import { nativeAddress } from "../glue/glue.ts";
import { type Calls, serve } from "./served.ts";

/** Callers keep these pointers for good. */
const strings = new Map<string, Buffer>();

function cString(text: string): number {
  const bytes = strings.get(text) ?? Buffer.from(`${text}\0`);
  strings.set(text, bytes);
  return nativeAddress(bytes);
}

function peek({ runtime, thread }: Call): number {
  runtime.warnings.asked(thread);
  return thread.lastError;
}

export const ERROR_CALLS: Calls = {
  cudaGetErrorName: serve("int", (_, code) => cString(errorName(code))),
  cudaGetErrorString: serve("int", (_, code) => cString(errorText(code))),
  cudaPeekAtLastError: serve("", peek),
  cudaGetLastError: serve("", (call) => {
    const code = peek(call);
    // A fault that has ruined the process is never cleared.
    if (!call.runtime.session.ledger?.poison) call.thread.lastError = 0;
    return code;
  }),
};
