import type { DebugTracer, Step, TracedSpace } from "../engine/tracer.ts";

/** Passes over every event. A tracer that wants only a few extends it. */
export class QuietTracer implements DebugTracer {
  exhausted = false;
  readonly select: DebugTracer["select"];

  constructor(select?: DebugTracer["select"]) {
    this.select = select;
  }

  blockStarted(_block: number): void {}
  step(_thread: number, _step: Step, _frame: number): void {}
  access(_thread: number, _writes: boolean, _space: TracedSpace, _offset: number, _bytes: number): void {}
  result(_thread: number, _register: number, _low: number, _high: number): void {}
  copy(_to: number, _from: number, _bytes: number): void {}
  meet(_firstThread: number, _lanes: number): void {}
  shuffle(_thread: number, _source: number): void {}
}
