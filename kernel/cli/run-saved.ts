import {
  type CodeCell,
  codeCells,
  isSkipped,
  type Notebook,
  type RunOptions,
  runnableCells,
  type Verdict,
} from "../client/index.ts";
import { type NotebookWithReport, reportIn, type StoredReport } from "../support/report.ts";

/** What became of a cell with code. One that is not skipped has a verdict if the run was checked. */
export interface Outcome {
  /** As the run left it. */
  cell: CodeCell;
  saved: CodeCell;
  skipped: boolean;
  verdict?: Verdict;
}

const SETS_CHECKS = /^\s*%checks[ \t]+\w|\bsetChecks\(/m;

/** What a notebook held before a run replaced its outputs. */
export class SavedRun {
  /** The reporter's record, if the notebook is a bug report. */
  readonly record: StoredReport | undefined;
  /** Copies of the cells that are to run. */
  readonly cells: CodeCell[];
  readonly #outcomes: Outcome[];

  constructor(notebook: Notebook, options: RunOptions) {
    const runnable = new Set(runnableCells(notebook, options));
    this.record = reportIn(notebook as NotebookWithReport);
    this.#outcomes = codeCells(notebook)
      .filter((cell) => runnable.has(cell) || isSkipped(cell, options))
      .map((cell) => ({ cell, saved: { ...cell }, skipped: !runnable.has(cell) }));
    this.cells = this.#outcomes.filter(({ skipped }) => !skipped).map(({ saved }) => saved);
  }

  /** The reporter's checks were strict, but the cell that made them so is skipped or gone. */
  get lacksStrictChecks(): boolean {
    return this.record?.strict === true && !this.cells.some(({ source }) => SETS_CHECKS.test(source));
  }

  /** From top to bottom. `verdicts` are those of {@link cells}. */
  outcomes(verdicts: Verdict[] = []): Outcome[] {
    let next = 0;
    return this.#outcomes.map((each) => (each.skipped ? each : { ...each, verdict: verdicts[next++] }));
  }
}
