import type { CudaError } from "../driver/index.ts";
import type { ContextResource } from "./context.ts";
import type { Execution } from "./execution.ts";
import type { Ledger } from "./ledger.ts";
import type { Resource } from "./resource.ts";

/** A driver call that failed. */
export interface FailedCall {
  ledger: Ledger;
  error: CudaError;
  args: readonly unknown[];
  /** What the call was about, which may be the resource that it failed to make. */
  resource: Resource | undefined;
}

/** What a ledger needs from the session that it belongs to. */
export interface LedgerSession {
  /** What is running. */
  readonly execution: Execution;
  /** Gives resources the names of the variables that hold them. Too slow for a hot path. */
  refreshNames(): void;
  /** A wait that the user can see has ended; throws to report a fault. Other streams may still be running. */
  afterWait(context: ContextResource): void;
  /** The error to throw for a failed call. */
  explain(failure: FailedCall): Error;
}
