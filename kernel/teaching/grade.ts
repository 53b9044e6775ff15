import { InputError, KernelLostError, readNotebook } from "../client/index.ts";
import { hasAnswer, isStudentCopy, type Lab, readCells } from "./lab.ts";
import { type Mark, markOf } from "./marks.ts";
import { type Plan, planMarking } from "./plan.ts";
import { runPlan, type Settings, type StepResult } from "./run-plan.ts";

/** What running the lab's own solution showed. */
export interface Scheme {
  lab: Lab;
  /** The solution's marks, which list the exercises. */
  marks: Mark[];
  /** Whether students may change every cell, because the lab does not show which they must. */
  allOpen: boolean;
  settings: Settings;
  /** For a whole submission. */
  totalSeconds: number;
}

const LAB_TIMEOUT_S = 600;
const LEAST_TIMEOUT_S = 20;
/** A right answer may be this much slower than the solution, and so may the machine be by then. */
const SLACK = 10;
/** After a crash the submission is run again without the step that crashed, this many times in all. */
const MOST_ATTEMPTS = 3;

/** Runs the lab as its own submission. `timeoutSeconds` is by default drawn from how long that took. */
export async function prepareScheme(
  lab: Lab,
  given: Omit<Settings, "timeoutSeconds"> & { timeoutSeconds?: number },
): Promise<Scheme> {
  const noExercises = new InputError(`${lab.path} has no exercises: it never calls cuda.exercise.`);
  if (!lab.cells.some(({ cell, source }) => cell.cell_type === "code" && source.includes("exercise")))
    throw noExercises;
  const results = await runPlan(planMarking(lab, lab.cells, false), {
    ...given,
    timeoutSeconds: LAB_TIMEOUT_S,
  });
  const broken = results.find(
    ({ severity, failure, step }) => severity || (failure && step.exercises.length > 0),
  );
  if (broken) throw new InputError(`${lab.path} does not run to its end. ${broken.failure}`);

  const entries = results.flatMap((result) => result.entries);
  const started = entries.filter(({ event }) => event === "started");
  for (const { id } of entries) {
    const runs = started.filter((entry) => entry.id === id).length;
    if (runs > 1) throw new InputError(`${lab.path} has ${runs} exercises with the id "${id}".`);
    if (runs === 0)
      throw new InputError(
        `${lab.path} starts the exercise "${id}" from an answer. Give that call a cell of its own.`,
      );
  }
  if (started.length === 0) throw noExercises;

  const marks = started.map(({ id, max }) => markOf(id, max, results, "It did not finish."));
  const times = results.map(({ seconds }) => seconds);
  const timeoutSeconds =
    given.timeoutSeconds ?? Math.max(LEAST_TIMEOUT_S, Math.ceil(SLACK * Math.max(...times)));
  return {
    lab,
    marks,
    allOpen: !lab.cells.some((cell) => cell.cell.cell_type === "code" && hasAnswer(cell)),
    settings: { ...given, timeoutSeconds },
    totalSeconds: Math.ceil(3 * timeoutSeconds + SLACK * times.reduce((sum, seconds) => sum + seconds)),
  };
}

async function runWithRetries(plan: Plan, { settings, totalSeconds }: Scheme): Promise<StepResult[]> {
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(`The submission timed out after ${totalSeconds} s in all.`),
    Math.min(totalSeconds * 1000, 2 ** 31 - 1),
  );
  const signal = AbortSignal.any([settings.signal, limit.signal]);
  const results: StepResult[] = [];
  try {
    for (
      let attempt = 0;
      attempt < MOST_ATTEMPTS && results.length < plan.steps.length && !signal.aborted;
      attempt++
    ) {
      const avoided = new Set(results.filter(({ severity }) => severity).map(({ step }) => step));
      const steps = plan.steps.filter((step) => !avoided.has(step));
      const known = new Set(results.map(({ step }) => step));
      const again = await runPlan({ ...plan, steps }, { ...settings, signal });
      results.push(...again.filter(({ step }) => !known.has(step)));
    }
  } finally {
    clearTimeout(timer);
  }
  return results;
}

/** A mark for each of the lab's exercises. A file that cannot be marked gets zeros, and `problem` says why. */
export async function gradeSubmission(
  scheme: Scheme,
  path: string,
): Promise<{ marks: Mark[]; problem?: string }> {
  try {
    const notebook = readNotebook(path);
    isStudentCopy(notebook, path);
    const results = await runWithRetries(
      planMarking(scheme.lab, readCells(notebook.cells), scheme.allOpen),
      scheme,
    );
    const unreached = `It was not reached. ${results.findLast(({ failure }) => failure)?.failure ?? ""}`;
    return { marks: scheme.marks.map(({ exercise, max }) => markOf(exercise, max, results, unreached)) };
  } catch (error) {
    if (!(error instanceof InputError || error instanceof KernelLostError || error instanceof RangeError))
      throw error;
    return {
      marks: scheme.marks.map((mark) => ({ ...mark, points: 0, message: error.message })),
      problem: error.message,
    };
  }
}
