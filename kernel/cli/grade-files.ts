import { availableParallelism, totalmem } from "node:os";
import { dirname, resolve } from "node:path";
import { checkWritable, InputError, writeAtomically } from "../client/index.ts";
import { realTarget } from "../support/files.ts";
import type { Mark } from "../teaching/index.ts";
import { abridge, csvLine, gradeSubmission, prepareScheme, readLab, type Scheme } from "../teaching/index.ts";
import type { GradeFlags } from "./grade.ts";
import { needsCompiler, prepareCompiler } from "./machine.ts";
import { abortOnSignals } from "./signals.ts";

const DEFAULT_MEMORY = 2 * 2 ** 30;
const HEADER = ["submission", "exercise", "points", "max", "message"];

function total(marks: Mark[], field: "points" | "max"): number {
  return Number(marks.reduce((sum, mark) => sum + mark[field], 0).toFixed(6));
}

async function rowsOf(scheme: Scheme, path: string): Promise<string> {
  const { marks, problem } = await gradeSubmission(scheme, path);
  if (scheme.settings.signal.aborted) return "";
  console.error(
    problem ? `Warning: ${problem}` : `${path}: ${total(marks, "points")} of ${total(marks, "max")}`,
  );
  return marks
    .map(({ exercise, points, max, message }) => csvLine([path, exercise, points, max, abridge(message)]))
    .join("");
}

/** The rows of each submission, in the order given. */
async function gradeAll(scheme: Scheme, paths: string[], jobs: number): Promise<string[]> {
  const rows: string[] = [];
  const waiting = paths.entries();
  const work = async (): Promise<void> => {
    for (const [index, path] of waiting)
      if (!scheme.settings.signal.aborted) rows[index] = await rowsOf(scheme, path);
  };
  await Promise.all(Array.from({ length: Math.min(jobs, paths.length) }, work));
  return rows;
}

/** Does the work of `warpbook grade`, and returns its exit status. */
export async function gradeFiles(labPath: string, paths: string[], flags: GradeFlags): Promise<number> {
  const { output, device, timeout: timeoutSeconds, memory: memoryBytes = DEFAULT_MEMORY } = flags;
  const lab = readLab(labPath);
  if (output !== undefined) {
    checkWritable(output);
    if ([labPath, ...paths].some((path) => realTarget(path) === realTarget(output)))
      throw new InputError(`--output would overwrite the notebook ${output}.`);
  }
  if (lab.cells.some(needsCompiler)) prepareCompiler(device);

  const signal = abortOnSignals(() => console.error("Interrupted; no marks are written."));
  const folder = dirname(resolve(labPath));
  const scheme = await prepareScheme(lab, { folder, device, timeoutSeconds, memoryBytes, signal }).catch(
    (error) => {
      if (!signal.aborted) throw error;
    },
  );
  if (!scheme) return signal.reason;
  for (const { exercise, message } of scheme.marks.filter((mark) => mark.message !== ""))
    console.error(`Warning: the lab's own solution fails "${exercise}": ${abridge(message)}`);

  const fitting = Math.max(1, Math.floor(totalmem() / memoryBytes));
  const rows = await gradeAll(scheme, paths, flags.jobs ?? Math.min(availableParallelism(), fitting));
  if (signal.aborted) return signal.reason;
  const csv = csvLine(HEADER) + rows.join("");
  if (output === undefined) process.stdout.write(csv);
  else writeAtomically(output, csv);
  return 0;
}
