import type { Json } from "../protocol/index.ts";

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
export async function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms);
  });
  try {
    return await Promise.race([promise, expiry]);
  } finally {
    clearTimeout(timer);
  }
}
