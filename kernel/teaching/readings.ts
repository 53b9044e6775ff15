// Marks a submission as its saved order of execution says. That order can be missing, or mislead after a restart,
// so a check that fails against what the student saw is tried again with other readings of the same code.
import { sumOf } from "../support/lists.ts";
import type { ReadCell } from "./lab.ts";
import { type Exercise, exercisesOf, isPass, type Mark, markOf } from "./marks.ts";
import type { Check } from "./outline.ts";
import { type Plan, planMarking, type Reading } from "./plan.ts";
import { runToEnd, type Settings, type StepResult } from "./run-plan.ts";
import { countOf, verdictsIn } from "./saved.ts";
import type { Submission } from "./submission.ts";

const MOST_RIVALS = 6;

export interface Marking {
  /** Of the first reading. */
  plan: Plan;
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

/** For each exercise that fails in a check, whether the student's notebook shows it passing, if it shows it. */
function seenOfFailures(check: Check, marks: Mark[], { copies }: Submission): (boolean | undefined)[] {
  const copy = copies.get(check);
  const failed = deciding(check, marks).filter((mark) => !isPass(mark));
  return failed.map(({ exercise }) => copy && verdictsIn(copy).get(exercise));
}

/** The other cells that may hold the answer to a check that fails. */
function rivalsOf(check: Check, { marks, choices }: Marking, submission: Submission): ReadCell[] {
  const { copies, slots } = submission;
  const copy = copies.get(check);
  const checkedAt = copy && countOf(copy);
  const inDoubt = seenOfFailures(check, marks, submission).some(
    (passed) => passed ?? checkedAt === undefined,
  );
  // The answer's own cell keeps only its latest number, so it may have run before the check as well.
  const isRerunAnswer = (cell: ReadCell): boolean =>
    (countOf(cell) ?? 0) > (checkedAt ?? 0) && slots.some(({ isAnswer, own }) => isAnswer && own === cell);
  const all = new Set([...(choices.get(check)?.values() ?? [])].flatMap(({ rivals }) => rivals));
  return [...all].filter((cell) => inDoubt || isRerunAnswer(cell));
}

/** Each further reading, with the checks that it is for. `marking` is looked at anew for each. */
function* otherReadings(submission: Submission, marking: Marking): Generator<[Reading, Check[]]> {
  const { checks } = submission.outline;
  const seen = (check: Check): (boolean | undefined)[] => seenOfFailures(check, marking.marks, submission);
  const rivals = checks.map((check) => rivalsOf(check, marking, submission));
  for (let rank = 0; rank < MOST_RIVALS; rank++) {
    const pairs = checks.map((check, at) => [check, rivals[at][rank]] as const);
    const preferred = new Map(pairs.filter(([check, rival]) => rival && seen(check).length > 0));
    yield [{ statements: "related", preferred }, [...preferred.keys()]];
  }
  for (const statements of ["none", "all"] as const)
    yield [{ statements }, checks.filter((check) => seen(check).some((passed) => passed !== false))];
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
): Promise<Marking> {
  const plan = planMarking(submission);
  const results = await runToEnd(plan, settings);
  const marks = (exercises ?? exercisesOf(results)).map((exercise) => markOf(exercise, results));
  return { plan, marks, results, choices: new Map(plan.choices) };
}

/** Changes `marking` where another reading does better. */
export async function tryOtherReadings(
  submission: Submission,
  settings: Settings,
  marking: Marking,
): Promise<void> {
  for (const [reading, checks] of otherReadings(submission, marking)) {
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
