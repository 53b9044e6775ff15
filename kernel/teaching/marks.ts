import type { StepResult } from "./run-plan.ts";

export interface Mark {
  exercise: string;
  points: number;
  max: number;
  message: string;
}

/** The cells that failed on the way to a check, since the check for the answer before. */
function failuresBefore(results: StepResult[], check: number): StepResult[] {
  const earlier = results.slice(0, Math.max(check, 0));
  const answer = earlier.findLastIndex(({ step }) => step.author === "student");
  const isCheck = ({ step, entries }: StepResult): boolean =>
    step.author === "instructor" && step.exercises.length + entries.length > 0;
  const since = earlier.slice(0, answer + 1).findLastIndex(isCheck);
  return earlier.slice(since + 1).filter((result) => result.failure && !isCheck(result));
}

/** `unreached` is the message for an exercise of which the results say nothing. */
export function markOf(exercise: string, max: number, results: StepResult[], unreached: string): Mark {
  const own = results.map(({ entries }) => entries.filter(({ id }) => id === exercise));
  const count = (wanted: string): number => own.flat().filter(({ event }) => event === wanted).length;
  const began = own.findIndex((entries) => entries.some(({ event }) => event === "started"));
  const check = began >= 0 ? began : results.findIndex(({ step }) => step.exercises.includes(exercise));
  const failures = failuresBefore(results, check);
  const zero = (message: string): Mark => ({ exercise, points: 0, max, message });

  // Run from the top, the student's notebook would never have got to this check.
  const blocker = failures.find(({ severity }) => severity);
  if (blocker) return zero(`An earlier cell did not finish: ${blocker.failure}`);
  if (began >= 0 && count("passed") === count("started")) return { exercise, points: max, max, message: "" };
  const reason =
    own.flat().find(({ event }) => event === "failed")?.message ?? results[check]?.failure ?? unreached;
  return zero(failures.length > 0 ? `${reason} (An earlier cell failed: ${failures[0].failure})` : reason);
}
