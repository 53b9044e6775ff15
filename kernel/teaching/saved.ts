// What a submission has kept of the student's own session. It earns nothing, but tells what the student saw.
import { textOf } from "../client/index.ts";
import type { ReadCell } from "./lab.ts";

const VERDICT = /^[✓✗] (.+): (passed|failed), /;
const LONGEST_EXCERPT = 40;

/** The number beside the cell, if it has been run. */
export function countOf({ cell }: ReadCell): number | undefined {
  return (cell.cell_type === "code" && cell.execution_count) || undefined;
}

/** By the id of each exercise whose verdict the cell shows, whether it passed. */
export function verdictsIn({ cell }: ReadCell): Map<string, boolean> {
  const outputs = cell.cell_type === "code" ? cell.outputs : [];
  const verdicts = outputs.flatMap((output) => {
    const [, id, verdict] = VERDICT.exec(textOf(output)) ?? [];
    return id === undefined ? [] : [[id, verdict === "passed"] as const];
  });
  return new Map(verdicts);
}

/** Whether it is a cell that failed to compile, and so defined nothing. */
export function didNotCompile(read: ReadCell): boolean {
  const { cell, syntax } = read;
  if (cell.cell_type !== "code" || syntax.statements.length > 0) return false;
  if (syntax.error !== undefined && countOf(read) === undefined) return true;
  const expectsError = syntax.cellMagics.some(({ name }) => name === "expect");
  return expectsError || cell.outputs.some(({ output_type }) => output_type === "error");
}

function excerptOf({ source }: ReadCell): string {
  const line = source.split("\n").find((each) => /^\s*[^\s%/#]/.test(each)) ?? source;
  const text = line.trim().replace(/\s+/g, " ");
  return `\`${text.length > LONGEST_EXCERPT ? `${text.slice(0, LONGEST_EXCERPT)}…` : text}\``;
}

/** How the student knows a cell: by the number beside it, or else by how its code begins. */
export function placeOf(cell: ReadCell): string {
  const count = countOf(cell);
  return count === undefined ? `the cell with ${excerptOf(cell)}` : `cell [${count}]`;
}

/** As `placeOf`, and always with the start of its code, for someone who does not have it in front of them. */
export function describeCell(cell: ReadCell): string {
  return countOf(cell) === undefined ? placeOf(cell) : `${placeOf(cell)} (${excerptOf(cell)})`;
}
