import type { Declaration } from "../../language/index.ts";
import type { RanCell } from "../messages.ts";

/** One execution of a cell, as magics see it. */
export interface Cell {
  /** The execution count. */
  readonly count: number;
  /** The notebook's id for the cell, where the front end sends one. */
  readonly id: string | undefined;
  /** The cell as typed. */
  readonly source: string;
  /** Aborted by an interrupt. A magic that awaits must check it, or hand it on. */
  readonly signal: AbortSignal;
  /** A magic that catches the cell's error sets this, so that the context stack is put back all the same. */
  threw: boolean;
  /** Sets a top-level variable, and tells completion its type. */
  define(declaration: Declaration, value: unknown): void;
  /** Shows a value as `display` does. */
  display(value: unknown): void;
  /** Shows a line from Warpbook itself, apart from the cell's own stdout and stderr. */
  notice(text: string): void;
  /** The cells that ran before this one, in that order, with their outputs; those of earlier runners too. */
  history(): RanCell[];
}
