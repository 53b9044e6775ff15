export { captureLaunch } from "./capture/capture.ts";
export type { CapturedArray, CapturedLaunch, DebugBuild } from "./capture/model.ts";
export { couldBeAddress, mayHoldPointers, wholeArray } from "./capture/reach.ts";
export { ExpressionError } from "./expressions/error.ts";
export { KernelDebug } from "./kernel-debug.ts";
export type {
  Access,
  Evaluation,
  Index3,
  Pause,
  Pointer,
  StackFrame,
  ThreadStep,
  ThreadTrace,
  Value,
  WarpRow,
  WarpTrace,
  Write,
} from "./model.ts";
export type { Arrival, SourceLine } from "./rerun/lines.ts";
export { Rerun } from "./rerun/rerun.ts";
export { indexOf } from "./threads/choice.ts";
export { evaluateAt, findStop, type Search, type Stop } from "./threads/stops.ts";
export { type ThreadOptions, traceThread } from "./threads/thread.ts";
export { traceWarp, type WarpOptions } from "./threads/warp.ts";
export { formatValue, isPointer } from "./variables/format.ts";
