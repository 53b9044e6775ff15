import { InputError } from "../client/index.ts";
import type { Lab } from "./lab.ts";
import { exercisesOf, type Mark, markOf } from "./marks.ts";
import { type Outline, outlineOf } from "./outline.ts";
import { planMarking } from "./plan.ts";
import { MarkerFault, runPlan, type Settings } from "./run-plan.ts";
import { matchSubmission } from "./submission.ts";

/** How to mark a lab's submissions. */
export interface Scheme {
  outline: Outline;
  /** The marks of the lab's own solution, which list the exercises. Absent if only a handout is at hand. */
  marks?: Mark[];
  settings: Settings;
}

export type SchemeOptions = Omit<Settings, "timeoutSeconds"> & {
  timeoutSeconds?: number;
  /** Whether the lab builds with nvcc. Its own builds come from the cache, and a student's do not. */
  buildsHostCode: boolean;
};

const LAB_TIMEOUT_S = 600;
const LEAST_TIMEOUT_S = 20;
const LEAST_TIMEOUT_WITH_NVCC_S = 90;
/** A right answer may be this much slower than the solution, and so may the machine be by then. */
const SLACK = 10;

function settingsFor({ buildsHostCode, ...given }: SchemeOptions, times: number[]): Settings {
  const least = buildsHostCode ? LEAST_TIMEOUT_WITH_NVCC_S : LEAST_TIMEOUT_S;
  const drawn = Math.max(least, ...times.map((seconds) => Math.ceil(SLACK * seconds)));
  return { ...given, timeoutSeconds: given.timeoutSeconds ?? drawn };
}

export function schemeOfHandout(lab: Lab, options: SchemeOptions): Scheme {
  return { outline: outlineOf(lab), settings: settingsFor(options, []) };
}

/** Runs the lab as its own submission. `timeoutSeconds` is by default drawn from how long that took. */
export async function prepareScheme(lab: Lab, options: SchemeOptions): Promise<Scheme> {
  const noExercises = new InputError(`${lab.path} has no exercises: it never calls cuda.exercise.`);
  const unfinished = (why?: string): InputError =>
    new InputError(`${lab.path} does not run to its end. ${why}`);
  if (!lab.cells.some(({ cell, source }) => cell.cell_type === "code" && source.includes("exercise")))
    throw noExercises;
  const outline = outlineOf(lab);
  const plan = planMarking(matchSubmission(outline, lab.cells));
  const results = await runPlan(plan, { ...options, timeoutSeconds: LAB_TIMEOUT_S }).catch((error) => {
    throw error instanceof MarkerFault ? unfinished(error.message) : error;
  });
  const broken = results.find(
    ({ severity, failure, step }) => severity || (failure && step.exercises.length > 0),
  );
  if (broken) throw unfinished(broken.failure);

  const exercises = exercisesOf(results);
  for (const { id } of results.flatMap((result) => result.entries)) {
    const runs = exercises.filter(({ exercise }) => exercise === id).length;
    if (runs > 1) throw new InputError(`${lab.path} has ${runs} exercises with the id "${id}".`);
    if (runs === 0)
      throw new InputError(
        `${lab.path} starts the exercise "${id}" from an answer. Give that call a cell of its own.`,
      );
  }
  if (exercises.length === 0) throw noExercises;
  return {
    outline,
    marks: exercises.map((exercise) => markOf(exercise, results)),
    settings: settingsFor(
      options,
      results.map(({ seconds }) => seconds),
    ),
  };
}
