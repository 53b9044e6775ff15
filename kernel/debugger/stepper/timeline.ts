import type { ThreadStep, ThreadTrace } from "../model.ts";
import type { Subject } from "./subject.ts";

/** How many steps are fetched at once from a loop that was abridged. */
const WINDOW = 1000;

/** What a checked launch found first, in this thread. */
export interface ThreadFault {
  headline: string;
  line: number;
  file?: string;
}

/** Any step of one thread, by its number. Those that its trace left out are found by running its block again. */
export class Timeline {
  readonly trace: ThreadTrace;
  readonly fault: ThreadFault | undefined;
  readonly #kept: Map<number, ThreadStep>;
  readonly #subject: Subject;
  #window: ThreadStep[] = [];

  constructor(subject: Subject, trace: ThreadTrace, fault?: ThreadFault) {
    this.fault = fault;
    this.trace = trace;
    this.#kept = new Map(trace.steps.map((step) => [step.number, step]));
    this.#subject = subject;
  }

  /** `number` is below the trace's total. */
  at(number: number): ThreadStep {
    const known = this.#kept.get(number) ?? this.#window[number - this.#window[0]?.number];
    if (known) return known;
    const from = Math.max(0, number - WINDOW / 2);
    const { block, thread } = this.trace;
    this.#window = this.#subject.thread({ block, thread, from, count: WINDOW }).steps;
    return this.#window[number - from];
  }

  /** The next step that matches. So that a click stays quick, only the trace's own steps count beyond the nearest. */
  next(after: number, matches: (step: ThreadStep) => boolean): ThreadStep | undefined {
    const end = Math.min(this.trace.total, after + 1 + WINDOW);
    for (let number = after + 1; number < end; number++) if (matches(this.at(number))) return this.at(number);
    return this.trace.steps.find((step) => step.number >= end && matches(step));
  }

  /** False only if `next` is sure to find nothing. It runs nothing. */
  mayHaveNext(after: number, matches: (step: ThreadStep) => boolean): boolean {
    return this.trace.steps.some((step) => step.number > after && (step.skipped || matches(step)));
  }

  /** The step to show first: where the thread first went wrong, if it did. */
  get start(): number {
    const wentWrong = ({ failure, reads, writes }: ThreadStep): boolean =>
      failure !== undefined || [...reads, ...writes].some(({ outOfBounds }) => outOfBounds);
    const { steps } = this.trace;
    const atFault = ({ line, file }: ThreadStep): boolean =>
      line === this.fault?.line && file === this.fault.file;
    return (steps.find(wentWrong) ?? steps.find(atFault) ?? steps[0])?.number ?? 0;
  }
}
