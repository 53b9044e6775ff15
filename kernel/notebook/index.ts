export type { Examiner } from "./exercises/exercises.ts";
export { ExerciseResult } from "./exercises/result.ts";
export { processFacts } from "./facts.ts";
export { setLastError } from "./last-error.ts";
export { type CellStart, notebook } from "./notebook.ts";
export { memoryVersion, PanelSource } from "./panel-state.ts";
export type { Report, ReportedDevice } from "./report-record.ts";
