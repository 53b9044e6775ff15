// The one thread of a launch that the debugger follows. Each move runs its block again.
import { MAIN_FILE } from "../../compiler/index.ts";
import {
  ExpressionError,
  findStop,
  indexOf,
  type Pause,
  type Rerun,
  type SourceLine,
  type Stop,
} from "../../debugger/index.ts";
import type { KernelBreakpoint, KernelSources } from "./kernel-sources.ts";
import type { Motion } from "./stop.ts";

type Test = (stop: Stop) => boolean;
type Coordinates = number | number[];

/** Where a step from `from` ends. */
const STEPS: Partial<Record<Motion, (from: Pause) => Test>> = {
  stepIn: () => () => true,
  next: (from) => (stop) => stop.depth < from.depth || (stop.depth === from.depth && !stop.resumed),
  stepOut: (from) => (stop) => stop.depth < from.depth,
  stepBack: (from) => (stop) => stop.depth <= from.depth && !stop.resumed,
};

function placeOf({ file = MAIN_FILE, line }: { file?: string; line: number }): SourceLine {
  return { file, line };
}

function startsAt(stop: Stop, { file, line }: SourceLine): boolean {
  return !stop.resumed && stop.line === line && (stop.file ?? MAIN_FILE) === file;
}

export class GpuThread {
  readonly rerun: Rerun;
  readonly sources: KernelSources;
  readonly #warn: (text: string) => void;
  #pause: Pause | undefined;

  constructor(rerun: Rerun, sources: KernelSources, warn: (text: string) => void) {
    this.rerun = rerun;
    this.sources = sources;
    this.#warn = warn;
    sources.learnLines(rerun);
  }

  /** Where it stands, once it has been found. */
  get pause(): Pause {
    return this.#pause as Pause;
  }

  /** Becomes the first thread, at its first line. */
  enter(): boolean {
    return this.#goTo(findStop(this.rerun, { block: 0, thread: 0 }, () => true));
  }

  /** Becomes the first thread that hits a breakpoint, if any does. */
  findBreakpoint(): boolean {
    const breakpoints = this.sources.breakpoints();
    return this.#findThread(breakpoints, (stop) => this.#hits(stop, breakpoints));
  }

  /** Gives why it stopped again. Undefined if the thread has ended. */
  move(motion: Motion): "step" | "breakpoint" | undefined {
    const { block, thread, number } = this.pause;
    const breakpoints = this.sources.breakpoints();
    const endsStep = STEPS[motion]?.(this.pause);
    const ends: Test = (stop) => endsStep?.(stop) || this.#hits(stop, breakpoints);
    if (motion === "stepBack" || motion === "reverseContinue") this.#goBack(ends);
    // A thread that nothing can stop is not run, since it may never end.
    else if (!endsStep && breakpoints.length === 0) return undefined;
    else if (!this.#goTo(findStop(this.rerun, { block, thread, from: number + 1 }, ends))) return undefined;
    return endsStep ? "step" : "breakpoint";
  }

  /** Becomes another thread, in the same turn of this line or else its last. False if that one never comes here. */
  become(block: Coordinates, thread: Coordinates): boolean {
    const place = placeOf(this.pause);
    let turns = 0;
    findStop(this.rerun, this.pause, (stop) => {
      if (startsAt(stop, place)) turns++;
      return stop.number === this.pause.number;
    });
    let last: number | undefined;
    findStop(this.rerun, { block, thread }, (stop) => {
      if (startsAt(stop, place)) last = stop.number;
      return last === stop.number && --turns <= 0;
    });
    this.#goTo(findStop(this.rerun, { block, thread, from: last }, () => true));
    return last !== undefined;
  }

  /** Becomes the first thread that comes to this line with the condition true, if any does. */
  becomeWhere(condition: string): boolean {
    const place = placeOf(this.pause);
    return this.#findThread([place], (stop) => startsAt(stop, place) && holds(stop, condition));
  }

  #goTo(pause: Pause | undefined): boolean {
    this.#pause = pause ?? this.#pause;
    return pause !== undefined;
  }

  /** To the latest earlier stop that passes, or else to the first. */
  #goBack(test: Test): void {
    const { block, thread, number } = this.pause;
    let from = 0;
    findStop(this.rerun, { block, thread }, (stop) => {
      if (stop.number < number && test(stop)) from = stop.number;
      return stop.number >= number;
    });
    this.#goTo(findStop(this.rerun, { block, thread, from }, () => true));
  }

  #findThread(places: SourceLine[], test: Test): boolean {
    const { rerun } = this;
    for (let first = rerun.firstToReach(places); first; first = rerun.firstToReach(places, first.block + 1)) {
      const block = indexOf(first.block, rerun.launch.grid);
      if (this.#goTo(findStop(rerun, { block }, test))) return true;
    }
    return false;
  }

  #hits(stop: Stop, breakpoints: KernelBreakpoint[]): boolean {
    return breakpoints.some(({ condition, ...place }) => {
      try {
        return startsAt(stop, place) && (condition === undefined || holds(stop, condition));
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        this.#warn(
          `The breakpoint at line ${place.line} stops whatever its condition says. ${error.message}`,
        );
        return true;
      }
    });
  }
}

/** A variable that one thread has not set yet is no mistake in the condition. */
function holds(stop: Stop, condition: string): boolean {
  try {
    return stop.holds(condition);
  } catch (error) {
    if (error instanceof ExpressionError && error.kind === "value") return false;
    throw error;
  }
}
