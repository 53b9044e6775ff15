// What `warpbook grade` and the runner agree on. The marks file lasts for one run only.

export interface MarkingSetup {
  /** Takes one `MarkEntry` a line. */
  file: string;
  /** The global through which the grader speaks, and what shows that it is the grader. */
  control: string;
  secret: string;
  /** The variables that are put back after the student's cells. */
  names: string[];
}

export interface MarkEntry {
  /** `ignored` is an exercise that the student's code asked for. */
  event: "started" | "passed" | "failed" | "ignored";
  id: string;
  max: number;
  message?: string;
}
