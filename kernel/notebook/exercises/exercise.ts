import { checkOptions, finiteNumber, flag, requireFunction, show } from "../../support/validate.ts";
import { notebook } from "../notebook.ts";
import type { Conditions } from "./conditions.ts";
import type { ExerciseResult } from "./result.ts";

export interface ExerciseOptions {
  /** What passing is worth. */
  points: number;
  /** `warpbook assign` leaves it out of the student's copy; `warpbook grade` runs it. */
  hidden?: boolean;
}

/**
 * Runs `check` with checked launches, waits for its work, and shows whether it passed. It scores zero, and
 * the notebook goes on, if `check` throws or returns false, if a kernel faults, or if a condition of `t` is
 * not met.
 */
export async function exercise(
  id: string,
  options: ExerciseOptions,
  check: (t: Conditions) => unknown,
): Promise<ExerciseResult> {
  if (typeof id !== "string" || id.trim() === "")
    throw new TypeError(`An exercise's id must be a string that is not empty, but is ${show(id)}`);
  const given = checkOptions(options, "exercise", ["points", "hidden"]);
  const max = finiteNumber(given.points, "points");
  if (max < 0) throw new RangeError(`points must be at least 0, but is ${max}`);
  flag(given.hidden, "hidden");
  requireFunction(check, "exercise");
  return notebook.exercises.run(id, max, check);
}
