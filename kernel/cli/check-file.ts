import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { InputError, readNotebook } from "../client/index.ts";
import { escapeRegExp, listed } from "../support/format.ts";
import type { Grading, Lab } from "../teaching/index.ts";
import { describeTotal, gradeSubmission, isPass, labOfHandout, schemeOfHandout } from "../teaching/index.ts";
import type { MarkingFlags } from "./grade.ts";
import { prepareMarking, unlessAborted } from "./marking.ts";
import { abortOnSignals } from "./signals.ts";

/** The files beside the notebook that only the student's code names. The teacher will not have them. */
function ownFiles({ path, notebook, cells }: Lab): string[] {
  const handedOut = [...cells, ...notebook.cells.filter(({ cell_type }) => cell_type !== "code")];
  const quotes = (name: string): RegExp => new RegExp(`["'\`](\\./)?${escapeRegExp(name)}["'\`/]`);
  return readdirSync(dirname(path)).filter(
    (name) =>
      notebook.cells.some(({ source }) => quotes(name).test(source)) &&
      !handedOut.some(({ source }) => source.includes(name)),
  );
}

function describe({ marks, notes }: Grading): string {
  const lines = marks.map((mark) => {
    const { exercise, message } = mark;
    const verdict = `${isPass(mark) ? "✓" : "✗"} ${exercise}: ${describeTotal([mark])}`;
    return message ? `${verdict}\n${message.replace(/^/gm, "    ")}` : verdict;
  });
  return [...lines, ...notes, `Total for the visible exercises: ${describeTotal(marks)}.`].join("\n");
}

/** Does the work of `warpbook check`, and returns its exit status. */
export async function checkFile(path: string, flags: MarkingFlags): Promise<number> {
  const notebook = readNotebook(path);
  const { lab, isRecorded } = labOfHandout(notebook, path);
  if (!isRecorded) {
    console.error(
      `Warning: ${path} has no record of how it was handed out, so its checks and given cells are taken as they ` +
        "are now. If you have changed those, your teacher's marks may differ.",
    );
  }
  const leftOut = isRecorded ? ownFiles(lab) : [];
  if (leftOut.length > 0)
    console.error(`Warning: only the notebook is handed in, so it is marked without ${listed(leftOut)}.`);

  const signal = abortOnSignals(() => console.error("Interrupted."));
  const options = await prepareMarking(lab, flags, leftOut, signal).catch(unlessAborted(signal));
  const grading =
    options && (await gradeSubmission(schemeOfHandout(lab, options), { name: path, read: () => notebook }));
  if (!grading || signal.aborted) return signal.reason;
  if (grading.marks.length === 0) throw new InputError(grading.warnings[0] ?? `${path} starts no exercise.`);
  console.log(describe(grading));
  return grading.marks.every(isPass) ? 0 : 1;
}
