import type { Place } from "./records.ts";

/** One execution of a cell. */
export interface Execution {
  /** The execution count; 0 outside any cell. */
  readonly count: number;
  /** A hash of its source. */
  readonly digest: string;
  readonly source?: string;
  /** The front end's id for the cell. */
  readonly cellId?: string;
  /** Compiled cell code keeps this up to date. */
  cursor: { readonly line: number };
}

export const NO_CELL: Execution = { count: 0, digest: "", cursor: { line: 0 } };

/** Whether `earlier` ran the same cell as `execution`, as far as the front end lets us tell. */
export function isEarlierRun(earlier: Execution, execution: Execution): boolean {
  if (earlier === execution || earlier === NO_CELL) return false;
  return (
    earlier.digest === execution.digest ||
    (earlier.cellId !== undefined && earlier.cellId === execution.cellId)
  );
}

/** `cell 3, line 7`; empty outside any cell. */
export function formatPlace({ cell, line }: Place): string {
  if (cell === 0) return "";
  return line === 0 ? `cell ${cell}` : `cell ${cell}, line ${line}`;
}

/** ` in cell 3, line 7`, to follow a verb; empty outside any cell. */
export function inPlace(place: Place): string {
  return place.cell === 0 ? "" : ` in ${formatPlace(place)}`;
}
