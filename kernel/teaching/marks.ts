import type { Check } from "./outline.ts";
import type { StepResult } from "./run-plan.ts";
import { placeOf } from "./saved.ts";

export interface Exercise {
  exercise: string;
  max: number;
  hidden: boolean;
  check: Check | undefined;
}

export interface Mark extends Exercise {
  /** Absent if a fault of the marker's kept it from being marked. */
  points?: number;
  /** Empty if it passed, and only then. */
  message: string;
}

export const isPass = ({ message }: Mark): boolean => message === "";

/** The exercises that a run started, and those that its steps name. */
export function exercisesOf(results: StepResult[]): Exercise[] {
  return results.flatMap(({ step: { hidden = false, check, exercises }, entries, failure }) => {
    const started = entries.filter(({ event }) => event === "started");
    const calls = check?.cells.flatMap((cell) => cell.exercises) ?? [];
    const named = exercises.map((id) => ({ id, max: calls.find((call) => call.id === id)?.points ?? 0 }));
    return (started.length === 0 && failure ? named : started).map(({ id, max }) => ({
      exercise: id,
      max,
      hidden,
      check,
    }));
  });
}

/** The first step that failed on the way to a check, since the check for the answer before. */
function failureBefore(results: StepResult[], check: number): StepResult | undefined {
  const earlier = results.slice(0, Math.max(check, 0));
  const answer = earlier.findLastIndex(({ step }) => step.author === "student");
  const isCheck = ({ step, entries }: StepResult): boolean =>
    step.author === "instructor" && step.exercises.length + entries.length > 0;
  const since = earlier.slice(0, answer + 1).findLastIndex(isCheck);
  return earlier.slice(since + 1).find((result) => result.failure && !isCheck(result));
}

export function markOf(exercise: Exercise, results: StepResult[]): Mark {
  const own = results.map(({ entries }) => entries.filter(({ id }) => id === exercise.exercise));
  const count = (wanted: string): number => own.flat().filter(({ event }) => event === wanted).length;
  const began = own.findIndex((entries) => entries.some(({ event }) => event === "started"));
  if (began >= 0 && count("passed") === count("started"))
    return { ...exercise, points: exercise.max, message: "" };

  const check =
    began >= 0 ? began : results.findIndex(({ step }) => step.exercises.includes(exercise.exercise));
  const reason =
    own.flat().find(({ event }) => event === "failed")?.message ||
    results[check]?.failure ||
    `It was not reached. ${results.findLast(({ failure }) => failure)?.failure ?? ""}`;
  const earlier = failureBefore(results, check);
  const place = earlier?.step.cell ? ` That is ${placeOf(earlier.step.cell)}.` : "";
  const message = earlier ? `${reason} (An earlier cell failed: ${earlier.failure}${place})` : reason;
  return { ...exercise, points: 0, message };
}
