export { captureLaunch } from "./capture/capture.ts";
export type { CapturedArray, CapturedLaunch, DebugBuild } from "./capture/model.ts";
export { couldBeAddress, mayHoldPointers, wholeArray } from "./capture/reach.ts";
export type { Arrival, SourceLine } from "./rerun/lines.ts";
export { Rerun } from "./rerun/rerun.ts";
