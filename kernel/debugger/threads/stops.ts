// What a debugger needs: a thread held before a line. Each question runs the block again, as far as that stop.
import { wholeNumber } from "../../support/validate.ts";
import { Watch } from "../expressions/watch.ts";
import type { Evaluation, Index3, Pause, StackFrame, StopPosition } from "../model.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { type Coordinates, indexIn, indexOf, linear } from "./choice.ts";
import { BlockFollower } from "./follow.ts";
import type { LineListener } from "./follower.ts";
import type { Line } from "./line.ts";

/** A thread at a stop. Its methods work only while the function that it was given to runs. They throw `ExpressionError`. */
export interface Stop extends StopPosition {
  holds(condition: string): boolean;
  /** `frame` counts the calls from the innermost. */
  evaluate(text: string, frame?: number): Evaluation;
}

export interface Search {
  block: Coordinates;
  /** Without it, the first of the block's threads to get there. */
  thread?: Coordinates;
  /** The number of the first stop that counts. */
  from?: number;
}

function frameOf(line: Line): StackFrame {
  const names = line.names();
  const variables = line.variables(names);
  const types = Object.keys(variables).map((name) => [name, names.get(name)?.type.name]);
  return { ...line.source, variables, types: Object.fromEntries(types) };
}

/** Runs until `visit` gives something. */
function search<Found>(
  rerun: Rerun,
  where: Search,
  visit: (stop: Stop, line: Line, block: Index3) => Found | undefined,
): Found | undefined {
  const { grid, block: size } = rerun.launch;
  const block = indexIn(grid, "block", where.block);
  const from = wholeNumber(where.from ?? 0, "from");
  const threads =
    where.thread === undefined
      ? Array.from({ length: rerun.blockThreads }, (_, place) => indexOf(place, size))
      : [indexIn(size, "thread", where.thread)];
  const follower = new BlockFollower(rerun);
  // An expression may look at any element.
  follower.narrow = false;
  const watches = new Map<string, Watch>();
  let outcome: { found: Found } | { error: unknown } | undefined;

  function watchOf(text: string): Watch {
    const watch = watches.get(text) ?? new Watch(text, rerun.launch);
    watches.set(text, watch);
    return watch;
  }

  function listenerOf(thread: Index3): LineListener {
    let next = 0;
    const stopped = (line: Line, resumed: boolean): void => {
      const number = next++;
      if (number < from || outcome) return;
      const stop: Stop = {
        ...line.source,
        thread,
        number,
        depth: line.depth,
        resumed,
        holds: (condition) => watchOf(condition).holds(line, block, thread),
        evaluate: (text, frame = 0) =>
          watchOf(text).evaluate(line.stack()[wholeNumber(frame, "frame", 0, line.depth)], block, thread),
      };
      // What is thrown here would pass through the simulator.
      try {
        const found = visit(stop, line, block);
        if (found !== undefined) outcome = { found };
      } catch (error) {
        outcome = { error };
      }
      follower.exhausted ||= outcome !== undefined;
    };
    return { stopped };
  }

  follower.run(
    linear(block, grid),
    new Map(threads.map((thread) => [linear(thread, size), listenerOf(thread)])),
  );
  if (outcome && "error" in outcome) throw outcome.error;
  return outcome?.found;
}

/** The first stop at which `until` holds; undefined if the thread ends first. */
export function findStop(rerun: Rerun, where: Search, until: (stop: Stop) => boolean): Pause | undefined {
  return search(rerun, where, (stop, line, block) => {
    if (!until(stop)) return undefined;
    const { holds: _holds, evaluate: _evaluate, ...position } = stop;
    return { ...position, block, frames: line.stack().map(frameOf) };
  });
}

/** Evaluates an expression, with variables and memory as they are at a stop. Throws `ExpressionError`. */
export function evaluateAt(
  rerun: Rerun,
  { block, thread, number }: Pick<Pause, "block" | "thread" | "number">,
  text: string,
  frame: number = 0,
): Evaluation {
  const evaluation = search(rerun, { block, thread, from: number }, (stop) => stop.evaluate(text, frame));
  if (!evaluation) throw new RangeError(`The thread ends before stop ${number}`);
  return evaluation;
}
