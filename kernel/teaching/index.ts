export { abridge, csvLine } from "./csv.ts";
export { gradeSubmission, prepareScheme, type Scheme } from "./grade.ts";
export { readLab } from "./lab.ts";
export type { MarkEntry, MarkingSetup } from "./marking-protocol.ts";
export type { Mark } from "./marks.ts";
