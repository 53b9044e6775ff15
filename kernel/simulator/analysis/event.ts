import { isCudaHeader } from "../../ptx/index.ts";
import type { Step } from "../engine/tracer.ts";
import type { CodePosition } from "../engine/types.ts";

/** An instruction that one thread ran in a replay. */
export interface Event {
  thread: number;
  step: Step;
  /** The thread's latest call from the user's code. */
  caller: Step | undefined;
}

export function isUsersLine({ position: { source } }: Step): boolean {
  return source !== undefined && source.line > 0 && !isCudaHeader(source.file);
}

/** Inside a library function that was not inlined, it is the place of the call. */
export function positionOf({ step, caller }: Event): CodePosition {
  return (isUsersLine(step) ? step : (caller ?? step)).position;
}

/** A copy that stays as it is while the thread moves on. */
export function snapshot({ thread, step, caller }: Event): Event {
  return { thread, step, caller };
}
