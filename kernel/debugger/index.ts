export { captureLaunch } from "./capture/capture.ts";
export type { CapturedLaunch, DebugBuild } from "./capture/model.ts";
export { couldBeAddress, mayHoldPointers, wholeArray } from "./capture/reach.ts";
export { ExpressionError } from "./expressions/error.ts";
export { KernelDebug } from "./kernel-debug.ts";
export type {
  Index3,
  Pause,
  Pointer,
  StackFrame,
  Value,
} from "./model.ts";
export type { SourceLine } from "./rerun/lines.ts";
export { Rerun } from "./rerun/rerun.ts";
export { indexOf } from "./threads/choice.ts";
export { evaluateAt, findStop, type Stop } from "./threads/stops.ts";
export { traceThread } from "./threads/thread.ts";
export { formatValue, isPointer } from "./variables/format.ts";
