import { checkOptions, wholeNumber } from "../../support/validate.ts";
import type { ThreadStep, ThreadTrace } from "../model.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { Abridger, withSkips } from "./abridger.ts";
import { type Coordinates, indexIn, linear } from "./choice.ts";
import { BlockFollower } from "./follow.ts";
import type { Effects, Line } from "./line.ts";

export interface ThreadOptions {
  /** A number or `[x, y, z]`. The default is 0. */
  block?: Coordinates;
  /** Within the block: a number or `[x, y, z]`. The default is 0. */
  thread?: Coordinates;
  /** The `number` of the first step to give. The steps from there on are not abridged. */
  from?: number;
  /** How many steps to give from there. The thread runs no further, so this also suits one that never ends. */
  count?: number;
}

const MOST_STEPS = 5000;
const FEWEST_STEPS = 500;
/** Each step may have its own copy of every array, so large arrays allow fewer steps. */
const MOST_COPIED_ELEMENTS = 2 ** 24;
/** Each step lists its callers, so deep recursion lists only the nearest. */
const MOST_CALLERS = 100;

function mostSteps({ elements }: BlockFollower): number {
  return Math.max(FEWEST_STEPS, Math.min(MOST_STEPS, Math.floor(MOST_COPIED_ELEMENTS / elements)));
}

function stepOf(line: Line, number: number): ThreadStep {
  const effects = line.effects as Effects;
  const names = line.names();
  const variables = line.variables(names);
  return {
    number,
    ...line.source,
    callers: line
      .stack()
      .slice(1, MOST_CALLERS + 1)
      .map(({ source }) => source)
      .reverse(),
    variables,
    changed: [...names].flatMap(([name, named]) =>
      Object.hasOwn(variables, name) && effects.changes(named) ? name : [],
    ),
    reads: effects.reads,
    writes: effects.writes,
    ...(effects.unlisted > 0 && { unlistedAccesses: effects.unlisted }),
    ...(line.failure !== undefined && { failure: line.failure }),
  };
}

/**
 * Runs one thread again, and gives its steps. It cannot know where its loops end until it has run, so if there are too
 * many steps to keep, it runs once more for those that it chooses.
 */
export function traceThread(rerun: Rerun, options?: ThreadOptions): ThreadTrace {
  const given = checkOptions(options, "thread()", ["block", "thread", "from", "count"]);
  const { grid, block: size } = rerun.launch;
  const [block, thread] = [indexIn(grid, "block", given.block), indexIn(size, "thread", given.thread)];
  const from = wholeNumber(given.from ?? 0, "from");
  const count = wholeNumber(given.count ?? MOST_STEPS, "count", 1, MOST_STEPS);
  const steps = new Map<number, ThreadStep>();

  function run(
    follower: BlockFollower,
    wants: (number: number) => boolean,
    end: number,
    abridger?: Abridger<void>,
  ): [total: number, fault?: string] {
    let total = 0;
    const finished = (line: Line): void => {
      if (line.isBrace || total >= end) return;
      if (line.effects && wants(total)) steps.set(total, stepOf(line, total));
      abridger?.add(undefined, line.iteration);
      if (++total >= end) follower.exhausted = true;
    };
    // A line that calls gets its number only after the callee's lines.
    const listener = { opened: (line: Line) => line.place.calls || wants(total), finished };
    const fault = follower.run(linear(block, grid), new Map([[linear(thread, size), listener]]));
    return [total, fault];
  }

  const first = new BlockFollower(rerun);
  const abridger =
    given.from === undefined && given.count === undefined ? new Abridger<void>(MOST_STEPS) : undefined;
  const [total, fault] = run(
    first,
    (number) => number >= from && number - from < Math.min(count, mostSteps(first)),
    abridger ? Infinity : from + count,
    abridger,
  );
  if (total === 0)
    throw new RangeError(
      `This thread runs no line of your code, so it has no steps\n  ${fault ?? "The kernel is a library's. explain() works on it all the same."}`,
    );
  const kept = abridger?.kept(mostSteps(first)) ?? steps;
  for (const number of steps.keys()) if (!kept.has(number)) steps.delete(number);
  if (steps.size < kept.size)
    run(new BlockFollower(rerun), (number) => kept.has(number) && !steps.has(number), total);
  const ordered = [...steps.values()].sort((a, b) => a.number - b.number);
  return { block, thread, steps: withSkips(ordered), total, ...(fault !== undefined && { fault }) };
}
