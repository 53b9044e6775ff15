export { withoutComments } from "./code/source-text.ts";
export { unserved, usesCuda } from "./code/support.ts";
export { TrackedLibrary } from "./library.ts";
export { buildForDebugging } from "./program/debug.ts";
export { Executable } from "./program/executable.ts";
export { captureFromHost } from "./program/hold.ts";
export { Program } from "./program/program.ts";
export type { ProgramRun } from "./program/run.ts";
export { type FloatBits, MOST_ARGUMENTS } from "./server/workers.ts";
