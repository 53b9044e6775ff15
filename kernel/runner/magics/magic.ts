import { splitWords } from "../../support/words.ts";
import type { Cell } from "../cells/cell.ts";

/** One use of a magic. */
export interface MagicUse {
  /** What follows the name on its line, trimmed. */
  args: string;
  /** The line that it stands on, from 1. */
  line: number;
  cell: Cell;
}

export interface CellMagicUse extends MagicUse {
  /** The cell with `\n` line ends and its magics' lines left blank, so line numbers are the cell's own. */
  body: string;
  /** Runs what the magic wraps: the next `%%` magic or the TypeScript, its result, and the wait for its work. */
  runBody(): Promise<void>;
}

/** A `%` magic. It reports through `use.cell`, and fails the cell by throwing. */
export type LineMagic = (use: MagicUse) => void | Promise<void>;

/** A `%%` magic. */
export type CellMagic = (use: CellMagicUse) => void | Promise<void>;

/** A magic was used wrongly. Shown without a stack. */
export class UsageError extends Error {
  override name = "UsageError";
}

export function refuseArguments(magic: string, args: string): void {
  if (args !== "") throw new UsageError(`${magic} takes no arguments, but was given "${args}".`);
}

export function wordsOf(magic: string, args: string): string[] {
  const words = splitWords(args);
  if (!words) throw new UsageError(`A quote is not closed in: ${magic} ${args}`);
  return words;
}

/** An argument without the quotes that may surround it. */
export function unquoted(text: string): string {
  return /^(["'`])(.*)\1$/.exec(text)?.[2] ?? text;
}
