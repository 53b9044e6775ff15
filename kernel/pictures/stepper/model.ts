// What the debugger's pictures show. Values are text already.

/** A source line. `label` is its number, after its file's name if it is in a header. */
export interface CodeLine {
  label: string;
  text: string;
}

export interface StepSummary extends CodeLine {
  number: number;
  /** What it set, read and wrote. */
  effects: string;
  /** How many steps were left out just before it. */
  skipped: number;
}

/** One thread, after one of its steps. */
export interface StepperModel {
  kernel: string;
  /** Such as `thread 3 of block 1`. */
  who: string;
  number: number;
  total: number;
  /** The function, and the calls that led to it. */
  stack: string;
  /** The most lines or variables that any of the thread's steps shows, so that the picture keeps its height. */
  rows: number;
  source: (CodeLine & { current: boolean })[];
  variables: { name: string; value: string; changed: boolean }[];
  reads: string[];
  writes: string[];
  /** What went wrong on this line. */
  problems: string[];
  /** The steps before and after this one, and itself. */
  nearby: StepSummary[];
  /** Drawn in place of the nearby steps. */
  array?: ArrayExcerpt;
  notes: string[];
}

/** The first rows and columns of an array variable, and which elements the line used. */
export interface ArrayExcerpt {
  title: string;
  rows: { label: string; cells: { value: string; use?: "read" | "write" }[] }[];
}

export interface WarpLine extends CodeLine {
  /** Whose values the lanes hold. */
  variable?: string;
  /** `undefined` for a lane that sat out. */
  lanes: (string | undefined)[];
  skipped: number;
  current: boolean;
}

/** Some of the lines that one warp ran. */
export interface WarpModel {
  kernel: string;
  /** Such as `warp 1 of block 0`. */
  who: string;
  lines: WarpLine[];
  /** The lane of the thread that the stepper follows. */
  lane?: number;
  notes: string[];
}
