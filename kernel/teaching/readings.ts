// Marks a submission as its saved order of execution says. That order can be missing, or mislead after a restart,
// so a check that fails against what the student saw is tried again with other readings of the same code.
import { sumOf } from "../support/lists.ts";
import type { ReadCell } from "./lab.ts";
import { type Exercise, exercisesOf, isPass, type Mark, markOf } from "./marks.ts";
import type { Check } from "./outline.ts";
import { type Choice, type Plan, planMarking, type Reading } from "./plan.ts";
import { runToEnd, type Settings, type StepResult } from "./run-plan.ts";
import { countOf, verdictsIn } from "./saved.ts";
import type { Submission } from "./submission.ts";

const MOST_RIVALS = 6;

export interface Marking {
  marks: Mark[];
  results: StepResult[];
  choices: Plan["choices"];
}

/** A hidden exercise follows the visible ones of its check, so that `warpbook check` makes the same choices. */
function deciding(check: Check, marks: Mark[]): Mark[] {
  const own = marks.filter((mark) => mark.check === check);
  return own.some(({ hidden }) => !hidden) ? own.filter(({ hidden }) => !hidden) : own;
}

function isBetter(check: Check, marks: Mark[], than: Mark[]): boolean {
  const [a, b] = [marks, than].map((each) => deciding(check, each).filter(isPass));
  const gain = sumOf(a, ({ max }) => max) - sumOf(b, ({ max }) => max);
  return (gain || a.length - b.length) > 0;
}

/** What the student saw of the exercises that fail in a check. */
function doubtsAbout(
  check: Check,
  marks: Mark[],
  { copies }: Submission,
): { order: boolean; statements: boolean } {
  const copy = copies.get(check);
  const failed = deciding(check, marks).filter((mark) => !isPass(mark));
  const seen = failed.map(({ exercise }) => copy && verdictsIn(copy).get(exercise));
  const wasRun = copy !== undefined && countOf(copy) !== undefined;
  return {
    order: seen.some((passed) => passed ?? !wasRun),
    statements: seen.some((passed) => passed !== false),
  };
}

function rivalsOf(choices: Map<string, Choice> = new Map()): ReadCell[] {
  return [...new Set([...choices.values()].flatMap(({ rivals }) => rivals))];
}

/** Each further reading, with the checks that it is for. `marking` is looked at anew for each. */
function* otherReadings(
  submission: Submission,
  first: Plan,
  marking: Marking,
): Generator<[Reading, Check[]]> {
  const doubted = (kind: "order" | "statements"): Check[] =>
    submission.outline.checks.filter((check) => doubtsAbout(check, marking.marks, submission)[kind]);
  for (let rank = 0; rank < MOST_RIVALS; rank++) {
    const pairs = doubted("order").map((check) => [check, rivalsOf(first.choices.get(check))[rank]] as const);
    const preferred = new Map(pairs.filter(([, rival]) => rival));
    yield [{ statements: "related", preferred }, [...preferred.keys()]];
  }
  for (const statements of ["none", "all"] as const) yield [{ statements }, doubted("statements")];
}

/** The plan up to the last of `checks`, without the exercises of others. */
function narrowed(plan: Plan, checks: Check[]): Plan {
  const isWanted = ({ check }: Plan["steps"][number]): boolean =>
    check !== undefined && checks.includes(check);
  const steps = plan.steps.slice(0, plan.steps.findLastIndex(isWanted) + 1);
  return { ...plan, steps: steps.filter((step) => isWanted(step) || step.exercises.length === 0) };
}

const codeOf = ({ steps }: Plan): string => JSON.stringify(steps.map(({ code }) => code));

/** Without `exercises`, it marks those that the run comes upon. */
export async function markFirstReading(
  submission: Submission,
  settings: Settings,
  exercises?: Exercise[],
): Promise<Marking & { plan: Plan }> {
  const plan = planMarking(submission);
  const results = await runToEnd(plan, settings);
  const marks = (exercises ?? exercisesOf(results)).map((exercise) => markOf(exercise, results));
  return { plan, marks, results, choices: new Map(plan.choices) };
}

/** Changes `marking` where another reading does better. */
export async function tryOtherReadings(
  submission: Submission,
  settings: Settings,
  marking: Marking & { plan: Plan },
): Promise<void> {
  for (const [reading, checks] of otherReadings(submission, marking.plan, marking)) {
    if (checks.length === 0) continue;
    const plan = narrowed(planMarking(submission, reading), checks);
    if (codeOf(plan) === codeOf(narrowed(marking.plan, checks))) continue;
    const results = await runToEnd(plan, settings);
    const marks = marking.marks.map((exercise) => markOf(exercise, results));
    for (const check of checks.filter((each) => isBetter(each, marks, marking.marks))) {
      marking.marks = marking.marks.map((mark, index) => (mark.check === check ? marks[index] : mark));
      marking.results = withResultsOf(check, plan, results, marking);
      marking.choices.set(check, plan.choices.get(check) ?? new Map());
    }
  }
}

/** The results so far, with the check's own and the definitions that are new to it taken from another run. */
function withResultsOf(check: Check, plan: Plan, results: StepResult[], marking: Marking): StepResult[] {
  const chosenIn = ({ choices }: Pick<Plan, "choices">): (ReadCell | undefined)[] =>
    Array.from(choices.get(check)?.values() ?? [], ({ chosen }) => chosen);
  const fresh = chosenIn(plan).filter((cell) => !chosenIn(marking).includes(cell));
  const theirs = results.filter(
    ({ step }) => step.check === check || (step.author === "student" && fresh.includes(step.cell)),
  );
  return marking.results.flatMap((result) => (result.step.check === check ? theirs.splice(0) : result));
}
