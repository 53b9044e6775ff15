import type { Json } from "../protocol/index.ts";
import { KernelLostError } from "./errors.ts";

/** Takes the IOPub messages that a request causes, also those that come after its reply. */
export type OutputListener = (type: string, content: Json) => void;

/** A running Jupyter kernel, on this machine or on a server. */
export interface KernelClient {
  /** From the reply to `kernel_info_request`. */
  readonly languageInfo: Json;
  /** Resolves with the reply once all its output has come. Rejects with a `KernelLostError`. */
  execute(request: ExecuteContent, metadata: Json, listener: OutputListener): Promise<Json>;
  interrupt(): void;
  /** Resolves when the kernel has ended. Never rejects. */
  shutdown(): Promise<void>;
}

export interface ExecuteContent {
  code: string;
  silent: boolean;
  store_history: boolean;
  allow_stdin: false;
  stop_on_error: false;
}

/** Nobody is there to answer a `prompt()`, and no request is ever queued behind a failing one. */
export function executeContent(code: string, silent: boolean = false): ExecuteContent {
  return { code, silent, store_history: !silent, allow_stdin: false, stop_on_error: false };
}

/** The promise's value, or undefined if that takes longer than `ms`. */
export function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms);
  });
  return Promise.race([promise, expiry]).finally(() => clearTimeout(timer));
}

const START_MS = 120_000;

/** Waits for a new kernel's reply to `kernel_info_request`. One that gives none is shut down. `who` names it. */
export async function greeted(
  kernel: KernelClient,
  who: string,
  reply: Promise<{ language_info?: unknown }>,
): Promise<Json> {
  try {
    const info = await within(START_MS, reply);
    if (!info) throw new KernelLostError(`${who} did not answer within ${START_MS / 1000} s.`);
    return { ...(info.language_info as Json) };
  } catch (error) {
    await kernel.shutdown();
    throw error;
  }
}
