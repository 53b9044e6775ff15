// What the supervisor and the runner agree on, beyond the messages in runner/messages.ts.
import { type Failure, plainFailure } from "./failure.ts";

/** The runner's file descriptors, after the standard three. */
export const REQUEST_FD = 3;
export const EVENT_FD = 4;
export const WATCHDOG_FD = 5;

/** A shutdown that takes longer than this is cut short, so that it fits the 2.5 s that Jupyter allows. */
export const SHUTDOWN_DEADLINE_MS = 1_800;

export const STUCK_AT_SHUTDOWN =
  "Work did not stop in time, so the runner is killed. That frees its memory.\n";

export const INTERRUPTED: Failure = plainFailure(
  "Interrupted",
  "The cell was interrupted. Variables are kept.",
);

/** How the debugger's front end is to highlight a source. */
export const SOURCE_TYPES = { typescript: "text/typescript", cuda: "text/x-c++src", text: "text/plain" };
